//! NN-ABS (Cheng & Lapata 2016): NN-WE's reader and decoder, writing any word of a vocabulary.
//!
//! ```text
//! g, c     from the decoder
//! o(t)     [words, output_size]         tanh(Wg g(t) + Wc c(t))
//! logits   [words, output_vocabulary]   Wo o(t)
//! ```
//!
//! The last layer is linear, since NN-WE's additive scorer would cost a tanh layer for each word of the vocabulary. The
//! softmax is whole, with no sampled negatives. A rarer word counts as the unknown one, which is never written.

use gistr_autograd::{Function, Parameter, Parameters, Tape, Var};
use gistr_pretrained::{Decoding, Ending};
use serde::{Deserialize, Serialize};

use super::decoder::{self, Attended, Author, Decoder};
use super::reader::Document;
use super::{Objective, Target, within};
use crate::layers::Linear;
use crate::text::Vocabulary;
use crate::{Builder, Folder, Result};

/// Its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's and the decoder's.
    #[serde(flatten)]
    pub decoder: decoder::Config,
    /// The width of o.
    pub output_size: usize,
    /// It writes this many of the commonest words.
    pub output_vocabulary: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.decoder.check()?;
        within("output_size", self.output_size, 1..=4096)?;
        within("output_vocabulary", self.output_vocabulary, 8..=1_000_000)
    }
}

/// A document and its summary.
pub struct Example {
    /// The document.
    pub document: Document,
    /// The summary's ids.
    pub targets: Vec<u32>,
}

/// The abstractive baseline.
pub struct NnAbs {
    decoder: Decoder,
    of_state: Linear,
    of_context: Linear,
    /// `Wo` and its bias.
    output: (Parameter, Parameter),
    words: usize,
}

impl NnAbs {
    /// With the weights that `builder` gives.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (size, words) =
            (config.decoder.reader.document_size, config.output_vocabulary.min(vocabulary.words.len()));
        Ok(Self {
            decoder: Decoder::new(config.decoder, vocabulary, builder)?,
            of_state: Linear::new(builder, "hidden.state", size, config.output_size)?,
            of_context: Linear::without_bias(builder, "hidden.context", size, config.output_size)?,
            output: (
                builder.weight("output.weight", words, config.output_size)?,
                builder.row("output.bias", words, 0.0)?,
            ),
            words,
        })
    }

    /// From a trained one's folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// `sentences` is not empty. `None` if it can write no word of `summary`.
    pub fn example(&self, sentences: &[String], summary: &str) -> Option<Example> {
        let (article, reader) = (self.decoder.article(sentences), &self.decoder.reader);
        let writable = |id: u32| if (id as usize) < self.words { id } else { Vocabulary::UNKNOWN };
        let targets = self
            .decoder
            .targets(&article.summary(summary), |word| Some(writable(reader.vocabulary.id(&word.key))))?;
        Some(Example { document: reader.document(&article.sentences), targets })
    }

    /// o
    fn hidden(&self, tape: &Tape<'_>, Attended { states, contexts }: &Attended) -> Var {
        tape.apply(
            Function::Tanh,
            &tape.add(&self.of_state.forward(tape, states), &self.of_context.forward(tape, contexts)),
        )
    }
}

impl Objective for NnAbs {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let pairs: Vec<_> = batch.iter().map(|example| (&example.document, &example.targets[..])).collect();
        let targets: Vec<u32> = batch.iter().flat_map(|example| &example.targets).copied().collect();
        let (_, attended) = self.decoder.follow(tape, &pairs);
        tape.vocabulary_loss(&self.hidden(tape, &attended), self.output.0, self.output.1, &targets)
    }
}

impl Author for NnAbs {
    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn write(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &Decoding,
    ) -> Result<(String, Ending)> {
        let (tape, article, reader) =
            (&Tape::reading(parameters), self.decoder.article(sentences), &self.decoder.reader);
        let words = (0..).zip(&reader.vocabulary.words[..self.words]);
        let tokens: Vec<_> = words
            .map(|(id, key)| (id, article.entities.restore(key).filter(|_| id > Vocabulary::END)))
            .collect();
        let reading = reader.read(tape, [&reader.document(&article.sentences)].into_iter());
        self.decoder.search(tape, &reading, &tokens, decoding, &|attended, _| {
            tape.linear(&self.hidden(tape, attended), self.output.0, Some(self.output.1))
        })
    }
}

impl Target for Example {
    fn length(&self) -> usize {
        self.targets.len()
    }

    fn predictions(&self) -> usize {
        self.targets.len()
    }
}
