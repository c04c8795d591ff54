//! Text generation.

use std::ops::ControlFlow;

use gistr_kernels::KvCache;
use serde_json::Value;

use super::chat::ChatTemplate;
use super::to_finite_vec;
use crate::architectures::LanguageModel;
use crate::decode::{self, FinishReason, GenerationConfig, IncrementalDecoder};
use crate::tokenizer::ModelTokenizer;
use crate::transformer::{DecoderCache, Sequence};
use crate::{Checkpoint, Error, OnProgress, Result, Runtime, report_progress};

/// A decoder-only model prefills its KV cache this many tokens at a time, to bound memory and to report
/// progress.
const PREFILL_CHUNK: usize = 512;

/// The kind of prompt that a model expects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PromptStyle {
    /// An encoder-decoder takes the source text after this task prefix, such as "summarize: ".
    TextToText(String),
    /// A chat model takes an instruction in its chat template.
    Chat,
    /// A base language model continues the prompt.
    Continuation,
}

/// Generates text with a pretrained language model.
pub struct Generator {
    model: LanguageModel,
    tokenizer: ModelTokenizer,
    chat_template: Option<ChatTemplate>,
    prompt_style: PromptStyle,
    generation_config: GenerationConfig,
    /// The token that an encoder-decoder starts decoding from.
    decoder_start_token: u32,
    runtime: Runtime,
}

impl Generator {
    /// Loads a GPT-2, Llama, Qwen, T5 or BART model.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let tokenizer = ModelTokenizer::load(checkpoint)?;
        let model = LanguageModel::load(checkpoint, runtime)?;
        let (config, generation) = (&checkpoint.config, checkpoint.optional_json("generation_config.json")?);
        // The first section that has a setting wins, as in transformers' summarization pipeline.
        let sections = [&config["task_specific_params"]["summarization"], &generation, config];
        let setting = |key: &str| {
            sections
                .iter()
                .map(|section| &section[key])
                .find(|value| !value.is_null())
                .unwrap_or(&Value::Null)
        };
        let (chat_template, prompt_style) = if model.encoder.is_some() {
            (
                None,
                PromptStyle::TextToText(
                    setting("prefix").as_str().unwrap_or_default().trim_start().to_owned(),
                ),
            )
        } else {
            ChatTemplate::load(checkpoint, &tokenizer.inner)?
                .map_or((None, PromptStyle::Continuation), |chat_template| {
                    (Some(chat_template), PromptStyle::Chat)
                })
        };
        let decoder_start_token = ["decoder_start_token_id", "bos_token_id", "pad_token_id"]
            .iter()
            .find_map(|key| setting(key).as_u64());
        let generation_config = GenerationConfig::from_transformers(&setting, model.encoder.is_some());
        Ok(Self {
            model,
            tokenizer,
            chat_template,
            prompt_style,
            generation_config,
            decoder_start_token: decoder_start_token.unwrap_or(0) as u32,
            runtime: runtime.clone(),
        })
    }

    /// Returns the kind of prompt that the model expects.
    pub fn prompt_style(&self) -> &PromptStyle {
        &self.prompt_style
    }

    /// Returns the generation settings that were published with the model.
    pub fn generation_config(&self) -> &GenerationConfig {
        &self.generation_config
    }

    /// Returns the maximum number of tokens that the model can generate for any prompt.
    pub fn max_output_tokens(&self) -> usize {
        if self.model.encoder.is_some() {
            self.model.decoder.max_positions - 1
        } else {
            self.model.decoder.max_positions / 2
        }
    }

    /// Returns the maximum prompt length that leaves room to generate `output_len` tokens.
    pub fn max_prompt_tokens(&self, output_len: usize) -> usize {
        self.model
            .encoder
            .as_ref()
            .map_or(self.model.decoder.max_positions.saturating_sub(output_len), |encoder| {
                encoder.max_positions
            })
    }

    /// Returns the maximum number of tokens that the model can generate after a prompt of `prompt_len`
    /// tokens.
    pub fn max_output_tokens_after(&self, prompt_len: usize) -> usize {
        let used = if self.model.encoder.is_some() { 0 } else { prompt_len };
        self.model.decoder.max_positions.saturating_sub(used).min(self.max_output_tokens())
    }

    /// Counts the tokens of `text`, without special tokens.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.tokenizer.tokenize(text)?.ids.len())
    }

    /// Tokenizes `prompt`, adding the model's special tokens or chat template.
    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        match &self.chat_template {
            Some(chat_template) => chat_template.encode(prompt),
            None => Ok(self.tokenizer.build_input(None, &self.tokenizer.tokenize(prompt)?.ids).0.ids),
        }
    }

    /// Converts `ids` to text, skipping special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        Ok(self.tokenizer.inner.decode(ids, true)?)
    }

    /// Generates a response to `prompt`, and calls `on_token` with each token as soon as it is final.
    /// Generation stops at an EOS token, at the length limit, or when `on_token` returns `Break`.
    pub fn generate(
        &self,
        prompt: &[u32],
        generation_config: &GenerationConfig,
        progress: OnProgress<'_>,
        on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<FinishReason> {
        let mut generation_config = generation_config.clone();
        generation_config.max_new_tokens = generation_config.max_new_tokens.min(self.max_output_tokens());
        let max = self.max_prompt_tokens(generation_config.max_new_tokens);
        if prompt.len() > max {
            return Err(Error::TooLong { what: "prompt", tokens: prompt.len(), max });
        }
        let decoder = &self.model.decoder;
        let mut state = DecoderState {
            generator: self,
            caches: vec![DecoderCache::default()],
            encoder_caches: Vec::new(),
            steps: 0,
            max_steps: generation_config.max_new_tokens,
            progress,
        };
        if self.model.encoder.is_none() {
            generation_config.penalized_prompt = prompt.to_vec();
        }
        let (last, earlier) = prompt.split_last().unwrap_or((&self.decoder_start_token, &[]));
        let (first_token, prefix) = if let Some(encoder) = &self.model.encoder {
            report_progress(progress, "reading", 0, prompt.len())?;
            let batch = [Sequence::with_last_outputs(prompt.to_vec(), prompt.len())];
            state.encoder_caches =
                self.runtime.run(|| decoder.cross_attention_cache(&encoder.forward(&batch)?))?;
            (self.decoder_start_token, vec![self.decoder_start_token])
        } else {
            for (index, chunk) in earlier.chunks(PREFILL_CHUNK).enumerate() {
                report_progress(progress, "reading", index * PREFILL_CHUNK, prompt.len())?;
                self.runtime.run(|| {
                    decoder.forward_cached(
                        &[Sequence::with_last_outputs(chunk.to_vec(), 1)],
                        &mut state.caches,
                        &[],
                    )
                })?;
            }
            // A summary may quote its source, so the prompt's n-grams do not count as repeats.
            (*last, Vec::new())
        };
        report_progress(progress, "reading", prompt.len(), prompt.len())?;
        let finish_reason = decode::decode(&mut state, first_token, &prefix, &generation_config, on_token)?;
        report_progress(progress, "writing", state.max_steps, state.max_steps)?;
        Ok(finish_reason)
    }
}

