//! A model's weights.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use gistr_kernels::{Digits, Factor, View};

/// Names one tensor of some [`Parameters`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter(pub(crate) usize);

/// A matrix of weights.
pub struct Tensor {
    /// Its name in a file.
    pub name: String,
    /// Its rows and columns.
    pub shape: [usize; 2],
    /// What the learning rate is multiplied by. At 0 it is frozen, and gets no gradient.
    pub pace: f32,
    /// With this it has no gradient, and is a moving average of what [`Tape::tally`](crate::Tape::tally) is given: the
    /// share of itself that a step keeps.
    pub inertia: Option<f32>,
    pub(crate) values: Vec<f32>,
    /// Itself and its transpose as right-hand sides, each made on first use.
    factors: [OnceLock<Factor>; 2],
    digits: Digits,
}

impl Tensor {
    /// Its numbers, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The same, to change.
    pub fn values_mut(&mut self) -> &mut [f32] {
        self.factors = Default::default();
        &mut self.values
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.shape[1]..][..self.shape[1]]
    }

    pub(crate) fn factor(&self, is_transposed: bool) -> &Factor {
        self.factors[usize::from(is_transposed)]
            .get_or_init(|| Factor::new(view(&self.values, self.shape, is_transposed), self.digits))
    }

    /// Brings the factors in use up to date with `values`.
    pub(crate) fn refresh(&mut self) {
        for (factor, is_transposed) in self.factors.iter_mut().zip([false, true]) {
            if let Some(factor) = factor.get_mut() {
                factor.set(view(&self.values, self.shape, is_transposed), self.digits);
            }
        }
    }
}

fn view(values: &[f32], [rows, columns]: [usize; 2], is_transposed: bool) -> View<'_> {
    let view = View::new(values, rows, columns);
    if is_transposed { view.t() } else { view }
}

/// All the tensors of a model.
#[derive(Default)]
pub struct Parameters {
    /// In the order that they were added.
    pub tensors: Vec<Tensor>,
    pub(crate) digits: Digits,
}

impl Parameters {
    /// Adds a tensor, which learns at the usual pace.
    pub fn add(&mut self, name: &str, shape: [usize; 2], values: Vec<f32>) -> Parameter {
        assert_eq!(values.len(), shape[0] * shape[1], "{name}");
        self.tensors.push(Tensor {
            name: name.to_owned(),
            shape,
            pace: 1.0,
            inertia: None,
            values,
            factors: Default::default(),
            digits: self.digits,
        });
        Parameter(self.tensors.len() - 1)
    }

    /// Sets how products on a tape of these read their sides. The weights themselves stay f32.
    pub fn multiply_in(&mut self, digits: Digits) {
        self.digits = digits;
        self.tensors
            .iter_mut()
            .for_each(|tensor| (tensor.digits, tensor.factors) = (digits, Default::default()));
    }

    /// The number of weights.
    pub fn count(&self) -> usize {
        self.tensors.iter().map(|tensor| tensor.values.len()).sum()
    }
}

impl Index<Parameter> for Parameters {
    type Output = Tensor;

    fn index(&self, parameter: Parameter) -> &Tensor {
        &self.tensors[parameter.0]
    }
}

impl IndexMut<Parameter> for Parameters {
    fn index_mut(&mut self, parameter: Parameter) -> &mut Tensor {
        &mut self.tensors[parameter.0]
    }
}
