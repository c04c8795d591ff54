//! Training the models of Liu et al. 2018.

use gistr_message::message;
use gistr_text::stable_hash;
use gistr_trainable::architectures::encoder::TOKENIZER_FILE;
use gistr_trainable::architectures::seq2seq::{Config, Example};
use gistr_trainable::articles::{ArticleNetwork, Corpus, Extraction, Prompt, SubwordTokenizer};
use gistr_trainable::{Architecture, Builder, TrainingExample};
use rayon::prelude::*;

use super::job::Job;
use crate::data::rows::Row;
use crate::data::stored_rows::{StoredRow, StoredRows};
use crate::settings::Settings;
use crate::trainer::Examples;
use crate::{Error, Event, OnEvent};

/// The tokenizer is trained on about this many bytes of the targets, and as many of the sources.
const SAMPLE_BYTES: usize = 4 << 20;
/// A sentence or line in that sample is cut at this many bytes.
const MAX_SAMPLE_LINE: usize = 2000;

pub(super) fn config(architecture: Architecture, settings: &Settings) -> Result<Config, Error> {
    let config: Config = settings.config()?;
    config
        .check_for(architecture)
        .map_err(|error| Error::usage(format!("a setting is out of range: {error}")))?;
    Ok(config)
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let (architecture, usage) =
        (job.plan.architecture, |error: gistr_trainable::Error| Error::usage(error.to_string()));
    let (mut config, rows) = (config(architecture, &job.settings)?, job.read()?);
    let (corpus, mut inputs) = (config.extraction.corpus, Inputs::new(config.extraction.corpus));
    let survey = |rows: &StoredRows, inputs: &mut Inputs| {
        rows.table.scan(|rows| rows.for_each(|StoredRow { text, .. }| inputs.add(&text.title, &text.corpora)))
    };
    survey(&rows.train, &mut inputs)?;
    inputs.check()?;
    survey(&rows.valid, &mut inputs)?;
    inputs.warn(job.on_event);
    (job.on_event)(Event::Status("learning subwords"));
    let subwords =
        SubwordTokenizer::train(sample(&rows.train)?.iter().map(String::as_str), config.max_vocab_size)
            .map_err(usage)?;
    config.min_target_tokens = shortest_target(&rows.train, &subwords, config.max_target_tokens)?;
    let (tokenizer, mut builder) = (subwords.to_json().map_err(usage)?, Builder::from_seed(job.run.seed));
    let model = ArticleNetwork::new(architecture, config.clone(), subwords.vocab_size(), &mut builder)
        .map_err(usage)?;
    job.init_hash = rows.train.table.scan(|train| {
        rows.valid.table.scan(|valid| {
            let sources = train.chain(valid).flat_map(|row| (0u64..).zip(row.text.corpora));
            let read = sources.filter(|(_, name)| corpus.includes(name.as_deref()));
            stable_hash(tokenizer.bytes().chain(read.flat_map(|(at, _)| at.to_le_bytes())))
        })
    })??;
    let (run, recipe) = (job.run, job.recipe(&config, rows.digests()?));
    let files = vec![(TOKENIZER_FILE.into(), tokenizer.into_bytes())];
    job.fit_examples(&model, builder.parameters, recipe, files, |maker| {
        let mut make = |split, rows: &StoredRows, predicts_source| {
            maker.table::<_, Example, usize>(split, "ranking passages", &rows.table, |pass, chunk| {
                let (rows, mut bad_rows) =
                    (Vec::from_par_iter(chunk.into_par_iter().map(StoredRow::row)), Vec::new());
                for example in
                    examples(&rows, &subwords, &config.extraction, config.max_target_tokens, &mut |event| {
                        bad_rows.extend(if let Event::BadRow(cause) = event {
                            Some(cause.to_owned())
                        } else {
                            None
                        });
                    })
                {
                    pass.state += usize::from(example.target.last() != Some(&SubwordTokenizer::END));
                    let example = Example { predicts_source, ..example };
                    pass.push(&example, example.length())?;
                }
                bad_rows.iter().for_each(|cause| pass.report(Event::BadRow(cause)));
                Ok(())
            })
        };
        // Only training examples predict their source, so that the validation loss matches the perplexity.
        let (train, cut) = make("train", &rows.train, model.predicts_source())?;
        let valid = make("valid", &rows.valid, false)?.0.scan(|examples| examples.collect())?;
        if train.is_empty() {
            return Err(Error::NoExamples(run.data[0].clone()));
        }
        if cut > 0 {
            let max_tokens = config.max_target_tokens;
            (maker.on_event)(Event::Note(&format!(
                "{cut} targets are cut to {max_tokens} tokens; --set longest_target=N takes more"
            )));
        }
        Ok(Examples { train, valid, holds_out: false })
    })
}

