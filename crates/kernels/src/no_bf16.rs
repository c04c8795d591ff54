//! Other processors than x86-64 multiply in f32.

use crate::product::Panels;
use crate::rows::Rows;

#[derive(Clone, Copy)]
pub(crate) enum Bf16 {}

impl Bf16 {
    pub fn detect() -> Option<Self> {
        None
    }

    pub fn pair_up<'a>(self, _: Rows<'_>, _: bool, _: &'a mut [f32]) -> Rows<'a> {
        match self {}
    }

    pub fn multiply<const TRANSPOSED: bool>(self, _: Rows<'_>, _: Panels<'_>, _: &mut [f32]) {
        match self {}
    }
}
