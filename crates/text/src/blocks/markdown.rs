//! Assigns roles to lines from Markdown's grammar. Paragraphs are left unmarked, since people also keep logs,
//! chats and one-sentence lines in them.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::lines::{Line, Role, mark_as_block};
use crate::Kind;

pub(super) fn assign(text: &str, lines: &mut [Line]) {
    let offset = text.len() - text.trim_start_matches('\u{FEFF}').len();
    let source = replace_bare_cr(&text[offset..]);
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let parser = Parser::new_ext(&source, options);
    for (_, definition) in parser.reference_definitions().iter() {
        mark_as_block(lines_in_range(lines, offset, &definition.span), Kind::Markup);
    }
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                mark_as_block(lines_in_range(lines, offset, &range), Kind::Heading)
            }
            Event::Start(Tag::CodeBlock(_)) => {
                mark_as_block(lines_in_range(lines, offset, &range), Kind::Code)
            }
            Event::Start(Tag::FootnoteDefinition(_)) => {
                mark_as_block(lines_in_range(lines, offset, &range), Kind::Footnote)
            }
            Event::Start(Tag::MetadataBlock(_)) | Event::Rule => {
                mark_as_block(lines_in_range(lines, offset, &range), Kind::Markup)
            }
            Event::Start(Tag::Table(_)) => {
                for (index, line) in lines_in_range(lines, offset, &range).iter_mut().enumerate() {
                    line.role = Role::Starts(if index == 1 { Kind::Markup } else { Kind::TableRow });
                }
            }
            Event::Start(Tag::Item) => {
                if let Some(first) = lines_in_range(lines, offset, &range).first_mut() {
                    first.role = Role::Starts(Kind::ListItem);
                }
            }
            Event::Start(Tag::HtmlBlock) => html_block(text, lines_in_range(lines, offset, &range)),
            _ => {}
        }
    }
}

/// The parser does not recognize a bare CR as a line end. Replacing each with LF keeps every offset.
fn replace_bare_cr(text: &str) -> Cow<'_, str> {
    if text.contains('\r') && !text.contains('\n') { text.replace('\r', "\n").into() } else { text.into() }
}

fn lines_in_range<'a>(lines: &'a mut [Line], offset: usize, range: &Range<usize>) -> &'a mut [Line] {
    let first = lines.partition_point(|line| line.span.end as usize <= offset + range.start);
    let count = lines[first..].partition_point(|line| (line.span.start as usize) < offset + range.end);
    &mut lines[first..first + count]
}

fn html_block(text: &str, lines: &mut [Line]) {
    let starts = |tag: &str| lines.first().is_some_and(|line| line.slice(text).starts_with(tag));
    if starts("<pre") {
        mark_as_block(lines, Kind::Code);
    } else if starts("<!--") || starts("<script") || starts("<style") {
        mark_as_block(lines, Kind::Markup);
    } else {
        for line in lines
            .iter_mut()
            .filter(|line| line.slice(text).starts_with('<') && line.slice(text).ends_with('>'))
        {
            line.role = Role::Starts(Kind::Markup);
        }
    }
}
