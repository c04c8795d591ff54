//! Training a language model on lines.

use gistr_trainable::architectures::language::{Config, Line};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Builder, Objective, TrainingExample};
use rayon::prelude::*;

use super::job::{File, Job, Maker};
use crate::cache::Table;
use crate::data::lines;
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::Examples;
use crate::{Error, Event};

/// A run's lines, and their vocabulary.
pub(super) struct Corpus {
    pub vocabulary: Vocabulary,
    train: Table<String>,
    valid: Vec<String>,
    /// The number of tokens in each training line, and of sentences.
    pub sizes: [Sizes; 2],
    pub digests: [String; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub max: usize,
    pub mean: f64,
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
    /// Reads the lines, and stores the length of the longest in the setting `longest`.
    pub fn read(job: &mut Job<'_>) -> Result<Self, Error> {
        let (run, max_words) = (job.run, with_placeholders(&job.settings).typed::<Config>()?.max_vocab_size);
        let valid = lines::read(&run.valid, &run.read_options, job.schedule.valid_rows, job.on_event)?;
        let train =
            lines::store(job.cache, &run.data, &run.read_options, job.schedule.max_rows(), job.on_event)?;
        let counts = lines::counts(job.cache, train.sized()?, job.on_event)?.most_frequent(max_words)?;
        let known: u64 = counts.iter().map(|(_, count)| *count).filter(|&count| count >= 2).sum();
        let vocabulary = Vocabulary::from_counts(counts, max_words);
        if vocabulary.is_empty() {
            return Err(Error::file(
                &run.data[0],
                "no word comes twice, so there is nothing to learn; give more lines",
            ));
        }
        let (mut max, mut sum) = ([0; 2], [0; 2]);
        let measure = |line: &String| {
            let sizes = [lines::length(line), line.split('\t').count()];
            (max, sum) = ([0, 1].map(|at| sizes[at].max(max[at])), [0, 1].map(|at| sizes[at] + sum[at]));
        };
        let digests = [train.scan(|lines| lines::digest(lines.inspect(measure)))?, lines::digest(&valid)];
        job.settings.0.insert("longest".to_owned(), max[0].into());
        let breaks = sum[1] - train.len();
        let unknown = 1.0 - (known as usize + breaks) as f64 / sum[0] as f64;
        if unknown > 0.1 && job.found != Found::Model {
            (job.on_event)(Event::Note(&format!(
                "{:.0}% of the tokens are unknown: a word must come twice, and be among the {max_words} commonest",
                100.0 * unknown
            )));
        }
        let sizes = [0, 1].map(|at| Sizes { max: max[at], mean: sum[at] as f64 / train.len() as f64 });
        Ok(Self { vocabulary, train, valid, sizes, digests })
    }

    /// Gives `work` the training lines, with their unknown words replaced.
    pub fn scan<R>(&self, work: impl FnOnce(&mut dyn Iterator<Item = String>) -> R) -> Result<R, Error> {
        self.train
            .scan(|lines| work(&mut lines.map(|line| self.vocabulary.decode(&self.vocabulary.encode(&line)))))
    }

    /// Encodes the lines as token ids. `finish` completes each chunk of them.
    pub fn examples(
        &self,
        maker: &mut Maker<'_>,
        status: &str,
        finish: impl Fn(&mut [Line]) -> Result<(), Error>,
    ) -> Result<Examples<Line>, Error> {
        let encode = |lines: &[String]| {
            let mut lines: Vec<_> =
                lines.par_iter().map(|line| Line::with_end(&self.vocabulary.encode(line))).collect();
            finish(&mut lines).map(|()| lines)
        };
        let (train, ()) = maker.table("train", status, &self.train, |pass, chunk| {
            encode(&chunk)?.iter().try_for_each(|line| pass.push(line, line.length()))
        })?;
        Ok(Examples { train, valid: encode(&self.valid)?, holds_out: false })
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
    let corpus = Corpus::read(&mut job)?;
    let (config, mut builder): (Config, _) = (job.settings.config()?, Builder::from_seed(job.run.seed));
    let model = build(&config, corpus.vocabulary.words.len(), &mut builder)
        .map_err(|error| Error::usage(error.to_string()))?;
    // A bi-LM predicts only words, so its lines have no end token.
    let is_masked = job.plan.architecture == crate::Architecture::BiLm;
    let finish = |lines: &mut [Line]| {
        lines.iter_mut().filter(|_| is_masked).for_each(|line| _ = line.ids.pop());
        Ok(())
    };
    let (recipe, files) = (job.recipe(&config, corpus.digests.clone()), vec![corpus.vocabulary_file()]);
    job.fit_examples(&model, builder.parameters, recipe, files, |maker| {
        corpus.examples(maker, "making examples", finish)
    })
}
