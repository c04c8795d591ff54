//! `auto` for words. A word is worth its chance of surviving a shortening of its sentence; more if it
//! is telling or asked about, and more in a better sentence.

use super::worth::{Items, Worth};
use crate::Input;
use crate::salience::{Salience, keep_chances};
use crate::select::{Gain, LazyQueue, Selection};

/// The share of a sentence's words that should be left, for it still to be read.
const DENSITY: f32 = 0.5;
/// A function word's worth, beside that of a content word that is as likely to survive. A lone sentence is
/// shortened as a person would do it, but in a longer text the budget is better spent on facts.
const FUNCTION_WORD: f32 = 0.55;
/// What a content word's chance of being in a summary adds.
const TELLING: f32 = 0.3;
/// The power of its sentence's worth that a word's is multiplied by.
const SENTENCE_POWER: f32 = 0.3;
const SENTENCE_POWER_WITH_QUERY: f32 = 0.6;
/// What every word is worth beside that. The answer is often a word that a person would drop from its sentence.
const ANY_WORD_WITH_QUERY: f32 = 1.0;

/// Another method may bring `sentences`, in the form that [`rank_sentences`] gives.
pub(in crate::methods) fn take(
    input: &Input<'_>,
    salience: &Salience<'_>,
    sentences: Option<(Vec<u32>, Vec<f32>)>,
    selection: &mut Selection<'_>,
) {
    let (terms, items) = (input.terms(), Items::of_sentences(input, salience));
    let (order, worths) = sentences.unwrap_or_else(|| rank_sentences(input, &items));
    let best = worths.iter().fold(f32::MIN_POSITIVE, |best, &worth| best.max(worth));
    let (power, least) = if input.context.query.is_some() {
        (SENTENCE_POWER_WITH_QUERY, ANY_WORD_WITH_QUERY)
    } else {
        (SENTENCE_POWER, 0.0)
    };
    let weights: Vec<f32> = worths.iter().map(|worth| (worth / best).powf(power)).collect();
    let chances = keep_chances(salience);
    let function_word = if order.len() > 1 { FUNCTION_WORD } else { 1.0 };
    let of_token = |token: usize| {
        let id = terms.tokens[token];
        chances[token]
            * if terms.is_stop_word(id) {
                function_word
            } else {
                1.0 + TELLING * items.coverage.chance_of(id) + salience.in_query(id)
            }
    };
    let score = |&unit: &u32| {
        let unit = &input.units[unit as usize];
        (least + terms.unit_range(input, unit).map(of_token).fold(0.0, f32::max))
            * weights[unit.sentence as usize]
    };
    selection.take_words(&input.body.iter().map(score).collect::<Vec<_>>(), &order, DENSITY);
}

/// The body's sentences in the order that they would be picked, and each sentence's worth by itself.
fn rank_sentences(input: &Input<'_>, items: &Items<'_>) -> (Vec<u32>, Vec<f32>) {
    const NOTICE: f32 = 0.01;
    let mut worth = Worth::new(items, &[]);
    let shares: Vec<f32> =
        (0..items.len()).map(|row| if worth.is_worth_keeping(row) { 1.0 } else { NOTICE }).collect();
    let alone: Vec<f32> = (0..items.len()).map(|row| shares[row] * worth.gain(row)).collect();
    let mut queue = LazyQueue::new(
        alone.iter().copied().enumerate().filter(|&(row, _)| input.sentences[row].kind.is_body()),
    );
    let mut order = Vec::new();
    while let Some((row, _)) = queue.pop(|row| Some(shares[row] * worth.gain(row))) {
        worth.keep(row);
        queue.picked();
        order.push(row as u32);
    }
    (order, alone)
}
