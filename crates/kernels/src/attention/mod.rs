//! Multi-head attention, over a batch's own rows or over remembered ones.

mod head;
mod plain;

use std::ops::Range;

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;

use self::head::Head;
use crate::Backend;
use crate::rows::{Canvas, Rows, with_rows};

/// A layer's way to attend. Queries are `[rows, heads * size]`, keys and values `[rows, key_heads * size]`.
///
/// Where position matters, a sequence's queries stand at the last positions of its keys.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The number of query heads.
    pub heads: usize,
    /// The number of key and value heads, which divides that.
    pub key_heads: usize,
    /// The width of a head.
    pub size: usize,
    /// What the scores are multiplied by.
    pub scale: f32,
    /// Whether a query sees only the keys up to its own position.
    pub is_causal: bool,
    /// What is added to the scores.
    pub bias: Option<DistanceBias>,
    /// The form that runs.
    pub backend: Backend,
}

/// For each head, a score for a key at each distance from `-reach` to `reach`. Further keys get the last.
#[derive(Clone, Debug)]
pub struct DistanceBias {
    reach: usize,
    scores: Vec<f32>,
}

impl DistanceBias {
    /// From `score(head, key position - query position)`.
    pub fn new(heads: usize, reach: usize, score: impl Fn(usize, isize) -> f32) -> Self {
        let pairs =
            (0..heads).flat_map(|head| (-(reach as isize)..=reach as isize).map(move |at| (head, at)));
        Self { reach, scores: pairs.map(|(head, distance)| score(head, distance)).collect() }
    }

    fn at(&self, head: usize, distance: isize) -> f32 {
        let index = self.reach.saturating_add_signed(distance).min(2 * self.reach);
        self.scores[head * (2 * self.reach + 1) + index]
    }
}

/// The keys and values of one sequence so far.
#[derive(Clone, Default)]
pub struct Memory {
    length: usize,
    fused: Vec<Head>,
    plain: Option<(Tensor, Tensor)>,
}

impl Attention {
    /// Adds rows to `memory`, which only this layer may have filled.
    pub fn remember(&self, memory: &mut Memory, keys: &Tensor, values: &Tensor) -> Result<()> {
        memory.length += self.check_keys(keys, values)?;
        if !self.backend.is_fused() {
            memory.plain = Some(match memory.plain.take() {
                Some(old) => (Tensor::cat(&[&old.0, keys], 0)?, Tensor::cat(&[&old.1, values], 0)?),
                None => (keys.contiguous()?, values.contiguous()?),
            });
            return Ok(());
        }
        memory.fused.resize_with(self.key_heads, Head::default);
        with_rows(keys, |keys| {
            with_rows(values, |values| {
                for (at, head) in memory.fused.iter_mut().enumerate() {
                    let of_head = |rows| self.head_of(rows, 0..keys.count, at);
                    head.extend(of_head(keys), of_head(values), self.scale);
                }
                Ok(())
            })
        })
    }

    /// Has each run of `queries` attend over a memory: `(rows of the run, memory)`.
    pub fn over(&self, queries: &Tensor, runs: &[(usize, &Memory)]) -> Result<Tensor> {
        let lengths: Vec<_> = runs.iter().map(|(rows, memory)| (*rows, memory.length)).collect();
        let ranges = self.ranges(queries, &lengths)?;
        if self.backend.is_fused() {
            return self.each_head(queries, &ranges, |run, head, attend| attend(&runs[run].1.fused[head]));
        }
        let attended = ranges.iter().zip(runs).map(|((rows, _), (_, memory))| match &memory.plain {
            Some((keys, values)) => {
                plain::attend(self, &queries.narrow(0, rows.start, rows.len())?, keys, values)
            }
            None => bail!("the memory is another backend's"),
        });
        Tensor::cat(&attended.collect::<Result<Vec<_>>>()?, 0)
    }

