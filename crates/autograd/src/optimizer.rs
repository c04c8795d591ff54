//! The optimizer. Each tensor chooses its own [`UpdateRule`].
//!
//! Updates are sparse: a row that the batch did not use keeps its weights and its moments, so the time of a step does
//! not grow with the vocabulary.

use gistr_kernels::device::{AdamStep, DeviceError};
use rayon::prelude::*;

use crate::gradient::TensorGrad;
use crate::matrix::dot;
use crate::{Gradient, Parameters, Tensor};

const BETA1: f32 = 0.9;
/// Keeps the moments of a dead unit out of the subnormal range, where arithmetic is slow.
const FLOOR: f32 = 1e-25;

/// How the optimizer turns a tensor's gradient into a change of its weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateRule {
    /// Adam (Kingma & Ba 2015) with decoupled weight decay. This is the default.
    AdamW {
        /// The decay rate of the second moment.
        beta2: f32,
        /// Added to the square root of the second moment.
        epsilon: f32,
    },
    /// Adagrad with one accumulator for each row, for embedding tables. Such a tensor is scaled by gradient clipping,
    /// but is left out of [`Gradient::norm`].
    RowAdagrad {
        /// Added to the accumulator under the square root. A large value slows the first updates of a rare row.
        epsilon: f32,
        /// The L2 penalty on the rows that a batch uses. It replaces [`Update::weight_decay`].
        l2: f32,
    },
}

impl Default for UpdateRule {
    fn default() -> Self {
        Self::AdamW { beta2: 0.999, epsilon: 1e-8 }
    }
}

/// The hyperparameters of one optimizer step.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The number of steps before this one, for Adam's bias correction.
    pub step: usize,
    /// The learning rate.
    pub learning_rate: f32,
    /// The gradient is multiplied by this first, to average and clip it.
    pub grad_scale: f32,
    /// AdamW's weight decay. Tensors of one row, such as biases and gains, are exempt.
    pub weight_decay: f32,
}

/// The optimizer's state.
pub struct Optimizer {
    /// The first and second moments of each tensor, in the shapes that [`Tensor::moment_shapes`] gives. After steps on
    /// a device, [`Self::download`] brings them up to date.
    pub moments: Vec<[Vec<f32>; 2]>,
    /// Each tensor's moments on the device, from its first update there.
    #[cfg(feature = "device")]
    pub(crate) device_moments: Vec<Option<[candle_core::Tensor; 2]>>,
}

impl Tensor {
    /// The shapes of the first and second moments that the optimizer keeps for this tensor, or `None` for one that it
    /// does not keep. Adagrad's accumulator takes the place of the second moment.
    pub fn moment_shapes(&self) -> [Option<[usize; 2]>; 2] {
        match self.update_rule {
            UpdateRule::AdamW { .. } if self.lr_scale > 0.0 => [Some(self.shape); 2],
            UpdateRule::RowAdagrad { .. } if self.lr_scale > 0.0 => [None, Some([self.shape[0], 1])],
            _ => [None; 2],
        }
    }
}

impl Optimizer {
    /// Creates the state before the first step, with all moments at 0.
    pub fn new(parameters: &Parameters) -> Self {
        let zeros = |shape: Option<[usize; 2]>| vec![0.0; shape.map_or(0, |[rows, columns]| rows * columns)];
        Self::with_moments(
            parameters.tensors.iter().map(|tensor| tensor.moment_shapes().map(zeros)).collect(),
        )
    }

    /// Creates the state of a run that has these [`Self::moments`].
    pub fn with_moments(moments: Vec<[Vec<f32>; 2]>) -> Self {
        Self {
            #[cfg(feature = "device")]
            device_moments: vec![None; moments.len()],
            moments,
        }
    }

    /// Copies the moments back from the device of `parameters`. Fails if that device has failed.
    pub fn download(&mut self, parameters: &Parameters) -> Result<(), DeviceError> {
        let Some(device) = parameters.device() else { return Ok(()) };
        #[cfg(feature = "device")]
        self.download_from(device);
        device.take_error()
    }

    /// Updates the weights and zeroes the gradient.
    pub fn step(&mut self, parameters: &mut Parameters, gradient: &mut Gradient, update: Update) {
        #[cfg(feature = "device")]
        if let Some(device) = parameters.device().cloned() {
            return self.step_on(&device, parameters, gradient, update);
        }
        let tensors = parameters.tensors.par_iter_mut().zip(&mut gradient.parts).zip(&mut self.moments);
        tensors.with_max_len(1).filter(|((tensor, _), _)| tensor.lr_scale > 0.0).for_each(
            |((tensor, grad), moments)| {
                match (tensor.ema_decay, tensor.update_rule) {
                    (Some(decay), _) => moving_average(tensor, grad, decay),
                    (None, UpdateRule::AdamW { beta2, epsilon }) => {
                        adamw(tensor, grad, moments, update, beta2, epsilon)
                    }
                    (None, UpdateRule::RowAdagrad { epsilon, l2 }) => {
                        row_adagrad(tensor, grad, &mut moments[1], update, epsilon, l2);
                    }
                }
                grad.clear();
                tensor.repack();
            },
        );
    }
}

pub(crate) fn adam_step(tensor: &Tensor, update: Update, beta2: f32, epsilon: f32) -> AdamStep {
    let corrections = [BETA1, beta2].map(|beta| 1.0 - beta.powi(update.step.min(1 << 20) as i32 + 1));
    let learning_rate = update.learning_rate * tensor.lr_scale;
    AdamStep {
        betas: [BETA1, beta2],
        epsilon,
        step_size: learning_rate * corrections[1].sqrt() / corrections[0],
        shrink: if tensor.shape[0] > 1 { 1.0 - learning_rate * update.weight_decay } else { 1.0 },
        grad_scale: update.grad_scale,
    }
}

