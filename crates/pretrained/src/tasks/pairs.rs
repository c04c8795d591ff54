//! How well passages answer a query, by a model that reads both at once.

use super::numbers;
use crate::architectures::bert::Encoder;
use crate::stack::Sequence;
use crate::vocabulary::Vocabulary;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, Error, OnProgress, Result, Role, Runtime};

/// Judges passages against a query.
pub struct CrossEncoder {
    model: Encoder,
    vocabulary: Vocabulary,
    runtime: Runtime,
}

impl CrossEncoder {
    /// From a sequence classifier with one label, or two of which the second means relevant.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let vocabulary = Vocabulary::load(checkpoint)?;
        let model = Encoder::load(checkpoint, Role::PairScore, runtime)?;
        if model.labels() > 2 {
            return Err(Error::Unsupported(format!(
                "it has {} labels, where a reranker has one or two",
                model.labels()
            )));
        }
        Ok(Self { model, vocabulary, runtime: runtime.clone() })
    }

    /// The log-odds that each passage is relevant. A long one has its best window's, and an empty one the least.
    pub fn score(&self, query: &str, passages: &[String], progress: OnProgress<'_>) -> Result<Vec<f32>> {
        let window = self.model.stack.window;
        let query = self.vocabulary.query(query, window)?;
        let texts = passages.iter().map(|text| self.vocabulary.tokens(text)).collect::<Result<Vec<_>>>()?;
        let mut scores = vec![None::<f32>; texts.len()];
        let windowing = Windowing::new(window, self.vocabulary.overhead(Some(&query)), 512, true)?;
        windowing.each_batch(&texts, progress, |windows| {
            let framed = |window: &Window| {
                let (sequence, _) =
                    self.vocabulary.frame(Some(&query), &texts[window.text].ids[window.read.clone()]);
                Sequence { wanted: vec![0], ..sequence }
            };
            let batch: Vec<_> = windows.iter().map(framed).collect();
            let logits = numbers(self.runtime.run(|| self.model.forward(&batch)))?;
            for (window, logits) in windows.iter().zip(logits.chunks(self.model.labels())) {
                let odds = if let [no, yes] = logits { yes - no } else { logits[0] };
                scores[window.text] = Some(scores[window.text].map_or(odds, |best| best.max(odds)));
            }
            Ok(())
        })?;
        let least = scores.iter().flatten().copied().reduce(f32::min).unwrap_or(0.0);
        Ok(scores.into_iter().map(|score| score.unwrap_or(least)).collect())
    }
}
