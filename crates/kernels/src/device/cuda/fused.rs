//! The [`Kernels`] of an NVIDIA GPU. Each method checks its tensors' shapes, and launches the kernel of its name.

use candle_core::{DType, Device, Result, Tensor};

use super::launch::{Argument, BLOCK, Module};
use super::{Cuda, check, check_ids, dense};
use crate::device::shared::dropout_threshold;
use crate::device::{AdamStep, AdamTensors, Attended, AttentionPattern, Kernels};

const WARP: usize = 32;

impl Cuda {
    /// Launches a kernel of the general module on at least this many threads.
    ///
    /// # Safety
    ///
    /// As for [`Launcher::launch`](super::launch::Launcher::launch).
    unsafe fn launch(&self, name: &'static str, threads: usize, arguments: &[&dyn Argument]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            self.launcher.launch((Module::General, name), ([threads.div_ceil(BLOCK), 1], BLOCK), arguments)
        }
    }

    /// Returns these `rows` of `x`, or `count` copies of its first row.
    fn copy_rows(&self, x: &Tensor, rows: Option<&Tensor>, count: usize) -> Result<Tensor> {
        let (x_rows, columns) = x.dims2()?;
        let y = self.uninit(&[count, columns], DType::F32)?;
        rows.map_or(Ok(()), |rows| check_ids(rows, count))?;
        // SAFETY: the sizes are those of the tensors, and the kernel checks each index.
        unsafe { self.launch("gather", WARP * count, &[&dense(x)?, &rows, &y, &count, &columns, &x_rows]) }
            .map(|()| y)
    }
}

impl Kernels for Cuda {
    fn device(&self) -> &Device {
        &self.device
    }

    fn round(&self, x: &Tensor, dtype: crate::DType) -> Result<Tensor> {
        if dtype == crate::DType::F32 {
            return dense(x);
        }
        let (y, count) = (self.uninit(x.dims(), DType::BF16)?, x.elem_count());
        // SAFETY: both tensors have `count` elements.
        unsafe { self.launch("round_to_bf16", count.div_ceil(4), &[&dense(x)?, &y, &count]) }.map(|()| y)
    }

