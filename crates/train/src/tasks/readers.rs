//! Trains the three architectures that use Cheng & Lapata's document reader, and so need a vocabulary.

use std::path::Path;

use gistr_text::stable_hash;
use gistr_trainable::architectures::decoder::SummaryGenerator;
use gistr_trainable::architectures::nn_abs::{self, NnAbs};
use gistr_trainable::architectures::nn_se::{self, NnSe};
use gistr_trainable::architectures::nn_we::{self, NnWe};
use gistr_trainable::architectures::reader::{self, Reader};
use gistr_trainable::text::{TokenizedDocument, Vocabulary};
use gistr_trainable::{Builder, Config, Objective};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::by_source;
use super::job::Job;
use crate::cache::{Stored, WordCounts};
use crate::data::rows::Row;
use crate::data::stored_rows::StoredRow;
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

fn train<C: Config + Clone, M: Objective<Example: Stored>>(
    mut job: Job<'_>,
    build: fn(C, Vocabulary, &mut Builder<'_>) -> Result<M, gistr_trainable::Error>,
    reader_of: fn(&M) -> &Reader,
    examples: fn(&M, &Labeller, &Row) -> Vec<M::Example>,
) -> Result<(), Error> {
    let (rows, reader::Config { max_vocab_size: vocabulary, anonymize, word_size, .. }) =
        (job.read()?, job.settings.typed()?);
    let counts = WordCounts::new(job.cache, rows.train.table.sized()?, job.on_event, |chunk, count| {
        let each: Vec<_> =
            chunk.into_par_iter().map(|row| distinct_words(&StoredRow::row(row), anonymize)).collect();
        each.iter().flatten().for_each(|word| count(word));
    })?;
    let vectors = job
        .plan
        .embeddings
        .as_ref()
        .map(|path| read_vectors(&mut job, path, &counts, word_size))
        .transpose()?;
    let counts = counts.most_frequent(vocabulary)?;
    let (config, mut builder) = (job.settings.config::<C>()?, Builder::from_seed(job.run.seed));
    let model = build(config.clone(), Vocabulary::from_counts(counts, vocabulary), &mut builder);
    let (model, mut parameters) =
        (model.map_err(|error| Error::usage(error.to_string()))?, builder.parameters);
    let Reader { vocabulary, embeddings, .. } = reader_of(&model);
    if let Some(vectors) = &vectors {
        let known = vectors.init_embeddings(parameters[*embeddings].values_mut(), &vocabulary.words);
        (job.on_event)(Event::Note(&format!(
            "{known} of {} words start from the given vectors",
            vocabulary.words.len()
        )));
    }
    let files = vec![(Vocabulary::FILE.into(), serde_json::json!(vocabulary.words).to_string().into_bytes())];
    let labeller = job.labeller(vectors)?;
    job.fit(&model, parameters, &config, rows, files, |row| Ok(examples(&model, &labeller, row)))
}

/// Reads the vectors of the words in `counts`. A file's dimension becomes the setting `word_size`.
fn read_vectors(
    job: &mut Job<'_>,
    path: &Path,
    counts: &WordCounts,
    word_size: usize,
) -> Result<Vectors, Error> {
    (job.on_event)(Event::Status(&format!("reading {}", path.display())));
    let mut words = FxHashSet::default();
    counts.for_each(|word, _| _ = words.insert(stable_hash(word.bytes())))?;
    let vectors = Vectors::read(path, |key| words.contains(&stable_hash(key.bytes())))?;
    if let Some(size) = vectors.required_size() {
        if job.plan.overrides.has("word_size") && word_size != size {
            return Err(Error::usage(format!(
                "word_size is {word_size}, and {} has {size}; leave it out",
                path.display()
            )));
        }
        job.settings.0.insert("word_size".to_owned(), size.into());
    }
    job.init_hash = vectors.digest();
    Ok(vectors)
}

/// A word is counted once in each row. If occurrences were counted, a word of a single row would enter the vocabulary
/// exactly when its summary repeats it. That would leak the label, and `nn-we` would never learn to copy an unknown word.
fn distinct_words(row: &Row, anonymize: bool) -> Vec<String> {
    let sentences = row.sentences();
    let article = TokenizedDocument::new(&sentences, anonymize);
    let summaries: Vec<_> =
        row.summaries.iter().flat_map(|summary| article.tokenize_summary(summary)).collect();
    let keys: FxHashSet<&str> =
        article.sentences.iter().chain(&summaries).flatten().map(|word| &*word.key).collect();
    keys.into_iter().map(str::to_owned).collect()
}
