//! Training the models of Liu et al. 2018.

use gistr_message::message;
use gistr_text::stable_hash;
use gistr_trainable::architectures::encoder::TOKENIZER_FILE;
use gistr_trainable::architectures::seq2seq::{Config, Example};
use gistr_trainable::articles::{ArticleNetwork, Corpus, Extraction, Prompt, SubwordTokenizer};
use gistr_trainable::{Architecture, Builder};
use rayon::prelude::*;

use super::job::{Job, digest};
use crate::data::rows::Row;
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
    check_corpus(&rows.train, config.extraction.corpus)?;
    warn_of_missing_inputs(rows.train.iter().chain(&rows.valid), config.extraction.corpus, job.on_event);
    (job.on_event)(Event::Status("learning subwords"));
    let subwords =
        SubwordTokenizer::train(sample(&rows.train).into_iter(), config.max_vocab_size).map_err(usage)?;
    config.min_target_tokens =
        shortest_target(&rows.train, &subwords, config.max_target_tokens).map_err(usage)?;
    let (tokenizer, mut builder) = (subwords.to_json().map_err(usage)?, Builder::from_seed(job.run.seed));
    let model = ArticleNetwork::new(architecture, config.clone(), subwords.vocab_size(), &mut builder)
        .map_err(usage)?;
    let corpora =
        rows.train.iter().chain(&rows.valid).flat_map(|row| row.sources_in(config.extraction.corpus));
    job.init_hash = stable_hash(tokenizer.bytes().chain(corpora.flat_map(|at| (at as u64).to_le_bytes())));
    let (run, recipe) = (job.run, job.recipe(&config, [&rows.train[..], &rows.valid].map(digest)));
    let files = vec![(TOKENIZER_FILE.into(), tokenizer.into_bytes())];
    job.fit_examples(&model, builder.parameters, recipe, files, |on_event| {
        on_event(Event::Status("ranking passages"));
        let mut make = |rows: Vec<Row>| {
            examples(&rows, &subwords, &config.extraction, config.max_target_tokens, on_event)
        };
        let (mut train, valid) = (make(rows.train), make(rows.valid));
        if train.is_empty() {
            return Err(Error::NoExamples(run.data[0].clone()));
        }
        // Only training examples predict their source, so that the validation loss matches the perplexity.
        train.iter_mut().for_each(|example| example.predicts_source = model.predicts_source());
        let cut =
            train.iter().filter(|example| example.target.last() != Some(&SubwordTokenizer::END)).count();
        if cut > 0 {
            let max_tokens = config.max_target_tokens;
            on_event(Event::Note(&format!(
                "{cut} targets are cut to {max_tokens} tokens; --set longest_target=N takes more"
            )));
        }
        Ok(Examples { train, valid, held_out: Vec::new() })
    })
}

/// Fails if no row has a source in `corpus`.
pub fn check_corpus(rows: &[Row], corpus: Corpus) -> Result<(), Error> {
    if rows.iter().any(|row| row.sources_in(corpus).next().is_some()) {
        return Ok(());
    }
    let name = corpus.name();
    Err(Error::usage(
        message!("no source of any row has \"corpus\": \"{name}\"; make rows with `gistr prepare wikisum`, or pass " [corpus] " combined"),
    ))
}

/// Reports how many rows lack a title, and how many have no source in `corpus`.
pub fn warn_of_missing_inputs<'a>(
    rows: impl Iterator<Item = &'a Row> + Clone,
    corpus: Corpus,
    on_event: OnEvent<'_>,
) {
    let untitled = rows.clone().filter(|row| row.title.is_none()).count();
    if untitled > 0 {
        on_event(Event::Note(&format!("rows without the title that these models start from: {untitled}")));
    }
    let sourceless = rows.filter(|row| row.sources_in(corpus).next().is_none()).count();
    if sourceless > 0 {
        on_event(Event::Note(&format!(
            "rows with no source in the corpus {}, so only their title is read: {sourceless}",
            corpus.name()
        )));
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
fn sample(rows: &[Row]) -> Vec<&str> {
    let targets = rows
        .iter()
        .flat_map(|row| row.title.iter().chain(row.summaries.first()))
        .flat_map(|text| text.lines());
    let sources =
        rows.iter().flat_map(|row| row.body().map(|(source, span)| row.documents[source].slice(span)));
    let thinned = |texts: Vec<_>| {
        let texts = texts.into_iter().map(|text: &str| &text[..text.floor_char_boundary(MAX_SAMPLE_LINE)]);
        texts.clone().step_by(texts.map(str::len).sum::<usize>().div_ceil(SAMPLE_BYTES).max(1))
    };
    thinned(targets.collect()).chain(thinned(sources.collect())).collect()
}

/// Returns the 10th percentile of the target lengths, as the minimum length for decoding. Without a minimum, a weak
/// model's most likely output is very short.
fn shortest_target(
    rows: &[Row],
    subwords: &SubwordTokenizer,
    longest: usize,
) -> Result<usize, gistr_trainable::Error> {
    let some = rows.iter().step_by(rows.len().div_ceil(500)).filter_map(|row| row.summaries.first());
    let mut lengths = some
        .map(|text| Ok(subwords.encode_target(text, longest)?.len() - 1))
        .collect::<Result<Vec<_>, gistr_trainable::Error>>()?;
    lengths.sort_unstable();
    Ok(lengths.get(lengths.len() / 10).copied().unwrap_or(0))
}
