//! Parses JSON and JSON Lines. A short value is one node. A longer array, object or string has a node for its start, nodes
//! for what it holds, and one for its end.
//!
//! serde_json checks the text first, so the scanning here may take it to be valid.

use std::ops::Range;

use gistr_text::{Document, Language, Layout, Node, Role, Span, Structure, Syntax};
use serde::de::IgnoredAny;

use crate::lines::{NONE, lines, push};
use crate::{Notice, TooDeep, records};

/// The deepest nesting that is read.
pub const MAX_DEPTH: usize = 128;
/// A record or a string of up to this many bytes is never cut, and nor is any other value of a quarter of that.
const MAX_WHOLE_BYTES: usize = 320;
/// An object with more keys than this is a map of records.
const MAX_FIELDS: usize = 40;

fn check(text: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<IgnoredAny>(text).map(drop)
}

/// Whether `text` starts as an object, an array or JSON Lines does, even if it breaks off.
pub(crate) fn is_likely(text: &str) -> bool {
    let text = text.trim_start();
    let is_record = |line: &str| line.starts_with(['{', '[']) && check(line).is_ok();
    let is_lines = || lines(text).nth(1).is_some() && lines(text).take(3).all(|line| is_record(line.text));
    text.starts_with(['{', '['])
        && (is_lines() || check(text).map_or_else(|error| error.is_eof() && text.contains("\":"), |()| true))
}

/// The inner error says why the text is not JSON.
pub(crate) fn parse(text: &str) -> Result<Result<(Structure, Option<Notice>), String>, TooDeep> {
    let body = text.trim_start_matches('\u{FEFF}').trim();
    let mut parser = Parser { text, nodes: Vec::new(), links: Vec::new() };
    let (syntax, roots) = match check(body) {
        Ok(()) => (
            Syntax::Json,
            Vec::from_iter(
                Some(body.as_ptr().addr() - text.as_ptr().addr()).map(|start| start..start + body.len()),
            ),
        ),
        Err(error) if lines(text).next().is_some_and(|line| check(line.text).is_err()) => {
            return Ok(Err(error.to_string()));
        }
        Err(_) => match lines(text).find(|line| check(line.text).is_err()) {
            Some(line) => return Ok(Err(format!("line {} is not a JSON value", line.number + 1))),
            None => (
                Syntax::JsonLines,
                lines(text)
                    .map(|line| {
                        parser.skip_space(line.start as usize)
                            ..line.start as usize + line.text.trim_end().len()
                    })
                    .collect(),
            ),
        },
    };
    roots.iter().try_for_each(|root| parser.value_end(root.start).map(drop))?;
    let members = Vec::from_iter(roots.iter().map(|root| (root.start, root.clone())));
    match &members[..] {
        [root] if syntax == Syntax::Json => {
            parser.add_value(root, Place { parent: NONE, position: 0, prior: 1.0, group: NONE }, 0)?
        }
        _ => parser.add_members(
            &members,
            true,
            Place { parent: NONE, position: 0, prior: 1.0, group: NONE },
        )?,
    }
    let notice = records::are_articles(roots.iter().map(Range::len)).then_some(Notice::Articles);
    Ok(Ok((
        Structure {
            is_generated: false,
            syntax,
            nodes: parser.nodes,
            links: parser.links,
            length: roots.len() as u32,
        },
        notice,
    )))
}

/// Where a member starts, with its key if it has one, and the bytes of its value.
type Member = (usize, Range<usize>);

#[derive(Clone, Copy)]
struct Place {
    parent: u32,
    position: u32,
    prior: f32,
    /// The first node of the record that it is in, or `NONE`.
    group: u32,
}

struct Parser<'a> {
    text: &'a str,
    nodes: Vec<Node>,
    links: Vec<(u32, u32)>,
}

impl<'a> Parser<'a> {
    fn skip_space(&self, at: usize) -> usize {
        at + self.text.as_bytes()[at..].iter().take_while(|byte| b" \t\r\n,:".contains(byte)).count()
    }

    fn string_end(&self, start: usize) -> usize {
        let (bytes, mut at) = (self.text.as_bytes(), start + 1);
        while let Some(length) = memchr::memchr2(b'"', b'\\', &bytes[at..]) {
            if bytes[at + length] == b'"' {
                return at + length + 1;
            }
            at += length + 2;
        }
        bytes.len()
    }

    fn value_end(&self, start: usize) -> Result<usize, TooDeep> {
        let (bytes, mut at, mut depth) = (self.text.as_bytes(), start, 0);
        loop {
            match bytes[at] {
                b'"' => at = self.string_end(at),
                b'[' | b'{' if depth == MAX_DEPTH => return Err(TooDeep),
                b'[' | b'{' => (at, depth) = (at + 1, depth + 1),
                b']' | b'}' => (at, depth) = (at + 1, depth - 1),
                _ if depth == 0 => {
                    at += bytes[at..].iter().take_while(|byte| !b" \t\r\n,]}".contains(byte)).count()
                }
                _ => at += 1,
            }
            if depth == 0 {
                return Ok(at);
            }
        }
    }

