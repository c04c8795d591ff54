//! Matmul with operands rounded to bf16 and accumulated in f32, using AVX-512 BF16.
//!
//! The instruction multiplies two bf16 values per lane. So two neighbours along the depth (the inner
//! dimension) are packed into the bits of one f32, and the operand is then laid out and tiled as an f32
//! matrix of half the depth.

use std::arch::x86_64::*;
use std::mem::transmute;

use rten_simd::Isa;
use rten_simd::isa::Avx512Isa;

use crate::matmul::{Matmul, PANEL_WIDTH, Panels};
use crate::strided::{StridedMatrix, chunk_ranges};

type Vector = <Avx512Isa as Isa>::F32;

/// A token that exists only if the CPU supports AVX-512 BF16.
#[derive(Clone, Copy)]
pub(crate) struct Bf16(Avx512Isa);

impl Bf16 {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw");
        Avx512Isa::new().filter(|_| has_all).map(Self)
    }

    /// Rounds `source` to bf16 and packs pairs of values into `out`. Each even row is paired with the next if
    /// `pair_vertically` is set, and otherwise each even column is. A leftover row or column is paired with
    /// 0.
    pub fn pack_pairs<'a>(
        self,
        source: StridedMatrix<'_>,
        pair_vertically: bool,
        out: &'a mut [f32],
    ) -> StridedMatrix<'a> {
        let (num_rows, width) = if pair_vertically {
            (source.num_rows.div_ceil(2), source.width)
        } else {
            (source.num_rows, source.width.div_ceil(2))
        };
        // SAFETY: `self` proves that the CPU has the target features.
        unsafe {
            if pair_vertically {
                pair_rows(source, &mut out[..num_rows * width]);
            } else {
                pair_columns(source, &mut out[..num_rows * width]);
            }
        }
        StridedMatrix { data: out, num_rows, width, stride: width }
    }

    /// Like [`crate::matmul::matmul`] or [`crate::matmul::matmul_transposed`], for operands that
    /// [`Self::pack_pairs`] has packed.
    pub fn matmul<const TRANSPOSED: bool>(self, lhs: StridedMatrix<'_>, rhs: Panels<'_>, out: &mut [f32]) {
        // SAFETY: `self` proves that the CPU has the target features.
        unsafe { matmul(self.0, Matmul::<TRANSPOSED>::new(lhs, rhs, out)) }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn matmul<const TRANSPOSED: bool>(isa: Avx512Isa, op: Matmul<'_, TRANSPOSED>) {
    op.run::<_, 12, 2>(isa, |a, b, sum| {
        // SAFETY: all three types are 512 bits, of which any pattern is valid.
        unsafe {
            let (a, b) = (transmute::<Vector, __m512bh>(a), transmute::<Vector, __m512bh>(b));
            transmute::<__m512, Vector>(_mm512_dpbf16_ps(transmute::<Vector, __m512>(sum), a, b))
        }
    });
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_columns(source: StridedMatrix<'_>, out: &mut [f32]) {
    for (row, out) in out.chunks_exact_mut(source.width.div_ceil(2)).enumerate() {
        let (full, rest) = source.row(row).as_chunks::<{ 2 * PANEL_WIDTH }>();
        let (lines, last) = out.split_at_mut(full.len() * PANEL_WIDTH);
        for (values, line) in full.iter().zip(lines.as_chunks_mut::<PANEL_WIDTH>().0) {
            store(round_to_bf16(load(values, 0), load(values, PANEL_WIDTH)), line);
        }
        if !rest.is_empty() {
            store(round_to_bf16(load(rest, 0), load(rest, PANEL_WIDTH)), last);
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_rows(source: StridedMatrix<'_>, out: &mut [f32]) {
    let interleave: [u16; 2 * PANEL_WIDTH] = std::array::from_fn(|i| (i / 2 + i % 2 * PANEL_WIDTH) as u16);
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    let interleave: __m512i = unsafe { transmute(interleave) };
    for (pair, out) in out.chunks_exact_mut(source.width).enumerate() {
        let (row, next_row) = (
            source.row(2 * pair),
            if 2 * pair + 1 < source.num_rows { source.row(2 * pair + 1) } else { &[] },
        );
        for lanes in chunk_ranges(0..out.len(), PANEL_WIDTH) {
            let both = round_to_bf16(load(row, lanes.start), load(next_row, lanes.start));
            store(_mm512_permutexvar_epi16(interleave, both), &mut out[lanes]);
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
fn round_to_bf16(first: __m512, second: __m512) -> __m512i {
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    unsafe { transmute(_mm512_cvtne2ps_pbh(second, first)) }
}

/// Loads a vector from `row` at `offset`. Lanes past the end of the row are 0.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(row: &[f32], offset: usize) -> __m512 {
    let rest = row.get(offset..).unwrap_or_default();
    match rest.first_chunk::<PANEL_WIDTH>() {
        // SAFETY: `full` is exactly one vector long.
        Some(full) => unsafe { _mm512_loadu_ps(full.as_ptr()) },
        // SAFETY: only the lanes inside `rest` are read.
        None => unsafe { _mm512_maskz_loadu_ps((1 << rest.len()) - 1, rest.as_ptr()) },
    }
}

/// Stores as many lanes of `pairs` as fit in `out`.
#[inline]
#[target_feature(enable = "avx512f")]
fn store(pairs: __m512i, out: &mut [f32]) {
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    let pairs: [f32; PANEL_WIDTH] = unsafe { transmute(pairs) };
    match out.first_chunk_mut() {
        Some(full) => *full = pairs,
        None => out.copy_from_slice(&pairs[..out.len()]),
    }
}
