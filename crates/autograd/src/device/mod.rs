//! The operations on a GPU, as candle tensors. Each has the name of its twin in [`ops`](crate::ops).
//!
//! They record on the same tape as the host's operations, and values and gradients cross between the two as needed. An
//! operation with weights runs on the model's device. Any other runs on the device if one of its inputs is there.
//!
//! Most give only their forward form to [`DeviceTape::differentiate`]. Those that a step spends its time in have their
//! own backward pass, from [`Kernels`].

mod additive;
mod attention;
mod convolution;
mod elementwise;
mod grads;
mod indexing;
mod layers;
mod loss;
mod optimizer;
mod value;
mod vocabulary;
mod weights;

use candle_core::{Result, Tensor, WithDType};
use gistr_kernels::device::{Device, Kernels, vjp};

pub(crate) use self::grads::{DeviceBackward, DeviceGrad, DeviceGrads};
pub(crate) use self::value::DeviceValue;
pub(crate) use self::weights::DeviceWeights;
use crate::tape::Backward;
use crate::{Parameter, Tape, Var};

pub(crate) fn upload(kernels: &dyn Kernels, values: &[f32], shape: [usize; 2]) -> Result<Tensor> {
    Tensor::from_slice(values, &shape, kernels.device())
}

fn upload_ids(kernels: &dyn Kernels, ids: &[u32]) -> Result<Tensor> {
    Tensor::from_slice(ids, ids.len(), kernels.device())
}

pub(crate) fn download<T: WithDType>(tensor: &Tensor) -> Result<Vec<T>> {
    tensor.flatten_all()?.to_vec1()
}

/// A tape whose parameters are on a device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceTape<'t, 'a> {
    tape: &'t Tape<'a>,
    device: &'a Device,
}

impl<'a> Tape<'a> {
    /// Returns the device's operations, if the parameters are on one.
    pub(crate) fn device(&self) -> Option<DeviceTape<'_, 'a>> {
        self.parameters.device().map(|device| DeviceTape { tape: self, device })
    }

    /// Returns the device's operations, if one of `inputs` is there.
    pub(crate) fn device_of(&self, inputs: &[&Var]) -> Option<DeviceTape<'_, 'a>> {
        self.device().filter(|_| inputs.iter().any(|input| input.is_on_device()))
    }
}

impl<'a> DeviceTape<'_, 'a> {
    /// Runs `forward`, which returns a result of this `shape` and whatever `backward` needs.
    fn record<Saved: 'a>(
        self,
        shape: [usize; 2],
        needs_grad: bool,
        forward: impl FnOnce(&dyn Kernels) -> Result<(Tensor, Saved)>,
        backward: impl FnOnce(Saved, Tensor, &mut DeviceGrads<'_, '_>) -> Result<()> + 'a,
    ) -> Var {
        let (result, saved) = self.device.run(forward).unzip();
        let result = Var::on_device(self.device, shape, result);
        let Some(saved) = saved.filter(|_| needs_grad) else { return result };
        self.tape.push(result, Backward::Device(Box::new(move |grad, grads| backward(saved, grad, grads))))
    }

    /// Records an operation that candle's autograd differentiates. `forward` gets the inputs and then the weights.
    fn differentiate(
        self,
        shape: [usize; 2],
        inputs: &[&Var],
        weights: &[Parameter],
        forward: impl Fn(&[Tensor]) -> Result<Tensor> + Clone + 'a,
    ) -> Var {
        let (slots, parameters) =
            (Vec::from_iter(inputs.iter().map(|input| input.slot)), self.tape.parameters);
        let (again, own_weights) = (forward.clone(), weights.to_vec());
        self.record(
            shape,
            self.tape.needs_grad(inputs, weights),
            |kernels| {
                let weights =
                    weights.iter().map(|&weight| Ok(parameters[weight].on_device(kernels)?.values.clone()));
                let all = inputs
                    .iter()
                    .map(|input| input.tensor(kernels))
                    .chain(weights)
                    .collect::<Result<Vec<_>>>()?;
                Ok((forward(&all)?.reshape(&shape)?, all))
            },
            move |all, grad, grads| {
                let mut each = vjp(&all, &grad, again)?.into_iter();
                slots.into_iter().zip(each.by_ref()).try_for_each(|(slot, grad)| grads.add(slot, grad))?;
                own_weights
                    .into_iter()
                    .zip(each)
                    .try_for_each(|(weight, grad)| grads.add_to_weight(weight, &grad))
            },
        )
    }
}
