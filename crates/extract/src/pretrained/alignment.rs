//! The text that a model reads, and the alignment of its tokens with the units.

use std::ops::Range;

use super::{Pretrained, normalized, push_normalized};
use crate::{Error, Input};

/// Each source as one text, so that a unit is read in its context.
pub(crate) struct AlignedText<'a> {
    input: &'a Input<'a>,
    texts: Vec<String>,
    /// Each unit's byte range in its source's text.
    unit_ranges: Vec<Range<usize>>,
}

/// The sums of the scores of a unit's tokens, and the number of those tokens.
#[derive(Clone, Copy, Default)]
pub(crate) struct TokenSums {
    pub score: f32,
    pub loss_reduction: f32,
    pub count: f32,
}

impl TokenSums {
    pub fn mean(self, sum: f32) -> f32 {
        sum / self.count.max(1.0)
    }
}

impl<'a> AlignedText<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let (mut texts, mut unit_ranges) = (vec![String::new(); input.documents.len()], Vec::new());
        for (index, unit) in input.units.iter().enumerate() {
            let sentence = input.sentence_of(unit);
            let text = &mut texts[sentence.source as usize];
            if let Some(previous) = input.units[..index].last().filter(|_| !text.is_empty()) {
                if input.sentence_of(previous).block != sentence.block {
                    text.push('\n');
                } else if previous.span.end < unit.span.start {
                    text.push(' ');
                }
            }
            let start = text.len();
            push_normalized(input.text_of(unit), text);
            unit_ranges.push(start..text.len());
        }
        Self { input, texts, unit_ranges }
    }

    /// Runs `model` and, for each body unit, sums the scores of the tokens that overlap it.
    pub fn totals(&self, model: &dyn Pretrained, query: Option<&str>) -> Result<Vec<TokenSums>, Error> {
        let input = self.input;
        let source_of = |unit: usize| input.sentence_of(&input.units[unit]).source as usize;
        let mut totals = vec![TokenSums::default(); input.units.len()];
        let (mut first, mut last_end) = (0, (0, 0));
        model.score_tokens(&self.texts, query.map(normalized).as_deref(), &mut |token| {
            // Several tokens may spell one character, and then share its end.
            let start = if last_end.0 == token.text { last_end.1 } else { 0 };
            let start = start.min(token.end.saturating_sub(1));
            last_end = (token.text, token.end);
            while first < totals.len()
                && (source_of(first), self.unit_ranges[first].end) <= (token.text, start)
            {
                first += 1;
            }
            let overlaps =
                |&unit: &usize| source_of(unit) == token.text && self.unit_ranges[unit].start < token.end;
            for unit in (first..totals.len()).take_while(overlaps) {
                totals[unit].score += token.score;
                totals[unit].loss_reduction += token.loss_reduction;
                totals[unit].count += 1.0;
            }
        })?;
        Ok(input.body.iter().map(|&unit| totals[unit as usize]).collect())
    }
}
