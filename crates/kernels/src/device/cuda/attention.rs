//! Launches the kernels of `attention.cu`.

use candle_core::{DType, Result, Tensor, bail};

use super::launch::{BLOCK, FromColumn, Module};
use super::{Cuda, check, dense};
use crate::device::{Attended, AttentionPattern, Kernels};

const TILE: usize = 64;
const THREADS: usize = 128;

impl AttentionPattern {
    fn module(&self) -> Module {
        Module::Attention(self.width / self.heads)
    }

    /// Fails unless the kernels' reads stay within `inputs`.
    fn check(&self, inputs: &[Tensor]) -> Result<()> {
        let (rows, key_rows) = (self.key_ranges.len(), inputs[inputs.len() - 1].dim(0)?);
        match inputs {
            [both] => check(both, &[rows, 3 * self.width])?,
            [queries, memory] => {
                check(queries, &[rows, self.width]).and(check(memory, &[key_rows, 2 * self.width]))?
            }
            _ => bail!("attention has one input or two"),
        }
        let is_sorted = self.key_ranges.is_sorted_by(|a, b| a[0] <= b[0] && a[1] <= b[1]);
        let is_inside = self.key_ranges.iter().all(|&[start, end]| start < end && end as usize <= key_rows);
        if !is_sorted || !is_inside || !self.width.is_multiple_of(self.heads) {
            bail!("the attention pattern does not fit its inputs");
        }
        Ok(())
    }

    /// Returns where the keys start in the last of `inputs`, and the length of that input's rows.
    fn keys<'a>(&self, inputs: &'a [Tensor]) -> Result<(FromColumn<'a>, usize)> {
        let memory = &inputs[inputs.len() - 1];
        Ok((FromColumn(memory, memory.dim(1)? - 2 * self.width), memory.dim(1)?))
    }
}

impl Cuda {
    pub(super) fn attend(
        &self,
        inputs: &[Tensor],
        pattern: &AttentionPattern,
        dtype: crate::DType,
    ) -> Result<Attended> {
        pattern.check(inputs)?;
        let (rows, heads, head_dim) =
            (pattern.key_ranges.len(), pattern.heads, pattern.width / pattern.heads);
        let uses_tensor_cores = dtype == crate::DType::Bf16 && head_dim.is_multiple_of(16) && head_dim <= 128;
        let prepare = |x| if uses_tensor_cores { self.round(x, dtype) } else { dense(x) };
        let inputs = inputs.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let ranges = Tensor::from_slice(pattern.key_ranges.as_flattened(), 2 * rows, &self.device)?;
        let (output, (keys, key_stride)) =
            (self.uninit(&[rows, pattern.width], DType::F32)?, pattern.keys(&inputs)?);
        let mut attended = Attended::new(output.clone(), &inputs);
        if uses_tensor_cores {
            let log_sum_exps = self.uninit(&[heads, rows], DType::F32)?;
            // SAFETY: the pattern was checked against the inputs, which are fresh and so aligned.
            unsafe {
                self.launcher.launch(
                    (pattern.module(), "attention"),
                    ([rows.div_ceil(TILE), heads], THREADS),
                    &[
                        &inputs[0],
                        &inputs[0].dim(1)?,
                        &keys,
                        &key_stride,
                        &ranges,
                        &output,
                        &log_sum_exps,
                        &rows,
                    ],
                )?;
            }
            attended.fused = Some([ranges, log_sum_exps]);
        } else {
            // SAFETY: the pattern was checked against the inputs.
            unsafe {
                self.launcher.launch(
                    (pattern.module(), "attention_f32"),
                    ([(32 * rows).div_ceil(BLOCK), heads], BLOCK),
                    &[&inputs[0], &inputs[0].dim(1)?, &keys, &key_stride, &ranges, &output, &rows],
                )?;
            }
        }
        Ok(attended)
    }

    pub(super) fn attend_backward(
        &self,
        attended: &Attended,
        pattern: &AttentionPattern,
        grad: &Tensor,
    ) -> Result<Vec<Tensor>> {
        let Attended { output, inputs, fused } = attended;
        let Some([ranges, log_sum_exps]) = fused else { return pattern.backward(inputs, grad) };
        let ((heads, rows), key_rows) = (log_sum_exps.dims2()?, inputs[inputs.len() - 1].dim(0)?);
        [grad, output].into_iter().try_for_each(|x| check(x, &[rows, pattern.width]))?;
        check(log_sum_exps, &[pattern.heads, rows])?;
        let (grad, deltas) =
            (self.round(grad, crate::DType::Bf16)?, self.uninit(&[heads, rows], DType::F32)?);
        let grads = inputs.iter().map(|x| self.uninit(x.dims(), DType::F32)).collect::<Result<Vec<_>>>()?;
        let ((keys, key_stride), (key_grads, _), stride) =
            (pattern.keys(inputs)?, pattern.keys(&grads)?, inputs[0].dim(1)?);
        // SAFETY: the forward pass checked the inputs, and the gradients have their shapes.
        unsafe {
            self.launcher.launch(
                (pattern.module(), "attention_queries_backward"),
                ([rows.div_ceil(TILE), heads], THREADS),
                &[
                    &inputs[0],
                    &stride,
                    &keys,
                    &key_stride,
                    ranges,
                    output,
                    log_sum_exps,
                    &grad,
                    &deltas,
                    &grads[0],
                    &rows,
                ],
            )?;
            self.launcher.launch(
                (pattern.module(), "attention_keys_backward"),
                ([key_rows.div_ceil(TILE), heads], THREADS),
                &[
                    &inputs[0],
                    &stride,
                    &keys,
                    &key_stride,
                    ranges,
                    log_sum_exps,
                    &grad,
                    &deltas,
                    &key_grads,
                    &rows,
                    &key_rows,
                ],
            )?;
        }
        Ok(grads)
    }
}
