//! The reference implementation of each operation, in candle's own operations. A GPU runs these.

mod attention;

use candle_core::{D, Device};

pub(crate) use self::attention::attend;
use crate::strided::chunk_ranges;
use crate::{Activation, Epilogue, Result, Tensor};

type Candle = candle_core::Tensor;

fn activate(activation: Activation, x: &Candle) -> candle_core::Result<Candle> {
    match activation {
        Activation::Relu => x.relu(),
        Activation::Gelu => x.gelu_erf(),
        Activation::GeluTanh => x.gelu(),
        Activation::Silu => x.silu(),
        Activation::Tanh => x.tanh(),
    }
}

pub(crate) struct Linear {
    weight: Candle,
    bias: Option<Candle>,
}

impl Linear {
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, device: &Device) -> Result<Self> {
        Ok(Self {
            weight: weight.to_candle(device)?,
            bias: bias.map(|bias| bias.to_candle(device)).transpose()?,
        })
    }

    fn apply(&self, x: &Tensor) -> Result<Candle> {
        let y = x.to_candle(self.weight.device())?.contiguous()?.matmul(&self.weight.t()?)?;
        Ok(self.bias.iter().try_fold(y, |y, bias| y.broadcast_add(bias))?)
    }

    pub fn forward(&self, x: &Tensor, epilogue: Epilogue<'_>) -> Result<Tensor> {
        let operand =
            |other: Option<&Tensor>| other.map(|other| other.to_candle(self.weight.device())).transpose();
        let y =
            epilogue.activation.into_iter().try_fold(self.apply(x)?, |y, function| activate(function, &y))?;
        let y = operand(epilogue.gate)?.iter().try_fold(y, |y, gate| y.mul(gate))?;
        operand(epilogue.residual)?.iter().try_fold(y, |y, residual| y.add(residual))?.try_into()
    }

    pub fn cross_entropy(&self, x: &Tensor, targets: &[u32]) -> Result<Tensor> {
        const CHUNK_ROWS: usize = 128;
        let losses = chunk_ranges(0..targets.len(), CHUNK_ROWS).map(|rows| {
            let logits = self.apply(&x.narrow(0, rows.start, rows.len())?)?;
            let target_ids = Candle::new(&targets[rows], logits.device())?.unsqueeze(1)?;
            Ok(logits.log_sum_exp(D::Minus1)?.sub(&logits.gather(&target_ids, 1)?.squeeze(1)?)?)
        });
        Candle::cat(&losses.collect::<Result<Vec<_>>>()?, 0)?.unsqueeze(0)?.try_into()
    }
}

/// This is written out because candle's own norms do not propagate gradients.
pub(crate) fn norm(x: &Tensor, weight: &Candle, bias: Option<&Candle>, epsilon: f64) -> Result<Tensor> {
    let x = x.to_candle(weight.device())?;
    let x = if bias.is_some() { x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)? } else { x };
    let std_dev = (x.sqr()?.mean_keepdim(D::Minus1)? + epsilon)?.sqrt()?;
    let y = x.broadcast_div(&std_dev)?.broadcast_mul(weight)?;
    bias.iter().try_fold(y, |y, bias| y.broadcast_add(bias))?.try_into()
}

pub(crate) fn rotate(x: &Tensor, cos_sin: &Candle) -> Result<Tensor> {
    let ([num_rows, width], head_dim) = (x.dims(), cos_sin.dim(1)?);
    let x = x.to_candle(cos_sin.device())?.reshape((num_rows, width / head_dim, head_dim))?;
    let (cos_sin, half) = (cos_sin.unsqueeze(1)?, head_dim / 2);
    let (a, b) = (x.narrow(2, 0, half)?, x.narrow(2, half, half)?);
    let (cos, sin) = (cos_sin.narrow(2, 0, half)?, cos_sin.narrow(2, half, half)?);
    let first = (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?;
    let second = (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?;
    Candle::cat(&[first, second], 2)?.reshape((num_rows, width))?.try_into()
}

pub(crate) fn embedding_lookup(
    lookups: &[(&Tensor, Vec<u32>, f32)],
    dims: [usize; 2],
    device: &Device,
) -> Result<Tensor> {
    let mut sum = Candle::zeros(&dims, candle_core::DType::F32, device)?;
    for (table, indices, scale) in lookups {
        sum = (sum + (table.select_rows(indices)?.to_candle(device)? * f64::from(*scale))?)?;
    }
    sum.try_into()
}
