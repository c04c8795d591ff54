//! The two stages of Liu et al. 2018: an extractor ranks the passages of many sources, and a model writes from the best.

mod extraction;
mod model;
mod subwords;

pub use extraction::{Corpus, EXTRACTORS, Extraction, MOST_INPUT_TOKENS, Prompt};
pub use model::{Article, ArticleModel, Load};
pub use subwords::Subwords;