/// Counts the rows that lack a part of the model's input.
pub struct Inputs {
    corpus: Corpus,
    rows: usize,
    untitled: usize,
    sourceless: usize,
}

impl Inputs {
    /// Starts with no rows. The model reads the sources of `corpus`.
    pub fn new(corpus: Corpus) -> Self {
        Self { corpus, rows: 0, untitled: 0, sourceless: 0 }
    }

    /// Adds a row by its title and the corpus of each of its sources.
    pub fn add(&mut self, title: &Option<String>, corpora: &[Option<String>]) {
        self.rows += 1;
        self.untitled += usize::from(title.is_none());
        self.sourceless += usize::from(!corpora.iter().any(|name| self.corpus.includes(name.as_deref())));
    }

    /// Fails if no row has a source in the corpus.
    pub fn check(&self) -> Result<(), Error> {
        if self.sourceless < self.rows {
            return Ok(());
        }
        let name = self.corpus.name();
        Err(Error::usage(
            message!("no source of any row has \"corpus\": \"{name}\"; make rows with `gistr prepare wikisum`, or pass " [corpus] " combined"),
        ))
    }

    /// Reports how many rows lack a title, and how many have no source in the corpus.
    pub fn warn(&self, on_event: OnEvent<'_>) {
        let Self { corpus, untitled, sourceless, .. } = *self;
        if untitled > 0 {
            on_event(Event::Note(&format!(
                "rows without the title that these models start from: {untitled}"
            )));
        }
        if sourceless > 0 {
            on_event(Event::Note(&format!(
                "rows with no source in the corpus {}, so only their title is read: {sourceless}",
                corpus.name()
            )));
        }
    }
}

/// Builds an example for each row that the extractor can rank. Its only target is the row's first summary.
pub fn examples(
    rows: &[Row],
    subwords: &SubwordTokenizer,
    extraction: &Extraction,
    longest_target: usize,
    on_event: OnEvent<'_>,
) -> Vec<Example> {
    let example = |row: &Row| -> Result<Example, gistr_trainable::Error> {
        let prompt =
            Prompt::new(subwords, row.title.as_deref(), row.ranked(extraction)?, extraction.input_tokens)?;
        let target =
            subwords.encode_target(row.summaries.first().map_or("", String::as_str), longest_target)?;
        Ok(Example { source: prompt.ids, target, predicts_source: false })
    };
    let made = rows.par_iter().map(example).collect::<Vec<_>>().into_iter().zip(rows);
    made.filter_map(|(made, row)| {
        made.inspect_err(|error| on_event(Event::BadRow(&format!("row {}: {error}", row.id)))).ok()
    })
    .collect()
}

/// Samples text to train the tokenizer on. The sample does not depend on the extraction, so all models of the same rows
/// share their subwords and have comparable perplexities.
fn sample(rows: &StoredRows) -> Result<Vec<String>, Error> {
    /// Visits the row's targets as the kind 0, and its sources as the kind 1.
    fn each_text(row: &Row, mut visit: impl FnMut(usize, &str)) {
        let targets = row.title.iter().chain(row.summaries.first()).flat_map(|text| text.lines());
        let sources = row.body().map(|(source, span)| row.documents[source].slice(span));
        for (kind, text) in targets.map(|text| (0, text)).chain(sources.map(|text| (1, text))) {
            visit(kind, &text[..text.floor_char_boundary(MAX_SAMPLE_LINE)]);
        }
    }
    let (mut bytes, mut seen, mut kept) = ([0; 2], [0; 2], [Vec::new(), Vec::new()]);
    rows.for_each(|row| each_text(row, |kind, text| bytes[kind] += text.len()))?;
    let strides = bytes.map(|bytes: usize| bytes.div_ceil(SAMPLE_BYTES).max(1));
    rows.for_each(|row| {
        each_text(row, |kind, text| {
            kept[kind].extend((seen[kind] % strides[kind] == 0).then(|| text.to_owned()));
            seen[kind] += 1;
        });
    })?;
    Ok(kept.concat())
}

/// Returns the 10th percentile of the target lengths, as the minimum length for decoding. Without a minimum, a weak
/// model's most likely output is very short.
fn shortest_target(rows: &StoredRows, subwords: &SubwordTokenizer, longest: usize) -> Result<usize, Error> {
    let mut lengths = Vec::new();
    for index in (0..rows.table.len()).step_by(rows.table.len().div_ceil(500)) {
        if let Some(text) = rows.table.get(index)?.text.summaries.first() {
            let target =
                subwords.encode_target(text, longest).map_err(|error| Error::usage(error.to_string()))?;
            lengths.push(target.len() - 1);
        }
    }
    lengths.sort_unstable();
    Ok(lengths.get(lengths.len() / 10).copied().unwrap_or(0))
}
