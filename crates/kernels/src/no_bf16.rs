//! A stub for CPUs other than x86-64, which always multiply in f32.

use crate::matmul::Panels;
use crate::strided::StridedMatrix;

/// This type has no values, so its methods can never be called.
#[derive(Clone, Copy)]
pub(crate) enum Bf16 {}

impl Bf16 {
    pub fn detect() -> Option<Self> {
        None
    }

    pub fn pack_pairs<'a>(self, _: StridedMatrix<'_>, _: bool, _: &'a mut [f32]) -> StridedMatrix<'a> {
        match self {}
    }

    pub fn matmul<const TRANSPOSED: bool>(self, _: StridedMatrix<'_>, _: Panels<'_>, _: &mut [f32]) {
        match self {}
    }
}
