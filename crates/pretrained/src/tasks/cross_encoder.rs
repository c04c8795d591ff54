//! Reranking with a cross-encoder, which reads a query and a passage together.

use super::to_finite_vec;
use crate::architectures::Encoder;
use crate::tokenizer::ModelTokenizer;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, Error, OnProgress, Result, Runtime, Task};

/// Scores how relevant passages are to a query.
pub struct CrossEncoder {
    model: Encoder,
    tokenizer: ModelTokenizer,
    runtime: Runtime,
}

impl CrossEncoder {
    /// Loads a sequence classifier. It must have one label, or two of which the second means relevant.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let tokenizer = ModelTokenizer::load(checkpoint)?;
        let model = Encoder::load(checkpoint, Task::SequenceClassification, runtime)?;
        if model.num_labels() > 2 {
            return Err(Error::Unsupported(format!(
                "it has {} labels, where a reranker has one or two",
                model.num_labels()
            )));
        }
        Ok(Self { model, tokenizer, runtime: runtime.clone() })
    }

    /// Returns false if the model's tokenizer shows that it knows only English. See
    /// [`ModelTokenizer::is_multilingual`].
    pub fn is_multilingual(&self) -> bool {
        self.tokenizer.is_multilingual()
    }

    /// Returns the log-odds that each passage is relevant. A long passage gets the score of its best window,
    /// and an empty one gets the lowest score of any passage.
    pub fn score(&self, query: &str, passages: &[String], progress: OnProgress<'_>) -> Result<Vec<f32>> {
        let max_positions = self.model.transformer.max_positions;
        let query = self.tokenizer.tokenize_query(query, max_positions)?;
        let texts = passages.iter().map(|text| self.tokenizer.tokenize(text)).collect::<Result<Vec<_>>>()?;
        let mut scores = vec![None::<f32>; texts.len()];
        let windowing =
            Windowing::new(max_positions, self.tokenizer.num_added_tokens(Some(&query)), 512, true)?;
        windowing.for_each_batch(&texts, progress, |windows| {
            let to_sequence = |window: &Window| {
                self.tokenizer
                    .build_input(Some(&query), &texts[window.text_index].ids[window.input.clone()])
                    .0
            };
            let batch: Vec<_> = windows.iter().map(to_sequence).collect();
            let logits = to_finite_vec(self.runtime.run(|| self.model.classify(batch)))?;
            for (window, logits) in windows.iter().zip(logits.chunks(self.model.num_labels())) {
                let log_odds =
                    if let [irrelevant, relevant] = logits { relevant - irrelevant } else { logits[0] };
                scores[window.text_index] =
                    Some(scores[window.text_index].map_or(log_odds, |best| best.max(log_odds)));
            }
            Ok(())
        })?;
        let min_score = scores.iter().flatten().copied().reduce(f32::min).unwrap_or(0.0);
        Ok(scores.into_iter().map(|score| score.unwrap_or(min_score)).collect())
    }
}
