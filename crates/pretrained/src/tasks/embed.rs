//! Sentence embeddings.

use super::to_finite_vec;
use crate::architectures::bert::Encoder;
use crate::tokenizer::ModelTokenizer;
use crate::transformer::Sequence;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, OnProgress, Result, Runtime, Task};

/// Sentence encoders are trained on short texts, even if their position embeddings allow longer ones.
const MAX_WINDOW: usize = 254;

/// Embeds texts as vectors whose cosine similarity measures how alike the texts are.
pub struct Embedder {
    model: Encoder,
    /// Whether to use the first token's hidden state (CLS pooling) instead of the mean over all tokens.
    use_cls_pooling: bool,
    tokenizer: ModelTokenizer,
    runtime: Runtime,
}

impl Embedder {
    /// Loads a BERT-style encoder. Pooling follows its sentence-transformers config, and defaults to the
    /// mean.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let tokenizer = ModelTokenizer::load(checkpoint)?;
        let model = Encoder::load(checkpoint, Task::FeatureExtraction, runtime)?;
        let pooling = checkpoint.optional_json("1_Pooling/config.json")?;
        let use_cls_pooling = pooling["pooling_mode_cls_token"] == true || pooling["pooling_mode"] == "cls";
        Ok(Self { model, use_cls_pooling, tokenizer, runtime: runtime.clone() })
    }

    /// Calls `on_embedding` with each text's index and unit-length embedding, in order. A long text gets the
    /// weighted mean of its windows' embeddings. A text without tokens is skipped.
    pub fn embed(
        &self,
        texts: &[String],
        progress: OnProgress<'_>,
        on_embedding: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        let texts = texts.iter().map(|text| self.tokenizer.tokenize(text)).collect::<Result<Vec<_>>>()?;
        let mut sum = vec![0.0; self.model.transformer.token_embeddings.dim(1)?];
        let windowing = Windowing::new(
            self.model.transformer.max_positions,
            self.tokenizer.num_added_tokens(None),
            MAX_WINDOW,
            true,
        )?;
        windowing.for_each_batch(&texts, progress, |windows| {
            let to_sequence = |window: &Window| {
                let (sequence, _) =
                    self.tokenizer.build_input(None, &texts[window.text_index].ids[window.input.clone()]);
                Sequence {
                    output_rows: (0..if self.use_cls_pooling { 1 } else { sequence.ids.len() }).collect(),
                    ..sequence
                }
            };
            let batch: Vec<_> = windows.iter().map(to_sequence).collect();
            let hidden_states = to_finite_vec(self.runtime.run(|| self.model.forward(&batch)))?;
            let mut rows = hidden_states.chunks(sum.len());
            for (window, sequence) in windows.iter().zip(&batch) {
                let weight = window.scored.len() as f32 / sequence.output_rows.len() as f32;
                for row in rows.by_ref().take(sequence.output_rows.len()) {
                    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
                }
                if window.scored.end == texts[window.text_index].ids.len() {
                    let norm =
                        sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                    sum.iter_mut().for_each(|value| *value /= norm);
                    on_embedding(window.text_index, &sum);
                    sum.fill(0.0);
                }
            }
            Ok(())
        })
    }
}
