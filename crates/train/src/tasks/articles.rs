//! Training the models of Liu et al. 2018.

use gistr_text::stable_hash;
use gistr_trainable::architectures::encoder::TOKENIZER_FILE;
use gistr_trainable::architectures::transducer::{Config, Example};
use gistr_trainable::articles::{Article, Corpus, Extraction, Prompt, Subwords};
use gistr_trainable::{Architecture, Builder};
use rayon::prelude::*;

use super::job::{Examples, Job, digest};
use crate::data::rows::Row;
use crate::settings::Settings;
use crate::{Error, Event, Tell};

/// Subwords are learnt from about this many bytes of the targets, and as many of the sources.
const SAMPLE_BYTES: usize = 4 << 20;
/// Of one sentence or line of those.
const LONGEST_SAMPLE: usize = 2000;

pub(super) fn config(architecture: Architecture, settings: &Settings) -> Result<Config, Error> {
    let config: Config = settings.config()?;
    config
        .check_for(architecture)
        .map_err(|error| Error::Usage(format!("a setting is out of range: {error}")))?;
    Ok(config)
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let (architecture, usage) =
        (job.plan.architecture, |error: gistr_trainable::Error| Error::Usage(error.to_string()));
    let (mut config, rows) = (config(architecture, &job.settings)?, job.read()?);
    check_corpus(&rows.train, config.extraction.corpus)?;
    note_gaps(rows.train.iter().chain(&rows.valid), config.extraction.corpus, job.tell);
    (job.tell)(Event::Doing("learning subwords"));
    let subwords = Subwords::train(sample(&rows.train).into_iter(), config.subwords).map_err(usage)?;
    config.shortest_target = shortest_target(&rows.train, &subwords, config.longest_target).map_err(usage)?;
    let (tokenizer, mut builder) = (subwords.to_json().map_err(usage)?, Builder::fresh(job.run.seed));
    let model = Article::new(architecture, config.clone(), subwords.count(), &mut builder).map_err(usage)?;
    let corpora =
        rows.train.iter().chain(&rows.valid).flat_map(|row| row.sources_in(config.extraction.corpus));
    job.start = stable_hash(tokenizer.bytes().chain(corpora.flat_map(|at| (at as u64).to_le_bytes())));
    let (run, recipe) = (job.run, job.recipe(&config, [&rows.train[..], &rows.valid].map(digest)));
    let files = vec![(TOKENIZER_FILE.into(), tokenizer.into_bytes())];
    job.fit_examples(&model, builder.parameters, recipe, files, |tell| {
        tell(Event::Doing("ranking passages"));
        let mut make =
            |rows: Vec<Row>| examples(&rows, &subwords, &config.extraction, config.longest_target, tell);
        let (mut train, valid) = (make(rows.train), make(rows.valid));
        if train.is_empty() {
            return Err(Error::NoExamples(run.data[0].clone()));
        }
        // The valid loss is of the targets alone, as the perplexity is.
        train.iter_mut().for_each(|example| example.predicts_source = model.predicts_source());
        let cut = train.iter().filter(|example| example.target.last() != Some(&Subwords::END)).count();
        if cut > 0 {
            let most = config.longest_target;
            tell(Event::Note(&format!(
                "{cut} targets are cut to {most} tokens; --set longest_target=N takes more"
            )));
        }
        Ok(Examples { train, valid, held_out: Vec::new() })
    })
}

pub fn check_corpus(rows: &[Row], corpus: Corpus) -> Result<(), Error> {
    if rows.iter().any(|row| row.sources_in(corpus).next().is_some()) {
        return Ok(());
    }
    let name = corpus.name();
    Err(Error::Usage(format!(
        "no source of any row has \"corpus\": \"{name}\"; make rows with `gistr prepare wikisum`, or pass --corpus combined"
    )))
}

pub fn note_gaps<'a>(rows: impl Iterator<Item = &'a Row> + Clone, corpus: Corpus, tell: Tell<'_>) {
    let untitled = rows.clone().filter(|row| row.title.is_none()).count();
    if untitled > 0 {
        tell(Event::Note(&format!("rows without the title that these models start from: {untitled}")));
    }
    let bare = rows.filter(|row| row.sources_in(corpus).next().is_none()).count();
    if bare > 0 {
        tell(Event::Note(&format!(
            "rows with no source in the corpus {}, so only their title is read: {bare}",
            corpus.name()
        )));
    }
}

/// One for each row that the extractor can rank, which predicts the row's first summary alone.
pub fn examples(
    rows: &[Row],
    subwords: &Subwords,
    extraction: &Extraction,
    longest_target: usize,
    tell: Tell<'_>,
) -> Vec<Example> {
    let example = |row: &Row| -> Result<Example, gistr_trainable::Error> {
        let prompt =
            Prompt::new(subwords, row.title.as_deref(), row.ranked(extraction)?, extraction.input_tokens)?;
        let target = subwords.target(row.summaries.first().map_or("", String::as_str), longest_target)?;
        Ok(Example { source: prompt.ids, target, predicts_source: false })
    };
    let made = rows.par_iter().map(example).collect::<Vec<_>>().into_iter().zip(rows);
    made.filter_map(|(made, row)| {
        made.inspect_err(|error| tell(Event::BadRow(&format!("row {}: {error}", row.id)))).ok()
    })
    .collect()
}

/// It does not depend on the extraction, so all models of the same rows have the same subwords, and their perplexities
/// compare.
fn sample(rows: &[Row]) -> Vec<&str> {
    let targets = rows
        .iter()
        .flat_map(|row| row.title.iter().chain(row.summaries.first()))
        .flat_map(|text| text.lines());
    let sources =
        rows.iter().flat_map(|row| row.body().map(|(source, span)| row.documents[source].slice(span)));
    let thinned = |texts: Vec<_>| {
        let texts = texts.into_iter().map(|text: &str| &text[..text.floor_char_boundary(LONGEST_SAMPLE)]);
        texts.clone().step_by(texts.map(str::len).sum::<usize>().div_ceil(SAMPLE_BYTES).max(1))
    };
    thinned(targets.collect()).chain(thinned(sources.collect())).collect()
}

/// A tenth of the targets are shorter. Without a floor, a weak model's likeliest text is a very short one.
fn shortest_target(
    rows: &[Row],
    subwords: &Subwords,
    longest: usize,
) -> Result<usize, gistr_trainable::Error> {
    let some = rows.iter().step_by(rows.len().div_ceil(500)).filter_map(|row| row.summaries.first());
    let mut lengths = some
        .map(|text| Ok(subwords.target(text, longest)?.len() - 1))
        .collect::<Result<Vec<_>, gistr_trainable::Error>>()?;
    lengths.sort_unstable();
    Ok(lengths.get(lengths.len() / 10).copied().unwrap_or(0))
}
