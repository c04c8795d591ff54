//! AdamW for the networks, and for the embeddings Adagrad, which moves only the words that a batch has.

use gistr_extract::salience::{EMBEDDING, Gradient, Model};

const LARGEST_NORM: f32 = 2.0;
const RATE: f32 = 4e-3;
const DECAY: f32 = 0.02;
const EMBEDDING_RATE: f32 = 0.1;
const EMBEDDING_DECAY: f32 = 0.003;
const SQUARES_FLOOR: f32 = 1e-4;

pub(super) struct Optimizer {
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
    /// For each embedding, the sum of its squared gradients.
    pub embedding_squares: Vec<f32>,
}

impl Optimizer {
    pub fn new(model: &mut Model) -> Self {
        let (dense, embeddings) = model.parameters_mut();
        let zeros = vec![0.0; dense.len()];
        Self {
            means: zeros.clone(),
            squares: zeros,
            embedding_squares: vec![0.0; embeddings.len() / EMBEDDING],
        }
    }

    /// Takes step number `step`, from 0, of `steps`. `gradient` is a sum over `examples`.
    pub fn step(
        &mut self,
        model: &mut Model,
        gradient: &Gradient,
        examples: usize,
        step: usize,
        steps: usize,
    ) {
        let warm_up = (steps / 50).max(1);
        let schedule = ((step + 1) as f32 / warm_up as f32).min(1.0) * (1.0 - step as f32 / steps as f32);
        let norm = gradient.dense.iter().map(|value| value * value).sum::<f32>().sqrt() / examples as f32;
        let scale = (LARGEST_NORM / norm).min(1.0) / examples as f32;
        let corrections = [0.9f32, 0.995].map(|beta| 1.0 - beta.powi(step.min(10_000) as i32 + 1));
        let (dense, embeddings) = model.parameters_mut();
        let state = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, slope), (mean, square)) in dense.iter_mut().zip(&gradient.dense).zip(state) {
            // The small terms keep a dead unit's state clear of slow subnormal numbers.
            *mean = 0.9 * *mean + 0.1 * slope * scale + 1e-20;
            *square = 0.995 * *square + 0.005 * (slope * scale).powi(2) + 1e-20;
            let direction = *mean / corrections[0] / ((*square / corrections[1]).sqrt() + 1e-7);
            *weight -= RATE * schedule * (direction + DECAY * *weight);
        }
        for (&slot, slopes) in &gradient.embeddings {
            let square = &mut self.embedding_squares[slot as usize];
            *square += slopes.iter().map(|slope| (slope * scale).powi(2)).sum::<f32>() / EMBEDDING as f32;
            // The floor keeps a rare word from learning its few texts by heart.
            let step = EMBEDDING_RATE * schedule / (*square + SQUARES_FLOOR).sqrt();
            for (weight, slope) in embeddings[slot as usize * EMBEDDING..].iter_mut().zip(slopes) {
                *weight -= step * (slope * scale + EMBEDDING_DECAY / examples as f32 * *weight);
            }
        }
    }
}