    /// Has each sequence attend over its own keys. `lengths` has each one's number of queries and of keys.
    pub fn within(
        &self,
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
        lengths: &[(usize, usize)],
    ) -> Result<Tensor> {
        let ranges = self.ranges(queries, lengths)?;
        if Some(self.check_keys(keys, values)?) != ranges.last().map(|(_, keys)| keys.end) {
            bail!("the lengths do not add up to the keys");
        }
        if !self.backend.is_fused() {
            let of = |x: &Tensor, rows: &Range<usize>| x.narrow(0, rows.start, rows.len());
            let attend = |(q, k): &_| plain::attend(self, &of(queries, q)?, &of(keys, k)?, &of(values, k)?);
            return Tensor::cat(&ranges.iter().map(attend).collect::<Result<Vec<_>>>()?, 0);
        }
        with_rows(keys, |keys| {
            with_rows(values, |values| {
                self.each_head(queries, &ranges, |sequence, at, attend| {
                    let of_head = |rows| self.head_of(rows, ranges[sequence].1.clone(), at);
                    let mut head = Head::default();
                    head.extend(of_head(keys), of_head(values), self.scale);
                    attend(&head);
                })
            })
        })
    }

    /// `with_head(sequence, key head, attend)` must call `attend` once.
    fn each_head(
        &self,
        queries: &Tensor,
        ranges: &[(Range<usize>, Range<usize>)],
        with_head: impl Fn(usize, usize, &dyn Fn(&Head)) + Sync,
    ) -> Result<Tensor> {
        let sharing = self.heads / self.key_heads;
        with_rows(queries, |queries| {
            let fill = |canvas: &Canvas<'_>| {
                (0..ranges.len() * self.key_heads).into_par_iter().for_each(|task| {
                    let (sequence, key_head) = (task / self.key_heads, task % self.key_heads);
                    let rows = &ranges[sequence].0;
                    with_head(sequence, key_head, &|head| {
                        for at in key_head * sharing..(key_head + 1) * sharing {
                            head.attend(self, at, self.head_of(queries, rows.clone(), at), |row, values| {
                                // SAFETY: one task has this head of this sequence.
                                unsafe { canvas.write(rows.start + row, at * self.size, values) }
                            });
                        }
                    });
                });
                Ok(())
            };
            // SAFETY: `ranges` checked that the sequences cover the rows, and the heads the columns.
            unsafe { Canvas::paint(queries.count, queries.width, fill) }
        })
    }

    fn head_of<'a>(&self, all: Rows<'a>, rows: Range<usize>, head: usize) -> Rows<'a> {
        all.part(rows, head * self.size..(head + 1) * self.size)
    }

    /// Each sequence's rows of the queries and of the keys.
    fn ranges(
        &self,
        queries: &Tensor,
        lengths: &[(usize, usize)],
    ) -> Result<Vec<(Range<usize>, Range<usize>)>> {
        let uses_positions = self.is_causal || self.bias.is_some();
        if lengths
            .iter()
            .any(|&(queries, keys)| queries == 0 || keys == 0 || uses_positions && queries > keys)
            || self.heads == 0
            || !self.heads.is_multiple_of(self.key_heads)
            || queries.dims() != [lengths.iter().map(|(queries, _)| queries).sum(), self.heads * self.size]
        {
            bail!(
                "{} heads of {} cannot attend from {:?} in runs of {lengths:?}",
                self.heads,
                self.size,
                queries.dims()
            );
        }
        let advance = |(q, k): &mut (usize, usize), (queries, keys): &(usize, usize)| {
            (*q, *k) = (*q + queries, *k + keys);
            Some((*q - queries..*q, *k - keys..*k))
        };
        Ok(lengths.iter().scan((0, 0), advance).collect())
    }

    fn check_keys(&self, keys: &Tensor, values: &Tensor) -> Result<usize> {
        match keys.dims2()? {
            (count, width @ 1..) if width == self.key_heads * self.size && keys.dims() == values.dims() => {
                Ok(count)
            }
            shape => bail!(
                "keys {shape:?} and values {:?} are not {} heads of {}",
                values.dims(),
                self.key_heads,
                self.size
            ),
        }
    }
}
