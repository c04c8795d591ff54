//! `gistr generate`: new text from a language model, or from a plan that is drawn first or given.

mod comparison;

use std::path::PathBuf;

use gistr_eval::perplexity::lines::load;
pub use gistr_pretrained::Sampler;
use gistr_text::{Document, Layout, stable_hash};
use gistr_train::data::lines::tokenize;
use gistr_train::device::{self, Device};
use gistr_train::files::open_model;
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::Architecture;
use gistr_trainable::architectures::language::{Line, MAX_LINE_WORDS};
use gistr_trainable::architectures::latent::{FIRST_CODE, Unit};
use gistr_trainable::lines::{LineGenerator, LineModel};
use gistr_trainable::text::{UNKNOWN_WORD, Vocabulary, join};
use rayon::prelude::*;
use serde::Serialize;

pub use self::comparison::{DEFAULT_JUDGE, Judge, SampleMetrics, table};

/// The number of samples that are drawn between progress events.
const CHUNK_SIZE: usize = 64;

/// The settings for generating text.
#[derive(Clone, Debug)]
pub struct Generation {
    /// The model's folder.
    pub model: PathBuf,
    /// The number of texts.
    pub count: usize,
    /// The random seed. Each text depends only on this and on its index.
    pub seed: u64,
    /// The sampling strategy.
    pub sampler: Sampler,
    /// What each plan starts with: words, or a sentence for a model of paragraphs.
    pub keywords: Option<String>,
    /// The maximum number of tokens in a text. The default is the length of the longest training line.
    pub max_words: Option<usize>,
    /// The number of threads. The texts do not depend on it.
    pub threads: usize,
    /// The GPU to run on, or `None` for the CPU.
    pub device: Option<Device>,
}

/// One generated text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sample {
    /// The text, in lower case and on one line.
    pub text: String,
    /// The words or sentences that it was written from.
    pub keywords: Vec<String>,
    /// The codes that it was generated from, for a model with a learned latent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<u32>,
    #[serde(skip)]
    tokens: Vec<String>,
    #[serde(skip)]
    planned_tokens: Vec<String>,
}

impl Sample {
    /// Makes a sample without a plan from a line of tokens.
    pub(crate) fn from_line(line: &str) -> Self {
        let tokens = Vec::from_iter(line.split_whitespace().map(str::to_owned));
        Self {
            text: Vec::from_iter(line.split('\t').map(|sentence| join(sentence.split(' '))))
                .join(" ")
                .trim_end()
                .to_owned(),
            tokens,
            ..Self::default()
        }
    }
}

/// The user's keywords.
#[derive(Default)]
struct Keywords {
    ids: Vec<u32>,
    /// The keywords that are not in the vocabulary, in order.
    unknown: Vec<String>,
}

