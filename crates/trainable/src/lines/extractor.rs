//! The symbols of an extractive latent: the units of a line that one of gistr's methods ranks best, in their order.

use std::path::Path;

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

/// The name of `tfidf`'s document frequencies in a folder.
pub const IDF_FILE: &str = "idf.json";
/// The subfolder with the model of `lm` or `bi-lm`.
pub const SCORER_FOLDER: &str = "scorer";

/// What a method needs beside the line. A model's folder has a copy, so that its symbols never change.
pub enum Aid {
    /// For `lead` and `random`, and for `auto` with its built-in model.
    Nothing,
    /// For `tfidf`.
    Idf(Idf),
    /// For `auto`.
    Auto(Box<Model>),
    /// For `lm` and `bi-lm`.
    Scorer(Box<Scorer>),
}

#[derive(Serialize, Deserialize)]
struct StoredIdf {
    documents: u32,
    /// Each term's key, and its documents.
    counts: Vec<(u64, u32)>,
}

/// The content of [`IDF_FILE`].
pub fn idf_to_json(idf: &Idf) -> serde_json::Result<Vec<u8>> {
    let mut counts = Vec::from_iter(idf.counts());
    counts.sort_unstable();
    serde_json::to_vec(&StoredIdf { documents: idf.documents() as u32, counts })
}

impl Aid {
    /// That of a trained model's folder.
    pub fn load(folder: &Path, config: &Config) -> Result<Self> {
        Ok(match config.latent {
            Kind::Tfidf => {
                let stored: StoredIdf = read_json(folder, IDF_FILE)?;
                Self::Idf(Idf::of_counts(stored.documents, stored.counts))
            }
            Kind::Auto => Self::Auto(
                Model::load(&folder.join(AUTO_FOLDER)).map_err(|error| damaged(AUTO_FOLDER, error))?.into(),
            ),
            Kind::Lm | Kind::BiLm => {
                let scorer = Folder::open(&folder.join(SCORER_FOLDER))
                    .and_then(|folder| Self::scorer(&folder, config));
                scorer.map_err(|error| Error::Part { name: SCORER_FOLDER, cause: error.into() })?
            }
            _ => Self::Nothing,
        })
    }

    /// With the language model in `folder`.
    pub fn scorer(folder: &Folder, config: &Config) -> Result<Self> {
        let model = LineModel::load(folder)?;
        if model.latent().is_some() {
            return Err(Error::Setting("it has a latent, and cannot score words without one".to_owned()));
        }
        Ok(Self::Scorer(Scorer { model, is_tokenized: config.unit == Unit::Word }.into()))
    }
}

/// Gives lines their plans.
pub struct Extractor<'a> {
    config: &'a Config,
    vocabulary: &'a Vocabulary,
    method: &'static Method,
    language: Language,
    aid: Aid,
}

impl<'a> Extractor<'a> {
    /// `None` if the latent is no method's.
    pub fn new(config: &'a Config, vocabulary: &'a Vocabulary, aid: Aid) -> Result<Option<Self>> {
        let language = config.language.parse().map_err(|error| damaged(CONFIG_FILE, error))?;
        let method = METHODS.iter().find(|method| method.name == config.latent.name());
        Ok(method.map(|method| Self { config, vocabulary, method, language, aid }))
    }

    /// Sets the plan of each of `lines`, which does not depend on the others.
    pub fn plan(&self, lines: &mut [Line]) -> Result<()> {
        // Only a model gains by reading many at once, and the other methods would take them for one text.
        let at_once = if matches!(self.aid, Aid::Scorer(_)) { lines.len().max(1) } else { 1 };
        for lines in lines.chunks_mut(at_once) {
            let documents = lines.iter().map(|line| self.document(line)).collect::<Result<Vec<_>>>()?;
            let rankings =
                self.rank(&Vec::from_iter(&documents)).map_err(|error| Error::Text(error.to_string()))?;
            lines.iter_mut().zip(rankings).for_each(|(line, ranking)| line.plan = self.best(line, ranking));
        }
        Ok(())
    }

    fn best(&self, line: &Line, mut ranking: Vec<u32>) -> Vec<u32> {
        let sentences = line.words().split(|&id| id == Vocabulary::LINE);
        let (units, between): (Vec<&[u32]>, &[u32]) = match self.config.unit {
            Unit::Word => (sentences.flat_map(|ids| ids.chunks(1)).collect(), &[]),
            Unit::Sentence => (sentences.collect(), &[Vocabulary::LINE]),
        };
        // The other scorers have seen how common the unknown word is, and `auto` would take it for a rare one.
        if self.config.latent == Kind::Auto {
            ranking.sort_by_key(|&at| units[at as usize] == [Vocabulary::UNKNOWN]);
        }
        ranking.truncate(self.config.symbols);
        ranking.sort_unstable();
        Vec::from_iter(ranking.iter().map(|&at| units[at as usize])).join(between)
    }

    fn document(&self, line: &Line) -> Result<Document> {
        let sentences = Vec::from_iter(self.vocabulary.spell(line.words()).split('\t').map(str::to_owned));
        Document::of_sentences(&sentences, self.language).map_err(|error| Error::Text(error.to_string()))
    }

    fn rank(&self, documents: &[&Document]) -> std::result::Result<Vec<Vec<u32>>, gistr_extract::Error> {
        let mut settings = Settings::default();
        match &self.aid {
            Aid::Nothing => {}
            Aid::Idf(idf) => settings.idf = Some(idf),
            Aid::Auto(model) => settings.model = Some(model),
            Aid::Scorer(scorer) => settings.pretrained = Some(&**scorer as &dyn Pretrained),
        }
        let input = match self.config.unit {
            Unit::Word => Input::of_tokens(documents)?,
            Unit::Sentence => Input::new(documents, Granularity::Sentence, Context::default())?,
        };
        rank(&input, self.method, &settings)
    }
}
