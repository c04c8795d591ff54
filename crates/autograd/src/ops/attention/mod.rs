//! Multi-head attention.

mod head;
mod kv_cache;

use std::ops::Range;

use rayon::prelude::*;

use self::head::{Head, Part};
pub use self::kv_cache::KvCache;
use super::sequence_ranges;
use crate::{Matrix, Tape, Var};

/// Which keys of its own sequence a query may attend to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttentionMask {
    /// Every query attends to every key.
    Full,
    /// Query `i` attends to the keys up to and including `i`.
    Causal,
    /// Causal attention to keys that are compressed by this stride: query `i` attends to key `j` if `j * stride <= i`.
    Strided(usize),
}

impl AttentionMask {
    /// Returns how many of its sequence's keys a query may attend to, if there are that many.
    pub(crate) fn visible_keys(self, query: usize) -> usize {
        match self {
            Self::Full => usize::MAX,
            Self::Causal => query + 1,
            Self::Strided(stride) => query / stride + 1,
        }
    }
}

impl Tape<'_> {
    /// Multi-head self-attention within each sequence. `x` is `[rows, 3 * width]`, the queries, keys and values
    /// concatenated, and the result is `[rows, width]`.
    pub fn self_attention(&self, x: &Var, heads: usize, lengths: &[usize], mask: AttentionMask) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.attention(&[x], heads, [lengths; 2], mask);
        }
        let heads = Heads::new(self, heads, x.columns / 3, [lengths; 2], mask);
        let ((y, log_sum_exps), x) = (heads.forward(x, x), x.clone());
        self.record(y.clone(), self.needs_grad(&[&x], &[]), move |grad, grads| {
            let mut x_grad = Matrix::uninit(x.rows, x.columns);
            heads.backward([&x, &x, &y, &grad], &log_sum_exps, |head, part, part_grad| {
                head.write(part, part_grad, &mut x_grad)
            });
            grads.add(x.slot, x_grad);
        })
    }

    /// Multi-head attention from each sequence of `queries`, `[rows, width]`, to the matching sequence of `memory`,
    /// which has the keys and values concatenated. `lengths` has the sequence lengths of the queries and of the memory,
    /// and none may be 0.
    pub fn cross_attention(
        &self,
        queries: &Var,
        memory: &Var,
        heads: usize,
        lengths: [&[usize]; 2],
        mask: AttentionMask,
    ) -> Var {
        assert_eq!(memory.columns, 2 * queries.columns);
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[queries, memory]) {
            return device.attention(&[queries, memory], heads, lengths, mask);
        }
        let heads = Heads::new(self, heads, queries.columns, lengths, mask);
        let ((y, log_sum_exps), queries, memory) =
            (heads.forward(queries, memory), queries.clone(), memory.clone());
        self.record(y.clone(), self.needs_grad(&[&queries, &memory], &[]), move |grad, grads| {
            let [mut queries_grad, mut memory_grad] =
                [&queries, &memory].map(|x| Matrix::uninit(x.rows, x.columns));
            heads.backward([&queries, &memory, &y, &grad], &log_sum_exps, |head, part, part_grad| {
                head.write(
                    part,
                    part_grad,
                    if part == Part::Queries { &mut queries_grad } else { &mut memory_grad },
                );
            });
            grads.add(queries.slot, queries_grad);
            grads.add(memory.slot, memory_grad);
        })
    }
}

struct Heads {
    heads: Vec<Head>,
    width: usize,
}

impl Heads {
    fn new(tape: &Tape<'_>, heads: usize, width: usize, lengths: [&[usize]; 2], mask: AttentionMask) -> Self {
        let (head_dim, dtype) = (width / heads, tape.parameters.dtype);
        let sequence_heads = |(queries, keys): (Range<usize>, Range<usize>)| {
            (0..heads).map(move |index| Head {
                queries: queries.clone(),
                keys: keys.clone(),
                index,
                head_dim,
                width,
                mask,
                dtype,
            })
        };
        Self {
            heads: sequence_ranges(lengths[0])
                .zip(sequence_ranges(lengths[1]))
                .flat_map(sequence_heads)
                .collect(),
            width,
        }
    }

    /// Returns the output, and each head's log-sum-exps for the backward pass.
    fn forward(&self, x: &Matrix, memory: &Matrix) -> (Var, Vec<Vec<f32>>) {
        let (results, log_sum_exps): (Vec<_>, _) =
            self.heads.par_iter().map(|head| head.forward(x, memory)).unzip();
        let mut y = Matrix::uninit(x.rows, self.width);
        self.heads.iter().zip(results).for_each(|(head, result)| head.write(Part::Queries, &result, &mut y));
        (y.into(), log_sum_exps)
    }

    fn backward(
        &self,
        inputs: [&Matrix; 4],
        log_sum_exps: &[Vec<f32>],
        mut store: impl FnMut(&Head, Part, &Matrix),
    ) {
        let results: Vec<_> = self
            .heads
            .par_iter()
            .zip(log_sum_exps)
            .map(|(head, log_sum_exps)| head.backward(inputs, log_sum_exps))
            .collect();
        for (head, results) in self.heads.iter().zip(results) {
            for (part, result) in [Part::Queries, Part::Keys, Part::Values].into_iter().zip(&results) {
                store(head, part, result);
            }
        }
    }
}
