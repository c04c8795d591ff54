//! The networks' input features. They come from only the text, the title and the query, and take linear time.

mod answer_type;
mod matches;
mod pairs;
mod query;
mod sentences;
mod terms;

pub(super) use pairs::Pairs;
pub(super) use query::QueryFeatures;
pub(super) use sentences::SentenceStats;
pub(super) use terms::TermStats;

use gistr_sync::parallel;
use gistr_text::Kind;

use super::ln;
use super::mlp::Row;
use super::model::{EMBEDDING_DIM, INPUT_FEATURES, Model, UNKNOWN};
use crate::input::{Input, SENTENCES_PER_THREAD};
use crate::terms::Terms;

/// A count on a log scale, capped so that a far longer input than any in training looks merely long.
#[inline]
pub(crate) fn log_count(count: u32) -> f32 {
    const CAP: usize = 3000;
    static TABLE: [f32; CAP + 1] = {
        let (mut table, mut count) = ([0.0; CAP + 1], 0);
        while count <= CAP {
            table[count] = ln(1.0 + count as f32) / 3.0;
            count += 1;
        }
        table
    };
    TABLE[CAP.min(count as usize)]
}

#[inline]
pub(crate) fn ratio(part: u32, whole: u32) -> f32 {
    part as f32 / whole.max(1) as f32
}

pub(crate) struct Features<'a> {
    pub input: &'a Input<'a>,
    pub terms: &'a Terms,
    /// Each term's row in the model's vocabulary.
    pub(super) rows: Vec<u32>,
    /// Each term's salience embedding, gathered so that the networks find them close together.
    pub(super) embeddings: Vec<[f32; EMBEDDING_DIM]>,
    /// Each term's IDF in the training texts.
    pub(super) idfs: Vec<f32>,
    repeats: Vec<bool>,
    pub(super) term_stats: Vec<TermStats>,
    pub(super) sentence_stats: Vec<SentenceStats>,
    pub(super) query: QueryFeatures,
    /// The features of the input as a whole.
    pub(super) global: [f32; INPUT_FEATURES],
    /// The number of sentences that end with a full stop or the like.
    pub(super) terminated: usize,
    /// The count of the commonest content term.
    pub(super) top_count: u32,
}

/// Whether the features that compare sources are computed, or are those of a single source.
///
/// With a query, the built-in networks have seen several sources only as short passages, where the best source is nearly the
/// answer. On whole documents those features would spread the probability over all of one.
fn compares_sources(input: &Input<'_>, model: &Model) -> bool {
    const MAX_PASSAGE_TOKENS: usize = 400;
    let (terms, mut end) = (input.terms(), 0);
    let is_passage = |source: &[_]| {
        let first = end;
        end += source.len();
        terms.sentence_range(end - 1).end - terms.sentence_range(first).start <= MAX_PASSAGE_TOKENS
    };
    input.context.query.is_none()
        || !model.is_built_in()
        || input.sentences.chunk_by(|a, b| a.source == b.source).all(is_passage)
}

impl<'a> Features<'a> {
    /// `is_dropped` turns a term into an unknown word. Training uses this word dropout to prepare the model for new
    /// words and languages.
    pub(super) fn new(input: &'a Input<'a>, model: &Model, mut is_dropped: impl FnMut() -> bool) -> Self {
        let terms = input.terms();
        let rows: Vec<u32> =
            terms.info.iter().map(|info| if is_dropped() { UNKNOWN } else { model.row(info.key) }).collect();
        let term_idf = |(&row, info): (&u32, &crate::terms::TermInfo)| {
            if row == UNKNOWN && info.is_stop_word { 1.0 } else { model.idfs[row as usize] }
        };
        let idfs: Vec<f32> = rows.iter().zip(&terms.info).map(term_idf).collect();
        let is_long = input.sentences.len() >= SENTENCES_PER_THREAD;
        let (mut sentence_stats, repeats) =
            parallel::join(is_long, || sentences::shapes(input, terms), || terms::repeats(terms));
        let term_stats = terms::count(input, terms, &repeats, &mut sentence_stats);
        let compares_sources = compares_sources(input, model);
        sentences::add_centrality(input, terms, &term_stats, &idfs, compares_sources, &mut sentence_stats);
        let query = QueryFeatures::new(input, terms, &idfs, compares_sources);

        let (tokens, sentences) = (terms.tokens.len() as u32, input.sentences.len() as u32);
        let known = term_stats
            .iter()
            .zip(&rows)
            .filter(|(_, row)| **row != UNKNOWN)
            .map(|(stats, _)| stats.count)
            .sum();
        let turns = input.sentences.iter().filter(|sentence| sentence.kind == Kind::Turn).count();
        let terminated = sentence_stats.iter().filter(|stats| stats.is_terminated).count();
        let global = [
            log_count(tokens / 8) - 1.0,
            if compares_sources { log_count(input.documents.len().min(30) as u32 - 1) } else { 0.0 },
            f32::from(input.context.query.is_some()),
            f32::from(input.context.title.is_some()),
            ratio(turns as u32, sentences),
            ratio(terminated as u32, sentences),
            ratio(known, tokens),
            ratio(tokens, sentences).min(60.0) / 20.0,
        ];
        let content = term_stats.iter().zip(&terms.info).filter(|(_, info)| !info.is_stop_word);
        let top_count = content.map(|(stats, _)| stats.count).max().unwrap_or(1);
        let embeddings = model.gather(&rows);
        Self {
            input,
            terms,
            rows,
            embeddings,
            repeats,
            idfs,
            term_stats,
            sentence_stats,
            query,
            global,
            terminated,
            top_count,
        }
    }

    /// Fills the rest of `row` with the sentence network's features.
    #[inline]
    pub(super) fn write_sentence(&self, index: usize, mut row: Row<'_>) {
        row.put(&self.global);
        row.put(&self.of_sentence(index));
        row.put(self.query.of_sentence(index));
        row.finish();
    }

    /// Fills the rest of `row` with the term network's features.
    #[inline]
    pub(super) fn write_term(&self, id: usize, mut row: Row<'_>) {
        row.put(&self.global);
        row.put(&self.of_term(id));
        row.finish();
    }
}