pub(crate) fn moving_average(tensor: &mut Tensor, sums: &TensorGrad, decay: f32) {
    for at in sums.used().into_iter().flatten() {
        tensor.values[at] = decay * tensor.values[at] + (1.0 - decay) * sums.values[at] + FLOOR;
    }
}

fn adamw(
    tensor: &mut Tensor,
    grad: &TensorGrad,
    [first, second]: &mut [Vec<f32>; 2],
    update: Update,
    beta2: f32,
    epsilon: f32,
) {
    let AdamStep { step_size, shrink, grad_scale: scale, .. } = adam_step(tensor, update, beta2, epsilon);
    vectorized!(for range in grad.used() {
        let moments = first[range.clone()].iter_mut().zip(&mut second[range.clone()]);
        let weights = tensor.values[range.clone()].iter_mut().zip(&grad.values[range]);
        for ((weight, grad), (first, second)) in weights.zip(moments) {
            let grad = grad * scale;
            *first = BETA1 * *first + (1.0 - BETA1) * grad + FLOOR;
            *second = beta2 * *second + (1.0 - beta2) * grad * grad + FLOOR;
            *weight = shrink * *weight - step_size * *first / (second.sqrt() + epsilon);
        }
    });
}

fn row_adagrad(
    tensor: &mut Tensor,
    grad: &TensorGrad,
    sums: &mut [f32],
    update: Update,
    epsilon: f32,
    l2: f32,
) {
    let (learning_rate, scale, columns) =
        (update.learning_rate * tensor.lr_scale, update.grad_scale, tensor.shape[1]);
    vectorized!(for start in grad.used().into_iter().flat_map(|range| range.step_by(columns)) {
        let (grad, sum) = (&grad.values[start..][..columns], &mut sums[start / columns]);
        *sum += scale * scale * dot(grad, grad) / columns as f32;
        let step_size = learning_rate / (*sum + epsilon).sqrt();
        for (weight, grad) in tensor.values[start..].iter_mut().zip(grad) {
            *weight -= step_size * (grad * scale + l2 * *weight);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_adam_steps_match_a_calculation_by_hand_and_skip_an_unused_row() {
        let mut parameters = Parameters::default();
        let table = parameters.add("table", [2, 1], vec![1.0, 1.0]);
        let (mut optimizer, mut gradient) = (Optimizer::new(&parameters), Gradient::new(&parameters));
        for (step, grad) in [4.0, -2.0].into_iter().enumerate() {
            gradient.row_mut(table, 0)[0] = grad;
            optimizer.step(
                &mut parameters,
                &mut gradient,
                Update { step, learning_rate: 0.1, grad_scale: 0.5, weight_decay: 0.5 },
            );
        }
        // The gradients are 2 and -1, so the corrected moments are 0.08 / 0.19 and 0.004996 / 0.001999.
        let expected = 0.95 * (0.95 - 0.1) - 0.1 * (0.08 / 0.19) / (0.004996f32 / 0.001999).sqrt();
        let values = parameters[table].values();
        assert!((values[0] - expected).abs() < 1e-5 && values[1] == 1.0, "{values:?}");
        assert_eq!(gradient.norm(), 0.0);
    }

    #[test]
    fn two_adagrad_steps_match_a_calculation_by_hand_and_skip_an_unused_row() {
        let mut parameters = Parameters::default();
        let table = parameters.add("table", [2, 2], vec![1.0; 4]);
        parameters[table].update_rule = UpdateRule::RowAdagrad { epsilon: 4.0, l2: 0.5 };
        let (mut optimizer, mut gradient) = (Optimizer::new(&parameters), Gradient::new(&parameters));
        for (step, grad) in [[2.0, 6.0], [8.0, -8.0]].into_iter().enumerate() {
            gradient.row_mut(table, 1).copy_from_slice(&grad);
            assert_eq!(gradient.norm(), 0.0);
            optimizer.step(
                &mut parameters,
                &mut gradient,
                Update { step, learning_rate: 0.3, grad_scale: 0.5, weight_decay: 0.9 },
            );
        }
        // The accumulator is 5 and then 21, so the step sizes are 0.3 / 3 and 0.3 / 5.
        let expected = [1.0, 1.0, 0.85 - 0.06 * (4.0 + 0.425), 0.65 - 0.06 * (-4.0 + 0.325)];
        let values = parameters[table].values();
        assert!(values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{values:?}");
        assert_eq!(optimizer.moments[0], [vec![], vec![0.0, 21.0]]);
    }

    #[test]
    fn a_moving_average_uses_the_sum_of_a_steps_values_and_skips_a_step_with_none() {
        let mut parameters = Parameters::default();
        let average = parameters.add("average", [2, 1], vec![8.0, 4.0]);
        parameters[average].ema_decay = Some(0.75);
        let (mut optimizer, mut gradient) = (Optimizer::new(&parameters), Gradient::new(&parameters));
        let tape = crate::Tape::training(&parameters, 0);
        tape.accumulate_ema(average, &[0, 0], crate::Matrix::new(&[1.0, 3.0], 1));
        tape.backward(&crate::Matrix::zeros(1, 1).into(), &mut gradient);
        assert_eq!(gradient.norm(), 0.0);
        for step in 0..2 {
            optimizer.step(
                &mut parameters,
                &mut gradient,
                Update { step, learning_rate: 0.1, grad_scale: 0.5, weight_decay: 0.5 },
            );
            assert_eq!(parameters[average].values(), [7.0, 3.0]);
        }
    }
}