impl Generation {
    /// Loads the model and samples the texts.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<Vec<Sample>, Error> {
        let model = self.load_model()?;
        let given = self
            .keywords
            .as_deref()
            .map(|text| self.encode_keywords(&model, text, on_event))
            .transpose()?
            .unwrap_or_default();
        let max_words = self.max_words.unwrap_or(model.config.max_length).min(MAX_LINE_WORDS);
        let (generator, mut samples) =
            (LineGenerator { model: &model, sampler: self.sampler, max_words }, Vec::new());
        on_event(Event::Status("writing"));
        let [chunk_size, batch_size] = [CHUNK_SIZE, 8].map(|size| model.parameters.scale_batch(size));
        let samples = with_thread_pool(self.threads, || {
            while samples.len() < self.count {
                let seed = |number: usize| {
                    stable_hash([self.seed, number as u64].into_iter().flat_map(u64::to_le_bytes))
                };
                let seeds = Vec::from_iter((samples.len()..self.count).take(chunk_size).map(seed));
                let lines: Result<Vec<_>, _> =
                    seeds.par_chunks(batch_size).map(|seeds| generator.generate(&given.ids, seeds)).collect();
                let lines = lines.map_err(|error| Error::model(self.model.display(), error))?;
                samples.extend(lines.iter().flatten().map(|line| sample(&model, line, &given)));
                on_event(Event::Scored { done: samples.len(), total: self.count });
            }
            Ok(samples)
        });
        device::checked(self.device.as_ref(), samples)
    }

    fn load_model(&self) -> Result<LineModel, Error> {
        let (folder, name) =
            (open_model(&self.model, "latent")?.on(self.device.as_ref()), self.model.display());
        if !folder.architecture.is_language_model() || folder.architecture == Architecture::BiLm {
            return Err(Error::usage(format!(
                "{name} has a model of {}, which cannot generate; give one of latent, transformer-lm, lstm-lm or cot",
                folder.architecture.name()
            )));
        }
        let model = load(&folder)?;
        if model.latent().is_some_and(|latent| latent.prior.is_none()) && self.keywords.is_none() {
            return Err(Error::usage(format!(
                "{name} was trained with prior = false, and cannot draw a plan; give --keywords"
            )));
        }
        Ok(model)
    }

    fn encode_keywords(
        &self,
        model: &LineModel,
        text: &str,
        on_event: OnEvent<'_>,
    ) -> Result<Keywords, Error> {
        let config = model.latent().map(|latent| &latent.config).filter(|config| !config.latent.is_code());
        let config = config.ok_or_else(|| {
            Error::usage(format!(
                "{} does not write from words; for --keywords, train a latent such as tfidf",
                self.model.display()
            ))
        })?;
        let (vocabulary, mut given) = (&model.vocabulary, Keywords::default());
        let line = match config.unit {
            Unit::Word => keywords(text, vocabulary).join(" "),
            Unit::Sentence => {
                let document = Document::new(text.to_owned(), &Layout::Plain, None)
                    .map_err(|error| Error::usage(error.to_string()))?;
                Vec::from_iter(
                    document.sentences().iter().map(|sentence| tokenize(document.slice(sentence.span))),
                )
                .join("\t")
            }
        };
        given.ids = vocabulary.encode(&line);
        given.unknown.extend(
            line.split_whitespace()
                .filter(|word| vocabulary.id_of_token(word) == Vocabulary::UNKNOWN)
                .map(str::to_owned),
        );
        let (count, longest) = (given.ids.len(), config.transformer.max_length);
        if count == 0 || count > longest {
            return Err(Error::usage(format!(
                "--keywords has {count} words, and this model takes from 1 to {longest}"
            )));
        }
        if config.unit == Unit::Word && count > config.num_symbols {
            on_event(Event::Note(&format!(
                "warning: the model was trained on {} keywords, and may pass over some of these {count}",
                config.num_symbols
            )));
        }
        if !given.unknown.is_empty() {
            let words = given.unknown.join(", ");
            on_event(Event::Note(&format!(
                "warning: the model does not know {words}; such a word goes where it would write any rare one"
            )));
        }
        Ok(given)
    }
}

/// Splits `text` into keywords at spaces, and at commas outside a number. An unknown keyword loses its punctuation.
fn keywords(text: &str, vocabulary: &Vocabulary) -> Vec<String> {
    let is_number = |word: &&str| {
        word.contains(',') && word.split(',').all(|part| part.starts_with(|c: char| c.is_ascii_digit()))
    };
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(','))
        .flat_map(|word| word.split(move |c| c == ',' && !is_number(&word)));
    let tokens = |word: &str| match vocabulary.id_of_token(word) {
        Vocabulary::UNKNOWN => tokenize(word)
            .split(' ')
            .filter(|token| token.contains(char::is_alphanumeric))
            .map(str::to_owned)
            .collect(),
        _ => vec![word.to_lowercase()],
    };
    words.flat_map(tokens).collect()
}

fn sample(model: &LineModel, line: &Line, given: &Keywords) -> Sample {
    let decode = |ids: &[u32]| {
        let (text, mut unknown) = (model.vocabulary.decode(ids), given.unknown.iter());
        String::from_iter(
            text.split(UNKNOWN_WORD)
                .flat_map(|part| [part, unknown.next().map_or("", String::as_str)])
                .take(2 * text.matches(UNKNOWN_WORD).count() + 1),
        )
    };
    let mut sample = Sample::from_line(&decode(&line.ids));
    match model.latent().map(|latent| &latent.config) {
        None => {}
        Some(config) if config.latent.is_code() => {
            sample.codes = line.plan.iter().map(|symbol| symbol - FIRST_CODE).collect()
        }
        Some(config) => {
            let plan = decode(&line.plan);
            sample.planned_tokens = plan.split_whitespace().map(str::to_owned).collect();
            sample.keywords = match config.unit {
                Unit::Word => sample.planned_tokens.clone(),
                Unit::Sentence => {
                    plan.split_terminator('\t').map(|sentence| join(sentence.split(' '))).collect()
                }
            };
        }
    }
    sample
}