    fn round_and_sum_rows(&self, x: &Tensor, dtype: crate::DType, sum: &mut Tensor) -> Result<Tensor> {
        let ((rows, columns), x) = (x.dims2()?, dense(x)?);
        check(sum, &[1, columns])?;
        let rounded =
            (dtype == crate::DType::Bf16).then(|| self.uninit(x.dims(), DType::BF16)).transpose()?;
        let grid = ([rows.div_ceil(32), columns.div_ceil(128)], BLOCK);
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launcher.launch(
                (Module::General, "round_and_sum_rows"),
                grid,
                &[&x, &rounded.as_ref(), sum, &rows, &columns],
            )?;
        }
        Ok(rounded.unwrap_or(x))
    }

    fn matmul(&self, a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let y = match bias {
            Some(bias) => self.copy_rows(bias, None, a.dim(0)?)?,
            None => self.uninit(&[a.dim(0)?, b.dim(1)?], DType::F32)?,
        };
        self.gemm(&y, a, b, f32::from(bias.is_some())).map(|()| y)
    }

    fn add_matmul(&self, sum: &mut Tensor, a: &Tensor, b: &Tensor) -> Result<()> {
        self.gemm(sum, a, b, 1.0)
    }

    fn gather(&self, x: &Tensor, rows: &Tensor) -> Result<Tensor> {
        self.copy_rows(x, Some(rows), rows.elem_count())
    }

    fn scatter_add(&self, sum: &mut Tensor, rows: &Tensor, x: &Tensor) -> Result<()> {
        let ((x_rows, columns), sum_rows, count) = (x.dims2()?, sum.dim(0)?, x.elem_count());
        check(sum, &[sum_rows, columns]).and(check_ids(rows, x_rows))?;
        // SAFETY: the sizes are those of the tensors, and the kernel checks each index.
        unsafe { self.launch("scatter_add", count, &[&dense(x)?, rows, sum, &count, &columns, &sum_rows]) }
    }

    fn dropout(&self, x: &Tensor, seed: u32, probability: f32) -> Result<Tensor> {
        let (y, count) = (self.uninit(x.dims(), DType::F32)?, x.elem_count());
        let (seed, threshold, scale) =
            (seed as usize, dropout_threshold(probability) as usize, (1.0 - probability).recip());
        // SAFETY: both tensors have `count` elements.
        unsafe {
            self.launch("dropout", count.div_ceil(4), &[&dense(x)?, &y, &count, &seed, &threshold, &scale])
        }
        .map(|()| y)
    }

    fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        let (y, count) = (self.uninit(x.dims(), DType::F32)?, x.elem_count());
        // SAFETY: both tensors have `count` elements.
        unsafe { self.launch("gelu", count.div_ceil(4), &[&dense(x)?, &y, &count]) }.map(|()| y)
    }

    fn gelu_backward(&self, x: &Tensor, grad: &Tensor) -> Result<Tensor> {
        check(grad, x.dims())?;
        let (x_grad, count) = (self.uninit(x.dims(), DType::F32)?, x.elem_count());
        // SAFETY: all tensors have `count` elements.
        unsafe {
            self.launch("gelu_backward", count.div_ceil(4), &[&dense(x)?, &dense(grad)?, &x_grad, &count])
        }?;
        Ok(x_grad)
    }

    fn layer_norm(&self, x: &Tensor, [gain, bias]: [&Tensor; 2], epsilon: f32) -> Result<Tensor> {
        let ((rows, columns), y) = (x.dims2()?, self.uninit(x.dims(), DType::F32)?);
        check(gain, &[1, columns]).and(check(bias, &[1, columns]))?;
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launch("layer_norm", WARP * rows, &[&dense(x)?, gain, bias, &y, &rows, &columns, &epsilon])
        }
        .map(|()| y)
    }

    fn layer_norm_backward(
        &self,
        [x, gain, grad]: [&Tensor; 3],
        epsilon: f32,
        [gain_sum, bias_sum]: [&mut Tensor; 2],
    ) -> Result<Tensor> {
        let ((rows, columns), x_grad) = (x.dims2()?, self.uninit(x.dims(), DType::F32)?);
        [gain, gain_sum, bias_sum]
            .into_iter()
            .try_for_each(|row| check(row, &[1, columns]))
            .and(check(grad, x.dims()))?;
        let (x, grad) = (dense(x)?, dense(grad)?);
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launch(
                "layer_norm_backward",
                WARP * rows,
                &[&x, gain, &grad, &x_grad, gain_sum, bias_sum, &rows, &columns, &epsilon],
            )?;
        }
        Ok(x_grad)
    }

    fn lstm_cell(&self, gates: &Tensor, cell: &Tensor) -> Result<[Tensor; 2]> {
        let ((rows, size), count) = (cell.dims2()?, cell.elem_count());
        check(gates, &[rows, 4 * size])?;
        let (hidden, next) = (self.uninit(cell.dims(), DType::F32)?, self.uninit(cell.dims(), DType::F32)?);
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launch("lstm_cell", count, &[&dense(gates)?, &dense(cell)?, &hidden, &next, &count, &size])
        }?;
        Ok([hidden, next])
    }

    fn lstm_cell_backward(
        &self,
        gates: &Tensor,
        cell: &Tensor,
        [hidden_grad, next_grad]: [&Tensor; 2],
    ) -> Result<[Tensor; 2]> {
        let ((rows, size), count) = (cell.dims2()?, cell.elem_count());
        check(gates, &[rows, 4 * size])
            .and(check(hidden_grad, cell.dims()))
            .and(check(next_grad, cell.dims()))?;
        let grads = [self.uninit(gates.dims(), DType::F32)?, self.uninit(cell.dims(), DType::F32)?];
        let (gates, cell, hidden_grad, next_grad) =
            (dense(gates)?, dense(cell)?, dense(hidden_grad)?, dense(next_grad)?);
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launch(
                "lstm_cell_backward",
                count,
                &[&gates, &cell, &hidden_grad, &next_grad, &grads[0], &grads[1], &count, &size],
            )?;
        }
        Ok(grads)
    }

    fn cross_entropy(&self, logits: &mut Tensor, bias: &Tensor, targets: &Tensor) -> Result<Tensor> {
        let (rows, columns) = logits.dims2()?;
        check(logits, &[rows, columns]).and(check(bias, &[1, columns])).and(check_ids(targets, rows))?;
        let losses = self.uninit(&[rows, 1], DType::F32)?;
        // SAFETY: the sizes are those of the tensors, and the kernel checks each target.
        unsafe { self.launch("cross_entropy", BLOCK * rows, &[logits, bias, targets, &losses, &columns]) }
            .map(|()| losses)
    }

    fn attention(
        &self,
        inputs: &[Tensor],
        pattern: &AttentionPattern,
        dtype: crate::DType,
    ) -> Result<Attended> {
        self.attend(inputs, pattern, dtype)
    }

    fn attention_backward(
        &self,
        attended: &Attended,
        pattern: &AttentionPattern,
        grad: &Tensor,
    ) -> Result<Vec<Tensor>> {
        self.attend_backward(attended, pattern, grad)
    }

    fn sum_of_squares(&self, tensors: &[&Tensor]) -> Result<f32> {
        const MAX_THREADS: usize = 256 * BLOCK;
        let sum = Tensor::zeros((), DType::F32, &self.device)?;
        for x in tensors {
            let count = x.elem_count();
            // SAFETY: `x` has `count` elements.
            unsafe {
                self.launch("add_squares", count.div_ceil(16).min(MAX_THREADS), &[&dense(x)?, &sum, &count])
            }?;
        }
        sum.to_scalar()
    }

    fn adam(&self, tensors: AdamTensors<'_>, step: AdamStep) -> Result<()> {
        let AdamTensors { weights, rounded, moments: [first, second], grad, used_rows } = tensors;
        let AdamStep { betas: [beta1, beta2], epsilon, step_size, shrink, grad_scale } = step;
        let ((rows, columns), count) = (weights.dims2()?, weights.elem_count());
        [&*weights, first, second, grad].into_iter().try_for_each(|x| check(x, &[rows, columns]))?;
        if rounded.dims() != weights.dims()
            || used_rows.as_ref().is_some_and(|mask| mask.elem_count() != rows)
        {
            candle_core::bail!("Adam's tensors differ in shape");
        }
        // In f32, `rounded` is the weights themselves.
        let (rounded, used_rows) =
            ((rounded.dtype() == DType::BF16).then_some(&*rounded), used_rows.as_ref());
        // SAFETY: the sizes are those of the tensors.
        unsafe {
            self.launch(
                "adam",
                count.div_ceil(4),
                &[
                    weights,
                    &rounded,
                    first,
                    second,
                    grad,
                    &used_rows,
                    &count,
                    &columns,
                    &beta1,
                    &beta2,
                    &epsilon,
                    &step_size,
                    &shrink,
                    &grad_scale,
                ],
            )
        }
    }
}
