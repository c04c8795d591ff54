//! Checks gradients against finite differences, for the tests of operations, layers and models.

use crate::matrix::{add_scaled, dot};
use crate::{Gradient, Parameters, Tape, Var};

/// Returns a message for each trainable tensor that gets a wrong gradient from `loss`, or none at all.
///
/// Each tensor is perturbed in two directions: along its gradient with each element scaled at random, and along a
/// random direction. The second catches elements whose gradient is missing.
pub fn gradcheck(parameters: &mut Parameters, loss: impl Fn(&Tape<'_>) -> Var) -> Vec<String> {
    const STEP_SIZE: f32 = 4e-3;
    let (mut gradient, mut random) = (Gradient::new(parameters), fastrand::Rng::with_seed(1));
    let tape = Tape::training(parameters, 0);
    let result = loss(&tape);
    tape.backward(&result, &mut gradient);
    let rounding = 4.0 * f32::EPSILON * result[0].abs().max(1.0) / STEP_SIZE;
    let mut errors = Vec::new();
    for (index, part) in
        gradient.parts.iter().enumerate().filter(|(_, part)| !part.values.is_empty() && !part.is_ema)
    {
        let (grad, name) = (&part.values, parameters.tensors[index].name.clone());
        let (norm, before) = (dot(grad, grad).sqrt(), parameters.tensors[index].values().to_vec());
        if norm == 0.0 {
            errors.push(format!("{name} gets no gradient"));
            continue;
        }
        let scaled_grad: Vec<f32> = grad.iter().map(|value| value * (0.5 + random.f32())).collect();
        for direction in [scaled_grad, grad.iter().map(|_| random.f32() - 0.5).collect()] {
            let length = dot(&direction, &direction).sqrt();
            let [above, below] = [STEP_SIZE, -STEP_SIZE].map(|by| {
                add_scaled(parameters.tensors[index].values_mut(), &direction, by / length);
                let perturbed = loss(&Tape::training(parameters, 0))[0];
                parameters.tensors[index].values_mut().copy_from_slice(&before);
                perturbed
            });
            let (measured, expected) = ((above - below) / (2.0 * STEP_SIZE), dot(grad, &direction) / length);
            let is_close = (measured - expected).abs() <= 0.01 * norm + rounding;
            if !is_close {
                errors.push(format!(
                    "{name} has a numerical derivative of {measured}, and its gradient says {expected}"
                ));
            }
        }
    }
    errors
}
