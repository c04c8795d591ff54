//! `gistr generate`: new text from a language model, or from a plan that is drawn first or given.

mod comparison;

use std::path::PathBuf;

use gistr_text::{Document, Layout, stable_hash};
use gistr_trainable::Architecture;
use gistr_trainable::architectures::language::{LONGEST_LINE, Line};
use gistr_trainable::architectures::latent::{FIRST_CODE, Unit};
pub use gistr_trainable::lines::Sampler;
use gistr_trainable::lines::{LineModel, Writer};
use gistr_trainable::text::{UNKNOWN_WORD, Vocabulary, join};
use rayon::prelude::*;
use serde::Serialize;

pub use self::comparison::{DEFAULT_JUDGE, Judge, Measures, table};
use gistr_eval::perplexity::lines::load;
use gistr_train::data::lines::tokenize;
use gistr_train::files::open_model;
use gistr_train::run::on_threads;
use gistr_train::{Error, Event, Tell};

/// Samples are drawn this many at a time, for the sake of progress.
const STRIDE: usize = 64;

/// What to write.
#[derive(Clone, Debug)]
pub struct Generation {
    /// The model's folder.
    pub model: PathBuf,
    /// How many texts.
    pub count: usize,
    /// With a text's number, it decides that text.
    pub seed: u64,
    /// Which words are drawn from.
    pub sampler: Sampler,
    /// What each plan starts with: words, or a sentence for a model of paragraphs.
    pub keywords: Option<String>,
    /// The most tokens of a text, if not those of the longest line in training.
    pub most_words: Option<usize>,
    /// The number of threads. The texts do not depend on it.
    pub threads: usize,
}

/// One text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sample {
    /// In lower case, on one line.
    pub text: String,
    /// The words or sentences that it was written from.
    pub keywords: Vec<String>,
    /// Or the codes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<u32>,
    #[serde(skip)]
    tokens: Vec<String>,
    #[serde(skip)]
    planned_tokens: Vec<String>,
}

impl Sample {
    /// Of a line of tokens, with no plan.
    pub(crate) fn of_line(line: &str) -> Self {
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
struct Given {
    ids: Vec<u32>,
    /// Those outside the vocabulary, in order.
    unknown: Vec<String>,
}

impl Generation {
    /// Draws the texts.
    pub fn run(&self, tell: Tell<'_>) -> Result<Vec<Sample>, Error> {
        let model = self.model()?;
        let given = self
            .keywords
            .as_deref()
            .map(|text| self.given(&model, text, tell))
            .transpose()?
            .unwrap_or_default();
        let most_words = self.most_words.unwrap_or(model.config.longest).min(LONGEST_LINE);
        let (writer, mut samples) = (Writer { model: &model, sampler: self.sampler, most_words }, Vec::new());
        tell(Event::Doing("writing"));
        on_threads(self.threads, || {
            while samples.len() < self.count {
                let seed = |number: usize| {
                    stable_hash([self.seed, number as u64].into_iter().flat_map(u64::to_le_bytes))
                };
                let seeds = Vec::from_iter((samples.len()..self.count).take(STRIDE).map(seed));
                let lines: Result<Vec<_>, _> =
                    seeds.par_chunks(8).map(|seeds| writer.write(&given.ids, seeds)).collect();
                let lines = lines.map_err(|error| Error::model(self.model.display(), error))?;
                samples.extend(lines.iter().flatten().map(|line| sample(&model, line, &given)));
                tell(Event::Scored { done: samples.len(), total: self.count });
            }
            Ok(samples)
        })
    }

    fn model(&self) -> Result<LineModel, Error> {
        let (folder, name) = (open_model(&self.model, "latent")?, self.model.display());
        if !folder.architecture.reads_lines() || folder.architecture == Architecture::BiLm {
            return Err(Error::Usage(format!(
                "{name} has a model of {}, which cannot generate; give one of latent, transformer-lm, lstm-lm or cot",
                folder.architecture.name()
            )));
        }
        let model = load(&folder)?;
        if model.latent().is_some_and(|latent| latent.prior.is_none()) && self.keywords.is_none() {
            return Err(Error::Usage(format!(
                "{name} was trained with prior = false, and cannot draw a plan; give --keywords"
            )));
        }
        Ok(model)
    }

    fn given(&self, model: &LineModel, text: &str, tell: Tell<'_>) -> Result<Given, Error> {
        let config = model.latent().map(|latent| &latent.config).filter(|config| !config.latent.is_code());
        let config = config.ok_or_else(|| {
            Error::Usage(format!(
                "{} does not write from words; for --keywords, train a latent such as tfidf",
                self.model.display()
            ))
        })?;
        let (vocabulary, mut given) = (&model.vocabulary, Given::default());
        let line = match config.unit {
            Unit::Word => keywords(text, vocabulary).join(" "),
            Unit::Sentence => {
                let document = Document::new(text.to_owned(), &Layout::Plain, None)
                    .map_err(|error| Error::Usage(error.to_string()))?;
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
        let (count, longest) = (given.ids.len(), config.shape.longest);
        if count == 0 || count > longest {
            return Err(Error::Usage(format!(
                "--keywords has {count} words, and this model takes from 1 to {longest}"
            )));
        }
        if config.unit == Unit::Word && count > config.symbols {
            tell(Event::Note(&format!(
                "warning: the model was trained on {} keywords, and may pass over some of these {count}",
                config.symbols
            )));
        }
        if !given.unknown.is_empty() {
            let words = given.unknown.join(", ");
            tell(Event::Note(&format!(
                "warning: the model does not know {words}; such a word goes where it would write any rare one"
            )));
        }
        Ok(given)
    }
}

/// Spaces part them, and commas outside a number. One that the model does not know loses its marks.
fn keywords(text: &str, vocabulary: &Vocabulary) -> Vec<String> {
    let is_number = |word: &&str| {
        word.contains(',') && word.split(',').all(|part| part.starts_with(|c: char| c.is_ascii_digit()))
    };
    let parted = text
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
    parted.flat_map(tokens).collect()
}

fn sample(model: &LineModel, line: &Line, given: &Given) -> Sample {
    let spell = |ids: &[u32]| {
        let (text, mut own) = (model.vocabulary.spell(ids), given.unknown.iter());
        String::from_iter(
            text.split(UNKNOWN_WORD)
                .flat_map(|part| [part, own.next().map_or("", String::as_str)])
                .take(2 * text.matches(UNKNOWN_WORD).count() + 1),
        )
    };
    let mut sample = Sample::of_line(&spell(&line.ids));
    match model.latent().map(|latent| &latent.config) {
        None => {}
        Some(config) if config.latent.is_code() => {
            sample.codes = line.plan.iter().map(|symbol| symbol - FIRST_CODE).collect()
        }
        Some(config) => {
            let plan = spell(&line.plan);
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
