//! Embedding lookup, summed over several tables.

use crate::error::bail;
use crate::{Result, Tensor};

/// Looks up rows in several embedding tables and sums them. Each lookup is `(table, indices, scale)`, and the
/// result has shape `[indices, width]`.
pub fn embedding_lookup(lookups: &[(&Tensor, Vec<u32>, f32)]) -> Result<Tensor> {
    let Some((first, indices, _)) = lookups.first() else {
        bail!("an embedding lookup needs at least one table")
    };
    let (num_rows, width) = (indices.len(), first.dims()[1]);
    for (table, indices, _) in lookups {
        let [rows, table_width] = table.dims();
        if (indices.len(), table_width) != (num_rows, width)
            || width == 0
            || indices.iter().any(|&i| i as usize >= rows)
        {
            bail!(
                "the lookup does not fit an embedding table of {rows} rows; is the tokenizer the model's own?"
            );
        }
    }
    #[cfg(feature = "device")]
    if let Some(first) = first.on_device() {
        return crate::reference::embedding_lookup(lookups, [num_rows, width], first.device());
    }
    let mut sums = vec![0.0; num_rows * width];
    for (table, indices, scale) in lookups {
        let table = table.matrix()?;
        for (sums, &i) in sums.chunks_mut(width).zip(indices) {
            sums.iter_mut().zip(table.row(i as usize)).for_each(|(sum, value)| *sum += value * scale);
        }
    }
    Tensor::from_vec(sums, [num_rows, width])
}