    fn members(&self, value: &Range<usize>) -> Result<Vec<Member>, TooDeep> {
        let (mut members, mut at) = (Vec::new(), self.skip_space(value.start + 1));
        while at + 1 < value.end {
            let start = if self.text.as_bytes()[value.start] == b'{' {
                self.skip_space(self.string_end(at))
            } else {
                at
            };
            let end = self.value_end(start)?;
            members.push((at, start..end));
            at = self.skip_space(end);
        }
        Ok(members)
    }

    /// Calls `found` with each string, number and literal in `value`, at any depth, and the last key before it.
    fn scalars(&self, value: &Range<usize>, found: &mut dyn FnMut(&'a str, &'a str)) {
        const MAX_SCALARS: usize = 256;
        let (mut at, mut key, mut count) = (value.start, "", 0);
        while at < value.end && count < MAX_SCALARS {
            if b"[]{},: \t\r\n".contains(&self.text.as_bytes()[at]) {
                at += 1;
                continue;
            }
            let end = self.value_end(at).unwrap_or(value.end);
            let scalar = self.text[std::mem::replace(&mut at, end)..end].trim_matches('"');
            if self.text[end..].trim_start().starts_with(':') {
                key = scalar;
            } else {
                found(key, scalar);
                count += 1;
            }
        }
    }

    fn add(&mut self, bytes: Range<usize>, place: Place, role: Role) -> u32 {
        gistr_sync::checkpoint();

        let index = push(&mut self.nodes, Span::new(bytes), place.parent, place.position, place.prior);
        self.nodes[index as usize] =
            Node { role, group: place.group.min(index), ..self.nodes[index as usize] };
        index
    }

    /// A value of up to `max_whole` bytes is one node.
    fn add_value(&mut self, (start, value): &Member, place: Place, max_whole: usize) -> Result<(), TooDeep> {
        let first = self.text.as_bytes()[value.start];
        let is_whole = match first {
            b'"' => value.len() <= MAX_WHOLE_BYTES,
            _ => value.len() <= max_whole || !b"[{".contains(&first),
        };
        if is_whole {
            self.add(*start..value.end, place, Role::Plain);
            return Ok(());
        }
        let opener = self.add(*start..value.start + 1, place, Role::Opens(first));
        let inside = Place { parent: opener, ..place };
        let count = if first == b'"' {
            self.add_sentences(value.start + 1..value.end - 1, inside)
        } else {
            let members = self.members(value)?;
            self.add_members(&members, first == b'[' || members.len() > MAX_FIELDS, inside)?;
            members.len()
        };
        let group = self.nodes[opener as usize].group;
        let closer = self.add(
            value.end - 1..value.end,
            Place { position: count as u32, prior: 0.0, group, ..inside },
            Role::Closes,
        );
        self.links.push((opener, closer));
        Ok(())
    }

    fn add_members(&mut self, members: &[Member], are_records: bool, place: Place) -> Result<(), TooDeep> {
        let priors = are_records
            .then(|| records::priors(members.len(), |record, found| self.scalars(&members[record].1, found)));
        let best = priors.iter().flatten().fold(0.0f32, |best, &prior| best.max(prior));
        let size = members.iter().map(|member| member.1.len()).sum::<usize>() as f32;
        for (position, member) in members.iter().enumerate() {
            let (prior, group, max_whole) = match &priors {
                // A list's best record is worth about as much as its key, or no short list would show any.
                Some(priors) => {
                    (0.95 * priors[position] / best.max(0.3), self.nodes.len() as u32, MAX_WHOLE_BYTES)
                }
                // The largest member is usually what the document is for.
                None => (
                    0.85 + 0.14 * member.1.len() as f32 / size - 0.002 * position as f32,
                    place.group,
                    MAX_WHOLE_BYTES / 4,
                ),
            };
            self.add_value(
                member,
                Place { position: position as u32, prior: place.prior * prior, group, ..place },
                max_whole,
            )?;
        }
        Ok(())
    }

    /// Adds the sentences of a string's `inside`, and returns their number.
    fn add_sentences(&mut self, inside: Range<usize>, place: Place) -> usize {
        // Each escape is replaced by as many bytes, so that the offsets hold and none is cut.
        let plain = self.text[inside.clone()].replace("\\\\", "__").replace("\\n", "\n\n");
        let document = Document::new(plain, &Layout::Plain, Some(Language::ENGLISH));
        let starts = document
            .iter()
            .flat_map(Document::sentences)
            .skip(1)
            .map(|sentence| inside.start + sentence.span.start as usize);
        let is_clear =
            |&start: &usize| self.text[..start].ends_with([' ', '。']) || self.text[..start].ends_with("\\n");
        let bounds =
            Vec::from_iter([inside.start].into_iter().chain(starts.filter(is_clear)).chain([inside.end]));
        for (position, pair) in (0..).zip(bounds.windows(2)) {
            let prior = 0.9 * place.prior / (1.0 + position as f32 / 2.0);
            self.add(pair[0]..pair[1], Place { position, prior, group: NONE, ..place }, Role::Plain);
        }
        bounds.len() - 1
    }
}
