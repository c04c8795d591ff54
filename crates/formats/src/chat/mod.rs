//! Reads the exports of Slack, WhatsApp, Zoom and Teams as turns, under a heading for each day.

mod json;
mod lines;

use gistr_text::{Anchor, Kind, Place};

use crate::blocks::{DocumentBuilder, ParsedBlock};
use crate::clean::{clean_line, clean_name};
use crate::office::Package;
use crate::{Error, Format};

#[derive(Default)]
struct Post {
    /// Empty for a notice, or for the lines above the first message.
    speaker: String,
    day: Option<String>,
    /// The seconds since midnight, or since the start of a recording.
    time: Option<f64>,
    text: String,
    /// Whether the line that starts it is just a name and a time, which an agenda's is too.
    is_ambiguous: bool,
}

/// Whether `text`, which starts with `head`, is an export.
pub(crate) fn is_likely(text: &str, head: &str) -> bool {
    (json::may_be_export(head) && json::posts(text, &Default::default()).is_some())
        || lines::posts(head, false).is_some_and(|posts| lines::is_conversation(&posts))
}

pub(crate) fn read(text: &str) -> Result<DocumentBuilder, Error> {
    let mut builder = DocumentBuilder::default();
    let text = text.trim_start_matches('\u{feff}');
    let posts = json::posts(text, &Default::default()).or_else(|| lines::posts(text, false));
    let unknown =
        || Error::damaged(Format::Chat, "it is not laid out as Slack, WhatsApp, Zoom or Teams export one");
    push_posts(posts.ok_or_else(unknown)?, &mut builder);
    Ok(builder)
}

fn is_whatsapp_chat(name: &[u8]) -> bool {
    name == b"_chat.txt" || (name.ends_with(b".txt") && memchr::memmem::find(name, b"WhatsApp").is_some())
}

/// Whether a zip archive with parts of these names is WhatsApp's export of a chat, or Slack's of a workspace.
pub(crate) fn is_archive<'a>(mut names: impl Iterator<Item = &'a [u8]>) -> bool {
    names.any(|name| is_whatsapp_chat(name) || name == b"channels.json")
}

pub(crate) fn read_archive(package: &mut Package) -> Result<DocumentBuilder, Error> {
    let names = package.names();
    if let Some(chat) = names.iter().find(|name| is_whatsapp_chat(name.as_bytes())) {
        return read(&package.text(chat)?.unwrap_or_default());
    }
    let users = json::users(&package.text("users.json")?.unwrap_or_default());
    let (mut builder, mut last_channel) = (DocumentBuilder::default(), "");
    // Each channel is a folder, with a file for each day.
    for name in names.iter().filter(|name| name.ends_with(".json")) {
        let Some((channel, _)) = name.split_once('/') else { continue };
        let Some(posts) = json::posts(&package.text(name)?.unwrap_or_default(), &users) else { continue };
        if std::mem::replace(&mut last_channel, channel) != channel {
            builder.heading_level = 1;
            builder.push(Kind::Heading, channel);
        }
        push_posts(posts, &mut builder);
    }
    Ok(builder)
}

/// Teams saves a transcript as a Word document, with the speaker and the time above each turn.
pub(crate) fn regroup_transcript(mut builder: DocumentBuilder) -> DocumentBuilder {
    // Only its title may be a heading.
    if builder
        .blocks
        .iter()
        .enumerate()
        .all(|(at, block)| block.kind == Kind::Prose || (at, block.kind) == (0, Kind::Heading))
    {
        let text = Vec::from_iter(builder.blocks.iter().map(|block| &*block.text)).join("\n");
        if let Some(posts) = lines::posts(&text, true).filter(|posts| lines::is_conversation(posts)) {
            builder.blocks.clear();
            push_posts(posts, &mut builder);
        }
    }
    builder
}

fn push_posts(posts: Vec<Post>, builder: &mut DocumentBuilder) {
    let mut last_day = None;
    for Post { speaker, day, time, text, .. } in posts.into_iter().filter(|post| !post.text.trim().is_empty())
    {
        gistr_sync::checkpoint();
        if let Some(heading) = day.as_ref().filter(|_| day != last_day) {
            builder.heading_level = 2;
            builder.push(Kind::Heading, heading);
            last_day = day;
        }
        let speaker = clean_name(&speaker).replace(':', "");
        for line in text.lines().map(clean_line).filter(|line| !line.is_empty()) {
            let (kind, text) = if speaker.is_empty() {
                (Kind::Prose, line)
            } else {
                (Kind::Turn, format!("{speaker}: {line}"))
            };
            let anchors = Vec::from_iter(time.map(|time| Anchor { offset: 0, place: Place::Time(time) }));
            builder.blocks.push(ParsedBlock::new(kind, text, anchors));
        }
    }
}
