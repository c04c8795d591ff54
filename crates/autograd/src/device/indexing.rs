//! Indexing, slicing, concatenation and pooling. candle has no tensors without elements, so those stay on the host.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{DeviceTape, download, upload, upload_ids};
use crate::{Matrix, Parameter, Var};

impl DeviceTape<'_, '_> {
    pub fn embedding(self, table: Parameter, ids: &[u32]) -> Var {
        let (weights, used) = (&self.tape.parameters[table], ids.to_vec());
        if ids.is_empty() {
            return Matrix::zeros(0, weights.shape[1]).into();
        }
        self.record(
            [ids.len(), weights.shape[1]],
            self.tape.needs_grad(&[], &[table]),
            |kernels| {
                let ids = upload_ids(kernels, ids)?;
                Ok((kernels.gather(&weights.on_device(kernels)?.values, &ids)?, ids))
            },
            move |ids, grad, grads| {
                let (part, kernels) = (&mut grads.all.weights.parts[table.0], grads.kernels);
                used.into_iter().for_each(|id| part.is_used[id as usize] = true);
                part.on_device(kernels)?.map_or(Ok(()), |sum| kernels.scatter_add(sum, &ids, &grad))
            },
        )
    }

    pub fn gather(self, x: &Var, rows: &[u32]) -> Var {
        if rows.is_empty() {
            return Matrix::zeros(0, x.columns).into();
        }
        let slot = x.slot;
        self.record(
            [rows.len(), x.columns],
            self.tape.needs_grad(&[x], &[]),
            |kernels| {
                let rows = upload_ids(kernels, rows)?;
                Ok((kernels.gather(&x.tensor(kernels)?, &rows)?, rows))
            },
            move |rows, grad, grads| grads.scatter_add(slot, &rows, &grad),
        )
    }

    /// Concatenates along the rows if `dim` is 0, and along the columns if it is 1.
    pub fn concat(self, parts: &[&Var], dim: usize) -> Var {
        let parts = Vec::from_iter(parts.iter().copied().filter(|part| part.shape()[dim] > 0));
        let (mut shape, slots) = (parts[0].shape(), Vec::from_iter(parts.iter().map(|part| part.slot)));
        shape[dim] = parts.iter().map(|part| part.shape()[dim]).sum();
        self.record(
            shape,
            self.tape.needs_grad(&parts, &[]),
            |kernels| {
                let parts = parts.iter().map(|part| part.tensor(kernels)?.contiguous());
                Ok((Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, dim)?, ()))
            },
            move |(), grad, grads| {
                let mut start = 0;
                slots.into_iter().try_for_each(|slot| {
                    let length = [slot.rows, slot.columns][dim];
                    start += length;
                    grads.add(slot, grad.narrow(dim, start - length, length)?)
                })
            },
        )
    }

    /// Returns a range of the rows if `dim` is 0, and of the columns if it is 1.
    pub fn narrow(self, x: &Var, dim: usize, range: Range<usize>) -> Var {
        let (mut shape, slot, after) = (x.shape(), x.slot, x.shape()[dim] - range.end);
        shape[dim] = range.len();
        self.record(
            shape,
            self.tape.needs_grad(&[x], &[]),
            |kernels| {
                Ok((
                    x.tensor(kernels)?.narrow(dim, range.start, range.end - range.start)?.contiguous()?,
                    range.start,
                ))
            },
            move |before, grad, grads| {
                grads.add(slot, grad.contiguous()?.pad_with_zeros(dim, before, after)?)
            },
        )
    }

    pub fn reshape(self, x: &Var, columns: usize) -> Var {
        let (shape, slot) = ([x.rows * x.columns / columns, columns], x.slot);
        self.record(
            shape,
            self.tape.needs_grad(&[x], &[]),
            |kernels| Ok((x.tensor(kernels)?.reshape(&shape)?, ())),
            move |(), grad, grads| grads.add(slot, grad.reshape((slot.rows, slot.columns))?),
        )
    }

    pub fn sparse_matmul(self, entries: &[(u32, u32, f32)], rows: usize, x: &Var) -> Var {
        if entries.is_empty() {
            return Matrix::zeros(rows, x.columns).into();
        }
        let (to, from, weights): (Vec<_>, Vec<_>, Vec<_>) = entries.iter().copied().collect();
        let weighted = |rows: Tensor, weights: &Option<Tensor>| match weights {
            Some(weights) => rows.broadcast_mul(weights),
            None => Ok(rows),
        };
        let slot = x.slot;
        self.record(
            [rows, x.columns],
            self.tape.needs_grad(&[x], &[]),
            |kernels| {
                let (to, from, mut y) = (
                    upload_ids(kernels, &to)?,
                    upload_ids(kernels, &from)?,
                    kernels.zeros([rows, x.columns])?,
                );
                let is_weighted = weights.iter().any(|&weight| weight != 1.0);
                let weights =
                    is_weighted.then(|| upload(kernels, &weights, [weights.len(), 1])).transpose()?;
                kernels.scatter_add(
                    &mut y,
                    &to,
                    &weighted(kernels.gather(&x.tensor(kernels)?, &from)?, &weights)?,
                )?;
                Ok((y, (to, from, weights)))
            },
            move |(to, from, weights), grad, grads| {
                grads.scatter_add(slot, &from, &weighted(grads.kernels.gather(&grad, &to)?, &weights)?)
            },
        )
    }

    pub fn nearest(self, x: &Var, others: &Var) -> Vec<u32> {
        let nearest = self.device.run(|kernels| {
            let (x, others) = (x.tensor(kernels)?, others.tensor(kernels)?);
            let half_norms = (others.sqr()?.sum_keepdim(1)?.reshape((1, ()))? * -0.5)?;
            download(
                &kernels
                    .matmul(&x.contiguous()?, &others.contiguous()?.t()?, Some(&half_norms))?
                    .argmax(1)?,
            )
        });
        // With NaN inputs, an index can be anything.
        let last = others.rows as u32 - 1;
        nearest.unwrap_or_else(|| vec![0; x.rows]).into_iter().map(|index: u32| index.min(last)).collect()
    }
}
