//! The fused attention kernel for one key/value head.

use super::Attention;
use crate::matmul::{CacheLine, PANEL_WIDTH, Panels, WIDTH_ALIGN, matmul};
use crate::softmax::exp_minus_max;
use crate::strided::{StridedMatrix, chunk_ranges};

/// Queries are processed in blocks of this size, so that their scores stay in the cache, and so that causal
/// and sliding-window attention can skip the keys that are masked for the whole block.
const QUERY_BLOCK: usize = 24;

/// One head's keys and values, packed for the matmuls that read them.
#[derive(Clone, Default)]
pub(super) struct KvHead {
    length: usize,
    /// The keys, scaled and transposed. A panel holds 16 positions, and has one line per head dimension.
    keys: Vec<CacheLine>,
    /// The values, one position after another, each padded to a multiple of [`WIDTH_ALIGN`].
    values: Vec<CacheLine>,
}

impl KvHead {
    pub fn append(&mut self, keys: StridedMatrix<'_>, values: StridedMatrix<'_>, scale: f32) {
        let (head_dim, past_len) = (keys.width, self.length);
        let value_lines = head_dim.next_multiple_of(WIDTH_ALIGN) / PANEL_WIDTH;
        self.length += keys.num_rows;
        self.keys
            .resize(self.length.next_multiple_of(WIDTH_ALIGN) / PANEL_WIDTH * head_dim, CacheLine::default());
        self.values.resize(self.length * value_lines, CacheLine::default());
        for (row, position) in (past_len..self.length).enumerate() {
            let panel = &mut self.keys[position / PANEL_WIDTH * head_dim..][..head_dim];
            panel
                .iter_mut()
                .zip(keys.row(row))
                .for_each(|(line, key)| line.0[position % PANEL_WIDTH] = key * scale);
            let lines = self.values[position * value_lines..].iter_mut();
            lines
                .zip(values.row(row).chunks(PANEL_WIDTH))
                .for_each(|(line, chunk)| line.0[..chunk.len()].copy_from_slice(chunk));
        }
    }

    /// Computes attention for the `queries` of `query_head`, and calls `on_row` with each row's index and
    /// output.
    pub fn attend(
        &self,
        attention: &Attention,
        query_head: usize,
        queries: StridedMatrix<'_>,
        on_row: impl Fn(usize, &[f32]),
    ) {
        let (head_dim, padded_dim) = (queries.width, queries.width.next_multiple_of(WIDTH_ALIGN));
        let past_len = self.length.saturating_sub(queries.num_rows);
        // The bias for every relative position, in ascending order from that of the first key to the last
        // query. Each query reads a window of it.
        let bias: Option<Vec<f32>> = attention.bias.as_ref().map(|bias| {
            (1 - self.length as isize..queries.num_rows as isize)
                .map(|distance| bias.get(query_head, distance))
                .collect()
        });
        let radius = attention.bias.as_ref().map_or(usize::MAX, |bias| bias.radius);
        let max_rows = QUERY_BLOCK.min(queries.num_rows);
        let mut scores = vec![0.0; max_rows * self.length.next_multiple_of(WIDTH_ALIGN)];
        let mut context = vec![0.0; max_rows * padded_dim];
        for rows in chunk_ranges(0..queries.num_rows, QUERY_BLOCK) {
            // Starting at an aligned key keeps each key in the same SIMD lane, whatever the block.
            let first_key = (past_len + rows.start).saturating_sub(radius) / WIDTH_ALIGN * WIDTH_ALIGN;
            let lookahead = if attention.is_causal { 0 } else { radius };
            let visible_keys =
                |row: usize| (past_len + row + 1).saturating_add(lookahead).min(self.length) - first_key;
            let num_visible = visible_keys(rows.end - 1);
            let width = num_visible.next_multiple_of(WIDTH_ALIGN);
            let lines = &self.keys[first_key / PANEL_WIDTH * head_dim..];
            let keys = Panels { lines, panel_stride: head_dim, row_stride: 1, width };
            matmul(queries.slice(rows.clone(), 0..head_dim), keys, &mut scores);
            let mut sums = [0.0; QUERY_BLOCK];
            for ((row, scores), sum) in rows.clone().zip(scores.chunks_mut(width)).zip(&mut sums) {
                let (visible, masked) = scores.split_at_mut(visible_keys(row));
                if let Some(bias) = &bias {
                    visible
                        .iter_mut()
                        .zip(&bias[queries.num_rows - 1 - row + first_key..])
                        .for_each(|(score, bias)| *score += bias);
                }
                masked.fill(f32::NEG_INFINITY);
                *sum = exp_minus_max(scores).1;
            }
            let values = Panels {
                lines: &self.values[first_key * padded_dim / PANEL_WIDTH..],
                panel_stride: 1,
                row_stride: padded_dim / PANEL_WIDTH,
                width: padded_dim,
            };
            matmul(
                StridedMatrix { data: &scores, num_rows: rows.len(), width: num_visible, stride: width },
                values,
                &mut context,
            );
            for ((row, values), inverse_sum) in
                rows.zip(context.chunks_mut(padded_dim)).zip(sums.map(f32::recip))
            {
                values.iter_mut().for_each(|value| *value *= inverse_sum);
                on_row(row, &values[..head_dim]);
            }
        }
    }
}
