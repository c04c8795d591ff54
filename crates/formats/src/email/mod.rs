//! One email: what its sender wrote, without the messages that it quotes.

mod quotes;

use encoding_rs::Encoding;
use gistr_text::Kind;
use mail_parser::{Message, MessageParser, MessagePart, MimeHeaders, PartType};

use crate::blocks::Blocks;
use crate::clean::LINE_BREAK;
use crate::limits::{MAX_DEPTH, TOO_DEEP};
use crate::tree::Node;
use crate::{Error, Format, decode, html};

pub(crate) fn read(bytes: &[u8], named: Option<&'static Encoding>) -> Result<Blocks, Error> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    // The parser's messages own the messages attached to them, and are dropped by recursion.
    if memchr::memmem::find_iter(&bytes.to_ascii_lowercase(), b"message/").count() > MAX_DEPTH {
        return Err(TOO_DEEP);
    }
    let message = MessageParser::default()
        .parse(bytes)
        .ok_or_else(|| Error::damaged(Format::Email, "it has no headers"))?;
    if message.is_content_type("multipart", "encrypted")
        || message.is_content_type("application", "pkcs7-mime")
    {
        return Err(Error::Locked);
    }
    let mut blocks = Blocks::default();
    let subject = message.subject().unwrap_or_default();
    read_body(&message, named, quotes::is_forward(subject), &mut blocks)?;
    if blocks.list.is_empty() {
        // Nothing was added to the quoted message, so that message is the text.
        read_body(&message, named, true, &mut blocks)?;
    }
    blocks.set_title(
        message.thread_name().filter(|name| subject.contains(':') && !name.is_empty()).unwrap_or(subject),
    );
    let attached: Vec<_> = message.attachments().filter_map(|part| part.attachment_name()).take(10).collect();
    if !attached.is_empty() {
        blocks
            .warnings
            .push(format!("attachments were not read: {attached:?}; save them and read them as files"));
    }
    if bytes.starts_with(b"From ") && memchr::memmem::find(bytes, b"\n\nFrom ").is_some() {
        blocks
            .warnings
            .push("this mailbox was read as one message; save each message as an .eml file".into());
    }
    Ok(blocks)
}

/// Where there is both an HTML and a plain version, the HTML one is read, since it marks its blocks.
fn read_body(
    message: &Message,
    named: Option<&'static Encoding>,
    keeps_quotes: bool,
    blocks: &mut Blocks,
) -> Result<(), Error> {
    for part in message.html_bodies() {
        let Some(text) = part_text(message, part, named, &mut blocks.warnings) else { continue };
        if message.header("Snapshot-Content-Location").is_some() {
            // A browser's "save as single file" is a web page in an email's wrapping.
            *blocks = html::read(&text)?;
            return Ok(());
        } else if matches!(part.body, PartType::Html(_)) {
            let tree = html::parse(&text)?;
            let history = if keeps_quotes { usize::MAX } else { quotes::history_start(tree.root()) };
            let left_out =
                |node: Node| quotes::is_signature(node) || (!keeps_quotes && quotes::is_quote(node, history));
            html::read_whole(tree.root(), &left_out, blocks);
        } else {
            let is_flowed = part.content_type().and_then(|kind| kind.attribute("format")) == Some("flowed");
            push_plain(&quotes::own_lines(&text, keeps_quotes), is_flowed, blocks);
        }
    }
    quotes::drop_history(&mut blocks.list, keeps_quotes);
    if blocks.list.is_empty()
        && let Some(attached) = message.attachments().find_map(MessagePart::message)
    {
        read_body(attached, named, keeps_quotes, blocks)?;
    }
    Ok(())
}

/// The parser trusts a part's charset and takes a missing one for UTF-8, so raw parts are decoded here.
fn part_text(
    message: &Message,
    part: &MessagePart,
    named: Option<&'static Encoding>,
    warnings: &mut Vec<String>,
) -> Option<String> {
    let (PartType::Text(parsed) | PartType::Html(parsed)) = &part.body else { return None };
    let charset = part.content_type().and_then(|kind| kind.attribute("charset"));
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize);
    let raw = raw.filter(|raw| part.encoding == mail_parser::Encoding::None && !raw.is_ascii());
    let decoded =
        raw.map(|raw| decode::decode(raw.into(), named, charset.and_then(decode::encoding_named), warnings));
    Some(decoded.and_then(Result::ok).unwrap_or_else(|| parsed.to_string()))
}

fn push_plain(lines: &[&str], is_flowed: bool, blocks: &mut Blocks) {
    let mut text = String::new();
    for line in lines {
        text.push_str(line);
        // In flowed text, a space at the end of a line says that the paragraph goes on.
        if !(is_flowed && line.ends_with(' ')) {
            text.push(LINE_BREAK);
        }
    }
    blocks.push(Kind::Prose, &text);
}
