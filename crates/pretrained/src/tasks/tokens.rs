//! A score for each token: its loss under a causal or a masked model, or a classifier's chance of keeping it.

use gistr_kernels::log_softmax;

use super::numbers;
use crate::architectures::Predictor;
use crate::architectures::bert::Encoder;
use crate::stack::Sequence;
use crate::vocabulary::{Tokens, Vocabulary};
use crate::windows::{Window, Windowing};
use crate::{Checkpoint, Error, OnProgress, Result, Role, Runtime};

/// A masked model hides every fourth word in each of four passes.
const PASSES: usize = 4;
const LONGEST_WINDOW: usize = 1024;
/// A query eases only the first mention of a word in a window, and less from afar, so windows are short.
const LONGEST_WINDOW_WITH_QUERY: usize = 192;

/// One token of one text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoredToken {
    /// The index of its text.
    pub text: usize,
    /// The byte that it ends at.
    pub end: usize,
    /// Its loss in nats, or its chance of being kept.
    pub score: f32,
    /// How much lower its loss is after the query.
    pub eased: f32,
}

/// Scores every token of some texts.
pub struct TokenScorer {
    model: Model,
    vocabulary: Vocabulary,
    runtime: Runtime,
}

enum Model {
    Causal { model: Predictor, start: u32 },
    Masked { model: Encoder, mask: u32 },
    Classifier { model: Encoder, keep: usize },
}

impl TokenScorer {
    /// `role` is [`Role::Causal`], [`Role::Masked`] or [`Role::TokenLabels`].
    pub fn load(checkpoint: &Checkpoint<'_>, role: Role, runtime: &Runtime) -> Result<Self> {
        let vocabulary = Vocabulary::load(checkpoint)?;
        let config = &checkpoint.config;
        let model = match role {
            Role::Causal if checkpoint.role() == Role::Causal => {
                let start = config["bos_token_id"].as_u64().or(config["eos_token_id"].as_u64());
                let start = start
                    .ok_or_else(|| checkpoint.bad_config("it has no bos_token_id to start a text with"))?;
                Model::Causal { model: Predictor::load(checkpoint, runtime)?, start: start as u32 }
            }
            Role::Masked => {
                let mask =
                    ["[MASK]", "<mask>"].iter().find_map(|mask| vocabulary.tokenizer.token_to_id(mask));
                let mask = mask
                    .ok_or_else(|| Error::Unsupported("its tokenizer has no [MASK] or <mask>".to_owned()))?;
                Model::Masked { model: Encoder::load(checkpoint, role, runtime)?, mask }
            }
            Role::TokenLabels => {
                let model = Encoder::load(checkpoint, role, runtime)?;
                if model.labels() != 2 {
                    return Err(Error::Unsupported(format!(
                        "it has {} labels, where drop and keep are needed",
                        model.labels()
                    )));
                }
                let is_first =
                    config["id2label"]["0"].as_str().is_some_and(|label| label.eq_ignore_ascii_case("keep"));
                Model::Classifier { model, keep: usize::from(!is_first) }
            }
            _ => return Err(Error::Unsupported("this needs a GPT-2 or Llama model".to_owned())),
        };
        Ok(Self { model, vocabulary, runtime: runtime.clone() })
    }

    /// Gives `take` every token of `texts`, in order. A classifier takes no account of `query`.
    pub fn score(
        &self,
        texts: &[String],
        query: Option<&str>,
        progress: OnProgress<'_>,
        take: &mut dyn FnMut(ScoredToken),
    ) -> Result<()> {
        let (window, query) = match &self.model {
            Model::Causal { model, .. } => (model.decoder.window, query.map(|query| format!("{query}\n"))),
            Model::Masked { model, .. } => (model.stack.window, query.map(str::to_owned)),
            Model::Classifier { model, .. } => (model.stack.window, None),
        };
        let query = query.map(|query| self.vocabulary.query(&query, window)).transpose()?;
        let query = query.as_deref();
        let is_causal = matches!(self.model, Model::Causal { .. });
        // A causal model's start token takes the place of the last one, which predicts nothing.
        let overhead =
            if is_causal { query.map_or(0, <[u32]>::len) } else { self.vocabulary.overhead(query) };
        let longest = if query.is_some() { LONGEST_WINDOW_WITH_QUERY } else { LONGEST_WINDOW };
        let texts = texts.iter().map(|text| self.vocabulary.tokens(text)).collect::<Result<Vec<_>>>()?;
        Windowing::new(window, overhead, longest, !is_causal)?.each_batch(&texts, progress, |windows| {
            let run = |query| self.runtime.run(|| self.score_windows(&texts, windows, query));
            let scores = run(None)?;
            let asked = if query.is_some() { run(query)? } else { scores.clone() };
            let places = windows.iter().flat_map(|window| window.own.clone().map(|at| (window.text, at)));
            for ((text, at), (score, asked)) in places.zip(scores.into_iter().zip(asked)) {
                take(ScoredToken { text, end: texts[text].ends[at] as usize, score, eased: score - asked });
            }
            Ok(())
        })
    }

