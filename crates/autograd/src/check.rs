//! Gradients against finite differences, for the tests of operations, layers and models.

use crate::matrix::{add_scaled, dot};
use crate::{Gradient, Parameters, Tape, Var};

/// Says of each tensor that is not frozen if it gets no gradient from `loss`, or a wrong one.
///
/// Each is moved along its gradient, with each element scaled at random, and then along a random direction, which
/// shows a slope that was left out.
pub fn gradient_faults(parameters: &mut Parameters, loss: impl Fn(&Tape<'_>) -> Var) -> Vec<String> {
    const MOVE: f32 = 4e-3;
    let (mut gradient, mut random) = (Gradient::new(parameters), fastrand::Rng::with_seed(1));
    let tape = Tape::learning(parameters, 0);
    let result = loss(&tape);
    tape.backward(&result, &mut gradient);
    let rounding = 4.0 * f32::EPSILON * result[0].abs().max(1.0) / MOVE;
    let mut faults = Vec::new();
    for (index, part) in
        gradient.parts.iter().enumerate().filter(|(_, part)| !part.values.is_empty() && !part.is_tally)
    {
        let (slopes, name) = (&part.values, parameters.tensors[index].name.clone());
        let (norm, before) = (dot(slopes, slopes).sqrt(), parameters.tensors[index].values().to_vec());
        if norm == 0.0 {
            faults.push(format!("{name} gets no gradient"));
            continue;
        }
        let along: Vec<f32> = slopes.iter().map(|slope| slope * (0.5 + random.f32())).collect();
        for direction in [along, slopes.iter().map(|_| random.f32() - 0.5).collect()] {
            let length = dot(&direction, &direction).sqrt();
            let [above, below] = [MOVE, -MOVE].map(|by| {
                add_scaled(parameters.tensors[index].values_mut(), &direction, by / length);
                let moved = loss(&Tape::learning(parameters, 0))[0];
                parameters.tensors[index].values_mut().copy_from_slice(&before);
                moved
            });
            let (measured, expected) = ((above - below) / (2.0 * MOVE), dot(slopes, &direction) / length);
            let is_close = (measured - expected).abs() <= 0.01 * norm + rounding;
            if !is_close {
                faults.push(format!("{name} has a slope of {measured}, and its gradient says {expected}"));
            }
        }
    }
    faults
}
