//! Training a language model on lines.

use gistr_trainable::architectures::language::{Config, Line};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Builder, Objective};
use rayon::prelude::*;

use super::job::{File, Job};
use crate::data::lines;
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::Examples;
use crate::{Error, Event};

/// A run's lines, encoded as token ids.
pub(super) struct Corpus {
    pub vocabulary: Vocabulary,
    pub examples: Examples<Line>,
    pub digests: [String; 2],
}

/// Adds placeholders for the settings that come from the data, so that the others can be checked before it is read.
pub(super) fn with_placeholders(settings: &Settings) -> Settings {
    let mut settings = Settings(settings.0.clone());
    settings.0.extend(
        [("longest", 1.into()), ("symbols", 1.into()), ("language", "en".into())]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    settings
}

impl Corpus {
    /// Reads and encodes the lines, and stores the length of the longest in the setting `longest`.
    pub fn read(job: &mut Job<'_>) -> Result<Self, Error> {
        let (run, max_words) = (job.run, with_placeholders(&job.settings).typed::<Config>()?.max_vocab_size);
        let valid = lines::read(&run.valid, &run.read_options, job.schedule.valid_rows, job.on_event)?;
        let train = lines::read(&run.data, &run.read_options, job.schedule.max_rows(), job.on_event)?;
        job.settings
            .0
            .insert("longest".to_owned(), train.iter().map(|line| lines::length(line)).max().into());
        let vocabulary = lines::vocabulary(&train, max_words);
        if vocabulary.is_empty() {
            return Err(Error::file(
                &run.data[0],
                "no word comes twice, so there is nothing to learn; give more lines",
            ));
        }
        let encode = |lines: &[String]| {
            lines.par_iter().map(|line| Line::with_end(&vocabulary.encode(line))).collect()
        };
        let examples = Examples { train: encode(&train), valid: encode(&valid), held_out: Vec::new() };
        let ids = examples.train.iter().flat_map(|line: &Line| line.words());
        let unknown =
            ids.clone().filter(|&&id| id == Vocabulary::UNKNOWN).count() as f64 / ids.count() as f64;
        if unknown > 0.1 && job.found != Found::Model {
            (job.on_event)(Event::Note(&format!(
                "{:.0}% of the tokens are unknown: a word must come twice, and be among the {max_words} commonest",
                100.0 * unknown
            )));
        }
        Ok(Self { vocabulary, examples, digests: [lines::digest(&train), lines::digest(&valid)] })
    }

    pub fn vocabulary_file(&self) -> File {
        (
            Vocabulary::FILE.into(),
            serde_json::Value::from(self.vocabulary.words.clone()).to_string().into_bytes(),
        )
    }
}

type Build<M> = fn(&Config, usize, &mut Builder<'_>) -> Result<M, gistr_trainable::Error>;

pub(super) fn train<M: Objective<Example = Line>>(mut job: Job<'_>, build: Build<M>) -> Result<(), Error> {
    let mut corpus = Corpus::read(&mut job)?;
    let (config, mut builder): (Config, _) = (job.settings.config()?, Builder::from_seed(job.run.seed));
    let model = build(&config, corpus.vocabulary.words.len(), &mut builder)
        .map_err(|error| Error::usage(error.to_string()))?;
    if job.plan.architecture == crate::Architecture::BiLm {
        corpus
            .examples
            .train
            .iter_mut()
            .chain(&mut corpus.examples.valid)
            .for_each(|line| _ = line.ids.pop());
    }
    let (recipe, files) = (job.recipe(&config, corpus.digests.clone()), vec![corpus.vocabulary_file()]);
    job.fit_examples(&model, builder.parameters, recipe, files, |_| Ok(corpus.examples))
}
