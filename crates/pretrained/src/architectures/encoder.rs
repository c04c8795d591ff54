//! An encoder of any architecture, with the head for one task.

use gistr_kernels::{Activation, Epilogue, Linear, Norm, Result, Tensor};

use super::{ModelType, bert, modernbert};
use crate::transformer::{Sequence, Transformer};
use crate::{Checkpoint, Runtime, Task};

pub(crate) struct Encoder {
    pub transformer: Transformer,
    /// The head's dense layer, activation and optional norm, which come before `output`.
    pub(super) transform: Option<(Linear, Activation, Option<Norm>)>,
    /// Produces logits over the vocabulary or the labels. It is `None` for [`Task::FeatureExtraction`].
    pub(super) output: Option<Linear>,
    /// Whether a sequence classifier reads the mean of the hidden states, instead of the first one.
    pub(super) classifies_mean: bool,
}

impl Encoder {
    pub fn load(checkpoint: &Checkpoint<'_>, task: Task, runtime: &Runtime) -> crate::Result<Self> {
        match checkpoint.model_type {
            ModelType::ModernBert => modernbert::load(checkpoint, task, runtime),
            _ => bert::load(checkpoint, task, runtime),
        }
    }

    pub fn num_labels(&self) -> usize {
        self.output.as_ref().map_or(0, Linear::out_features)
    }

    /// Returns the logits of the output rows, or their hidden states if there is no head.
    pub fn forward(&self, sequences: &[Sequence]) -> Result<Tensor> {
        self.apply_head(self.transformer.forward(sequences)?)
    }

    /// Returns one row of logits for each sequence. It chooses the output rows itself.
    pub fn classify(&self, mut sequences: Vec<Sequence>) -> Result<Tensor> {
        for sequence in &mut sequences {
            sequence.output_rows = (0..if self.classifies_mean { sequence.ids.len() } else { 1 }).collect();
        }
        let (hidden_states, mut start) = (self.transformer.forward(&sequences)?, 0);
        let pool = |sequence: &Sequence| {
            let rows = hidden_states.narrow(0, start, sequence.output_rows.len())?;
            start += sequence.output_rows.len();
            rows.mean_row()
        };
        self.apply_head(Tensor::cat(&sequences.iter().map(pool).collect::<Result<Vec<_>>>()?, 0)?)
    }

    /// Returns the cross-entropy loss of each output row against its target.
    pub fn cross_entropy(&self, sequences: &[Sequence], targets: &[u32]) -> Result<Tensor> {
        let Some(output) = &self.output else {
            return Err(gistr_kernels::Error("the model has no head".into()));
        };
        output.cross_entropy(&self.apply_transform(self.transformer.forward(sequences)?)?, targets)
    }

    fn apply_head(&self, x: Tensor) -> Result<Tensor> {
        self.output.iter().try_fold(self.apply_transform(x)?, |x, output| output.forward(&x))
    }

    fn apply_transform(&self, x: Tensor) -> Result<Tensor> {
        let Some((layer, activation, norm)) = &self.transform else { return Ok(x) };
        let x = layer.forward_with(&x, Epilogue { activation: Some(*activation), ..Epilogue::default() })?;
        norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }
}
