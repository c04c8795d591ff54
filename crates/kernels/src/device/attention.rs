//! The reference implementation of attention. It takes a tile of queries at a time, with only the keys that they see, so
//! its memory is linear in the length.

use std::ops::Range;

use candle_core::{DType, Result, Tensor};

use super::{log_softmax, vjp};

const TILE: usize = 512;

/// Which keys each query attends to.
///
/// Attention has one input or two. The queries are the first `width` columns of the first input, and the keys and values
/// are the last `2 * width` columns of the last.
pub struct AttentionPattern {
    /// The number of heads.
    pub heads: usize,
    /// The width of all heads together.
    pub width: usize,
    /// For each query, its first key row and the row after its last. No range is empty, and neither bound ever falls
    /// from one query to the next.
    pub key_ranges: Vec<[u32; 2]>,
}

/// The output of attention, with what its backward pass needs.
pub struct Attended {
    /// `[queries, width]`
    pub output: Tensor,
    pub(super) inputs: Vec<Tensor>,
    /// What a fused kernel keeps besides: the key ranges, and the log-sum-exp of each query and head.
    #[cfg(feature = "cuda")]
    pub(super) fused: Option<[Tensor; 2]>,
}

impl Attended {
    pub(super) fn new(output: Tensor, inputs: &[Tensor]) -> Self {
        Self {
            output,
            inputs: inputs.to_vec(),
            #[cfg(feature = "cuda")]
            fused: None,
        }
    }
}

struct Tile<'a> {
    pattern: &'a AttentionPattern,
    queries: Range<usize>,
    keys: Range<usize>,
}

impl Tile<'_> {
    /// Returns the tile's queries, and its keys and values.
    fn slice(&self, inputs: &[Tensor]) -> Result<[Tensor; 2]> {
        let (memory, width) = (&inputs[inputs.len() - 1], self.pattern.width);
        Ok([
            inputs[0].narrow(0, self.queries.start, self.queries.len())?.narrow(1, 0, width)?,
            memory.narrow(0, self.keys.start, self.keys.len())?.narrow(
                1,
                memory.dim(1)? - 2 * width,
                2 * width,
            )?,
        ])
    }

    fn attend(&self, slices: &[Tensor]) -> Result<Tensor> {
        let (&AttentionPattern { heads, width, .. }, device) = (self.pattern, slices[0].device());
        let by_head = |x: &Tensor| x.reshape(((), heads, width / heads))?.transpose(0, 1)?.contiguous();
        let (keys, values) = (slices[1].narrow(1, 0, width)?, slices[1].narrow(1, width, width)?);
        let ranges = self.pattern.key_ranges[self.queries.clone()].as_flattened();
        let ranges = Tensor::from_slice(ranges, (self.queries.len(), 2), device)?;
        let rows = Tensor::arange(self.keys.start as u32, self.keys.end as u32, device)?.unsqueeze(0)?;
        let is_hidden =
            (rows.broadcast_lt(&ranges.narrow(1, 0, 1)?)? + rows.broadcast_ge(&ranges.narrow(1, 1, 1)?)?)?;
        let mask = (is_hidden.to_dtype(DType::F32)? * -1e30)?;
        let queries = (by_head(&slices[0])? / ((width / heads) as f64).sqrt())?;
        let scores = queries.matmul(&by_head(&keys)?.t()?)?.broadcast_add(&mask)?;
        log_softmax(&scores)?.exp()?.matmul(&by_head(&values)?)?.transpose(0, 1)?.reshape(((), width))
    }
}

impl AttentionPattern {
    fn tiles(&self) -> impl Iterator<Item = Tile<'_>> {
        (0..).step_by(TILE).zip(self.key_ranges.chunks(TILE)).map(|(start, ranges)| Tile {
            pattern: self,
            queries: start..start + ranges.len(),
            keys: ranges[0][0] as usize..ranges[ranges.len() - 1][1] as usize,
        })
    }

    pub(super) fn forward(&self, inputs: &[Tensor]) -> Result<Attended> {
        let outputs = self.tiles().map(|tile| tile.attend(&tile.slice(inputs)?));
        Ok(Attended::new(Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0)?, inputs))
    }

    pub(super) fn backward(&self, inputs: &[Tensor], grad: &Tensor) -> Result<Vec<Tensor>> {
        let shape = (inputs[inputs.len() - 1].dim(0)?, 2 * self.width);
        let (mut queries_grads, memory_grad) = (Vec::new(), Tensor::zeros(shape, DType::F32, grad.device())?);
        for tile in self.tiles() {
            let grad = grad.narrow(0, tile.queries.start, tile.queries.len())?;
            let grads = vjp(&tile.slice(inputs)?, &grad, |slices| tile.attend(slices))?;
            let sum = (memory_grad.narrow(0, tile.keys.start, tile.keys.len())? + &grads[1])?;
            memory_grad.slice_set(&sum, 0, tile.keys.start)?;
            queries_grads.push(grads[0].clone());
        }
        let grads = vec![Tensor::cat(&queries_grads, 0)?, memory_grad];
        if inputs.len() == 1 { Ok(vec![Tensor::cat(&grads, 1)?]) } else { Ok(grads) }
    }
}
