//! The two stages of Liu et al. 2018. An extractor ranks the passages of many sources, and an abstractive
//! model generates an article from the top ones.

mod extraction;
mod model;
mod subwords;

pub use extraction::{Corpus, EXTRACTORS, Extraction, MAX_INPUT_TOKENS, Prompt};
pub use model::{ArticleModel, ArticleNetwork, ExpertLoad};
pub use subwords::SubwordTokenizer;
