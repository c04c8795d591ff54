//! Products of numbers rounded to bf16 and summed in f32, which AVX-512 BF16 does two at a time.
//!
//! Two neighbours along the depth share the bits of one f32. So a side is paired up, and from there on is laid out and
//! tiled as an f32 matrix of half the depth.

use std::arch::x86_64::*;
use std::mem::transmute;

use rten_simd::Isa;
use rten_simd::isa::Avx512Isa;

use crate::product::{PANEL, Panels, Product};
use crate::rows::{Rows, pieces};

type Vector = <Avx512Isa as Isa>::F32;

/// Proof that the processor has the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Bf16(Avx512Isa);

impl Bf16 {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw");
        Avx512Isa::new().filter(|_| has_all).map(Self)
    }

    /// Pairs each even row with the next if `down`, or else each even column. An odd one out is paired with 0.
    pub fn pair_up<'a>(self, from: Rows<'_>, down: bool, out: &'a mut [f32]) -> Rows<'a> {
        let (count, width) =
            if down { (from.count.div_ceil(2), from.width) } else { (from.count, from.width.div_ceil(2)) };
        // SAFETY: `self` shows that the processor has the features.
        unsafe {
            if down {
                pair_rows(from, &mut out[..count * width]);
            } else {
                pair_neighbours(from, &mut out[..count * width]);
            }
        }
        Rows { data: out, count, width, stride: width }
    }

    /// As [`crate::product::multiply`] or its transposed twin, for sides that are paired up.
    pub fn multiply<const TRANSPOSED: bool>(self, left: Rows<'_>, right: Panels<'_>, out: &mut [f32]) {
        // SAFETY: `self` shows that the processor has the features.
        unsafe { multiply(self.0, Product::<TRANSPOSED>::new(left, right, out)) }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn multiply<const TRANSPOSED: bool>(isa: Avx512Isa, product: Product<'_, TRANSPOSED>) {
    product.run::<_, 12, 2>(isa, |a, b, sum| {
        // SAFETY: all three types are 512 bits, of which any pattern is valid.
        unsafe {
            let (a, b) = (transmute::<Vector, __m512bh>(a), transmute::<Vector, __m512bh>(b));
            transmute::<__m512, Vector>(_mm512_dpbf16_ps(transmute::<Vector, __m512>(sum), a, b))
        }
    });
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_neighbours(from: Rows<'_>, out: &mut [f32]) {
    for (row, out) in out.chunks_exact_mut(from.width.div_ceil(2)).enumerate() {
        let (whole, rest) = from.row(row).as_chunks::<{ 2 * PANEL }>();
        let (lines, last) = out.split_at_mut(whole.len() * PANEL);
        for (values, line) in whole.iter().zip(lines.as_chunks_mut::<PANEL>().0) {
            store(round(load(values, 0), load(values, PANEL)), line);
        }
        if !rest.is_empty() {
            store(round(load(rest, 0), load(rest, PANEL)), last);
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_rows(from: Rows<'_>, out: &mut [f32]) {
    let in_turn: [u16; 2 * PANEL] = std::array::from_fn(|at| (at / 2 + at % 2 * PANEL) as u16);
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    let in_turn: __m512i = unsafe { transmute(in_turn) };
    for (pair, out) in out.chunks_exact_mut(from.width).enumerate() {
        let (row, next) =
            (from.row(2 * pair), if 2 * pair + 1 < from.count { from.row(2 * pair + 1) } else { &[] });
        for lanes in pieces(0..out.len(), PANEL) {
            let both = round(load(row, lanes.start), load(next, lanes.start));
            store(_mm512_permutexvar_epi16(in_turn, both), &mut out[lanes]);
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
fn round(first: __m512, second: __m512) -> __m512i {
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    unsafe { transmute(_mm512_cvtne2ps_pbh(second, first)) }
}

/// A vector from `at`, with 0 past the end.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(row: &[f32], at: usize) -> __m512 {
    let rest = row.get(at..).unwrap_or_default();
    match rest.first_chunk::<PANEL>() {
        // SAFETY: it is a vector long.
        Some(whole) => unsafe { _mm512_loadu_ps(whole.as_ptr()) },
        // SAFETY: only the lanes inside `rest` are read.
        None => unsafe { _mm512_maskz_loadu_ps((1 << rest.len()) - 1, rest.as_ptr()) },
    }
}

/// As much of `pairs` as `out` has room for.
#[inline]
#[target_feature(enable = "avx512f")]
fn store(pairs: __m512i, out: &mut [f32]) {
    // SAFETY: both types are 512 bits, of which any pattern is valid.
    let pairs: [f32; PANEL] = unsafe { transmute(pairs) };
    match out.first_chunk_mut() {
        Some(whole) => *whole = pairs,
        None => out.copy_from_slice(&pairs[..out.len()]),
    }
}
