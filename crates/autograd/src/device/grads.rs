//! The gradients that have accumulated on a device.

use candle_core::{Result, Tensor};
use gistr_kernels::device::Kernels;

use super::upload;
use crate::tape::Grads;
use crate::var::Slot;
use crate::{Matrix, Parameter};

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
