//! A linear layer, with what follows it done while each tile of the product is still in the cache.

mod float;
mod int8;
mod tiles;

use candle_core::{D, Result, Tensor, bail};
use rayon::prelude::*;

use self::tiles::Packed;
use crate::exponentials::exponentials;
use crate::product::STEP;
use crate::rows::{Canvas, Rows, pieces, with_rows};
use crate::{Activation, Backend};

/// `x Wᵀ + b`.
pub struct Linear {
    inputs: usize,
    outputs: usize,
    form: Form,
}

enum Form {
    Fused(Packed),
    Plain { weight: Tensor, bias: Option<Tensor> },
}

/// What is done to a [`Linear`]'s result, in this order.
#[derive(Clone, Copy, Default)]
pub struct Finish<'a> {
    /// A function of each element.
    pub activation: Option<Activation>,
    /// A gate to multiply by.
    pub times: Option<&'a Tensor>,
    /// A residual to add.
    pub plus: Option<&'a Tensor>,
}

impl Linear {
    /// From `weight` of `[outputs, inputs]` and `bias` of `[outputs]`.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        Self::build(weight, bias, backend, false)
    }

    /// A layer whose results go into a softmax. Each row of them may be off by a constant, which lets int8 be finer.
    pub fn for_logits(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        Self::build(weight, bias, backend, true)
    }

    fn build(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend, is_logits: bool) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        if outputs == 0 || inputs == 0 || bias.is_some_and(|bias| bias.dims() != [outputs]) {
            bail!(
                "a linear layer cannot have weights {:?} and bias {:?}",
                weight.dims(),
                bias.map(Tensor::dims)
            );
        }
        let form = match backend {
            Backend::Fused(precision) => Form::Fused(Packed::new(weight, bias, *precision, is_logits)?),
            Backend::Plain(device) => Form::Plain {
                weight: weight.to_device(device)?,
                bias: bias.map(|bias| bias.to_device(device)).transpose()?,
            },
        };
        Ok(Self { inputs, outputs, form })
    }

    /// The width of its result.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.forward_then(x, Finish::default())
    }

    /// [`Self::forward`], and then `finish`.
    pub fn forward_then(&self, x: &Tensor, finish: Finish<'_>) -> Result<Tensor> {
        let count = self.rows_of(x)?;
        if [finish.times, finish.plus]
            .into_iter()
            .flatten()
            .any(|other| other.dims() != [count, self.outputs])
        {
            bail!("a gate or residual must be [{count}, {}]", self.outputs);
        }
        match &self.form {
            Form::Fused(packed) => with_rows(x, |x| {
                with_optional_rows(finish.times, |times| {
                    with_optional_rows(finish.plus, |plus| {
                        self.fused(packed, x, finish.activation, times, plus)
                    })
                })
            }),
            Form::Plain { weight, bias } => {
                let y = x.contiguous()?.matmul(&weight.t()?)?;
                let y = bias.iter().try_fold(y, |y, bias| y.broadcast_add(bias))?;
                let y = finish.activation.iter().try_fold(y, |y, activation| activation.plain(&y))?;
                let y = finish.times.iter().try_fold(y, |y, gate| y.mul(gate))?;
                finish.plus.iter().try_fold(y, |y, residual| y.add(residual))
            }
        }
    }

    fn fused(
        &self,
        packed: &Packed,
        x: Rows<'_>,
        activation: Option<Activation>,
        times: Option<Rows<'_>>,
        plus: Option<Rows<'_>>,
    ) -> Result<Tensor> {
        let fill = |canvas: &Canvas<'_>| {
            packed.for_each_tile(x, |mut tile| {
                activation.iter().for_each(|activation| activation.in_place(tile.values));
                let first = tile.columns.start;
                for (row, values) in tile.rows() {
                    if let Some(gate) = times {
                        values
                            .iter_mut()
                            .zip(&gate.row(row)[first..])
                            .for_each(|(value, gate)| *value *= gate);
                    }
                    if let Some(residual) = plus {
                        values
                            .iter_mut()
                            .zip(&residual.row(row)[first..])
                            .for_each(|(value, old)| *value += old);
                    }
                    // SAFETY: tiles do not overlap.
                    unsafe { canvas.write(row, first, values) };
                }
            })
        };
        // SAFETY: the tiles cover the result.
        unsafe { Canvas::paint(x.count, self.outputs, fill) }
    }

    /// Taking the results as logits, minus the log-probability of each row's target: `[rows]`. The logits
    /// of all rows never exist at once.
    pub fn loss(&self, x: &Tensor, targets: &[u32]) -> Result<Tensor> {
        const PLAIN_ROWS: usize = 128;
        if self.rows_of(x)? != targets.len() || targets.iter().any(|&target| target as usize >= self.outputs)
        {
            bail!("the loss needs a target under {} for each row", self.outputs);
        }
        if let Form::Fused(packed) = &self.form {
            return with_rows(x, |x| fused_loss(packed, x, targets));
        }
        let losses = pieces(0..targets.len(), PLAIN_ROWS).map(|rows| {
            let logits = self.forward(&x.narrow(0, rows.start, rows.len())?)?;
            let wanted = Tensor::new(&targets[rows], x.device())?.unsqueeze(1)?;
            logits.log_sum_exp(D::Minus1)?.sub(&logits.gather(&wanted, 1)?.squeeze(1)?)
        });
        Tensor::cat(&losses.collect::<Result<Vec<_>>>()?, 0)
    }

    fn rows_of(&self, x: &Tensor) -> Result<usize> {
        match x.dims2()? {
            (count @ 1.., width) if width == self.inputs => Ok(count),
            shape => bail!("a linear layer of {} inputs was given {shape:?}", self.inputs),
        }
    }
}

fn fused_loss(packed: &Packed, x: Rows<'_>, targets: &[u32]) -> Result<Tensor> {
    // For each block of columns and each row: the log of its sum of exponentials, and the target's logit or 0.
    let fill = |canvas: &Canvas<'_>| {
        packed.for_each_tile(x, |mut tile| {
            let (block, columns) = (tile.block, tile.columns.clone());
            for (row, logits) in tile.padded_rows() {
                let target = targets[row] as usize;
                let wanted = if columns.contains(&target) { logits[target - columns.start] } else { 0.0 };
                logits[columns.len()..].fill(f32::NEG_INFINITY);
                let (most, sum) = exponentials(logits);
                // SAFETY: one tile has this row of this block.
                unsafe { canvas.write(block, 2 * row, &[most + sum.ln(), wanted]) };
            }
        })
    };
    // SAFETY: the tiles cover every row of every block.
    let parts = unsafe { Canvas::paint(packed.blocks(), 2 * x.count, fill)? };
    let losses: Vec<f32> = with_rows(&parts, |parts| {
        let loss = |row: usize| {
            let column = |at: usize| (0..parts.count).map(move |block| parts.row(block)[at]);
            let mut log_sums: Vec<f32> = column(2 * row).collect();
            log_sums.resize(parts.count.next_multiple_of(STEP), f32::NEG_INFINITY);
            let (most, sum) = exponentials(&mut log_sums);
            most - column(2 * row + 1).sum::<f32>() + sum.ln()
        };
        Ok((0..x.count).into_par_iter().with_min_len(64).map(loss).collect())
    })?;
    Tensor::new(losses, parts.device())
}

fn with_optional_rows<T>(
    matrix: Option<&Tensor>,
    work: impl FnOnce(Option<Rows<'_>>) -> Result<T>,
) -> Result<T> {
    match matrix {
        Some(matrix) => with_rows(matrix, |rows| work(Some(rows))),
        None => work(None),
    }
}
