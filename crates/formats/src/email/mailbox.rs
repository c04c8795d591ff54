//! Reads a mailbox as threads. Each has its subject as a heading, and its messages as turns under their dates.

use gistr_encoding::Encoding;
use gistr_text::Kind;
use mail_parser::{DateTime, MessageParser};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::as_turn;
use crate::blocks::DocumentBuilder;
use crate::clean::clean_name;
use crate::{Error, Format, detect};

struct Post {
    sender: String,
    date: Option<DateTime>,
    body: DocumentBuilder,
}

/// Returns where each message but the first starts: at a line such as `From ann@example.org`, above a block of headers.
fn later_starts(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let starts = memmem::find_iter(bytes, b"\nFrom ").map(|at| at + 1);
    starts.filter(|&at| {
        let next_line = bytes[at..].split(|&byte| byte == b'\n').nth(1).unwrap_or_default();
        next_line.contains(&b':') && detect::is_email(&bytes[at..], None)
    })
}

/// Whether `bytes` hold several messages.
pub(crate) fn is_mailbox(bytes: &[u8]) -> bool {
    bytes.starts_with(b"From ") && later_starts(bytes).next().is_some()
}

pub(crate) fn read(bytes: &[u8], forced: Option<&'static Encoding>) -> Result<DocumentBuilder, Error> {
    let bounds = Vec::from_iter([0].into_iter().chain(later_starts(bytes)).chain([bytes.len()]));
    let (mut threads, mut indices) = (Vec::<(String, Vec<Post>)>::new(), FxHashMap::default());
    let mut builder = DocumentBuilder::default();
    for (number, message) in (1..).zip(bounds.windows(2).map(|pair| &bytes[pair[0]..pair[1]])) {
        let headers = MessageParser::default().parse_headers(message);
        let headers =
            headers.ok_or_else(|| Error::damaged(Format::Mbox, "it does not start with a message"))?;
        let mut body = super::read(message, forced).unwrap_or_else(|error| DocumentBuilder {
            warnings: vec![format!("message {number} was not read: {error}").into()],
            ..DocumentBuilder::default()
        });
        builder.warnings.append(&mut body.warnings);
        let sender =
            headers.from().and_then(|from| from.first()).and_then(|from| from.name().or(from.address()));
        let sender = clean_name(sender.unwrap_or("Unknown"));
        let subject = body.title.take().unwrap_or_else(|| "No subject".into());
        let index = *indices.entry(subject.to_lowercase()).or_insert_with(|| {
            threads.push((subject, Vec::new()));
            threads.len() - 1
        });
        threads[index].1.push(Post { sender, date: headers.date().copied(), body });
    }
    builder.title = threads.first().filter(|_| threads.len() == 1).map(|(subject, _)| subject.clone());
    for (subject, mut posts) in threads {
        builder.heading_level = 1;
        builder.push(Kind::Heading, &subject);
        if posts.iter().all(|post| post.date.is_some()) {
            posts.sort_by_key(|post| post.date.map(|date| date.to_timestamp()));
        }
        posts.into_iter().for_each(|post| push_post(post, &mut builder));
    }
    Ok(builder)
}

fn push_post(Post { sender, date, body }: Post, builder: &mut DocumentBuilder) {
    let when = date.map(|DateTime { year, month, day, hour, minute, .. }| {
        format!(", {year}-{month:02}-{day:02} {hour:02}:{minute:02}")
    });
    builder.heading_level = 2;
    builder.push(Kind::Heading, &(sender.clone() + &when.unwrap_or_default()));
    for mut block in body.blocks {
        match block.kind {
            Kind::Prose => block = as_turn(block, &sender),
            Kind::Heading => block.depth = block.depth.max(1).saturating_add(2),
            _ => {}
        }
        builder.blocks.push(block);
    }
}
