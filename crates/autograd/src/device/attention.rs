//! Multi-head attention.

use candle_core::Result;
use gistr_kernels::device::AttentionPattern;

use super::DeviceTape;
use crate::ops::sequence_ranges;
use crate::{AttentionMask, Var};

impl DeviceTape<'_, '_> {
    /// `inputs` is the one matrix of self-attention, or the queries and the memory of cross-attention.
    pub fn attention(
        self,
        inputs: &[&Var],
        heads: usize,
        lengths: [&[usize]; 2],
        mask: AttentionMask,
    ) -> Var {
        let width = inputs.iter().map(|input| input.columns).sum::<usize>() / 3;
        let key_ranges = lengths[0].iter().zip(sequence_ranges(lengths[1])).flat_map(|(&queries, keys)| {
            let end = move |query| keys.start + mask.visible_keys(query).min(keys.end - keys.start);
            (0..queries).map(move |query| [keys.start as u32, end(query) as u32])
        });
        let pattern = AttentionPattern { heads, width, key_ranges: key_ranges.collect() };
        let slots = Vec::from_iter(inputs.iter().map(|input| input.slot));
        self.record(
            [inputs[0].rows, width],
            self.tape.needs_grad(inputs, &[]),
            |kernels| {
                let inputs = inputs.iter().map(|input| input.tensor(kernels)).collect::<Result<Vec<_>>>()?;
                let attended = kernels.attention(&inputs, &pattern, self.tape.parameters.dtype)?;
                Ok((attended.output.clone(), (attended, pattern)))
            },
            move |(attended, pattern), grad, grads| {
                let results = grads.kernels.attention_backward(&attended, &pattern, &grad)?;
                slots.into_iter().zip(results).try_for_each(|(slot, grad)| grads.add(slot, grad))
            },
        )
    }
}
