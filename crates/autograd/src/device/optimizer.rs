//! The optimizer's update rules.

use candle_core::Result;
use gistr_kernels::device::{AdamTensors, Device, Kernels};

use super::{download, upload};
use crate::gradient::TensorGrad;
use crate::optimizer::{adam_step, moving_average};
use crate::{Gradient, Optimizer, Parameters, Tensor, Update, UpdateRule};

impl Tensor {
    /// Copies the optimizer's moments to the device. One that it does not keep becomes a single 0.
    pub(crate) fn upload_moments(
        &self,
        kernels: &dyn Kernels,
        moments: &[Vec<f32>; 2],
    ) -> Result<[candle_core::Tensor; 2]> {
        let moment = |at: usize| match self.moment_shapes()[at] {
            Some(shape) => upload(kernels, &moments[at], shape),
            None => kernels.zeros([1, 1]),
        };
        Ok([moment(0)?, moment(1)?])
    }

    /// Updates the rows that have a gradient, and zeroes it.
    pub(crate) fn update_on_device(
        &mut self,
        kernels: &dyn Kernels,
        part: &mut TensorGrad,
        moments: &mut [candle_core::Tensor; 2],
        update: Update,
    ) -> Result<()> {
        let mask = || {
            candle_core::Tensor::from_iter(
                part.is_used.iter().map(|&is_used| u8::from(is_used)),
                kernels.device(),
            )
        };
        let used_rows = part.is_used.contains(&false).then(|| mask()?.unsqueeze(1)).transpose()?;
        let Some(grad) = part.on_device(kernels)? else { return Ok(()) };
        let mut weights = self.on_device(kernels)?.clone();
        match self.update_rule {
            UpdateRule::AdamW { beta2, epsilon } => {
                let tensors = AdamTensors {
                    weights: &mut weights.values,
                    rounded: &mut weights.rounded,
                    moments,
                    grad,
                    used_rows,
                };
                kernels.adam(tensors, adam_step(self, update, beta2, epsilon))?;
            }
            UpdateRule::RowAdagrad { epsilon, l2 } => {
                let scaled = (&*grad * f64::from(update.grad_scale))?;
                moments[1] = (&moments[1] + scaled.sqr()?.mean_keepdim(1)?)?;
                let step_sizes = ((&moments[1] + f64::from(epsilon))?.sqrt()?.recip()?
                    * f64::from(update.learning_rate * self.lr_scale))?;
                let updated = (&weights.values
                    - (scaled + (&weights.values * f64::from(l2))?)?.broadcast_mul(&step_sizes)?)?;
                weights.values = match used_rows {
                    Some(mask) => {
                        mask.broadcast_as(updated.shape())?.where_cond(&updated, &weights.values)?
                    }
                    None => updated,
                };
                (weights.rounded, *grad) = (kernels.round(&weights.values, self.dtype)?, grad.zeros_like()?);
            }
        }
        self.replace_on_device(weights);
        part.is_used.fill(false);
        Ok(())
    }
}

impl Optimizer {
    pub(crate) fn download_from(&mut self, device: &Device) {
        let pairs = self.moments.iter_mut().zip(&self.device_moments);
        let pairs = pairs.flat_map(|(host, on_device)| host.iter_mut().zip(on_device.iter().flatten()));
        let mut kept = pairs.filter(|(host, _)| !host.is_empty());
        device
            .run(|_| kept.try_for_each(|(host, on_device)| download(on_device).map(|values| *host = values)));
    }

    pub(crate) fn step_on(
        &mut self,
        device: &Device,
        parameters: &mut Parameters,
        gradient: &mut Gradient,
        update: Update,
    ) {
        let tensors = parameters.tensors.iter_mut().zip(&mut gradient.parts);
        let moments = self.moments.iter().zip(&mut self.device_moments);
        for ((tensor, grad), (moments, on_device)) in
            tensors.zip(moments).filter(|((_, grad), _)| grad.is_used.contains(&true))
        {
            if let Some(decay) = tensor.ema_decay {
                moving_average(tensor, grad, decay);
                grad.clear();
                continue;
            }
            device.run(|kernels| {
                let moments = on_device.take().map_or_else(|| tensor.upload_moments(kernels, moments), Ok)?;
                tensor.update_on_device(kernels, grad, on_device.insert(moments), update)
            });
        }
    }
}