/// The state of one call to [`Generator::generate`], with one cache per beam.
struct DecoderState<'a> {
    generator: &'a Generator,
    caches: Vec<DecoderCache>,
    encoder_caches: Vec<KvCache>,
    steps: usize,
    max_steps: usize,
    progress: OnProgress<'a>,
}

impl IncrementalDecoder for DecoderState<'_> {
    fn step(&mut self, next_tokens: &[(usize, u32)]) -> Result<Vec<f32>> {
        report_progress(self.progress, "writing", self.steps, self.max_steps)?;
        self.steps += 1;
        // Reorder the caches to follow the beams. A parent's last child takes over its cache, and the others
        // clone it.
        let mut parents = std::mem::take(&mut self.caches);
        let is_needed =
            |parent: usize, from: usize| next_tokens[from..].iter().any(|(other, _)| *other == parent);
        (0..parents.len())
            .filter(|&parent| !is_needed(parent, 0))
            .for_each(|parent| parents[parent] = DecoderCache::default());
        for (i, &(parent, _)) in next_tokens.iter().enumerate() {
            self.caches.push(if is_needed(parent, i + 1) {
                parents[parent].clone()
            } else {
                std::mem::take(&mut parents[parent])
            });
        }
        let batch: Vec<_> =
            next_tokens.iter().map(|&(_, token)| Sequence::with_last_outputs(vec![token], 1)).collect();
        let model = &self.generator.model;
        self.generator.runtime.run(|| {
            to_finite_vec(model.lm_head.forward(&model.decoder.forward_cached(
                &batch,
                &mut self.caches,
                &self.encoder_caches,
            )?))
        })
    }
}
