//! A linear layer and a softmax over many words, as one.

use gistr_kernels::{Onto, STEP};

use super::linear::add_weight_slope;
use super::softmax;
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

const BAND: usize = 192;

impl Tape<'_> {
    /// The cross-entropy of a linear layer's logits against each row's target. It goes a band of rows at a time, forward
    /// and back at once, so the logits of all rows never exist.
    pub fn vocabulary_loss(&self, x: &Var, weight: Parameter, bias: Parameter, targets: &[u32]) -> Var {
        assert_eq!(x.rows, targets.len());
        let (weights, biases) = (&self.parameters[weight], self.parameters[bias].values());
        let ([words, inputs], is_followed) = (weights.shape, self.follows(&[x], &[weight, bias]));
        let (padded, mut loss) = (words.next_multiple_of(STEP), 0.0);
        let [mut of_x, mut of_weight, mut of_bias] = [(x.rows, inputs), (words, inputs), (1, words)]
            .map(|(rows, columns)| Matrix::zeros(if is_followed { rows } else { 0 }, columns));
        for (start, targets) in (0..).step_by(BAND).zip(targets.chunks(BAND)) {
            let (band, mut logits) = (
                x.view().part(start..start + targets.len(), 0..inputs),
                Matrix::stale(targets.len(), padded),
            );
            weights.factor(true).times(band, &mut logits, padded, Onto::Row(biases));
            for (row, &target) in logits.chunks_mut(padded).zip(targets) {
                let own = row[..words][target as usize];
                loss += f64::from(softmax(row, words) - own);
                row[target as usize] -= 1.0;
                wide!(add_scaled(&mut of_bias, row, 1.0));
            }
            if is_followed {
                let slope = logits.view().part(0..targets.len(), 0..words);
                weights.factor(false).times(slope, &mut of_x[start * inputs..], inputs, Onto::Nothing);
                add_weight_slope(&mut of_weight, slope, band, inputs, self.parameters.digits);
            }
        }
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), is_followed, move |slope, slopes| {
            slopes.of(slot).into_iter().for_each(|sum| add_scaled(sum, &of_x, slope[0]));
            for (parameter, own) in [(weight, of_weight), (bias, of_bias)] {
                slopes
                    .gradient
                    .of(parameter)
                    .into_iter()
                    .for_each(|sum| wide!(add_scaled(sum, &own, slope[0])));
            }
        })
    }

    /// Each row's part of [`Self::vocabulary_loss`], without a gradient.
    pub fn row_losses(&self, x: &Var, weight: Parameter, bias: Parameter, targets: &[u32]) -> Vec<f32> {
        let (mut losses, words) = (Vec::new(), self.parameters[weight].shape[0]);
        self.each_logits(x, weight, bias, |row, logits| {
            let own = logits[..words][targets[row] as usize];
            losses.push(softmax(logits, words) - own);
        });
        losses
    }

    /// Gives `take` each row's number, and its chance of each word.
    pub fn each_chances(
        &self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        mut take: impl FnMut(usize, &mut [f32]),
    ) {
        let words = self.parameters[weight].shape[0];
        self.each_logits(x, weight, bias, |row, logits| {
            softmax(logits, words);
            take(row, &mut logits[..words]);
        });
    }

    /// The logits have room for [`softmax`].
    fn each_logits(
        &self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        mut take: impl FnMut(usize, &mut [f32]),
    ) {
        let (weights, biases) = (&self.parameters[weight], self.parameters[bias].values());
        let padded = weights.shape[0].next_multiple_of(STEP);
        for start in (0..x.rows).step_by(BAND) {
            let band = start..x.rows.min(start + BAND);
            let mut logits = Matrix::stale(band.len(), padded);
            weights.factor(true).times(
                x.view().part(band.clone(), 0..x.columns),
                &mut logits,
                padded,
                Onto::Row(biases),
            );
            band.zip(logits.chunks_mut(padded)).for_each(|(row, logits)| take(row, logits));
        }
    }
}
