//! The bucketed relative position bias of T5 and MPNet.

use gistr_kernels::{RelativePositionBias, Tensor};

use crate::Result;

/// Expands a `table` of shape `[num_buckets, num_heads]` to a bias for each distance.
pub(super) fn bucketed_position_bias(
    table: &Tensor,
    max_distance: usize,
    is_decoder: bool,
) -> Result<RelativePositionBias> {
    let ([num_buckets, num_heads], table) = (table.dims(), table.to_vec()?);
    // An encoder uses half of the buckets for each direction. Within a direction, half of the buckets hold
    // one distance each, and the rest grow logarithmically.
    let buckets_per_direction = if is_decoder { num_buckets } else { num_buckets / 2 };
    let max_exact = buckets_per_direction / 2;
    Ok(RelativePositionBias::new(num_heads, max_distance, |head, distance| {
        let (bucket_offset, abs_distance) =
            (if distance > 0 && !is_decoder { buckets_per_direction } else { 0 }, distance.unsigned_abs());
        let log_ratio = (abs_distance as f32 / max_exact as f32).ln()
            / (max_distance as f64 / max_exact as f64).ln() as f32;
        let bucket = if abs_distance < max_exact {
            abs_distance
        } else {
            max_exact.saturating_add((log_ratio * (buckets_per_direction - max_exact) as f32) as usize)
        };
        table[(bucket_offset + bucket.min(buckets_per_direction.saturating_sub(1))) * num_heads + head]
    }))
}
