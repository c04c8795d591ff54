//! One head's keys and values, laid out for the products that read them, and attention over them.

use super::Attention;
use crate::exponentials::exponentials;
use crate::product::{Line, PANEL, Panels, STEP, multiply};
use crate::rows::{Rows, pieces};

/// Queries are taken this many at a time, so that their scores stay in the cache, and a causal head skips
/// the keys that none of them sees.
const BAND: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Head {
    length: usize,
    /// Scaled and transposed: a panel is 16 positions, and has a line for each element.
    keys: Vec<Line>,
    /// A position after another, each padded to a multiple of [`STEP`].
    values: Vec<Line>,
}

impl Head {
    pub fn extend(&mut self, keys: Rows<'_>, values: Rows<'_>, scale: f32) {
        let (size, first) = (keys.width, self.length);
        let value_lines = size.next_multiple_of(STEP) / PANEL;
        self.length += keys.count;
        self.keys.resize(self.length.next_multiple_of(STEP) / PANEL * size, Line::default());
        self.values.resize(self.length * value_lines, Line::default());
        for (row, position) in (first..self.length).enumerate() {
            let panel = &mut self.keys[position / PANEL * size..][..size];
            panel
                .iter_mut()
                .zip(keys.row(row))
                .for_each(|(line, key)| line.0[position % PANEL] = key * scale);
            let lines = self.values[position * value_lines..].iter_mut();
            lines
                .zip(values.row(row).chunks(PANEL))
                .for_each(|(line, part)| line.0[..part.len()].copy_from_slice(part));
        }
    }

    /// Gives `take` the result for each of `queries`, which are those of query head `index`.
    pub fn attend(
        &self,
        attention: &Attention,
        index: usize,
        queries: Rows<'_>,
        take: impl Fn(usize, &[f32]),
    ) {
        let (size, padded) = (queries.width, queries.width.next_multiple_of(STEP));
        let earlier = self.length.saturating_sub(queries.count);
        // From the first key's distance to the last query, up; each query reads a window of it.
        let bias: Option<Vec<f32>> = attention.bias.as_ref().map(|bias| {
            (1 - self.length as isize..queries.count as isize)
                .map(|distance| bias.at(index, distance))
                .collect()
        });
        let most_rows = BAND.min(queries.count);
        let mut scores = vec![0.0; most_rows * self.length.next_multiple_of(STEP)];
        let mut mixed = vec![0.0; most_rows * padded];
        for rows in pieces(0..queries.count, BAND) {
            let seen_by = |row: usize| if attention.is_causal { earlier + row + 1 } else { self.length };
            let seen = seen_by(rows.end - 1);
            let width = seen.next_multiple_of(STEP);
            let keys = Panels { lines: &self.keys, panel_stride: size, row_stride: 1, width };
            multiply(queries.part(rows.clone(), 0..size), keys, &mut scores);
            let mut sums = [0.0; BAND];
            for ((row, scores), sum) in rows.clone().zip(scores.chunks_mut(width)).zip(&mut sums) {
                let (visible, hidden) = scores.split_at_mut(seen_by(row));
                if let Some(bias) = &bias {
                    visible
                        .iter_mut()
                        .zip(&bias[queries.count - 1 - row..])
                        .for_each(|(score, bias)| *score += bias);
                }
                hidden.fill(f32::NEG_INFINITY);
                *sum = exponentials(scores).1;
            }
            let values =
                Panels { lines: &self.values, panel_stride: 1, row_stride: padded / PANEL, width: padded };
            multiply(
                Rows { data: &scores, count: rows.len(), width: seen, stride: width },
                values,
                &mut mixed,
            );
            for ((row, values), share) in rows.zip(mixed.chunks_mut(padded)).zip(sums.map(f32::recip)) {
                values.iter_mut().for_each(|value| *value *= share);
                take(row, &values[..size]);
            }
        }
    }
}