    /// A score for each of the windows' own tokens.
    fn score_windows(&self, texts: &[Tokens], windows: &[Window], query: Option<&[u32]>) -> Result<Vec<f32>> {
        let read = |window: &Window| &texts[window.text].ids[window.read.clone()];
        let framed = |window: &Window| {
            let (sequence, start) = self.vocabulary.frame(query, read(window));
            Sequence {
                wanted: window.own.clone().map(|at| start + at - window.read.start).collect(),
                ..sequence
            }
        };
        match &self.model {
            Model::Causal { model, start } => {
                let shifted = |window: &Window| {
                    let ids = [&[*start], query.unwrap_or_default(), &read(window)[..window.read.len() - 1]]
                        .concat();
                    Sequence::ending(ids, window.own.len())
                };
                let targets: Vec<u32> = windows
                    .iter()
                    .flat_map(|window| texts[window.text].ids[window.own.clone()].to_vec())
                    .collect();
                let states = model.decoder.forward(&windows.iter().map(shifted).collect::<Vec<_>>())?;
                numbers(model.head.loss(&states, &targets))
            }
            Model::Masked { model, mask } => {
                let passes: Vec<_> = windows
                    .iter()
                    .map(|window| passes(&texts[window.text].starts_word[window.own.clone()]))
                    .collect();
                masked_losses(model, *mask, &windows.iter().map(framed).collect::<Vec<_>>(), &passes)
            }
            Model::Classifier { model, keep } => {
                let mut logits = numbers(model.forward(&windows.iter().map(framed).collect::<Vec<_>>()))?;
                logits.chunks_mut(2).for_each(log_softmax);
                Ok(logits.chunks(2).map(|pair| pair[*keep].exp()).collect())
            }
        }
    }
}

/// The pass that hides each token. A word's pieces are hidden together, or one would give the others away.
fn passes(starts_word: &[bool]) -> Vec<usize> {
    let mut words = 0;
    let pass = |&is_start| {
        words += usize::from(is_start);
        words % PASSES
    };
    starts_word.iter().map(pass).collect()
}

/// The loss of each wanted row of `sequences`, hidden in its one of `passes`.
fn masked_losses(
    model: &Encoder,
    mask: u32,
    sequences: &[Sequence],
    passes: &[Vec<usize>],
) -> Result<Vec<f32>> {
    let mut losses = vec![0.0; passes.iter().map(Vec::len).sum()];
    for pass in 0..PASSES {
        let (mut batch, mut targets) = (Vec::new(), Vec::new());
        for (sequence, passes) in sequences.iter().zip(passes) {
            let wanted =
                sequence.wanted.iter().zip(passes).filter(|(_, own)| **own == pass).map(|(row, _)| *row);
            let mut hidden = Sequence { wanted: wanted.collect(), ..sequence.clone() };
            targets.extend(hidden.wanted.iter().map(|&row| std::mem::replace(&mut hidden.ids[row], mask)));
            batch.extend((!hidden.wanted.is_empty()).then_some(hidden));
        }
        if !batch.is_empty() {
            let places = losses.iter_mut().zip(passes.iter().flatten()).filter(|(_, own)| **own == pass);
            places.zip(numbers(model.loss(&batch, &targets))?).for_each(|((place, _), loss)| *place = loss);
        }
    }
    Ok(losses)
}
