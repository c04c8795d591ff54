//! Layer norm and RMS norm.

use candle_core::{D, Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::Backend;
use crate::rows::with_rows;

/// Scales each row to unit variance, and then by a learned gain.
pub struct Norm {
    gain: Tensor,
    /// Layer norm has one, and takes each row's mean away first. RMS norm does neither.
    bias: Option<Tensor>,
    epsilon: f64,
    /// The gain and bias, for the fused form.
    fused: Option<(Vec<f32>, Option<Vec<f32>>)>,
}

impl Norm {
    /// Layer norm if there is a `bias`, and RMS norm if not.
    pub fn new(gain: &Tensor, bias: Option<&Tensor>, epsilon: f64, backend: &Backend) -> Result<Self> {
        if gain.dims1()? == 0 || bias.is_some_and(|bias| bias.dims() != gain.dims()) {
            bail!("a norm cannot have gain {:?} and bias {:?}", gain.dims(), bias.map(Tensor::dims));
        }
        let lists = || Ok::<_, candle_core::Error>((gain.to_vec1()?, bias.map(Tensor::to_vec1).transpose()?));
        Ok(Self {
            gain: gain.to_device(backend.device())?,
            bias: bias.map(|bias| bias.to_device(backend.device())).transpose()?,
            epsilon,
            fused: backend.is_fused().then(lists).transpose()?,
        })
    }

    /// `[rows, width]` to the same.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        const TASK_ROWS: usize = 32;
        let Some((gain, bias)) = &self.fused else { return self.plain(x) };
        let (count, width) = x.dims2()?;
        if width != gain.len() {
            bail!("a norm of width {} was given {width}", gain.len());
        }
        let mut out = Vec::<f32>::with_capacity(count * width);
        with_rows(x, |x| {
            let rows =
                out.spare_capacity_mut()[..count * width].par_chunks_mut(width).with_min_len(TASK_ROWS);
            rows.enumerate().for_each(|(at, out)| {
                let row = x.row(at);
                let mean = if bias.is_some() { Sum::new(row).dispatch() / width as f32 } else { 0.0 };
                let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
                let options = NormalizeOptions {
                    pre_scale_bias: mean,
                    scale: (variance + self.epsilon as f32).sqrt().recip(),
                    element_scale: Some(gain),
                    bias: 0.0,
                    element_bias: bias.as_deref(),
                };
                Normalize::new(row, out, options).dispatch();
            });
            Ok(())
        })?;
        // SAFETY: `Normalize` wrote every row.
        unsafe { out.set_len(count * width) };
        Tensor::from_vec(out, (count, width), x.device())
    }

    /// Spelled out, because candle's own norms pass no gradient on.
    fn plain(&self, x: &Tensor) -> Result<Tensor> {
        let x = if self.bias.is_some() { x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)? } else { x.clone() };
        let spread = (x.sqr()?.mean_keepdim(D::Minus1)? + self.epsilon)?.sqrt()?;
        let y = x.broadcast_div(&spread)?.broadcast_mul(&self.gain)?;
        self.bias.iter().try_fold(y, |y, bias| y.broadcast_add(bias))
    }
}
