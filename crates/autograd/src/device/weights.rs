//! The copy of a model's weights that is on a device.

use gistr_kernels::device::Kernels;

use super::upload;
use crate::Tensor;

#[derive(Clone)]
pub(crate) struct DeviceWeights {
    pub values: candle_core::Tensor,
    /// The values at the precision of a matmul's inputs.
    pub rounded: candle_core::Tensor,
}

impl Tensor {
    pub(crate) fn on_device(&self, kernels: &dyn Kernels) -> candle_core::Result<&DeviceWeights> {
        if let Some(weights) = self.device_copy.get() {
            return Ok(weights);
        }
        let values = upload(kernels, &self.values, self.shape)?;
        let weights = DeviceWeights { rounded: kernels.round(&values, self.dtype)?, values };
        Ok(self.device_copy.get_or_init(|| weights))
    }

    pub(crate) fn replace_on_device(&mut self, weights: DeviceWeights) {
        (self.device_copy, self.is_stale) = (weights.into(), true);
    }
}
