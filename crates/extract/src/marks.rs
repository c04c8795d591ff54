//! What is printed between the kept nodes of a log, code, a diff, JSON or a table: the source's own white space where
//! nothing is left out, and otherwise a mark with a count.

use std::fmt::Write;

use gistr_text::{Node, Role, Structure, Syntax};

use crate::input::NONE;

/// Writing to a string cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => { _ = write!($out, $($format)*) };
}

pub(crate) struct Marks<'a> {
    pub text: &'a str,
    pub structure: &'a Structure,
    /// Whether to leave the marks out, for a budget that has no room for them.
    pub is_bare: bool,
    /// The name to cite before each run of lines.
    pub cited: Option<&'a str>,
}

fn plural(count: u32) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Marks<'_> {
    /// Writes what goes between two nodes, or before the first that is kept or after the last. While a selection adds a
    /// node and those that it needs, they may be any two.
    pub fn write(
        &self,
        previous: Option<usize>,
        next: Option<usize>,
        line_of: impl Fn(&Node) -> u32,
        out: &mut String,
    ) {
        let (nodes, first_left_out) = (&self.structure.nodes, previous.map_or(0, |index| index + 1));
        let (before, after) = (previous.map(|index| &nodes[index]), next.map(|index| &nodes[index]));
        let is_json = matches!(self.structure.syntax, Syntax::Json | Syntax::JsonLines);
        let is_adjacent = first_left_out == next.unwrap_or(nodes.len());
        if is_adjacent {
            let between = &self.text[before.map_or(0, |node| node.span.end as usize)
                ..after.map_or(self.text.len(), |node| node.span.start as usize)];
            let between = between.trim_start_matches('\u{FEFF}');
            out.push_str(between.strip_suffix('\n').filter(|_| next.is_none()).unwrap_or(between));
        } else if is_json {
            self.write_in_json(before, after, out);
        } else {
            out.extend(before.filter(|_| !self.is_bare).map(|_| '\n'));
            if !self.is_bare {
                self.write_line(before, nodes.get(first_left_out), after, out);
            }
            out.extend(after.filter(|_| !self.is_bare || before.is_some()).map(|_| '\n'));
        }
        if let Some((name, node)) =
            self.cited.zip(after).filter(|_| !is_json && (!is_adjacent || before.is_none()))
        {
            let (open, close) =
                if let Syntax::Code(open, close) = self.structure.syntax { (open, close) } else { ("", "") };
            put!(out, "{open}{}[{name}:{}]{close}\n", if open.is_empty() { "" } else { " " }, line_of(node));
        }
    }

    fn write_line(
        &self,
        before: Option<&Node>,
        left_out: Option<&Node>,
        after: Option<&Node>,
        out: &mut String,
    ) {
        let Structure { syntax, length, .. } = *self.structure;
        let height = |node: &Node| match syntax {
            Syntax::Table => 1,
            _ => 1 + memchr::memchr_iter(b'\n', self.text[node.span.range()].as_bytes()).count() as u32,
        };
        let count = after
            .map_or(length, |node| node.position)
            .saturating_sub(before.map_or(0, |node| node.position + height(node)));
        let (similar, s) = (before.map_or(0, |node| node.similar.min(count)), plural(count));
        match syntax {
            Syntax::Code(open, close) => {
                let line = left_out.map_or("", |node| &self.text[node.span.range()]);
                put!(
                    out,
                    "{}{open} … {count} line{s}{close}",
                    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
                );
            }
            Syntax::Table => put!(out, "… {count} row{s}"),
            _ if similar == count => put!(out, "… {count} similar line{s}"),
            _ if similar > 1 => put!(out, "… {similar} similar lines and {} more", count - similar),
            _ => put!(out, "… {count} line{s}"),
        }
    }

    /// The mark is a string in an array, a key in an object and words in a string, so that the JSON stays valid.
    fn write_in_json(&self, before: Option<&Node>, after: Option<&Node>, out: &mut String) {
        let nodes = &self.structure.nodes;
        let from = before.map_or(0, |node| match node.role {
            Role::Opens(_) => 0,
            Role::Closes => nodes[node.parent as usize].position + 1,
            _ => node.position + 1,
        });
        let to = after.map_or(self.structure.length, |node| node.position);
        let (count, has_mark) = (to.saturating_sub(from), !self.is_bare && to > from);
        let s = plural(count);
        let Some((after, container)) =
            after.filter(|node| node.parent != NONE).map(|node| (node, &nodes[node.parent as usize]))
        else {
            out.extend(before.filter(|_| has_mark).map(|_| '\n'));
            out.extend(has_mark.then(|| format!("\"… {count} line{s}\"")));
            return out.extend(after.filter(|_| has_mark || before.is_some()).map(|_| '\n'));
        };
        let mark = match container.role {
            Role::Opens(b'"') => {
                return out.extend(has_mark.then(|| {
                    format!("[… {count} sentence{s}]{}", if after.role == Role::Closes { "" } else { " " })
                }));
            }
            // Its place makes the key unique.
            Role::Opens(b'{') if count == 1 => format!("\"… key {to}\":null"),
            Role::Opens(b'{') => format!("\"… {count} keys from {}\":null", from + 1),
            _ => format!("\"… {count} item{s}\""),
        };
        let space_at = |start: u32| {
            let before = &self.text[..start as usize];
            &before[before.trim_end().len()..]
        };
        let first_member = nodes.get(after.parent as usize + 1).unwrap_or(after);
        let mut needs_comma = before.is_some_and(|node| !matches!(node.role, Role::Opens(_)));
        if has_mark {
            out.extend([
                if std::mem::replace(&mut needs_comma, true) { "," } else { "" },
                space_at(first_member.span.start),
                &mark,
            ]);
        }
        out.extend([
            if needs_comma && after.role != Role::Closes { "," } else { "" },
            space_at(after.span.start),
        ]);
    }
}
