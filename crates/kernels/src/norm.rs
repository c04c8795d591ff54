//! Layer norm and RMS norm.

use candle_core::{D, Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::Backend;
use crate::strided::with_matrix;

/// Normalizes each row to unit variance, and then multiplies it by a learned weight.
pub struct Norm {
    weight: Tensor,
    /// Layer norm has a bias, and subtracts each row's mean first. RMS norm does neither.
    bias: Option<Tensor>,
    epsilon: f64,
    /// Copies of the weight and bias, present only on the fused backend.
    fused: Option<(Vec<f32>, Option<Vec<f32>>)>,
}

impl Norm {
    /// Creates a layer norm if there is a `bias`, and an RMS norm otherwise.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, epsilon: f64, backend: &Backend) -> Result<Self> {
        if weight.dims1()? == 0 || bias.is_some_and(|bias| bias.dims() != weight.dims()) {
            bail!("a norm cannot have weight {:?} and bias {:?}", weight.dims(), bias.map(Tensor::dims));
        }
        let to_vecs =
            || Ok::<_, candle_core::Error>((weight.to_vec1()?, bias.map(Tensor::to_vec1).transpose()?));
        Ok(Self {
            weight: weight.to_device(backend.device())?,
            bias: bias.map(|bias| bias.to_device(backend.device())).transpose()?,
            epsilon,
            fused: backend.is_fused().then(to_vecs).transpose()?,
        })
    }

    /// Normalizes each row of `x`, which has shape `[rows, width]`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        const MIN_ROWS_PER_TASK: usize = 32;
        let Some((weight, bias)) = &self.fused else { return self.reference(x) };
        let (num_rows, width) = x.dims2()?;
        if width != weight.len() {
            bail!("a norm of width {} was given rows of width {width}", weight.len());
        }
        let mut out = Vec::<f32>::with_capacity(num_rows * width);
        with_matrix(x, |x| {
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
                    element_bias: bias.as_deref(),
                };
                Normalize::new(row, out, options).dispatch();
            });
            Ok(())
        })?;
        // SAFETY: `Normalize` wrote every row.
        unsafe { out.set_len(num_rows * width) };
        Tensor::from_vec(out, (num_rows, width), x.device())
    }

    /// The reference implementation. It is written out because candle's own norms do not propagate gradients.
    fn reference(&self, x: &Tensor) -> Result<Tensor> {
        let x = if self.bias.is_some() { x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)? } else { x.clone() };
        let std_dev = (x.sqr()?.mean_keepdim(D::Minus1)? + self.epsilon)?.sqrt()?;
        let y = x.broadcast_div(&std_dev)?.broadcast_mul(&self.weight)?;
        self.bias.iter().try_fold(y, |y, bias| y.broadcast_add(bias))
    }
}
