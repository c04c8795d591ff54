//! The tape, which records operations in the forward pass and replays them in reverse for the backward pass.

use std::cell::RefCell;

use fastrand::Rng;

#[cfg(feature = "device")]
use crate::device::{DeviceBackward, DeviceGrad};
use crate::matrix::add_scaled;
use crate::ops::DeferredGrads;
use crate::var::Slot;
use crate::{Gradient, Matrix, Parameter, Parameters, Var};

type HostBackward<'a> = dyn FnOnce(Matrix, &mut Grads<'_>) + 'a;

/// Takes the gradient of an operation's output, and adds to the gradients of its inputs.
pub(crate) enum Backward<'a> {
    Host(Box<HostBackward<'a>>),
    #[cfg(feature = "device")]
    Device(Box<DeviceBackward<'a>>),
}

/// One forward pass through a model.
pub struct Tape<'a> {
    /// The weights that it reads.
    pub parameters: &'a Parameters,
    nodes: RefCell<Vec<Backward<'a>>>,
    ema_updates: RefCell<Vec<(Parameter, Vec<u32>, Matrix)>>,
    /// The generator for dropout and noise. It is `None` at inference, where nothing is dropped or recorded.
    pub(crate) random: Option<RefCell<Rng>>,
}

impl<'a> Tape<'a> {
    /// Creates a tape that only computes values: it records nothing, and dropout is off.
    pub fn inference(parameters: &'a Parameters) -> Self {
        Self { parameters, nodes: RefCell::default(), ema_updates: RefCell::default(), random: None }
    }

    /// Creates a tape that records operations for [`Self::backward`]. `seed` determines the dropout.
    pub fn training(parameters: &'a Parameters, seed: u64) -> Self {
        Self { random: Some(Rng::with_seed(seed).into()), ..Self::inference(parameters) }
    }

    /// Returns a new random generator in training, and `None` at inference.
    pub fn random(&self) -> Option<Rng> {
        self.random.as_ref().map(|random| random.borrow_mut().fork())
    }

    /// Adds row `i` of `values` to this step's sum for row `rows[i]` of `average`, a tensor with an
    /// [`ema_decay`](crate::Tensor::ema_decay).
    pub fn accumulate_ema(&self, average: Parameter, rows: &[u32], values: Matrix) {
        assert_eq!((values.rows, values.columns), (rows.len(), self.parameters[average].shape[1]));
        self.ema_updates.borrow_mut().push((average, rows.to_vec(), values));
    }

    /// Whether an operation on these inputs and weights must be recorded.
    pub(crate) fn needs_grad(&self, inputs: &[&Var], weights: &[Parameter]) -> bool {
        self.random.is_some()
            && (inputs.iter().any(|input| input.slot.node.is_some())
                || weights.iter().any(|&weight| self.parameters[weight].lr_scale > 0.0))
    }

    pub(crate) fn record(
        &self,
        value: impl Into<Var>,
        needs_grad: bool,
        backward: impl FnOnce(Matrix, &mut Grads<'_>) + 'a,
    ) -> Var {
        let result = value.into();
        if needs_grad { self.push(result, Backward::Host(Box::new(backward))) } else { result }
    }

    pub(crate) fn push(&self, mut result: Var, backward: Backward<'a>) -> Var {
        let mut nodes = self.nodes.borrow_mut();
        result.slot.node = Some(nodes.len());
        nodes.push(backward);
        result
    }

    /// Runs the backward pass from the scalar `loss`, and adds the result to `gradient`.
    pub fn backward(self, loss: &Var, gradient: &mut Gradient) {
        for (average, rows, values) in self.ema_updates.into_inner() {
            let Some(sums) = gradient.get_mut(average) else { continue };
            for (&row, values) in rows.iter().zip(values.chunks(values.columns)) {
                add_scaled(&mut sums[row as usize * values.len()..], values, 1.0);
            }
        }
        let nodes = self.nodes.into_inner();
        let mut grads = Grads {
            results: vec![None; nodes.len()],
            #[cfg(feature = "device")]
            on_device: vec![DeviceGrad::default(); self.parameters.device().map_or(0, |_| nodes.len())],
            weights: gradient,
            deferred: DeferredGrads::default(),
        };
        grads.add(loss.slot, Matrix::new(&[1.0], 1));
        for (node, backward) in nodes.into_iter().enumerate().rev() {
            let host_grad = grads.results[node].take();
            match (self.parameters.device(), backward, host_grad) {
                #[cfg(feature = "device")]
                (Some(device), backward, host_grad) => {
                    grads.run_with_device(device, node, backward, host_grad)
                }
                (_, Backward::Host(backward), Some(grad)) => backward(grad, &mut grads),
                _ => {}
            }
        }
        grads.deferred.finish(grads.weights);
    }
}

/// The gradients that have accumulated so far in a backward pass.
pub(crate) struct Grads<'g> {
    results: Vec<Option<Matrix>>,
    #[cfg(feature = "device")]
    pub on_device: Vec<DeviceGrad>,
    pub weights: &'g mut Gradient,
    pub deferred: DeferredGrads,
}

impl Grads<'_> {
    pub fn add(&mut self, slot: Slot, grad: Matrix) {
        assert_eq!((slot.rows, slot.columns), (grad.rows, grad.columns));
        match slot.node.map(|node| &mut self.results[node]) {
            Some(Some(sum)) => vectorized!(add_scaled(sum, &grad, 1.0)),
            Some(first) => *first = Some(grad),
            None => {}
        }
    }

    /// Returns the gradient of a value to add to, or `None` if the value needs none.
    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut Matrix> {
        Some(self.results[slot.node?].get_or_insert_with(|| Matrix::zeros(slot.rows, slot.columns)))
    }
}
