//! NN-ABS (Cheng & Lapata 2016): NN-WE's reader and decoder, with a softmax over a fixed vocabulary.
//!
//! ```text
//! g, c     from the decoder
//! o(t)     [words, output_size]         tanh(Wg g(t) + Wc c(t))
//! logits   [words, output_vocabulary]   Wo o(t)
//! ```
//!
//! The last layer is linear, because NN-WE's additive scorer would cost a tanh layer per vocabulary word. The
//! loss uses the full softmax, without negative sampling. A word outside the output vocabulary becomes the
//! unknown word, which is never generated.

use gistr_autograd::{Function, Parameter, Parameters, Tape, Var};
use gistr_pretrained::{FinishReason, GenerationConfig};
use serde::{Deserialize, Serialize};

use super::decoder::{self, Decoder, DecoderOutput, SummaryGenerator};
use super::reader::Document;
use super::{Objective, TrainingExample, check_range};
use crate::layers::Linear;
use crate::text::Vocabulary;
use crate::{Builder, Folder, Result};

/// The hyperparameters of NN-ABS.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The hyperparameters of the reader and the decoder.
    #[serde(flatten)]
    pub decoder: decoder::Config,
    /// The size of the hidden layer `o`.
    pub output_size: usize,
    /// The size of the output vocabulary, which holds the most frequent words.
    pub output_vocabulary: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.decoder.check()?;
        check_range("output_size", self.output_size, 1..=4096)?;
        check_range("output_vocabulary", self.output_vocabulary, 8..=1_000_000)
    }
}

/// A document and its summary.
#[derive(Serialize, Deserialize)]
pub struct Example {
    /// The source document.
    pub document: Document,
    /// The summary's word ids.
    pub targets: Vec<u32>,
}

/// The abstractive baseline.
pub struct NnAbs {
    decoder: Decoder,
    state_proj: Linear,
    context_proj: Linear,
    /// `Wo` and its bias.
    output: (Parameter, Parameter),
    output_vocab_size: usize,
}

impl NnAbs {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (size, output_vocab_size) =
            (config.decoder.reader.document_size, config.output_vocabulary.min(vocabulary.words.len()));
        Ok(Self {
            decoder: Decoder::new(config.decoder, vocabulary, builder)?,
            state_proj: Linear::new(builder, "hidden.state", size, config.output_size)?,
            context_proj: Linear::without_bias(builder, "hidden.context", size, config.output_size)?,
            output: (
                builder.weight("output.weight", output_vocab_size, config.output_size)?,
                builder.constant_row("output.bias", output_vocab_size, 0.0)?,
            ),
            output_vocab_size,
        })
    }

    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// Builds a training example. `sentences` must not be empty. Returns `None` if `summary` has no words.
    pub fn example(&self, sentences: &[String], summary: &str) -> Option<Example> {
        let (document, reader) = (self.decoder.tokenize(sentences), &self.decoder.reader);
        let clamp_to_output_vocab =
            |id: u32| if (id as usize) < self.output_vocab_size { id } else { Vocabulary::UNKNOWN };
        let targets = self.decoder.targets(&document.tokenize_summary(summary), |word| {
            Some(clamp_to_output_vocab(reader.vocabulary.id(&word.key)))
        })?;
        Some(Example { document: reader.to_ids(&document.sentences), targets })
    }

    /// Computes the hidden layer `o`.
    fn hidden(&self, tape: &Tape<'_>, DecoderOutput { hidden_states, contexts }: &DecoderOutput) -> Var {
        tape.apply(
            Function::Tanh,
            &tape.add(
                &self.state_proj.forward(tape, hidden_states),
                &self.context_proj.forward(tape, contexts),
            ),
        )
    }
}

impl Objective for NnAbs {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let pairs: Vec<_> = batch.iter().map(|example| (&example.document, &example.targets[..])).collect();
        let targets: Vec<u32> = batch.iter().flat_map(|example| &example.targets).copied().collect();
        let (_, decoded) = self.decoder.teacher_forced(tape, &pairs);
        tape.linear_cross_entropy(&self.hidden(tape, &decoded), self.output.0, self.output.1, &targets)
    }
}

impl SummaryGenerator for NnAbs {
    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn generate(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &GenerationConfig,
    ) -> Result<(String, FinishReason)> {
        let (tape, document, reader) =
            (&Tape::inference(parameters), self.decoder.tokenize(sentences), &self.decoder.reader);
        let words = (0..).zip(&reader.vocabulary.words[..self.output_vocab_size]);
        let tokens: Vec<_> = words
            .map(|(id, key)| (id, document.entities.restore(key).filter(|_| id > Vocabulary::END)))
            .collect();
        let encoded = reader.forward(tape, [&reader.to_ids(&document.sentences)].into_iter());
        self.decoder.beam_search(tape, &encoded, &tokens, decoding, &|decoded, _| {
            tape.linear(&self.hidden(tape, decoded), self.output.0, Some(self.output.1))
        })
    }
}

impl TrainingExample for Example {
    fn length(&self) -> usize {
        self.targets.len()
    }

    fn num_predictions(&self) -> usize {
        self.targets.len()
    }
}
