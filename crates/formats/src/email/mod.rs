//! Reads what the sender of an email wrote, without the messages that it quotes.

mod history;
pub(crate) mod mailbox;
mod quotes;

use std::borrow::Cow;

use gistr_encoding::{Encoding, Hints, UTF8_BOM};
use gistr_text::{Kind, count_words};
use mail_parser::{Message, MessageParser, MessagePart, MimeHeaders, PartType};
use memchr::memmem;

use self::history::History;
use crate::blocks::{DocumentBuilder, ParsedBlock, may_be_wrap};
use crate::clean::LINE_BREAK;
use crate::read::decode_and_warn;
use crate::tree::Node;
use crate::{Error, Format, html};

/// The maximum depth of messages that contain nothing but another message.
const MAX_NESTED_MESSAGES: usize = 8;
/// The MIME type that [`hide_attached_messages`] turns `message` into.
const HIDDEN_TYPE: &str = "xessage";

pub(crate) fn read(bytes: &[u8], forced: Option<&'static Encoding>) -> Result<DocumentBuilder, Error> {
    let mut bytes = Cow::Borrowed(bytes.strip_prefix(UTF8_BOM).unwrap_or(bytes).trim_ascii_start());
    for _ in 0..=MAX_NESTED_MESSAGES {
        let flat = hide_attached_messages(&bytes);
        let message = MessageParser::default().parse(&flat);
        let message = message.ok_or_else(|| Error::damaged(Format::Email, "it has no headers"))?;
        let email = Email { message, bytes: &bytes, forced };
        let mut builder = email.read()?;
        let is_message =
            |part: &&MessagePart| part.content_type().is_some_and(|kind| kind.ctype() == HIDDEN_TYPE);
        let attached = email.message.parts.iter().find(is_message).filter(|_| builder.blocks.is_empty());
        bytes = match attached {
            Some(part) => email.raw_body(part).unwrap_or(part.contents()).to_vec().into(),
            None => {
                email.add_long_subject(&mut builder);
                return Ok(builder);
            }
        };
    }
    Err(Error::TooComplex { what: "messages inside messages", limit: MAX_NESTED_MESSAGES })
}

/// The parser recurses into attached messages without a limit. With one letter of their type changed, it
/// takes them for plain attachments, and every offset stays the same.
fn hide_attached_messages(bytes: &[u8]) -> Vec<u8> {
    let (lower, mut hidden) = (bytes.to_ascii_lowercase(), bytes.to_vec());
    for header in memmem::find_iter(&lower, b"content-type:") {
        let value = lower[header + b"content-type:".len()..].trim_ascii_start();
        for (kind, letter) in [("message/", 0), ("multipart/digest", "multipart/".len())] {
            if value.starts_with(kind.as_bytes()) {
                hidden[lower.len() - value.len() + letter] = b'x';
            }
        }
    }
    hidden
}

struct Email<'a> {
    message: Message<'a>,
    bytes: &'a [u8],
    forced: Option<&'static Encoding>,
}

