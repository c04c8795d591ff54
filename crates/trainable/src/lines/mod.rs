//! Komatsuzaki's models in use: loaded from a folder, scoring words, given their extracts, and writing.

mod extractor;
mod model;
mod sampler;
mod scorer;
mod spread;
mod writer;

pub use extractor::{Aid, Extractor, IDF_FILE, SCORER_FOLDER, idf_to_json};
pub use model::LineModel;
pub use sampler::Sampler;
pub(crate) use sampler::draw;
pub use scorer::Scorer;
pub use spread::Spread;
pub use writer::Writer;
