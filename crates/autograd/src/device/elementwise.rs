//! Elementwise operations.

use candle_core::{DType, Result, Tensor};
use gistr_kernels::device::sigmoid;

use super::{DeviceTape, upload};
use crate::{Function, Var};

impl Function {
    fn on_device(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Tanh => x.tanh(),
            Self::Sigmoid => sigmoid(x),
            Self::SaturatingSigmoid => sigmoid(x)?.affine(1.2, -0.1)?.clamp(0f32, 1f32),
            Self::Gelu => x.gelu_erf(),
            // candle's own ReLU has a gradient at 0, where the host's has none.
            Self::Relu => x * x.gt(0f32)?.to_dtype(DType::F32)?,
            Self::Square => x.sqr(),
            Self::Log1p => (x + 1.0)?.log(),
        }
    }
}

impl DeviceTape<'_, '_> {
    pub fn apply(self, function: Function, x: &Var) -> Var {
        if function != Function::Gelu {
            return self.differentiate(x.shape(), &[x], &[], move |x| function.on_device(&x[0]));
        }
        let slot = x.slot;
        self.record(
            x.shape(),
            self.tape.needs_grad(&[x], &[]),
            |kernels| x.tensor(kernels).and_then(|x| Ok((kernels.gelu(&x)?, x))),
            move |x, grad, grads| grads.add(slot, grads.kernels.gelu_backward(&x, &grad)?),
        )
    }

    pub fn straight_through(self, x: &Var, values: &Var) -> Var {
        let slot = x.slot;
        self.record(
            x.shape(),
            self.tape.needs_grad(&[x], &[]),
            |kernels| Ok((values.tensor(kernels)?, ())),
            move |(), grad, grads| grads.add(slot, grad),
        )
    }

    pub fn clamp_max(self, x: &Var, max: f32) -> Var {
        self.differentiate(x.shape(), &[x], &[], move |x| x[0].minimum(max))
    }

    pub fn add(self, a: &Var, b: &Var) -> Var {
        let slots = [a.slot, b.slot];
        self.record(
            a.shape(),
            self.tape.needs_grad(&[a, b], &[]),
            |kernels| Ok(((a.tensor(kernels)? + b.tensor(kernels)?)?, ())),
            move |(), grad, grads| slots.into_iter().try_for_each(|slot| grads.add(slot, grad.clone())),
        )
    }

    pub fn scale(self, x: &Var, by: f32) -> Var {
        let (slot, by) = (x.slot, f64::from(by));
        self.record(
            x.shape(),
            self.tape.needs_grad(&[x], &[]),
            |kernels| Ok(((x.tensor(kernels)? * by)?, ())),
            move |(), grad, grads| grads.add(slot, (grad * by)?),
        )
    }

    pub fn scale_rows(self, x: &Var, by: &Var) -> Var {
        self.differentiate(x.shape(), &[x, by], &[], |x| x[0].broadcast_mul(&x[1]))
    }

    pub fn dropout(self, x: &Var, seed: u32, probability: f32) -> Var {
        let slot = x.slot;
        self.record(
            x.shape(),
            self.tape.needs_grad(&[x], &[]),
            |kernels| Ok((kernels.dropout(&x.tensor(kernels)?, seed, probability)?, ())),
            move |(), grad, grads| grads.add(slot, grads.kernels.dropout(&grad, seed, probability)?),
        )
    }

    pub fn sinusoids(self, positions: &[usize], frequencies: &[f32], width: usize) -> Var {
        let (rows, pairs) = (positions.len(), frequencies.len());
        let encodings = self.device.run(|kernels| {
            let positions =
                upload(kernels, &Vec::from_iter(positions.iter().map(|&at| at as f32)), [rows, 1])?;
            let angles = positions.broadcast_mul(&upload(kernels, frequencies, [1, pairs])?)?;
            Tensor::stack(&[angles.sin()?, angles.cos()?], 2)?.reshape((rows, 2 * pairs))?.pad_with_zeros(
                1,
                0,
                width % 2,
            )
        });
        Var::on_device(self.device, [rows, width], encodings)
    }
}
