//! Adam (Kingma & Ba 2015), with decoupled weight decay. A row that a batch did not use is left as it is, moments
//! and all, so a step's time does not grow with the vocabulary.

use rayon::prelude::*;

use crate::{Gradient, Parameters};

const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// Keeps a dead unit's moments clear of slow subnormal numbers.
const FLOOR: f32 = 1e-25;

/// One step's settings.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The steps before this one.
    pub step: usize,
    /// The learning rate.
    pub rate: f32,
    /// What the gradient is multiplied by.
    pub scale: f32,
    /// The share of each weight that is taken away, for a rate of 1. Biases and gains are spared.
    pub decay: f32,
}

/// The optimizer's state.
pub struct Adam {
    /// For each tensor, the running means of its slopes and of their squares. Empty if it is frozen.
    pub moments: Vec<[Vec<f32>; 2]>,
}

impl Adam {
    /// Before the first step.
    pub fn new(parameters: &Parameters) -> Self {
        let lengths = Gradient::new(parameters).parts.into_iter().map(|part| part.values.len());
        Self { moments: lengths.map(|length| [vec![0.0; length], vec![0.0; length]]).collect() }
    }

    /// Moves the weights, and clears the gradient.
    pub fn step(&mut self, parameters: &mut Parameters, gradient: &mut Gradient, update: Update) {
        let [first, second] = BETAS.map(|beta| 1.0 - beta.powi(update.step.min(1 << 20) as i32 + 1));
        let each = parameters.tensors.par_iter_mut().zip(&mut gradient.parts).zip(&mut self.moments);
        each.with_max_len(1).filter(|((tensor, _), _)| tensor.pace > 0.0).for_each(
            |((tensor, part), [means, squares])| {
                let rate = update.rate * tensor.pace;
                let kept = if tensor.shape[0] > 1 { 1.0 - rate * update.decay } else { 1.0 };
                let (stride, scale) = (rate * second.sqrt() / first, update.scale);
                if let Some(inertia) = tensor.inertia {
                    for at in part.used().into_iter().flatten() {
                        tensor.values[at] =
                            inertia * tensor.values[at] + (1.0 - inertia) * part.values[at] + FLOOR;
                    }
                    part.clear();
                }
                wide!(for stretch in part.used() {
                    let moments = means[stretch.clone()].iter_mut().zip(&mut squares[stretch.clone()]);
                    let weights = tensor.values[stretch.clone()].iter_mut().zip(&part.values[stretch]);
                    for ((weight, slope), (mean, square)) in weights.zip(moments) {
                        let slope = slope * scale;
                        *mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * slope + FLOOR;
                        *square = BETAS[1] * *square + (1.0 - BETAS[1]) * slope * slope + FLOOR;
                        *weight = kept * *weight - stride * *mean / (square.sqrt() + EPSILON);
                    }
                });
                part.clear();
                tensor.refresh();
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_worked_by_hand_leave_an_unused_row_alone() {
        let mut parameters = Parameters::default();
        let table = parameters.add("table", [2, 1], vec![1.0, 1.0]);
        let (mut adam, mut gradient) = (Adam::new(&parameters), Gradient::new(&parameters));
        for (step, slope) in [4.0, -2.0].into_iter().enumerate() {
            gradient.row_of(table, 0)[0] = slope;
            adam.step(&mut parameters, &mut gradient, Update { step, rate: 0.1, scale: 0.5, decay: 0.5 });
        }
        // Slopes of 2 and -1: the mean is 0.08 / 0.19, and the mean square 0.004996 / 0.001999.
        let expected = 0.95 * (0.95 - 0.1) - 0.1 * (0.08 / 0.19) / (0.004996f32 / 0.001999).sqrt();
        let values = parameters[table].values();
        assert!((values[0] - expected).abs() < 1e-5 && values[1] == 1.0, "{values:?}");
        assert_eq!(gradient.norm(), 0.0);
    }

    #[test]
    fn a_moving_average_takes_the_sum_of_a_steps_tallies_and_waits_out_a_step_with_none() {
        let mut parameters = Parameters::default();
        let average = parameters.add("average", [2, 1], vec![8.0, 4.0]);
        parameters[average].inertia = Some(0.75);
        let (mut adam, mut gradient) = (Adam::new(&parameters), Gradient::new(&parameters));
        let tape = crate::Tape::learning(&parameters, 0);
        tape.tally(average, &[0, 0], crate::Matrix::new(&[1.0, 3.0], 1));
        tape.backward(&crate::Matrix::zeros(1, 1).into(), &mut gradient);
        assert_eq!(gradient.norm(), 0.0);
        for step in 0..2 {
            adam.step(&mut parameters, &mut gradient, Update { step, rate: 0.1, scale: 0.5, decay: 0.5 });
            assert_eq!(parameters[average].values(), [7.0, 3.0]);
        }
    }
}