impl Email<'_> {
    fn read(&self) -> Result<DocumentBuilder, Error> {
        let message = &self.message;
        if message.is_content_type("multipart", "encrypted")
            || message.is_content_type("application", "pkcs7-mime")
        {
            return Err(Error::Locked);
        }
        let subject = message.subject().unwrap_or_default();
        let is_forward = quotes::is_forward(subject);
        let (mut builder, has_more) = self.body(if is_forward { History::Kept } else { History::Dropped })?;
        if builder.blocks.is_empty() {
            // Nothing was added to the quoted message, so that message is the text.
            builder = self.body(History::Kept)?.0;
        } else if has_more && history::points_to_answers(&builder.blocks) {
            builder = self.body(History::Answered)?.0;
        }
        let topic = message.thread_name().filter(|topic| subject.contains(':') && !topic.is_empty());
        builder.set_title(topic.unwrap_or(subject));
        let attached: Vec<_> =
            message.attachments().filter_map(|part| part.attachment_name()).take(10).collect();
        if !attached.is_empty() {
            builder.warnings.push(
                format!("attachments were not read: {attached:?}; save them and read them as files").into(),
            );
        }
        Ok(builder)
    }

    /// Over a body of a word or two, a long subject is the message, so it goes first.
    fn add_long_subject(&self, builder: &mut DocumentBuilder) {
        const MIN_WORDS: usize = 4;
        let Some(text) = builder.title.clone().filter(|_| !self.is_reply()) else { return };
        let body: usize = builder.blocks.iter().map(|block| count_words(&block.text)).sum();
        if count_words(&text) >= MIN_WORDS && body < MIN_WORDS {
            builder
                .warnings
                .extend((body == 0).then(|| "its body has no text, so only its subject was read".into()));
            builder.blocks.insert(0, ParsedBlock::new(Kind::Prose, text, Vec::new()));
        }
    }

    /// Whether the message answers or forwards another, by its headers or by a tag such as "Re:".
    fn is_reply(&self) -> bool {
        let tag = self.message.subject().and_then(|subject| subject.split_once([':', '：']));
        self.message.header("In-Reply-To").is_some()
            || tag.is_some_and(|(tag, _)| {
                tag.rsplit(']').next().is_some_and(|tag| tag.trim().chars().count() <= 4)
            })
    }

    /// Where there is both an HTML and a plain version, the HTML one is read, since it marks its blocks. Also
    /// returns whether earlier messages were left out from under the text.
    fn body(&self, history: History) -> Result<(DocumentBuilder, bool), Error> {
        let (mut builder, mut has_more) = (DocumentBuilder::default(), false);
        let keeps_quotes = history != History::Dropped;
        // The parser treats the last part of a truncated message as an attachment.
        let is_cut_body =
            |part: &&MessagePart| self.message.html_body.is_empty() && part.attachment_name().is_none();
        for part in self.message.html_bodies().chain(self.message.attachments().filter(is_cut_body)) {
            let Some(text) = self.part_text(part, &mut builder.warnings) else { continue };
            if self.message.header("Snapshot-Content-Location").is_some() {
                // This is MHTML, which a browser's "save as single file" writes: a web page in an email's
                // format.
                return Ok((html::read(&text)?, false));
            } else if matches!(part.body, PartType::Html(_)) {
                let tree = html::parse(&text)?;
                let start = quotes::history_start(tree.root());
                has_more |= !keeps_quotes && start < usize::MAX;
                let excluded = |node: Node| {
                    quotes::is_signature(node) || (!keeps_quotes && quotes::is_quote(node, start))
                };
                html::read_visible(tree.root(), &excluded, &mut builder);
            } else {
                let is = |name, wanted: &str| {
                    part.content_type()
                        .and_then(|kind| kind.attribute(name))
                        .is_some_and(|value| value.eq_ignore_ascii_case(wanted))
                };
                let lines = quotes::sender_lines(&text, self.is_reply(), keeps_quotes);
                push_plain(&lines, is("format", "flowed"), is("delsp", "yes"), &mut builder);
            }
        }
        has_more |= history::apply(&mut builder.blocks, history, self.is_reply());
        Ok((builder, has_more))
    }

    /// The parser trusts a part's charset and takes a missing one for UTF-8, so raw parts are decoded here.
    fn part_text(&self, part: &MessagePart, warnings: &mut Vec<gistr_message::Message>) -> Option<String> {
        let (PartType::Text(parsed) | PartType::Html(parsed)) = &part.body else { return None };
        let declared =
            part.content_type().and_then(|kind| gistr_encoding::for_label(kind.attribute("charset")?));
        let decoded = self.raw_body(part).and_then(|raw| {
            decode_and_warn(raw.into(), Hints { forced: self.forced, declared }, warnings).ok()
        });
        Some(decoded.unwrap_or_else(|| parsed.to_string()))
    }

    /// The part's bytes in the file, unless they are base64 or quoted-printable.
    fn raw_body(&self, part: &MessagePart) -> Option<&[u8]> {
        let raw = self.bytes.get(part.offset_body as usize..part.offset_end as usize);
        raw.filter(|_| part.encoding == mail_parser::Encoding::None)
    }
}

fn as_turn(block: ParsedBlock, name: &str) -> ParsedBlock {
    ParsedBlock { kind: Kind::Turn, text: format!("{name}: {}", block.text), ..block }
}

fn push_plain(lines: &[(u8, &str)], is_flowed: bool, deletes_space: bool, builder: &mut DocumentBuilder) {
    for run in lines.chunk_by(|a, b| a.0 == b.0) {
        let mut text = String::new();
        for &(_, line) in run {
            // In flowed text, a space at the end of a line says that the paragraph goes on.
            match line.strip_suffix(' ').filter(|_| is_flowed) {
                Some(unspaced) => text.push_str(if deletes_space { unspaced } else { line }),
                None => text.extend(line.chars().chain([LINE_BREAK])),
            }
        }
        builder.quote_depth = run[0].0;
        builder.push_lines(&text, may_be_wrap);
    }
    builder.quote_depth = 0;
}
