//! A vector for a text.

use super::numbers;
use crate::architectures::bert::Encoder;
use crate::stack::Sequence;
use crate::vocabulary::Vocabulary;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, OnProgress, Result, Role, Runtime};

/// Sentence encoders are trained on short texts, whatever their position tables allow.
const LONGEST_WINDOW: usize = 254;

/// Turns texts into vectors whose cosine says how alike they are.
pub struct Embedder {
    model: Encoder,
    /// Whether the first token's state is the vector, and not the mean of all.
    takes_first: bool,
    vocabulary: Vocabulary,
    runtime: Runtime,
}

impl Embedder {
    /// From any encoder, pooled as its sentence-transformers config says, or else by the mean.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let vocabulary = Vocabulary::load(checkpoint)?;
        let model = Encoder::load(checkpoint, Role::Vectors, runtime)?;
        let pooling = checkpoint.optional_json("1_Pooling/config.json")?;
        let takes_first = pooling["pooling_mode_cls_token"] == true || pooling["pooling_mode"] == "cls";
        Ok(Self { model, takes_first, vocabulary, runtime: runtime.clone() })
    }

    /// Gives `take` each text's index and unit vector, in order. A long text has the mean of its windows', and one
    /// without tokens is passed over.
    pub fn embed(
        &self,
        texts: &[String],
        progress: OnProgress<'_>,
        take: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        let texts = texts.iter().map(|text| self.vocabulary.tokens(text)).collect::<Result<Vec<_>>>()?;
        let mut sum = vec![0.0; self.model.stack.tokens.dim(1)?];
        let windowing =
            Windowing::new(self.model.stack.window, self.vocabulary.overhead(None), LONGEST_WINDOW, true)?;
        windowing.each_batch(&texts, progress, |windows| {
            let framed = |window: &Window| {
                let (sequence, _) = self.vocabulary.frame(None, &texts[window.text].ids[window.read.clone()]);
                Sequence {
                    wanted: (0..if self.takes_first { 1 } else { sequence.ids.len() }).collect(),
                    ..sequence
                }
            };
            let batch: Vec<_> = windows.iter().map(framed).collect();
            let states = numbers(self.runtime.run(|| self.model.forward(&batch)))?;
            let mut rows = states.chunks(sum.len());
            for (window, sequence) in windows.iter().zip(&batch) {
                let weight = window.own.len() as f32 / sequence.wanted.len() as f32;
                for row in rows.by_ref().take(sequence.wanted.len()) {
                    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
                }
                if window.own.end == texts[window.text].ids.len() {
                    let length =
                        sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                    sum.iter_mut().for_each(|value| *value /= length);
                    take(window.text, &sum);
                    sum.fill(0.0);
                }
            }
            Ok(())
        })
    }
}
