//! Weights in f32.

use crate::product::{Line, PANEL, Panels, STEP, multiply};
use crate::rows::Rows;

/// The weights of some output columns, as panels.
pub(super) struct Block {
    lines: Vec<Line>,
    inputs: usize,
}

impl Block {
    pub fn new(weight: Rows<'_>) -> Self {
        let inputs = weight.width;
        let mut lines = vec![Line::default(); weight.count.next_multiple_of(STEP) / PANEL * inputs];
        for output in 0..weight.count {
            let panel = &mut lines[output / PANEL * inputs..][..inputs];
            panel
                .iter_mut()
                .zip(weight.row(output))
                .for_each(|(line, &value)| line.0[output % PANEL] = value);
        }
        Self { lines, inputs }
    }

    pub fn multiply(&self, x: Rows<'_>, out: &mut [f32]) {
        let width = self.lines.len() / self.inputs * PANEL;
        multiply(x, Panels { lines: &self.lines, panel_stride: self.inputs, row_stride: 1, width }, out);
    }
}
