//! Loss functions, and the softmax over a whole matrix.

use candle_core::{D, DType, Result, Tensor};
use gistr_kernels::device::log_softmax;

use super::DeviceTape;
use super::additive::{Block, for_blocks};
use crate::{KeyRanges, Matrix, Var};

/// Sums the rows first, because a GPU would give the whole of one long sum to one block of threads.
fn total(x: &Tensor) -> Result<Tensor> {
    x.sum(D::Minus1)?.sum_all()
}

fn softplus(x: &Tensor) -> Result<Tensor> {
    let shift = x.detach().relu()?;
    (shift.neg()?.exp()? + (x - &shift)?.exp()?)?.log()? + shift
}

fn log_sum_exp(x: &Tensor) -> Result<Tensor> {
    let shift = x.detach().max_keepdim(1)?;
    x.broadcast_sub(&shift)?.exp()?.sum_keepdim(1)?.log()? + shift
}

impl<'a> DeviceTape<'_, 'a> {
    /// Records a loss of `x` and a `constant`, which gets no gradient.
    fn loss(
        self,
        x: &Var,
        constant: &Var,
        forward: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + Clone + 'a,
    ) -> Var {
        self.differentiate([1, 1], &[x, &constant.detached()], &[], move |x| {
            total(&forward(&x[0], &x[1].detach())?)
        })
    }

    pub fn softmax(self, x: &Var) -> Var {
        self.differentiate(x.shape(), &[x], &[], |x| log_softmax(&x[0].flatten_all()?)?.exp())
    }

    pub fn weighted_bce_with_logits(self, logits: &Var, weights: &[[f32; 2]]) -> Var {
        self.loss(logits, &Matrix::new(weights.as_flattened(), 2).into(), |logits, weights| {
            let logits = logits.reshape(((), 1))?;
            softplus(&Tensor::cat(&[logits.neg()?, logits], 1)?)? * weights
        })
    }

    pub fn soft_cross_entropy(self, logits: &Var, targets: &[f32]) -> Var {
        self.loss(logits, &Matrix::new(targets, targets.len()).into(), |logits, targets| {
            (log_softmax(&logits.reshape((1, ()))?)? * targets)?.neg()
        })
    }

    pub fn marginal_nll(self, scores: &Var, key_ranges: &KeyRanges, is_correct: &[bool]) -> Var {
        let mask = Vec::from_iter(is_correct.iter().map(|&is_correct| if is_correct { 0.0 } else { -1e30 }));
        let blocks = Block::all(key_ranges);
        self.loss(scores, &Matrix::new(&mask, 1).into(), move |scores, mask| {
            let masked = (scores + mask)?;
            for_blocks(&blocks, |block| {
                log_sum_exp(&block.scores(scores)?)? - log_sum_exp(&block.scores(&masked)?)?
            })
        })
    }

    pub fn kl_divergence(self, logits: &Var, others: &Var) -> Var {
        self.loss(logits, others, |logits, others| {
            let log_probs = log_softmax(logits)?;
            log_probs.exp()? * (log_probs - log_softmax(others)?)?
        })
    }

    pub fn squared_error(self, x: &Var, target: &Var) -> Var {
        self.loss(x, target, |x, target| (x - target)?.sqr())
    }

    pub fn whitening_loss(self, x: &Var) -> Var {
        let (rows, columns) = (x.rows as f64, x.columns);
        self.differentiate([1, 1], &[x], &[], move |x| {
            let (x, identity) = (x[0].contiguous()?, Tensor::eye(columns, DType::F32, x[0].device())?);
            total(&(x.t()?.matmul(&x)? / rows - identity)?.sqr()?)? * rows
        })
    }
}
