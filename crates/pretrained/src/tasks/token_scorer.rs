//! Scores each token by its loss under a causal or masked language model, or by a classifier's probability of
//! keeping it.

use gistr_kernels::log_softmax;

use super::to_finite_vec;
use crate::architectures::{Encoder, LanguageModel};
use crate::tokenizer::{ModelTokenizer, Tokens};
use crate::transformer::Sequence;
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, Error, OnProgress, Result, Runtime, Task};

/// A masked language model scores a text in this many passes, each of which masks every fourth word.
const MASKING_PASSES: usize = 4;
const MAX_WINDOW: usize = 1024;
/// A query lowers the loss of only the first mention of a word in a window, and its effect fades with
/// distance, so these windows are short.
const MAX_WINDOW_WITH_QUERY: usize = 192;

/// The score of one token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoredToken {
    /// The index of the text that the token belongs to.
    pub text_index: usize,
    /// The byte offset in that text at which the token ends.
    pub end: usize,
    /// The token's loss in nats or, for a classifier, the probability of keeping it.
    pub score: f32,
    /// How much conditioning on the query lowers the token's loss. It is 0 without a query.
    pub loss_reduction: f32,
}

/// Scores every token of some texts.
pub struct TokenScorer {
    model: Model,
    tokenizer: ModelTokenizer,
    runtime: Runtime,
}

enum Model {
    CausalLm { model: Box<LanguageModel>, bos_token: u32 },
    MaskedLm { model: Encoder, mask_token: u32 },
    Classifier { model: Encoder, keep_label: usize },
}

impl TokenScorer {
    /// Loads a model for `task`, which must be [`Task::CausalLm`], [`Task::MaskedLm`] or
    /// [`Task::TokenClassification`].
    pub fn load(checkpoint: &Checkpoint<'_>, task: Task, runtime: &Runtime) -> Result<Self> {
        let tokenizer = ModelTokenizer::load(checkpoint)?;
        let config = &checkpoint.config;
        let model = match task {
            Task::CausalLm if checkpoint.task() == Task::CausalLm => {
                let bos_token = config["bos_token_id"].as_u64().or(config["eos_token_id"].as_u64());
                let bos_token = bos_token
                    .ok_or_else(|| checkpoint.bad_config("it has no bos_token_id to start a text with"))?;
                Model::CausalLm {
                    model: Box::new(LanguageModel::load(checkpoint, runtime)?),
                    bos_token: bos_token as u32,
                }
            }
            Task::MaskedLm => {
                let mask_token = ["[MASK]", "<mask>"]
                    .iter()
                    .find_map(|mask_token| tokenizer.inner.token_to_id(mask_token));
                let mask_token = mask_token
                    .ok_or_else(|| Error::Unsupported("its tokenizer has no [MASK] or <mask>".to_owned()))?;
                Model::MaskedLm { model: Encoder::load(checkpoint, task, runtime)?, mask_token }
            }
            Task::TokenClassification => {
                let model = Encoder::load(checkpoint, task, runtime)?;
                if model.num_labels() != 2 {
                    return Err(Error::Unsupported(format!(
                        "it has {} labels, where drop and keep are needed",
                        model.num_labels()
                    )));
                }
                let keep_is_first =
                    config["id2label"]["0"].as_str().is_some_and(|label| label.eq_ignore_ascii_case("keep"));
                Model::Classifier { model, keep_label: usize::from(!keep_is_first) }
            }
            _ => return Err(Error::Unsupported("this needs a GPT-2, Llama or Qwen model".to_owned())),
        };
        Ok(Self { model, tokenizer, runtime: runtime.clone() })
    }

    /// Calls `on_token` with the score of every token of `texts`, in order. A classifier ignores `query`.
    pub fn score(
        &self,
        texts: &[String],
        query: Option<&str>,
        progress: OnProgress<'_>,
        on_token: &mut dyn FnMut(ScoredToken),
    ) -> Result<()> {
        let (max_positions, query) = match &self.model {
            Model::CausalLm { model, .. } => {
                (model.decoder.max_positions, query.map(|query| format!("{query}\n")))
            }
            Model::MaskedLm { model, .. } => (model.transformer.max_positions, query.map(str::to_owned)),
            Model::Classifier { model, .. } => (model.transformer.max_positions, None),
        };
        let query = query.map(|query| self.tokenizer.tokenize_query(&query, max_positions)).transpose()?;
        let query = query.as_deref();
        let is_causal = matches!(self.model, Model::CausalLm { .. });
        // A causal model's BOS token needs no extra room, because the last token predicts nothing and is
        // dropped from the input.
        let overhead =
            if is_causal { query.map_or(0, <[u32]>::len) } else { self.tokenizer.num_added_tokens(query) };
        let max_window = if query.is_some() { MAX_WINDOW_WITH_QUERY } else { MAX_WINDOW };
        let texts = texts.iter().map(|text| self.tokenizer.tokenize(text)).collect::<Result<Vec<_>>>()?;
        Windowing::new(max_positions, overhead, max_window, !is_causal)?.for_each_batch(
            &texts,
            progress,
            |windows| {
                let run = |query| self.runtime.run(|| self.score_windows(&texts, windows, query));
                let scores = run(None)?;
                let with_query = if query.is_some() { run(query)? } else { scores.clone() };
                let positions =
                    windows.iter().flat_map(|window| window.scored.clone().map(|i| (window.text_index, i)));
                for ((text_index, i), (score, with_query)) in
                    positions.zip(scores.into_iter().zip(with_query))
                {
                    on_token(ScoredToken {
                        text_index,
                        end: texts[text_index].end_offsets[i] as usize,
                        score,
                        loss_reduction: score - with_query,
                    });
                }
                Ok(())
            },
        )
    }

