//! Records operations, and runs them backwards.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use fastrand::Rng;

use crate::matrix::add_scaled;
use crate::ops::Postponed;
use crate::{Gradient, Matrix, Parameter, Parameters};

/// A result. A clone shares its numbers.
#[derive(Clone)]
pub struct Var {
    value: Rc<Matrix>,
    pub(crate) slot: Slot,
}

impl Deref for Var {
    type Target = Matrix;

    #[inline(always)]
    fn deref(&self) -> &Matrix {
        &self.value
    }
}

impl From<Matrix> for Var {
    /// A constant.
    fn from(value: Matrix) -> Self {
        Self { slot: Slot { node: None, rows: value.rows, columns: value.columns }, value: Rc::new(value) }
    }
}

/// Where a result's slope goes. It does not keep the result in memory.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// `None` if no weight that learns had a part in it.
    pub node: Option<usize>,
    pub rows: usize,
    pub columns: usize,
}

/// Takes the slope of a result, and passes it on.
type Backward<'a> = Box<dyn FnOnce(Matrix, &mut Slopes<'_>) + 'a>;

/// One pass through a model.
pub struct Tape<'a> {
    /// The weights that it reads.
    pub parameters: &'a Parameters,
    nodes: RefCell<Vec<Backward<'a>>>,
    tallies: RefCell<Vec<(Parameter, Vec<u32>, Matrix)>>,
    /// For dropout. Without it nothing is dropped or recorded.
    pub(crate) random: Option<RefCell<Rng>>,
}

impl<'a> Tape<'a> {
    /// For results alone.
    pub fn reading(parameters: &'a Parameters) -> Self {
        Self { parameters, nodes: RefCell::default(), tallies: RefCell::default(), random: None }
    }

    /// For a gradient. `seed` decides the dropout.
    pub fn learning(parameters: &'a Parameters, seed: u64) -> Self {
        Self { random: Some(Rng::with_seed(seed).into()), ..Self::reading(parameters) }
    }

    /// While learning, a source of noise and of draws.
    pub fn random(&self) -> Option<Rng> {
        self.random.as_ref().map(|random| random.borrow_mut().fork())
    }

    /// Adds each row of `values` to this step's sum for one of the `rows` of `average`, which has an
    /// [`inertia`](crate::Tensor::inertia).
    pub fn tally(&self, average: Parameter, rows: &[u32], values: Matrix) {
        assert_eq!((values.rows, values.columns), (rows.len(), self.parameters[average].shape[1]));
        self.tallies.borrow_mut().push((average, rows.to_vec(), values));
    }

    /// Whether a result of these needs a slope.
    pub(crate) fn follows(&self, inputs: &[&Var], weights: &[Parameter]) -> bool {
        self.random.is_some()
            && (inputs.iter().any(|input| input.slot.node.is_some())
                || weights.iter().any(|&weight| self.parameters[weight].pace > 0.0))
    }

    pub(crate) fn record(
        &self,
        value: impl Into<Var>,
        is_followed: bool,
        backward: impl FnOnce(Matrix, &mut Slopes<'_>) + 'a,
    ) -> Var {
        let (mut result, mut nodes) = (value.into(), self.nodes.borrow_mut());
        if is_followed {
            result.slot.node = Some(nodes.len());
            nodes.push(Box::new(backward));
        }
        result
    }

    /// Adds the gradient of `loss`, which is one number, to `gradient`.
    pub fn backward(self, loss: &Var, gradient: &mut Gradient) {
        for (average, rows, values) in self.tallies.into_inner() {
            let Some(sums) = gradient.of(average) else { continue };
            for (&row, values) in rows.iter().zip(values.chunks(values.columns)) {
                add_scaled(&mut sums[row as usize * values.len()..], values, 1.0);
            }
        }
        let nodes = self.nodes.into_inner();
        let mut slopes =
            Slopes { results: vec![None; nodes.len()], gradient, postponed: Postponed::default() };
        slopes.add(loss.slot, Matrix::new(&[1.0], 1));
        for (node, backward) in nodes.into_iter().enumerate().rev() {
            if let Some(slope) = slopes.results[node].take() {
                backward(slope, &mut slopes);
            }
        }
        slopes.postponed.finish(slopes.gradient);
    }
}

/// The slopes so far.
pub(crate) struct Slopes<'g> {
    results: Vec<Option<Matrix>>,
    pub gradient: &'g mut Gradient,
    pub postponed: Postponed,
}

impl Slopes<'_> {
    pub fn add(&mut self, slot: Slot, slope: Matrix) {
        assert_eq!((slot.rows, slot.columns), (slope.rows, slope.columns));
        match slot.node.map(|node| &mut self.results[node]) {
            Some(Some(sum)) => wide!(add_scaled(sum, &slope, 1.0)),
            Some(first) => *first = Some(slope),
            None => {}
        }
    }

    /// A result's slope to add to, if it needs one.
    pub fn of(&mut self, slot: Slot) -> Option<&mut Matrix> {
        Some(self.results[slot.node?].get_or_insert_with(|| Matrix::zeros(slot.rows, slot.columns)))
    }
}
