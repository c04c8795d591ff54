//! Creates a model's parameters, either freshly initialized or loaded from stored tensors.

use fastrand::Rng;
use gistr_autograd::{Parameter, Parameters};

use crate::{Error, Result};

/// With Adam's moments and the gradients, training takes about ten times the weights' memory.
const MAX_PARAMETERS: usize = 400_000_000;

/// Returns the values of the tensor with this name and shape, or `None` to have it initialized.
type TensorLoader<'a> = dyn FnMut(&str, [usize; 2]) -> Result<Option<Vec<f32>>> + 'a;

/// Collects a model's parameters as its layers request them by name.
///
/// All random initialization uses one generator, so the order of the requests determines the initial values.
pub struct Builder<'a> {
    /// The parameters created so far.
    pub parameters: Parameters,
    /// The learning-rate multiplier of the parameters created next. 0 freezes them.
    pub(crate) lr_scale: f32,
    /// The weights created next are initialized uniformly between `-init_range` and `init_range`.
    pub(crate) init_range: f32,
    rng: Rng,
    loader: Box<TensorLoader<'a>>,
}

impl<'a> Builder<'a> {
    /// Creates a builder that initializes every parameter from `seed`.
    pub fn from_seed(seed: u64) -> Self {
        Self::new(seed, |_, _| Ok(None))
    }

    /// Creates a builder that loads each tensor that `loader` returns, and initializes the rest from `seed`.
    pub fn new(seed: u64, loader: impl FnMut(&str, [usize; 2]) -> Result<Option<Vec<f32>>> + 'a) -> Self {
        let (parameters, rng) = (Parameters::default(), Rng::with_seed(seed));
        Self { parameters, lr_scale: 1.0, init_range: 0.0, rng, loader: Box::new(loader) }
    }

    /// Creates a matrix with uniform random initialization.
    pub(crate) fn weight(&mut self, name: &str, rows: usize, columns: usize) -> Result<Parameter> {
        let init_range = self.init_range;
        self.tensor(name, [rows, columns], |_, rng| init_range * (2.0 * rng.f32() - 1.0))
    }

    /// Creates a `[1, columns]` parameter initialized to `value`, such as a bias.
    pub(crate) fn constant_row(&mut self, name: &str, columns: usize, value: f32) -> Result<Parameter> {
        self.tensor(name, [1, columns], |_, _| value)
    }

    /// Creates an exponential moving average that starts at 0. It is saved like any other parameter.
    pub(crate) fn moving_average(
        &mut self,
        name: &str,
        shape: [usize; 2],
        ema_decay: f32,
    ) -> Result<Parameter> {
        self.tensor(name, shape, |_, _| 0.0)
            .inspect(|&average| self.parameters[average].ema_decay = Some(ema_decay))
    }

    /// Creates a parameter. Unless it is loaded, `init` computes each value from its row-major index.
    pub(crate) fn tensor(
        &mut self,
        name: &str,
        shape: [usize; 2],
        init: impl Fn(usize, &mut Rng) -> f32,
    ) -> Result<Parameter> {
        let count = shape[0].saturating_mul(shape[1]);
        if count.saturating_add(self.parameters.count()) > MAX_PARAMETERS {
            return Err(Error::Setting(format!(
                "with {name} it has over {MAX_PARAMETERS} weights; lower its sizes"
            )));
        }
        let stored = (self.loader)(name, shape)?;
        let values = stored.unwrap_or_else(|| (0..count).map(|index| init(index, &mut self.rng)).collect());
        let parameter = self.parameters.add(name, shape, values);
        self.parameters[parameter].lr_scale = self.lr_scale;
        Ok(parameter)
    }
}
