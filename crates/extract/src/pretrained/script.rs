//! The sources as a model reads them, and the way back from its tokens to the units.

use std::ops::Range;

use super::{Pretrained, plain, push_plain};
use crate::{Error, Input};

/// Each source as one text, so that a unit is read in its context.
pub(crate) struct Script<'a> {
    input: &'a Input<'a>,
    texts: Vec<String>,
    /// Each unit's bytes in its source's text.
    places: Vec<Range<usize>>,
}

/// The sums over a unit's tokens, and their number.
#[derive(Clone, Copy, Default)]
pub(crate) struct Total {
    pub score: f32,
    pub eased: f32,
    pub count: f32,
}

impl Total {
    pub fn mean(self, sum: f32) -> f32 {
        sum / self.count.max(1.0)
    }
}

impl<'a> Script<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let (mut texts, mut places) = (vec![String::new(); input.documents.len()], Vec::new());
        for (at, unit) in input.units.iter().enumerate() {
            let sentence = input.sentence_of(unit);
            let text = &mut texts[sentence.source as usize];
            if let Some(previous) = input.units[..at].last().filter(|_| !text.is_empty()) {
                if input.sentence_of(previous).block != sentence.block {
                    text.push('\n');
                } else if previous.span.end < unit.span.start {
                    text.push(' ');
                }
            }
            let start = text.len();
            push_plain(input.text_of(unit), text);
            places.push(start..text.len());
        }
        Self { input, texts, places }
    }

    /// For each body unit, the total over the tokens that overlap it.
    pub fn totals(&self, model: &dyn Pretrained, query: Option<&str>) -> Result<Vec<Total>, Error> {
        let input = self.input;
        let source_of = |unit: usize| input.sentence_of(&input.units[unit]).source as usize;
        let mut totals = vec![Total::default(); input.units.len()];
        let (mut first, mut last_end) = (0, (0, 0));
        model.score_tokens(&self.texts, query.map(plain).as_deref(), &mut |token| {
            // Several tokens may spell one character, and then share its end.
            let start = if last_end.0 == token.text { last_end.1 } else { 0 };
            let start = start.min(token.end.saturating_sub(1));
            last_end = (token.text, token.end);
            while first < totals.len() && (source_of(first), self.places[first].end) <= (token.text, start) {
                first += 1;
            }
            let overlaps =
                |&unit: &usize| source_of(unit) == token.text && self.places[unit].start < token.end;
            for unit in (first..totals.len()).take_while(overlaps) {
                totals[unit].score += token.score;
                totals[unit].eased += token.eased;
                totals[unit].count += 1.0;
            }
        })?;
        Ok(input.body.iter().map(|&unit| totals[unit as usize]).collect())
    }
}
