//! Text as words, sentences and paragraphs, all byte spans.

mod layout;

pub use layout::{Anchor, Kind, Layout, Place, Region};
