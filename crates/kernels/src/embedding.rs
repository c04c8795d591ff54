//! Embedding lookup, summed over several tables.

use candle_core::{Device, Result, Tensor, bail};

use crate::Backend;
use crate::strided::with_matrix;

/// Looks up rows in several embedding tables and sums them. Each lookup is `(table, indices, scale)`, and the
/// result has shape `[indices, width]`.
///
/// The fused backend adds the rows itself, because candle's addition would wake a pool of spinning threads
/// that competes with ours.
pub fn embedding_lookup(lookups: &[(&Tensor, Vec<u32>, f32)], backend: &Backend) -> Result<Tensor> {
    let Some((first, indices, _)) = lookups.first() else {
        bail!("an embedding lookup needs at least one table")
    };
    let (num_rows, width) = (indices.len(), first.dim(1)?);
    for (table, indices, _) in lookups {
        let (rows, table_width) = table.dims2()?;
        if (indices.len(), table_width) != (num_rows, width)
            || width == 0
            || indices.iter().any(|&i| i as usize >= rows)
        {
            bail!(
                "the lookup does not fit an embedding table of {rows} rows; is the tokenizer the model's own?"
            );
        }
    }
    if !backend.is_fused() {
        let zeros = Tensor::zeros((num_rows, width), first.dtype(), first.device())?;
        return lookups.iter().try_fold(zeros, |sum, (table, indices, scale)| {
            sum + (table.index_select(&Tensor::new(&indices[..], table.device())?, 0)? * f64::from(*scale))?
        });
    }
    let mut sums = vec![0.0; num_rows * width];
    for (table, indices, scale) in lookups {
        with_matrix(table, |table| {
            for (sums, &i) in sums.chunks_mut(width).zip(indices) {
                sums.iter_mut().zip(table.row(i as usize)).for_each(|(sum, value)| *sum += value * scale);
            }
            Ok(())
        })?;
    }
    Tensor::from_vec(sums, (num_rows, width), &Device::Cpu)
}
