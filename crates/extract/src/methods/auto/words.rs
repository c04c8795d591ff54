//! `auto` for words. A word is worth its chance of surviving a shortening of its sentence; more if it
//! is telling or asked about, and more in a better sentence.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::worth::{Items, Worth};
use crate::Input;
use crate::knob;
use crate::salience::{Salience, keep_chances};
use crate::select::{Gain, Selection, sort_key};

pub(super) fn take(input: &Input<'_>, salience: &Salience<'_>, selection: &mut Selection<'_>) {
    let (terms, items) = (input.terms(), Items::of_sentences(input, salience));
    let (order, worths) = rank_sentences(input, &items);
    let best = worths.iter().fold(f32::MIN_POSITIVE, |best, &worth| best.max(worth));
    let power = if input.context.query.is_some() { knob("SWQ", 0.6) } else { knob("SW", 0.3) };
    let weights: Vec<f32> = worths.iter().map(|worth| (worth / best).powf(power)).collect();
    let chances = keep_chances(salience);
    let (stop, tw, kw) = (knob("STOP", 0.7), knob("TW", 0.3), knob("KW", 0.0));
    let of_token = |token: usize| {
        let id = terms.tokens[token];
        (chances[token] + kw) * if terms.is_stop_word(id) { stop } else { 1.0 + tw * items.coverage.chance_of(id) + salience.in_query(id) }
    };
    let score = |&unit: &u32| {
        let unit = &input.units[unit as usize];
        terms.unit_range(input, unit).map(of_token).fold(0.0, f32::max) * weights[unit.sentence as usize]
    };
    selection.take_words(&input.body.iter().map(score).collect::<Vec<_>>(), &order, knob("DENSITY", 0.5));
}

/// The body's sentences in the order that they would be picked, and each sentence's worth by itself.
fn rank_sentences(input: &Input<'_>, items: &Items<'_>) -> (Vec<u32>, Vec<f32>) {
    let mut worth = Worth::new(items, &[]);
    let alone: Vec<f32> = (0..items.len()).map(|row| worth.gain(row) * if worth.is_worth_keeping(row) { 1.0 } else { 0.01 }).collect();
    let body = (0..items.len()).filter(|&row| input.sentences[row].kind.is_body());
    let mut heap: BinaryHeap<_> = body.map(|row| (sort_key(alone[row]), Reverse(row))).collect();
    let mut order = Vec::with_capacity(heap.len());
    while let Some((stale, Reverse(row))) = heap.pop() {
        match sort_key(worth.gain(row)) {
            fresh if fresh < stale => heap.push((fresh, Reverse(row))),
            _ => {
                worth.keep(row);
                order.push(row as u32);
            }
        }
    }
    (order, alone)
}
