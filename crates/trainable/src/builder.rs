//! Gives a model its weights.

use fastrand::Rng;
use gistr_autograd::{Parameter, Parameters};

use crate::{Error, Result};

/// With Adam's moments and the gradients, training takes about ten times the weights' memory.
const MOST_WEIGHTS: usize = 400_000_000;

/// The numbers of the tensor of this name and shape, or `None` for fresh ones.
type Stored<'a> = dyn FnMut(&str, [usize; 2]) -> Result<Option<Vec<f32>>> + 'a;

/// Collects a model's tensors as its layers name them.
pub struct Builder<'a> {
    /// Those so far.
    pub parameters: Parameters,
    /// The pace that the next ones learn at.
    pub(crate) pace: f32,
    /// The next weights are drawn from within this of 0.
    pub(crate) spread: f32,
    random: Rng,
    stored: Box<Stored<'a>>,
}

impl<'a> Builder<'a> {
    /// Draws all weights by `seed`.
    pub fn fresh(seed: u64) -> Self {
        Self::new(seed, |_, _| Ok(None))
    }

    /// Takes what `stored` has for a name and shape, and draws the rest.
    pub fn new(seed: u64, stored: impl FnMut(&str, [usize; 2]) -> Result<Option<Vec<f32>>> + 'a) -> Self {
        let (parameters, random) = (Parameters::default(), Rng::with_seed(seed));
        Self { parameters, pace: 1.0, spread: 0.0, random, stored: Box::new(stored) }
    }

    /// A tensor that starts at random.
    pub(crate) fn weight(&mut self, name: &str, rows: usize, columns: usize) -> Result<Parameter> {
        let spread = self.spread;
        self.tensor(name, [rows, columns], |_, random| spread * (2.0 * random.f32() - 1.0))
    }

    /// One row, that starts at `value`.
    pub(crate) fn row(&mut self, name: &str, columns: usize, value: f32) -> Result<Parameter> {
        self.tensor(name, [1, columns], |_, _| value)
    }

    /// A moving average, that starts at 0.
    pub(crate) fn average(&mut self, name: &str, shape: [usize; 2], inertia: f32) -> Result<Parameter> {
        self.tensor(name, shape, |_, _| 0.0)
            .inspect(|&average| self.parameters[average].inertia = Some(inertia))
    }

    pub(crate) fn tensor(
        &mut self,
        name: &str,
        shape: [usize; 2],
        first: impl Fn(usize, &mut Rng) -> f32,
    ) -> Result<Parameter> {
        let count = shape[0].saturating_mul(shape[1]);
        if count.saturating_add(self.parameters.count()) > MOST_WEIGHTS {
            return Err(Error::Setting(format!(
                "with {name} it has over {MOST_WEIGHTS} weights; lower its sizes"
            )));
        }
        let stored = (self.stored)(name, shape)?;
        let values = stored.unwrap_or_else(|| (0..count).map(|at| first(at, &mut self.random)).collect());
        let parameter = self.parameters.add(name, shape, values);
        self.parameters[parameter].pace = self.pace;
        Ok(parameter)
    }
}
