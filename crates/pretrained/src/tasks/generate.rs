//! Text from a prompt.

use std::ops::ControlFlow;

use gistr_kernels::Memory;
use serde_json::Value;

use super::chat::Chat;
use super::numbers;
use crate::architectures::Predictor;
use crate::decode::{self, Decoding, Ending, Steps};
use crate::stack::{Cache, Sequence};
use crate::vocabulary::Vocabulary;
use crate::{Checkpoint, Error, OnProgress, Result, Runtime, report};

/// A decoder reads its prompt this many tokens at a time, to bound memory and to show progress.
const PROMPT_STEP: usize = 512;

/// How a model is asked for a summary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    /// It turns a text into another, after this prefix.
    TextToText(String),
    /// It follows an instruction.
    Chat,
    /// It goes on from where the prompt ends.
    Continuation,
}

/// Writes text.
pub struct Generator {
    model: Predictor,
    vocabulary: Vocabulary,
    chat: Option<Chat>,
    style: Style,
    decoding: Decoding,
    /// The decoder's first token, if there is an encoder.
    start: u32,
    runtime: Runtime,
}

impl Generator {
    /// From a GPT-2, Llama, T5 or BART model.
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        let vocabulary = Vocabulary::load(checkpoint)?;
        let model = Predictor::load(checkpoint, runtime)?;
        let (config, generation) = (&checkpoint.config, checkpoint.optional_json("generation_config.json")?);
        // The first that has a setting decides it, as in transformers' summarization pipeline.
        let places = [&config["task_specific_params"]["summarization"], &generation, config];
        let setting = |key: &str| {
            places.iter().map(|place| &place[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
        };
        let (chat, style) = if model.encoder.is_some() {
            (None, Style::TextToText(setting("prefix").as_str().unwrap_or_default().trim_start().to_owned()))
        } else {
            Chat::load(checkpoint, &vocabulary.tokenizer)?
                .map_or((None, Style::Continuation), |chat| (Some(chat), Style::Chat))
        };
        let start = ["decoder_start_token_id", "bos_token_id", "pad_token_id"]
            .iter()
            .find_map(|key| setting(key).as_u64());
        let decoding = Decoding::from_settings(&setting, model.encoder.is_some());
        Ok(Self {
            model,
            vocabulary,
            chat,
            style,
            decoding,
            start: start.unwrap_or(0) as u32,
            runtime: runtime.clone(),
        })
    }

    /// How it is asked for a summary.
    pub fn style(&self) -> &Style {
        &self.style
    }

    /// The way to decode that its makers give.
    pub fn decoding(&self) -> &Decoding {
        &self.decoding
    }

    /// The most tokens that it can write at all.
    pub fn longest_output(&self) -> usize {
        if self.model.encoder.is_some() {
            self.model.decoder.window - 1
        } else {
            self.model.decoder.window / 2
        }
    }

    /// The most tokens of a prompt, if it is to write `output` more.
    pub fn longest_prompt(&self, output: usize) -> usize {
        self.model
            .encoder
            .as_ref()
            .map_or(self.model.decoder.window.saturating_sub(output), |encoder| encoder.window)
    }

    /// The most tokens that it can write after a prompt of this length.
    pub fn room_after(&self, prompt: usize) -> usize {
        let shared = if self.model.encoder.is_some() { 0 } else { prompt };
        self.model.decoder.window.saturating_sub(shared).min(self.longest_output())
    }

    /// The tokens of `text` by itself.
    pub fn count(&self, text: &str) -> Result<usize> {
        Ok(self.vocabulary.tokens(text)?.ids.len())
    }

    /// What the model reads for `prompt`, with its special tokens.
    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        match &self.chat {
            Some(chat) => chat.frame(prompt),
            None => Ok(self.vocabulary.frame(None, &self.vocabulary.tokens(prompt)?.ids).0.ids),
        }
    }

    /// The text of `ids`, without special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        Ok(self.vocabulary.tokenizer.decode(ids, true)?)
    }

    /// Gives `take` each token as soon as it is certain, until the text ends or `take` breaks.
    pub fn generate(
        &self,
        prompt: &[u32],
        decoding: &Decoding,
        progress: OnProgress<'_>,
        take: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let mut decoding = decoding.clone();
        decoding.most_tokens = decoding.most_tokens.min(self.longest_output());
        let most = self.longest_prompt(decoding.most_tokens);
        if prompt.len() > most {
            return Err(Error::TooLong { what: "prompt", tokens: prompt.len(), most });
        }
        let decoder = &self.model.decoder;
        let mut run = Run {
            generator: self,
            caches: vec![Cache::default()],
            source: Vec::new(),
            steps: 0,
            most_steps: decoding.most_tokens,
            progress,
        };
        let (last, earlier) = prompt.split_last().unwrap_or((&self.start, &[]));
        let (first, begun) = if let Some(encoder) = &self.model.encoder {
            report(progress, "reading", 0, prompt.len())?;
            let batch = [Sequence::ending(prompt.to_vec(), prompt.len())];
            run.source = self.runtime.run(|| decoder.remember_source(&encoder.forward(&batch)?))?;
            (self.start, vec![self.start])
        } else {
            for (index, part) in earlier.chunks(PROMPT_STEP).enumerate() {
                report(progress, "reading", index * PROMPT_STEP, prompt.len())?;
                self.runtime
                    .run(|| decoder.go_on(&[Sequence::ending(part.to_vec(), 1)], &mut run.caches, &[]))?;
            }
            // A summary may repeat its source, so the prompt's n-grams are not barred.
            (*last, Vec::new())
        };
        report(progress, "reading", prompt.len(), prompt.len())?;
        let ending = decode::run(&mut run, first, &begun, &decoding, take)?;
        report(progress, "writing", run.most_steps, run.most_steps)?;
        Ok(ending)
    }
}

struct Run<'a> {
    generator: &'a Generator,
    caches: Vec<Cache>,
    source: Vec<Memory>,
    steps: usize,
    most_steps: usize,
    progress: OnProgress<'a>,
}

impl Steps for Run<'_> {
    fn advance(&mut self, next: &[(usize, u32)]) -> Result<Vec<f32>> {
        report(self.progress, "writing", self.steps, self.most_steps)?;
        self.steps += 1;
        // The last child of each parent takes its cache, and the others copy it.
        let mut old = std::mem::take(&mut self.caches);
        let is_needed = |parent: usize, from: usize| next[from..].iter().any(|(other, _)| *other == parent);
        (0..old.len())
            .filter(|&parent| !is_needed(parent, 0))
            .for_each(|parent| old[parent] = Cache::default());
        for (at, &(parent, _)) in next.iter().enumerate() {
            self.caches.push(if is_needed(parent, at + 1) {
                old[parent].clone()
            } else {
                std::mem::take(&mut old[parent])
            });
        }
        let batch: Vec<_> = next.iter().map(|&(_, token)| Sequence::ending(vec![token], 1)).collect();
        let model = &self.generator.model;
        self.generator.runtime.run(|| {
            numbers(model.head.forward(&model.decoder.go_on(&batch, &mut self.caches, &self.source)?))
        })
    }
}
