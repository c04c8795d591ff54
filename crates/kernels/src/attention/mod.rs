//! Multi-head attention, with or without a KV cache.

mod kv_head;

use std::ops::Range;

use rayon::prelude::*;

use self::kv_head::KvHead;
use crate::error::bail;
use crate::strided::{OutputBuffer, StridedMatrix};
use crate::{Backend, Result, Tensor};

/// Scaled dot-product attention, without the projections around it.
///
/// Queries have shape `[rows, num_heads * head_dim]`. Keys and values have shape
/// `[rows, num_kv_heads * head_dim]`. For the causal mask and the position bias, a sequence's queries are
/// aligned with the last positions of its keys.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The number of query heads.
    pub num_heads: usize,
    /// The number of key/value heads, which must divide `num_heads`. Fewer gives grouped-query attention.
    pub num_kv_heads: usize,
    /// The size of each head.
    pub head_dim: usize,
    /// The factor applied to the attention scores, usually `1 / sqrt(head_dim)`.
    pub scale: f32,
    /// Whether to apply a causal mask, so that a query attends only to keys up to its own position.
    pub is_causal: bool,
    /// A bias that is added to the attention scores.
    pub bias: Option<RelativePositionBias>,
    /// The implementation that runs.
    pub backend: Backend,
}

/// A per-head attention bias for each relative position from `-max_distance` to `max_distance`, as in T5.
/// Larger distances are clamped to that range.
#[derive(Clone, Debug)]
pub struct RelativePositionBias {
    max_distance: usize,
    biases: Vec<f32>,
    /// Keys that are farther than this from a query have a bias of negative infinity.
    radius: usize,
}

impl RelativePositionBias {
    /// Builds the table by calling `bias(head, key_position - query_position)`.
    pub fn new(num_heads: usize, max_distance: usize, bias: impl Fn(usize, isize) -> f32) -> Self {
        let pairs = (0..num_heads)
            .flat_map(|head| (-(max_distance as isize)..=max_distance as isize).map(move |i| (head, i)));
        let biases = pairs.map(|(head, distance)| bias(head, distance)).collect();
        Self { max_distance, biases, radius: usize::MAX }
    }

    /// Builds the mask of sliding-window attention, in which a query attends only to the keys within `radius`
    /// positions of it. The fused kernel skips the other keys.
    pub fn sliding_window(num_heads: usize, radius: usize) -> Self {
        let mask =
            |_, distance: isize| if distance.unsigned_abs() > radius { f32::NEG_INFINITY } else { 0.0 };
        Self { radius, ..Self::new(num_heads, radius + 1, mask) }
    }

    pub(crate) fn get(&self, head: usize, distance: isize) -> f32 {
        let index = self.max_distance.saturating_add_signed(distance).min(2 * self.max_distance);
        self.biases[head * (2 * self.max_distance + 1) + index]
    }
}

/// One layer's cached keys and values for one sequence.
#[derive(Clone, Default)]
pub struct KvCache {
    length: usize,
    fused: Vec<KvHead>,
    reference: Option<(Tensor, Tensor)>,
}

impl Attention {
    /// Appends `keys` and `values` to `cache`. A cache must be used with only one layer.
    pub fn append_to_cache(&self, cache: &mut KvCache, keys: &Tensor, values: &Tensor) -> Result<()> {
        cache.length += self.check_keys(keys, values)?;
        if !self.backend.is_fused() {
            cache.reference = Some(match cache.reference.take() {
                Some(past) => {
                    (Tensor::cat(&[past.0, keys.clone()], 0)?, Tensor::cat(&[past.1, values.clone()], 0)?)
                }
                None => (keys.to_backend(&self.backend)?, values.to_backend(&self.backend)?),
            });
            return Ok(());
        }
        cache.fused.resize_with(self.num_kv_heads, KvHead::default);
        let (keys, values) = (keys.matrix()?, values.matrix()?);
        for (i, head) in cache.fused.iter_mut().enumerate() {
            let slice_head = |rows| self.head_slice(rows, 0..keys.num_rows, i);
            head.append(slice_head(keys), slice_head(values), self.scale);
        }
        Ok(())
    }

