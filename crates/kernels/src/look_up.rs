//! Rows of embedding tables, added up.

use candle_core::{Device, Result, Tensor, bail};

use crate::Backend;
use crate::rows::with_rows;

/// The sum over `parts` of a table's rows at some indices, times a factor: `[indices, width]`.
///
/// candle's own addition would wake a pool of spinning threads beside ours.
pub fn look_up(parts: &[(&Tensor, Vec<u32>, f32)], backend: &Backend) -> Result<Tensor> {
    let Some((first, indices, _)) = parts.first() else { bail!("there is no table to look rows up in") };
    let (count, width) = (indices.len(), first.dim(1)?);
    for (table, indices, _) in parts {
        let (rows, own_width) = table.dims2()?;
        if (indices.len(), own_width) != (count, width)
            || width == 0
            || indices.iter().any(|&at| at as usize >= rows)
        {
            bail!(
                "a table of {rows} rows does not have all that were asked for; is the tokenizer the model's own?"
            );
        }
    }
    if !backend.is_fused() {
        let zeros = Tensor::zeros((count, width), first.dtype(), first.device())?;
        return parts.iter().try_fold(zeros, |sum, (table, indices, factor)| {
            sum + (table.index_select(&Tensor::new(&indices[..], table.device())?, 0)? * f64::from(*factor))?
        });
    }
    let mut sums = vec![0.0; count * width];
    for (table, indices, factor) in parts {
        with_rows(table, |table| {
            for (sums, &at) in sums.chunks_mut(width).zip(indices) {
                sums.iter_mut().zip(table.row(at as usize)).for_each(|(sum, value)| *sum += value * factor);
            }
            Ok(())
        })?;
    }
    Tensor::from_vec(sums, (count, width), &Device::Cpu)
}
