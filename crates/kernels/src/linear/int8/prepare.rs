//! Makes weights and inputs easy to round, without changing their product.
//!
//! A trained Transformer has a few inputs that are hundreds of times the rest, and rounding to their scale
//! wipes the rest out. So each input is scaled against its weights (as in SmoothQuant, Xiao et al. 2023, but
//! with no sample text), and each 32 are mixed by a Hadamard matrix (as in QuaRot, Ashkboos et al. 2024).

use crate::rows::Rows;

/// The number of inputs that are mixed. Rows are padded with zeros to a multiple of it.
pub(super) const GROUP: usize = 32;

pub(super) struct Preparation {
    /// What each input's weights have taken from them.
    centres: Vec<f32>,
    input_factors: Vec<f32>,
    weight_factors: Vec<f32>,
}

impl Preparation {
    /// If the results are `logits`, a constant in each row of them does not matter, so the weights can be centred.
    pub fn new(weight: Rows<'_>, is_logits: bool) -> Self {
        let mean_of = |centres: &[f32], term: fn(f32) -> f32| {
            let mut sums = vec![0.0; weight.width];
            for output in 0..weight.count {
                sums.iter_mut()
                    .zip(weight.row(output))
                    .zip(centres)
                    .for_each(|((sum, w), centre)| *sum += term(w - centre));
            }
            sums.into_iter().map(|sum| sum / weight.count as f32).collect::<Vec<f32>>()
        };
        let zeros = vec![0.0; weight.width];
        let centres = if is_logits { mean_of(&zeros, |w| w) } else { zeros };
        let input_factors: Vec<f32> =
            mean_of(&centres, |w| w * w).iter().map(|square| square.powf(0.25).max(1e-4)).collect();
        // Mixing both sides multiplies the product by the size of a group.
        let weight_factors = input_factors.iter().map(|factor| (factor * GROUP as f32).recip()).collect();
        Self { centres, input_factors, weight_factors }
    }

    /// The length of a prepared row.
    pub fn depth(&self) -> usize {
        self.centres.len().next_multiple_of(GROUP)
    }

    #[inline(always)]
    pub fn input(&self, x: &[f32], out: &mut [f32]) {
        for ((out, x), factor) in out.iter_mut().zip(x).zip(&self.input_factors) {
            *out = x * factor;
        }
        mix(out, x.len());
    }

    #[inline(always)]
    pub fn weights(&self, row: &[f32], out: &mut [f32]) {
        for (((out, weight), centre), factor) in
            out.iter_mut().zip(row).zip(&self.centres).zip(&self.weight_factors)
        {
            *out = (weight - centre) * factor;
        }
        mix(out, row.len());
    }
}

/// The Walsh-Hadamard transform of each group, with zeros after the first `used`.
#[inline(always)]
fn mix(values: &mut [f32], used: usize) {
    values[used..].fill(0.0);
    for group in values.as_chunks_mut::<GROUP>().0 {
        *group =
            butterflies::<1>(butterflies::<2>(butterflies::<4>(butterflies::<8>(butterflies::<16>(*group)))));
    }
}

/// Each pair `APART` apart becomes its sum and its difference.
#[inline(always)]
fn butterflies<const APART: usize>(group: [f32; GROUP]) -> [f32; GROUP] {
    let mut out = [0.0; GROUP];
    for (at, out) in out.iter_mut().enumerate() {
        *out = group[at ^ APART] + f32::from_bits(group[at].to_bits() ^ u32::from(at & APART != 0) << 31);
    }
    out
}
