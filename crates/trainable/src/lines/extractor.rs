//! Extractive latents. A line's plan is the words or sentences that one of gistr's methods ranks highest, in
//! their original order.

use gistr_extract::salience::Model;
use gistr_extract::{Context, Granularity, Idf, Input, METHODS, Method, Pretrained, Settings, rank};
use gistr_text::{Document, Language};
use serde::{Deserialize, Serialize};

use super::{LineModel, Scorer};
use crate::architectures::encoder::AUTO_FOLDER;
use crate::architectures::language::Line;
use crate::architectures::latent::{Config, Kind, Unit};
use crate::folder::{damaged, read_json};
use crate::text::Vocabulary;
use crate::{CONFIG_FILE, Error, Folder, Result};

/// The file in a model's folder that holds the document frequencies for `tfidf`.
pub const IDF_FILE: &str = "idf.json";
/// The subfolder that holds the language model for `lm` or `bi-lm`.
pub const SCORER_FOLDER: &str = "scorer";

/// What an extraction method needs besides the line. A model's folder keeps a copy, so its plans never
/// change.
pub enum ExtractorResource {
    /// `lead` and `random` need nothing, and neither does `auto` with its built-in model.
    None,
    /// The document frequencies for `tfidf`.
    Idf(Idf),
    /// The salience model for `auto`.
    Auto(Box<Model>),
    /// The language model for `lm` and `bi-lm`.
    Scorer(Box<Scorer>),
}

#[derive(Serialize, Deserialize)]
struct StoredIdf {
    documents: u32,
    /// Each term's key and document frequency.
    counts: Vec<(u64, u32)>,
}

/// Serializes `idf` as the content of [`IDF_FILE`].
pub fn idf_to_json(idf: &Idf) -> serde_json::Result<Vec<u8>> {
    let mut counts = Vec::from_iter(idf.counts());
    counts.sort_unstable();
    serde_json::to_vec(&StoredIdf { documents: idf.documents() as u32, counts })
}

impl ExtractorResource {
    /// Loads the resource from a trained model's folder.
    pub fn load(folder: &Folder, config: &Config) -> Result<Self> {
        let (device, folder) = (folder.device.as_ref(), &folder.path);
        Ok(match config.latent {
            Kind::Tfidf => {
                let stored: StoredIdf = read_json(folder, IDF_FILE)?;
                Self::Idf(Idf::from_counts(stored.documents, stored.counts))
            }
            Kind::Auto => Self::Auto(
                Model::load(&folder.join(AUTO_FOLDER)).map_err(|error| damaged(AUTO_FOLDER, error))?.into(),
            ),
            Kind::Lm | Kind::BiLm => {
                let scorer = Folder::open(&folder.join(SCORER_FOLDER))
                    .and_then(|folder| Self::scorer(&folder.on(device), config));
                scorer.map_err(|error| Error::Submodel { name: SCORER_FOLDER, cause: error.into() })?
            }
            _ => Self::None,
        })
    }

    /// Loads the language model in `folder` as a scorer. Fails if that model has a latent itself.
    pub fn scorer(folder: &Folder, config: &Config) -> Result<Self> {
        let model = LineModel::load(folder)?;
        if model.latent().is_some() {
            return Err(Error::Setting("it has a latent, and cannot score words without one".to_owned()));
        }
        Ok(Self::Scorer(Scorer { model, is_tokenized: config.unit == Unit::Word }.into()))
    }
}

/// Extracts the plans of lines with one of gistr's methods.
pub struct PlanExtractor<'a> {
    config: &'a Config,
    vocabulary: &'a Vocabulary,
    method: &'static Method,
    language: Language,
    resource: ExtractorResource,
}

impl<'a> PlanExtractor<'a> {
    /// Returns `None` if the latent is not one of gistr's extraction methods.
    pub fn new(
        config: &'a Config,
        vocabulary: &'a Vocabulary,
        resource: ExtractorResource,
    ) -> Result<Option<Self>> {
        let language = config.language.parse().map_err(|error| damaged(CONFIG_FILE, error))?;
        let method = METHODS.iter().find(|method| method.name == config.latent.name());
        Ok(method.map(|method| Self { config, vocabulary, method, language, resource }))
    }

    /// Returns how many lines to give [`Self::assign_plans`] at once.
    pub fn batch_size(&self) -> usize {
        const LINES: usize = 32;
        match &self.resource {
            ExtractorResource::Scorer(scorer) => scorer.model.parameters.scale_batch(LINES),
            _ => LINES,
        }
    }

    /// Sets the plan of each line. A plan does not depend on the other lines.
    pub fn assign_plans(&self, lines: &mut [Line]) -> Result<()> {
        // Only a language model gains from batching. The other methods would treat a batch as one text.
        let batch_size =
            if matches!(self.resource, ExtractorResource::Scorer(_)) { lines.len().max(1) } else { 1 };
        for lines in lines.chunks_mut(batch_size) {
            let documents = lines.iter().map(|line| self.document(line)).collect::<Result<Vec<_>>>()?;
            let rankings =
                self.rank(&Vec::from_iter(&documents)).map_err(|error| Error::Text(error.to_string()))?;
            lines
                .iter_mut()
                .zip(rankings)
                .for_each(|(line, ranking)| line.plan = self.top_units(line, ranking));
        }
        Ok(())
    }

    fn top_units(&self, line: &Line, mut ranking: Vec<u32>) -> Vec<u32> {
        let sentences = line.words().split(|&id| id == Vocabulary::LINE);
        let (units, separator): (Vec<&[u32]>, &[u32]) = match self.config.unit {
            Unit::Word => (sentences.flat_map(|ids| ids.chunks(1)).collect(), &[]),
            Unit::Sentence => (sentences.collect(), &[Vocabulary::LINE]),
        };
        // The other methods know how frequent the unknown word is, but `auto` would rank it as a rare word.
        if self.config.latent == Kind::Auto {
            ranking.sort_by_key(|&index| units[index as usize] == [Vocabulary::UNKNOWN]);
        }
        ranking.truncate(self.config.num_symbols);
        ranking.sort_unstable();
        Vec::from_iter(ranking.iter().map(|&index| units[index as usize])).join(separator)
    }

    fn document(&self, line: &Line) -> Result<Document> {
        let sentences = Vec::from_iter(self.vocabulary.decode(line.words()).split('\t').map(str::to_owned));
        Document::from_sentences(&sentences, self.language).map_err(|error| Error::Text(error.to_string()))
    }

    fn rank(&self, documents: &[&Document]) -> std::result::Result<Vec<Vec<u32>>, gistr_extract::Error> {
        let mut settings = Settings::default();
        match &self.resource {
            ExtractorResource::None => {}
            ExtractorResource::Idf(idf) => settings.idf = Some(idf),
            ExtractorResource::Auto(model) => settings.model = Some(model),
            ExtractorResource::Scorer(scorer) => settings.pretrained = Some(&**scorer as &dyn Pretrained),
        }
        let input = match self.config.unit {
            Unit::Word => Input::from_tokens(documents)?,
            Unit::Sentence => Input::new(documents, Granularity::Sentence, Context::default())?,
        };
        rank(&input, self.method, &settings)
    }
}
