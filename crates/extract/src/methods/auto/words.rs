//! `auto` for words. A word's score is its probability of being kept when its sentence is shortened. The score is
//! higher for a salient word, a word of the query, and a word in a better sentence.

use gistr_text::{Kind, Language};

use super::utility::{Bonuses, Items, Utility};
use crate::Input;
use crate::salience::{Salience, keep_probs};
use crate::select::{Gain, LazyQueue, Selection};

/// The fraction of a sentence's words that must be kept for it to stay readable.
const DENSITY: f32 = 0.5;
/// A budget for more sentences than this is spent on facts, and not on grammar.
const MAX_READABLE_SENTENCES: usize = 8;
/// The weight of a function word relative to a content word that is as likely to be kept. A lone sentence is shortened
/// as a person would do it, but in a longer text the budget is better spent on facts.
const FUNCTION_WORD: f32 = 0.55;
/// The weight of a content word's probability of being in a summary.
const SALIENCE_WEIGHT: f32 = 0.3;
/// A word's score is multiplied by its sentence's relative utility to this power.
const SENTENCE_POWER: f32 = 0.3;
const SENTENCE_POWER_WITH_QUERY: f32 = 0.6;
/// Added to every word's score with a query, because the answer is often a word that a person would drop from its
/// sentence.
const ANY_WORD_WITH_QUERY: f32 = 1.0;

/// What decides the order of the sentences.
pub(in crate::methods) enum Sentences<'a> {
    /// Their summary words, and these bonuses.
    Bonuses(&'a Bonuses),
    /// Another method, in the form that [`rank_sentences`] returns.
    Ranked(Vec<u32>, Vec<f32>),
}

/// Selects words.
pub(in crate::methods) fn take(
    input: &Input<'_>,
    salience: &Salience<'_>,
    sentences: Sentences<'_>,
    selection: &mut Selection<'_>,
) {
    let bonuses = if let Sentences::Bonuses(bonuses) = sentences { bonuses } else { &Bonuses::None };
    let (terms, items) = (input.terms(), Items::of_sentences(input, salience, bonuses));
    let (order, utilities) = match sentences {
        Sentences::Bonuses(_) => rank_sentences(input, &items),
        Sentences::Ranked(order, utilities) => (order, utilities),
    };
    let rounds = selection.word_rounds(&order, DENSITY);
    let planned = order.iter().take_while(|&&sentence| rounds[sentence as usize] == 0).count();
    let is_english = terms.language == Language::ENGLISH && salience.is_built_in();
    let is_prose =
        |&sentence: &u32| matches!(input.sentences[sentence as usize].kind, Kind::Prose | Kind::Turn);
    let is_readable = (1..=MAX_READABLE_SENTENCES).contains(&planned) && is_prose(&order[0]);
    let probs = keep_probs(salience);
    if is_english && is_readable && input.context.query.is_none() {
        return super::phrases::take(input, &probs, &order, planned, selection);
    }
    let best = utilities.iter().fold(f32::MIN_POSITIVE, |best, &utility| best.max(utility));
    let (power, minimum) = if input.context.query.is_some() {
        (SENTENCE_POWER_WITH_QUERY, ANY_WORD_WITH_QUERY)
    } else {
        (SENTENCE_POWER, 0.0)
    };
    let weights: Vec<f32> = utilities.iter().map(|utility| (utility / best).powf(power)).collect();
    let function_word = if order.len() > 1 { FUNCTION_WORD } else { 1.0 };
    let of_token = |token: usize| {
        let id = terms.tokens[token];
        probs[token]
            * if terms.is_stop_word(id) {
                function_word
            } else {
                1.0 + SALIENCE_WEIGHT * items.coverage.probability_of(id) + salience.in_query(id)
            }
    };
    let score = |&unit: &u32| {
        let unit = &input.units[unit as usize];
        (minimum + terms.unit_range(input, unit).map(of_token).fold(0.0, f32::max))
            * weights[unit.sentence as usize]
    };
    selection.take_words(&input.body.iter().map(score).collect::<Vec<_>>(), &rounds);
}

/// Returns the body's sentences in the order in which they would be selected, and each sentence's utility on its own.
fn rank_sentences(input: &Input<'_>, items: &Items<'_>) -> (Vec<u32>, Vec<f32>) {
    const NOTICE: f32 = 0.01;
    let mut utility = Utility::new(items, &[]);
    let shares: Vec<f32> =
        (0..items.len()).map(|row| if utility.is_worth_keeping(row, false) { 1.0 } else { NOTICE }).collect();
    let alone: Vec<f32> = (0..items.len()).map(|row| shares[row] * utility.gain(row)).collect();
    let mut queue = LazyQueue::new(
        alone
            .iter()
            .copied()
            .enumerate()
            .filter(|&(row, _)| input.sentences[row].kind.is_body() && !input.dependencies.is_scrap(row)),
    );
    let mut order = Vec::new();
    while let Some((row, _)) = queue.pop(|row| Some(shares[row] * utility.gain(row))) {
        utility.keep(row);
        queue.record_pick();
        order.push(row as u32);
    }
    (order, alone)
}
