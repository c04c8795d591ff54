//! Sentence embeddings.

use super::to_finite_vec;
use crate::architectures::Encoder;
use crate::sentence_transformers::EmbeddingConfig;
use crate::tokenizer::{ModelTokenizer, Tokens};
use crate::transformer::Sequence;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, OnProgress, Result, Runtime, Task};

/// Sentence encoders are trained on short texts, even if their position embeddings allow longer ones.
const MAX_WINDOW: usize = 254;

/// Embeds texts as vectors whose cosine similarity measures how alike the texts are.
pub struct Embedder {
    model: Encoder,
    config: EmbeddingConfig,
    tokenizer: ModelTokenizer,
    runtime: Runtime,
}

impl Embedder {
    /// Loads an encoder. Its pooling and prompts follow its sentence-transformers config, and the pooling
    /// defaults to the mean.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        // The config is fetched first, so that a download never leaves the weights cached without it.
        let config = EmbeddingConfig::read(checkpoint)?;
        let tokenizer = ModelTokenizer::load(checkpoint)?;
        let model = Encoder::load(checkpoint, Task::FeatureExtraction, runtime)?;
        Ok(Self { model, config, tokenizer, runtime: runtime.clone() })
    }

    /// Returns false if the model's tokenizer shows that it knows only English. See
    /// [`ModelTokenizer::is_multilingual`].
    pub fn is_multilingual(&self) -> bool {
        self.tokenizer.is_multilingual()
    }

    /// Embeds passages. Calls `on_embedding` with each text's index and unit-length embedding, in order. A
    /// long text gets the weighted mean of its windows' embeddings. A text without tokens is skipped.
    pub fn embed(
        &self,
        texts: &[String],
        progress: OnProgress<'_>,
        on_embedding: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        self.embed_with_prompt(&self.config.prompts.passage, texts, progress, on_embedding)
    }

    /// Returns the unit-length embedding of a query, or `None` if it has no tokens. It differs from the
    /// embedding of the same text as a passage only if the model has different prompts for the two.
    pub fn embed_query(&self, query: &str, progress: OnProgress<'_>) -> Result<Option<Vec<f32>>> {
        let mut embedding = None;
        let mut keep = |_, values: &[f32]| embedding = Some(values.to_vec());
        self.embed_with_prompt(&self.config.prompts.query, &[query.to_owned()], progress, &mut keep)?;
        Ok(embedding)
    }

    fn embed_with_prompt(
        &self,
        prompt: &str,
        texts: &[String],
        progress: OnProgress<'_>,
        on_embedding: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        let prompt_ids = self.tokenize(prompt.to_owned())?.ids;
        let tokenize = |text: &String| self.tokenize_after(prompt, &prompt_ids, text);
        let (prefixes, texts): (Vec<_>, Vec<_>) = texts.iter().map(tokenize).collect::<Result<_>>()?;
        let hidden_size = self.model.transformer.token_embeddings.dims()[1];
        let windowing = Windowing::new(
            self.model.transformer.max_positions.min(self.config.max_seq_length),
            self.tokenizer.num_added_tokens(None) + prompt_ids.len(),
            MAX_WINDOW,
            true,
        )?;
        let to_sequence = |window: &Window| {
            let ids = &texts[window.text_index].ids[window.input.clone()];
            let (sequence, start) =
                self.tokenizer.build_input(None, &[prefixes[window.text_index], ids].concat());
            let prompt_end = if prompt.is_empty() { 0 } else { start + prompt_ids.len() };
            Sequence {
                output_rows: self.config.pooling.positions(sequence.ids.len(), prompt_end).collect(),
                ..sequence
            }
        };
        let mut sum = Vec::new();
        windowing.for_each_batch(&texts, progress, |windows| {
            let batch: Vec<_> = windows.iter().map(to_sequence).collect();
            let hidden_states = to_finite_vec(self.runtime.run(|| self.model.forward(&batch)))?;
            let mut rows = hidden_states.chunks(hidden_size);
            for (window, Sequence { output_rows, .. }) in windows.iter().zip(&batch) {
                let rows: Vec<_> = rows.by_ref().take(output_rows.len()).collect();
                let pooled = self.config.pooling.pool(&rows, output_rows[0]);
                sum.resize(pooled.len().min(self.config.truncate_dim), 0.0);
                let weight = window.scored.len() as f32;
                sum.iter_mut().zip(pooled).for_each(|(sum, value)| *sum += weight * value);
                if window.scored.end == texts[window.text_index].ids.len() {
                    let norm =
                        sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                    sum.iter_mut().for_each(|value| *value /= norm);
                    on_embedding(window.text_index, &sum);
                    sum.clear();
                }
            }
            Ok(())
        })
    }

    /// Returns the prompt's tokens, which start every window, and the tokens of `text`. The two are tokenized
    /// together, because the prompt's last space may become part of the text's first token.
    fn tokenize_after<'a>(
        &self,
        prompt: &str,
        prompt_ids: &'a [u32],
        text: &str,
    ) -> Result<(&'a [u32], Tokens)> {
        let mut ids = self.tokenize(format!("{prompt}{text}"))?.ids;
        let shared = ids.iter().zip(prompt_ids).take_while(|(id, prompt_id)| id == prompt_id).count();
        ids.drain(..shared);
        Ok((&prompt_ids[..shared], Tokens { ids, ..Tokens::default() }))
    }

    fn tokenize(&self, text: String) -> Result<Tokens> {
        self.tokenizer.tokenize(&if self.config.do_lower_case { text.to_lowercase() } else { text })
    }
}
