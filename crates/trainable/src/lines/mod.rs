//! Inference with the models of Komatsuzaki 2018: loading them, scoring words, extracting plans and
//! generating.
//!
//! A *line* is one sentence or paragraph. Its *plan* is the short sequence of latent symbols that it is
//! conditioned on: some of its own words or sentences, or learned codes.

mod extractor;
mod generator;
mod model;
mod scorer;
mod usage;

pub use extractor::{ExtractorResource, IDF_FILE, PlanExtractor, SCORER_FOLDER, idf_to_json};
pub use generator::LineGenerator;
pub use model::LineModel;
pub use scorer::Scorer;
pub use usage::SymbolUsage;
