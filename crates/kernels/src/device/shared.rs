//! What training on a device has in common with training on the CPU.

/// The coefficients of one Adam update.
#[derive(Clone, Copy)]
pub struct AdamStep {
    /// The decay rates of the two moments.
    pub betas: [f32; 2],
    /// Added to the square root of the second moment.
    pub epsilon: f32,
    /// The learning rate, with the bias corrections.
    pub step_size: f32,
    /// The weights are multiplied by this, for weight decay.
    pub shrink: f32,
    /// The gradient is multiplied by this.
    pub grad_scale: f32,
}

/// Returns the factor by which dropout multiplies the element at each index. It is a hash of the index, so the backward
/// pass can recompute it, and every device drops the same elements.
#[inline(always)]
pub fn dropout_mask(seed: u32, probability: f32) -> impl Fn(usize) -> f32 {
    let (threshold, scale) = (dropout_threshold(probability), (1.0 - probability).recip());
    #[inline(always)]
    move |index| {
        let hash = (index as u32).wrapping_add(seed).wrapping_mul(0x9E37_79B1);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        if hash < threshold { 0.0 } else { scale }
    }
}

pub(super) fn dropout_threshold(probability: f32) -> u32 {
    (f64::from(probability) * 2f64.powi(32)) as u32
}
