//! What the networks see. All of it comes from the text, the title and the query, in linear time.

mod focus;
mod matches;
mod pairs;
mod sentences;
mod terms;
mod wanted;

pub(super) use focus::Focus;
pub(super) use pairs::Pairs;
pub(super) use sentences::SentenceStats;
pub(super) use terms::TermStats;

use gistr_text::Kind;

use super::ln;
use super::model::{EMBEDDING, INPUT_FEATURES, Model, UNKNOWN};
use crate::input::Input;
use crate::terms::Terms;

/// A count on a log scale, capped so that a far longer input than any in training looks merely long.
#[inline]
pub(super) fn log_count(count: u32) -> f32 {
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
pub(super) fn share(part: u32, whole: u32) -> f32 {
    part as f32 / whole.max(1) as f32
}

pub(crate) struct Features<'a> {
    pub input: &'a Input<'a>,
    pub terms: &'a Terms,
    /// Each term's row in the model's vocabulary.
    pub(super) rows: Vec<u32>,
    /// Each term's salience embedding, gathered so that the networks find them close together.
    pub(super) embeddings: Vec<[f32; EMBEDDING]>,
    /// Each term's idf in the training texts.
    pub(super) rarities: Vec<f32>,
    echoes: Vec<bool>,
    pub(super) term_stats: Vec<TermStats>,
    pub(super) sentence_stats: Vec<SentenceStats>,
    pub(super) focus: Focus,
    /// Of the input as a whole.
    pub(super) overall: [f32; INPUT_FEATURES],
    /// The number of sentences that end with a full stop or the like.
    pub(super) finished: usize,
    /// The count of the commonest content term.
    pub(super) top_count: u32,
}

impl<'a> Features<'a> {
    /// `is_hidden` makes a word unknown, which training uses to prepare the model for new words and languages.
    pub(super) fn new(input: &'a Input<'a>, model: &Model, mut is_hidden: impl FnMut() -> bool) -> Self {
        let terms = input.terms();
        let rows: Vec<u32> =
            terms.info.iter().map(|info| if is_hidden() { UNKNOWN } else { model.row(info.key) }).collect();
        let rarity = |(&row, info): (&u32, &crate::terms::TermInfo)| {
            if row == UNKNOWN && info.is_stop_word { 1.0 } else { model.rarities[row as usize] }
        };
        let rarities: Vec<f32> = rows.iter().zip(&terms.info).map(rarity).collect();
        let mut sentence_stats = sentences::shapes(input, terms);
        let echoes = terms::echoes(terms);
        let term_stats = terms::count(input, terms, &echoes, &mut sentence_stats);
        sentences::add_centrality(input, terms, &term_stats, &rarities, &mut sentence_stats);
        let focus = Focus::new(input, terms, &rarities);

        let (tokens, sentences) = (terms.tokens.len() as u32, input.sentences.len() as u32);
        let known = term_stats
            .iter()
            .zip(&rows)
            .filter(|(_, row)| **row != UNKNOWN)
            .map(|(stats, _)| stats.count)
            .sum();
        let turns = input.sentences.iter().filter(|sentence| sentence.kind == Kind::Turn).count();
        let finished = sentence_stats.iter().filter(|stats| stats.is_finished).count();
        let overall = [
            log_count(tokens / 8) - 1.0,
            log_count(input.documents.len().min(30) as u32 - 1),
            f32::from(input.context.query.is_some()),
            f32::from(input.context.title.is_some()),
            share(turns as u32, sentences),
            share(finished as u32, sentences),
            share(known, tokens),
            share(tokens, sentences).min(60.0) / 20.0,
        ];
        let content = term_stats.iter().zip(&terms.info).filter(|(_, info)| !info.is_stop_word);
        let top_count = content.map(|(stats, _)| stats.count).max().unwrap_or(1);
        let embeddings = model.gather(&rows);
        Self {
            input,
            terms,
            rows,
            embeddings,
            echoes,
            rarities,
            term_stats,
            sentence_stats,
            focus,
            overall,
            finished,
            top_count,
        }
    }
}
