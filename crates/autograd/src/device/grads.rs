//! The gradients that have accumulated on a device.

use candle_core::{Result, Tensor};
use gistr_kernels::device::{Device, Kernels};

use super::{download, upload};
use crate::gradient::TensorGrad;
use crate::tape::{Backward, Grads};
use crate::var::Slot;
use crate::{Matrix, Parameter};

pub(crate) type DeviceBackward<'a> = dyn FnOnce(Tensor, &mut DeviceGrads<'_, '_>) -> Result<()> + 'a;

/// The gradient of one value, as two terms.
#[derive(Clone, Default)]
pub(crate) struct DeviceGrad {
    /// This may share its storage with other gradients, so it is replaced and never overwritten.
    shared: Option<Tensor>,
    /// Rows are added to this in place.
    owned: Option<Tensor>,
}

impl DeviceGrad {
    pub fn is_empty(&self) -> bool {
        self.shared.is_none() && self.owned.is_none()
    }

    /// Sums both terms and what came from the host. Returns `None` if there is nothing to sum.
    pub fn total(self, kernels: &dyn Kernels, host: Option<Matrix>) -> Result<Option<Tensor>> {
        let host = host.map(|grad| upload(kernels, &grad, [grad.rows, grad.columns])).transpose()?;
        let mut terms = [self.shared, self.owned, host].into_iter().flatten();
        terms.next().map(|first| terms.try_fold(first, |sum, term| sum + term)).transpose()
    }
}

/// What the backward pass of an operation on a device adds to.
pub(crate) struct DeviceGrads<'s, 'g> {
    pub kernels: &'s dyn Kernels,
    pub all: &'s mut Grads<'g>,
}

impl DeviceGrads<'_, '_> {
    pub fn add(&mut self, slot: Slot, grad: Tensor) -> Result<()> {
        assert_eq!(grad.dims(), [slot.rows, slot.columns]);
        let Some(node) = slot.node else { return Ok(()) };
        let sum = &mut self.all.on_device[node].shared;
        *sum = Some(match sum.take() {
            Some(sum) => (sum + grad)?,
            None => grad,
        });
        Ok(())
    }

    /// Adds row `i` of `grad` to row `rows[i]` of a value's gradient.
    pub fn scatter_add(&mut self, slot: Slot, rows: &Tensor, grad: &Tensor) -> Result<()> {
        let Some(node) = slot.node else { return Ok(()) };
        let owned = &mut self.all.on_device[node].owned;
        let sum = owned.take().map_or_else(|| self.kernels.zeros([slot.rows, slot.columns]), Ok)?;
        self.kernels.scatter_add(owned.insert(sum), rows, grad)
    }

    /// Makes sure that a value has a gradient, so that its node runs.
    pub fn touch(&mut self, slot: Slot) -> Result<()> {
        match slot.node {
            Some(node) if self.all.on_device[node].is_empty() => {
                self.add(slot, self.kernels.zeros([slot.rows, slot.columns])?)
            }
            _ => Ok(()),
        }
    }

    /// Marks a whole weight as used and returns its gradient, or `None` if the weight is frozen.
    pub fn weight(&mut self, weight: Parameter) -> Result<Option<&mut Tensor>> {
        let part = &mut self.all.weights.parts[weight.0];
        part.is_used.fill(true);
        part.on_device(self.kernels)
    }

    pub fn add_to_weight(&mut self, weight: Parameter, grad: &Tensor) -> Result<()> {
        self.weight(weight)?.map_or(Ok(()), |sum| (&*sum + grad).map(|total| *sum = total))
    }
}

impl Grads<'_> {
    /// Runs a node whose gradient may have come from the host, from the device, or from both.
    pub fn run_with_device(
        &mut self,
        device: &Device,
        node: usize,
        backward: Backward<'_>,
        host_grad: Option<Matrix>,
    ) {
        let device_grad = std::mem::take(&mut self.on_device[node]);
        match backward {
            Backward::Host(backward) if device_grad.is_empty() => host_grad.map(|grad| backward(grad, self)),
            Backward::Host(backward) => {
                let to_host = |grad: Tensor| Ok(Matrix::new(&download(&grad)?, grad.dim(1)?));
                let grad =
                    device.run(|kernels| device_grad.total(kernels, host_grad)?.map(to_host).transpose());
                grad.flatten().map(|grad| backward(grad, self))
            }
            Backward::Device(backward) => device.run(|kernels| {
                let grad = device_grad.total(kernels, host_grad)?;
                grad.map_or(Ok(()), |grad| backward(grad, &mut DeviceGrads { kernels, all: self }))
            }),
        };
    }
}

impl TensorGrad {
    /// Returns the gradient on the device, or `None` if the tensor is frozen.
    pub fn on_device(&mut self, kernels: &dyn Kernels) -> Result<Option<&mut Tensor>> {
        if self.device_values.is_none() && !self.is_used.is_empty() {
            self.device_values = Some(kernels.zeros([self.is_used.len(), self.columns])?);
        }
        Ok(self.device_values.as_mut())
    }
}