    /// Computes attention over cached keys and values. `sequences` gives each sequence's number of query rows
    /// and its cache.
    pub fn forward_cached(&self, queries: &Tensor, sequences: &[(usize, &KvCache)]) -> Result<Tensor> {
        let lengths: Vec<_> = sequences.iter().map(|(rows, cache)| (*rows, cache.length)).collect();
        let ranges = self.ranges(queries, &lengths)?;
        #[cfg(feature = "device")]
        if let Backend::Reference(device) = &self.backend {
            let outputs = ranges.iter().zip(sequences).map(|((rows, _), (_, cache))| {
                let Some((keys, values)) = &cache.reference else {
                    bail!("the KV cache was filled by another backend")
                };
                crate::reference::attend(
                    self,
                    [&queries.narrow(0, rows.start, rows.len())?, keys, values],
                    device,
                )
            });
            return Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0);
        }
        self.attend_fused(queries, &ranges, |sequence, head, attend| {
            attend(&sequences[sequence].1.fused[head])
        })
    }

    /// Computes attention without a cache, each sequence over its own keys. `lengths` gives each sequence's
    /// number of queries and number of keys.
    pub fn forward(
        &self,
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
        lengths: &[(usize, usize)],
    ) -> Result<Tensor> {
        let ranges = self.ranges(queries, lengths)?;
        if Some(self.check_keys(keys, values)?) != ranges.last().map(|(_, keys)| keys.end) {
            bail!("the sequence lengths do not add up to the number of keys");
        }
        #[cfg(feature = "device")]
        if let Backend::Reference(device) = &self.backend {
            let narrow = |x: &Tensor, rows: &Range<usize>| x.narrow(0, rows.start, rows.len());
            let attend = |(q, k): &_| {
                crate::reference::attend(
                    self,
                    [&narrow(queries, q)?, &narrow(keys, k)?, &narrow(values, k)?],
                    device,
                )
            };
            return Tensor::cat(&ranges.iter().map(attend).collect::<Result<Vec<_>>>()?, 0);
        }
        let (keys, values) = (keys.matrix()?, values.matrix()?);
        self.attend_fused(queries, &ranges, |sequence, i, attend| {
            let slice_head = |rows| self.head_slice(rows, ranges[sequence].1.clone(), i);
            let mut head = KvHead::default();
            head.append(slice_head(keys), slice_head(values), self.scale);
            attend(&head);
        })
    }

    /// Runs one parallel task per sequence and key/value head. `with_head(sequence, kv_head, attend)` must
    /// call `attend` exactly once, with that head's keys and values.
    fn attend_fused(
        &self,
        queries: &Tensor,
        ranges: &[(Range<usize>, Range<usize>)],
        with_head: impl Fn(usize, usize, &dyn Fn(&KvHead)) + Sync,
    ) -> Result<Tensor> {
        let group_size = self.num_heads / self.num_kv_heads;
        let queries = queries.matrix()?;
        let fill = |output: &OutputBuffer<'_>| {
            (0..ranges.len() * self.num_kv_heads).into_par_iter().for_each(|task| {
                let (sequence, kv_head) = (task / self.num_kv_heads, task % self.num_kv_heads);
                let rows = &ranges[sequence].0;
                with_head(sequence, kv_head, &|head| {
                    for query_head in kv_head * group_size..(kv_head + 1) * group_size {
                        head.attend(
                            self,
                            query_head,
                            self.head_slice(queries, rows.clone(), query_head),
                            |row, values| {
                                // SAFETY: only this task writes this head of this sequence.
                                unsafe { output.write(rows.start + row, query_head * self.head_dim, values) }
                            },
                        );
                    }
                });
            });
            Ok(())
        };
        // SAFETY: `ranges` checked that the sequences cover the rows, and the heads the columns.
        unsafe { OutputBuffer::build(queries.num_rows, queries.width, fill) }
    }

    fn head_slice<'a>(
        &self,
        matrix: StridedMatrix<'a>,
        rows: Range<usize>,
        head: usize,
    ) -> StridedMatrix<'a> {
        matrix.slice(rows, head * self.head_dim..(head + 1) * self.head_dim)
    }

    /// Validates the shapes, and returns each sequence's range of query rows and range of key rows.
    fn ranges(
        &self,
        queries: &Tensor,
        lengths: &[(usize, usize)],
    ) -> Result<Vec<(Range<usize>, Range<usize>)>> {
        let uses_positions = self.is_causal || self.bias.is_some();
        if lengths
            .iter()
            .any(|&(queries, keys)| queries == 0 || keys == 0 || uses_positions && queries > keys)
            || self.num_heads == 0
            || !self.num_heads.is_multiple_of(self.num_kv_heads)
            || queries.dims()
                != [lengths.iter().map(|(queries, _)| queries).sum(), self.num_heads * self.head_dim]
        {
            bail!(
                "attention with {} heads of size {} cannot take queries {:?} with lengths {lengths:?}",
                self.num_heads,
                self.head_dim,
                queries.dims()
            );
        }
        let advance = |(q, k): &mut (usize, usize), (queries, keys): &(usize, usize)| {
            (*q, *k) = (*q + queries, *k + keys);
            Some((*q - queries..*q, *k - keys..*k))
        };
        Ok(lengths.iter().scan((0, 0), advance).collect())
    }

    /// Validates the shapes of `keys` and `values`, and returns their number of rows.
    fn check_keys(&self, keys: &Tensor, values: &Tensor) -> Result<usize> {
        match keys.dims() {
            [num_rows, width @ (1..)]
                if width == self.num_kv_heads * self.head_dim && keys.dims() == values.dims() =>
            {
                Ok(num_rows)
            }
            shape => bail!(
                "keys {shape:?} and values {:?} are not {} heads of size {}",
                values.dims(),
                self.num_kv_heads,
                self.head_dim
            ),
        }
    }
}
