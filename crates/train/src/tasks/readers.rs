//! Trains the three architectures that use Cheng & Lapata's document reader, and so need a vocabulary.

use gistr_trainable::architectures::decoder::SummaryGenerator;
use gistr_trainable::architectures::nn_abs::{self, NnAbs};
use gistr_trainable::architectures::nn_se::{self, NnSe};
use gistr_trainable::architectures::nn_we::{self, NnWe};
use gistr_trainable::architectures::reader::{self, Reader};
use gistr_trainable::text::{TokenizedDocument, Vocabulary};
use gistr_trainable::{Builder, Config, Objective};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::by_source;
use super::job::Job;
use crate::data::rows::Row;
use crate::labels::Labeller;
use crate::{Error, Event, Vectors};

pub(super) fn nn_se(job: Job<'_>) -> Result<(), Error> {
    train::<nn_se::Config, _>(
        job,
        NnSe::new,
        |model| &model.reader,
        |model, labeller, row| {
            let sentences = row.sentences();
            by_source(row, &sentences, &labeller.sentence_labels(row, &sentences), |sentences, labels| {
                model.example(sentences, labels)
            })
        },
    )
}

pub(super) fn nn_we(job: Job<'_>) -> Result<(), Error> {
    train::<nn_we::Config, _>(
        job,
        NnWe::new,
        |model| &model.decoder().reader,
        |model, labeller, row| {
            let sentences = row.sentences();
            labeller
                .word_summary(row, &sentences)
                .and_then(|summary| model.example(&sentences, &summary))
                .into_iter()
                .collect()
        },
    )
}

pub(super) fn nn_abs(job: Job<'_>) -> Result<(), Error> {
    train::<nn_abs::Config, _>(
        job,
        NnAbs::new,
        |model| &model.decoder().reader,
        |model, _, row| {
            let sentences = row.sentences();
            row.summaries.iter().filter_map(|summary| model.example(&sentences, summary)).collect()
        },
    )
}

fn train<C: Config + Clone, M: Objective>(
    mut job: Job<'_>,
    build: fn(C, Vocabulary, &mut Builder<'_>) -> Result<M, gistr_trainable::Error>,
    reader_of: fn(&M) -> &Reader,
    examples: fn(&M, &Labeller, &Row) -> Vec<M::Example>,
) -> Result<(), Error> {
    let (rows, reader::Config { max_vocab_size: vocabulary, anonymize, word_size, .. }) =
        (job.read()?, job.settings.typed()?);
    (job.on_event)(Event::Status("counting words"));
    let counts = count_words(&rows.train, anonymize);
    let mut vectors = None;
    if let Some(path) = &job.plan.embeddings {
        (job.on_event)(Event::Status(&format!("reading {}", path.display())));
        let read = vectors.insert(Vectors::read(path, |key| counts.contains_key(key))?);
        if job.plan.overrides.has("word_size") && word_size != read.size {
            return Err(Error::usage(format!(
                "word_size is {word_size}, and {} has {}; leave it out",
                path.display(),
                read.size
            )));
        }
        job.settings.0.insert("word_size".to_owned(), read.size.into());
        job.init_hash = read.digest();
    }
    let (config, mut builder) = (job.settings.config::<C>()?, Builder::from_seed(job.run.seed));
    let model = build(config.clone(), Vocabulary::from_counts(counts, vocabulary), &mut builder);
    let (model, mut parameters) =
        (model.map_err(|error| Error::usage(error.to_string()))?, builder.parameters);
    let Reader { vocabulary, embeddings, .. } = reader_of(&model);
    if let Some(vectors) = &vectors {
        let rows = parameters[*embeddings].values_mut().chunks_mut(vectors.size).zip(&vocabulary.words);
        let known = rows
            .filter_map(|(row, word)| vectors.get(word).map(|vector| row.copy_from_slice(vector)))
            .count();
        (job.on_event)(Event::Note(&format!(
            "{known} of {} words start from the given vectors",
            vocabulary.words.len()
        )));
    }
    let files = vec![(Vocabulary::FILE.into(), serde_json::json!(vocabulary.words).to_string().into_bytes())];
    let labeller = job.labeller(vectors)?;
    job.fit(&model, parameters, &config, rows, files, |row| Ok(examples(&model, &labeller, row)))
}

/// Counts the rows that each word occurs in. If occurrences were counted, a word of a single row would enter the
/// vocabulary exactly when its summary repeats it. That would leak the label, and `nn-we` would never learn to copy an
/// unknown word.
fn count_words(rows: &[Row], anonymize: bool) -> FxHashMap<String, u64> {
    let add_row = |mut counts: FxHashMap<String, u64>, row: &Row| {
        let sentences = row.sentences();
        let article = TokenizedDocument::new(&sentences, anonymize);
        let summaries: Vec<_> =
            row.summaries.iter().flat_map(|summary| article.tokenize_summary(summary)).collect();
        let keys: FxHashSet<&str> =
            article.sentences.iter().chain(&summaries).flatten().map(|word| &*word.key).collect();
        for key in keys {
            match counts.get_mut(key) {
                Some(count) => *count += 1,
                None => _ = counts.insert(key.to_owned(), 1),
            }
        }
        counts
    };
    rows.par_iter().with_min_len(1024).fold(FxHashMap::default, add_row).reduce(
        FxHashMap::default,
        |mut all, some| {
            some.into_iter().for_each(|(word, count)| *all.entry(word).or_default() += count);
            all
        },
    )
}
