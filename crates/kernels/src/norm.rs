//! Layer norm and RMS norm.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::error::bail;
use crate::{Backend, Result, Tensor};

/// Normalizes each row to unit variance, and then multiplies it by a learned weight.
pub struct Norm {
    weight: Tensor,
    /// Layer norm has a bias, and subtracts each row's mean first. RMS norm does neither.
    bias: Option<Tensor>,
    epsilon: f64,
}

impl Norm {
    /// Creates a layer norm if there is a `bias`, and an RMS norm otherwise.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, epsilon: f64, backend: &Backend) -> Result<Self> {
        if !matches!(weight.dims(), [1, (1..)]) || bias.is_some_and(|bias| bias.dims() != weight.dims()) {
            bail!("a norm cannot have weight {:?} and bias {:?}", weight.dims(), bias.map(Tensor::dims));
        }
        let bias = bias.map(|bias| bias.to_backend(backend)).transpose()?;
        Ok(Self { weight: weight.to_backend(backend)?, bias, epsilon })
    }

    /// Normalizes each row of `x`, which has shape `[rows, width]`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        const MIN_ROWS_PER_TASK: usize = 32;
        let [num_rows, width] = x.dims();
        if width != self.weight.dims()[1] {
            bail!("a norm of width {} was given rows of width {width}", self.weight.dims()[1]);
        }
        #[cfg(feature = "device")]
        if let Some(weight) = self.weight.on_device() {
            return crate::reference::norm(
                x,
                weight,
                self.bias.as_ref().and_then(Tensor::on_device),
                self.epsilon,
            );
        }
        let (x, weight) = (x.matrix()?, self.weight.matrix()?.row(0));
        let bias = self.bias.as_ref().map(Tensor::matrix).transpose()?.map(|bias| bias.row(0));
        let mut out = Vec::<f32>::with_capacity(num_rows * width);
        let rows = out.spare_capacity_mut()[..num_rows * width]
            .par_chunks_mut(width)
            .with_min_len(MIN_ROWS_PER_TASK);
        rows.enumerate().for_each(|(i, out)| {
            let row = x.row(i);
            let mean = if bias.is_some() { Sum::new(row).dispatch() / width as f32 } else { 0.0 };
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon as f32).sqrt().recip(),
                element_scale: Some(weight),
                bias: 0.0,
                element_bias: bias,
            };
            Normalize::new(row, out, options).dispatch();
        });
        // SAFETY: `Normalize` wrote every row.
        unsafe { out.set_len(num_rows * width) };
        Tensor::from_vec(out, [num_rows, width])
    }
}