    /// Returns a score for each token in the windows' `scored` ranges.
    fn score_windows(&self, texts: &[Tokens], windows: &[Window], query: Option<&[u32]>) -> Result<Vec<f32>> {
        let input = |window: &Window| &texts[window.text_index].ids[window.input.clone()];
        let to_sequence = |window: &Window| {
            let (sequence, start) = self.tokenizer.build_input(query, input(window));
            Sequence {
                output_rows: window.scored.clone().map(|i| start + i - window.input.start).collect(),
                ..sequence
            }
        };
        match &self.model {
            Model::CausalLm { model, bos_token } => {
                let shifted = |window: &Window| {
                    let ids =
                        [&[*bos_token], query.unwrap_or_default(), &input(window)[..window.input.len() - 1]]
                            .concat();
                    Sequence::with_last_outputs(ids, window.scored.len())
                };
                let targets: Vec<u32> = windows
                    .iter()
                    .flat_map(|window| texts[window.text_index].ids[window.scored.clone()].to_vec())
                    .collect();
                let hidden_states =
                    model.decoder.forward(&windows.iter().map(shifted).collect::<Vec<_>>())?;
                to_finite_vec(model.lm_head.cross_entropy(&hidden_states, &targets))
            }
            Model::MaskedLm { model, mask_token } => {
                let passes: Vec<_> = windows
                    .iter()
                    .map(|window| assign_passes(&texts[window.text_index].starts_word[window.scored.clone()]))
                    .collect();
                masked_losses(
                    model,
                    *mask_token,
                    &windows.iter().map(to_sequence).collect::<Vec<_>>(),
                    &passes,
                )
            }
            Model::Classifier { model, keep_label } => {
                let mut logits =
                    to_finite_vec(model.forward(&windows.iter().map(to_sequence).collect::<Vec<_>>()))?;
                logits.chunks_mut(2).for_each(log_softmax);
                Ok(logits.chunks(2).map(|pair| pair[*keep_label].exp()).collect())
            }
        }
    }
}

/// Assigns each token to the pass that masks it. A word's subword tokens are masked together, because one
/// would give the others away.
fn assign_passes(starts_word: &[bool]) -> Vec<usize> {
    let mut words = 0;
    let pass = |&is_start| {
        words += usize::from(is_start);
        words % MASKING_PASSES
    };
    starts_word.iter().map(pass).collect()
}

/// Returns the loss of each output row of `sequences`, measured in the pass that `passes` assigns it to.
fn masked_losses(
    model: &Encoder,
    mask_token: u32,
    sequences: &[Sequence],
    passes: &[Vec<usize>],
) -> Result<Vec<f32>> {
    let mut losses = vec![0.0; passes.iter().map(Vec::len).sum()];
    for pass in 0..MASKING_PASSES {
        let (mut batch, mut targets) = (Vec::new(), Vec::new());
        for (sequence, passes) in sequences.iter().zip(passes) {
            let output_rows = sequence
                .output_rows
                .iter()
                .zip(passes)
                .filter(|(_, assigned)| **assigned == pass)
                .map(|(row, _)| *row);
            let mut masked = Sequence { output_rows: output_rows.collect(), ..sequence.clone() };
            targets.extend(
                masked.output_rows.iter().map(|&row| std::mem::replace(&mut masked.ids[row], mask_token)),
            );
            batch.extend((!masked.output_rows.is_empty()).then_some(masked));
        }
        if !batch.is_empty() {
            let positions =
                losses.iter_mut().zip(passes.iter().flatten()).filter(|(_, assigned)| **assigned == pass);
            positions
                .zip(to_finite_vec(model.cross_entropy(&batch, &targets))?)
                .for_each(|((slot, _), loss)| *slot = loss);
        }
    }
    Ok(losses)
}
