//! The kinds of latent, and their settings.

use serde::{Deserialize, Serialize};

use crate::architectures::{check_range, language};
use crate::{Error, Result};

/// How a line's latent symbols are obtained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// There is no latent, so the model is a plain language model.
    None,
    /// Extracted by the method `lead`.
    Lead,
    /// Extracted by the method `random`.
    Random,
    /// Extracted by the method `tfidf`, with the training lines as its corpus.
    Tfidf,
    /// Extracted by the method `lm`, with a trained language model.
    Lm,
    /// Extracted by the method `bi-lm`, with a trained bidirectional language model.
    BiLm,
    /// Extracted by the method `auto`.
    Auto,
    /// Extracted by a controller that is trained with REINFORCE.
    Rl,
    /// The nearest entries of a VQ-VAE codebook.
    VqVae,
    /// Binary codes from improved semantic hashing.
    Semhash,
}

impl Kind {
    /// Returns the name used on the command line.
    pub fn name(self) -> &'static str {
        ["none", "lead", "random", "tfidf", "lm", "bi-lm", "auto", "rl", "vq-vae", "semhash"][self as usize]
    }

    /// Whether gistr's extraction method of the same name selects the symbols.
    pub fn is_method(self) -> bool {
        matches!(self, Self::Lead | Self::Random | Self::Tfidf | Self::Lm | Self::BiLm | Self::Auto)
    }

    /// Whether the symbols are learned codes instead of words.
    pub fn is_code(self) -> bool {
        matches!(self, Self::VqVae | Self::Semhash)
    }
}

/// The unit that an extractive latent selects from a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// Words of a sentence.
    Word,
    /// Sentences of a paragraph.
    Sentence,
}

/// The hyperparameters of a latent-variable model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The hyperparameters of each of its Transformers.
    #[serde(flatten)]
    pub transformer: language::Config,
    /// How the symbols are obtained.
    pub latent: Kind,
    /// Whether a symbol is a word or a sentence.
    pub unit: Unit,
    /// The compression factor K: the number of units in the longest line per symbol.
    #[serde(rename = "factor")]
    pub compression_factor: usize,
    /// The number of symbols in a full plan.
    #[serde(rename = "symbols")]
    pub num_symbols: usize,
    /// The language code of the lines, which selects the extraction methods' stemmer.
    pub language: String,
    /// Whether to train a prior, which is a language model of the symbols that generation samples plans from.
    pub prior: bool,
    /// The number of bits in a code, so there are `2^bits` codes.
    pub bits: usize,
    /// The weight of the loss that decorrelates the compressor's outputs. Without it only a few dozen codes
    /// get used.
    #[serde(rename = "whiteness")]
    pub whitening_weight: f64,
    /// For `vq-vae`: the size of a codebook vector.
    pub code_size: usize,
    /// For `rl`: the hidden size of the controller's LSTM.
    pub controller_size: usize,
    /// For `rl`: after every this many main steps, the controller trains for half as many.
    #[serde(rename = "turn")]
    pub controller_interval: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.transformer.check()?;
        check_range("factor", self.compression_factor, 1..=256)?;
        check_range(
            "symbols",
            self.num_symbols,
            1..=self.transformer.max_length.div_ceil(self.compression_factor),
        )?;
        check_range("bits", self.bits, 1..=16)?;
        check_range("whiteness", self.whitening_weight, 0.0..=100.0)?;
        check_range("code_size", self.code_size, 2..=1024)?;
        check_range("controller_size", self.controller_size, 1..=4096)?;
        check_range("turn", self.controller_interval, 2..=1 << 20)?;
        if self.unit == Unit::Sentence && !self.latent.is_method() && self.latent != Kind::None {
            let name = self.latent.name();
            return Err(Error::Setting(format!(
                "{name} cannot keep sentences; lead, random, tfidf, lm, bi-lm and auto can"
            )));
        }
        Ok(())
    }
}
