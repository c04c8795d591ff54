//! Finds a text's blocks: lines get roles, wrapped lines are joined, and labels that depend on
//! neighbouring blocks come last.

mod directives;
mod labels;
mod lines;
mod markdown;
mod roles;
mod speakers;
mod wrap;

pub use roles::list_marker_length;

use crate::{Block, Kind, Layout, Region, Span};

pub(crate) fn find(text: &str, layout: &Layout) -> Vec<Block> {
    let mut blocks = match layout {
        Layout::Regions(regions) => from_regions(text, regions),
        Layout::Plain | Layout::Markdown => {
            let is_markdown = *layout == Layout::Markdown;
            let mut lines = lines::split(text);
            if is_markdown {
                markdown::assign(text, &mut lines);
            }
            directives::assign(text, &mut lines);
            roles::assign(text, &mut lines, is_markdown);
            wrap::join(text, &lines, is_markdown)
        }
    };
    speakers::label(text, &mut blocks);
    if *layout == Layout::Plain {
        labels::mark_plain_headings(text, &mut blocks);
    }
    labels::mark_captions_and_references(text, &mut blocks);
    blocks
}

/// Builds blocks from a format's regions. Text outside every region becomes prose, so that none is lost.
fn from_regions(text: &str, regions: &[Region]) -> Vec<Block> {
    let mut blocks = Vec::with_capacity(regions.len());
    let mut done = 0;
    let mut add_up_to = |end: usize, kind: Kind, depth: u8| {
        let end = text.floor_char_boundary(end).max(done);
        let span = Span::trimmed(text, done..end);
        if !span.is_empty() {
            blocks.push(Block { span, kind, speaker: None, continues: false, depth });
        }
        done = end;
    };
    for region in regions {
        add_up_to(region.range.start, Kind::Prose, 0);
        add_up_to(region.range.end, region.kind, region.depth);
    }
    add_up_to(text.len(), Kind::Prose, 0);
    blocks
}
