//! `x Wᵀ + b`

use std::cell::Cell;

use gistr_kernels::{Digits, Factor, Onto, View};

use crate::matrix::add_scaled;
use crate::{Gradient, Matrix, Parameter, Tape, Var};

/// A weight's slope is worked out once this many rows wait for it.
const ENOUGH_ROWS: usize = 192;

impl Tape<'_> {
    /// `[rows, inputs]` to `[rows, outputs]`, by a `weight` of `[outputs, inputs]` and a `bias` of `[1, outputs]`.
    pub fn linear(&self, x: &Var, weight: Parameter, bias: Option<Parameter>) -> Var {
        let (parameters, outputs) = (self.parameters, self.parameters[weight].shape[0]);
        let mut y = Matrix::stale(x.rows, outputs);
        let onto = bias.map_or(Onto::Nothing, |bias| Onto::Row(parameters[bias].values()));
        parameters[weight].factor(true).times(x.view(), &mut y, outputs, onto);
        let x = x.clone();
        self.record(y, self.follows(&[&x], &[weight, bias.unwrap_or(weight)]), move |slope, slopes| {
            if x.slot.node.is_some() {
                let mut of_x = Matrix::stale(x.rows, x.columns);
                parameters[weight].factor(false).times(slope.view(), &mut of_x, x.columns, Onto::Nothing);
                slopes.add(x.slot, of_x);
            }
            if let Some(of_bias) = bias.and_then(|bias| slopes.gradient.of(bias)) {
                wide!(for row in slope.chunks(outputs) {
                    add_scaled(of_bias, row, 1.0);
                });
            }
            if parameters[weight].pace > 0.0 {
                slopes.postponed.add(weight, slope, x, parameters.digits, slopes.gradient);
            }
        })
    }
}

/// Adds `slopeᵀ x` to `sum`.
pub(super) fn add_weight_slope(sum: &mut [f32], slope: View<'_>, x: View<'_>, inputs: usize, digits: Digits) {
    thread_local!(static FACTOR: Cell<Factor> = Cell::default());
    let mut factor = FACTOR.take();
    factor.set(x, digits);
    factor.times(slope.t(), sum, inputs, Onto::Itself);
    FACTOR.set(factor);
}

/// Weights' slopes that wait for more rows. A recurrent layer gives a few at each step, and a pass over the whole
/// weight for so few would take longer than the product.
#[derive(Default)]
pub(crate) struct Postponed(Vec<Waiting>);

struct Waiting {
    weight: Parameter,
    digits: Digits,
    rows: usize,
    /// The slopes of results, and their inputs.
    uses: Vec<(Matrix, Var)>,
}

impl Postponed {
    fn add(&mut self, weight: Parameter, slope: Matrix, x: Var, digits: Digits, gradient: &mut Gradient) {
        let at = self.0.iter().position(|waiting| waiting.weight == weight).unwrap_or_else(|| {
            self.0.push(Waiting { weight, digits, rows: 0, uses: Vec::new() });
            self.0.len() - 1
        });
        self.0[at].rows += x.rows;
        self.0[at].uses.push((slope, x));
        if self.0[at].rows >= ENOUGH_ROWS {
            self.0.swap_remove(at).settle(gradient);
        }
    }

    pub fn finish(self, gradient: &mut Gradient) {
        self.0.into_iter().for_each(|waiting| waiting.settle(gradient));
    }
}

impl Waiting {
    fn settle(self, gradient: &mut Gradient) {
        let Some(sum) = gradient.of(self.weight) else { return };
        if let [(slope, x)] = &self.uses[..] {
            return add_weight_slope(sum, slope.view(), x.view(), x.columns, self.digits);
        }
        let slope = super::rows::stacked(self.uses.iter().map(|(slope, _)| slope));
        let x = super::rows::stacked(self.uses.iter().map(|(_, x)| &**x));
        add_weight_slope(sum, slope.view(), x.view(), x.columns, self.digits);
    }
}
