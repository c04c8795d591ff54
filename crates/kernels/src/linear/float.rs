//! Unquantized weights.

use crate::matmul::{CacheLine, PANEL_WIDTH, Panels, WIDTH_ALIGN, matmul};
use crate::strided::StridedMatrix;

/// The f32 weights of a range of output columns, packed into panels.
pub(super) struct F32Block {
    lines: Vec<CacheLine>,
    in_features: usize,
}

impl F32Block {
    pub fn new(weight: StridedMatrix<'_>) -> Self {
        let in_features = weight.width;
        let mut lines = vec![
            CacheLine::default();
            weight.num_rows.next_multiple_of(WIDTH_ALIGN) / PANEL_WIDTH * in_features
        ];
        for output in 0..weight.num_rows {
            let panel = &mut lines[output / PANEL_WIDTH * in_features..][..in_features];
            panel
                .iter_mut()
                .zip(weight.row(output))
                .for_each(|(line, &value)| line.0[output % PANEL_WIDTH] = value);
        }
        Self { lines, in_features }
    }

    pub fn matmul(&self, x: StridedMatrix<'_>, out: &mut [f32]) {
        let width = self.lines.len() / self.in_features * PANEL_WIDTH;
        matmul(x, Panels { lines: &self.lines, panel_stride: self.in_features, row_stride: 1, width }, out);
    }
}
