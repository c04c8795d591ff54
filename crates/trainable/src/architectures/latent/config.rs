//! The kinds of latent, and their settings.

use serde::{Deserialize, Serialize};

use crate::architectures::{language, within};
use crate::{Error, Result};

/// Where a line's symbols come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It has none.
    None,
    /// The method `lead`.
    Lead,
    /// The method `random`.
    Random,
    /// The method `tfidf`, with the training lines as its corpus.
    Tfidf,
    /// The method `lm`, with a trained model.
    Lm,
    /// The method `bi-lm`, with a trained model.
    BiLm,
    /// The method `auto`.
    Auto,
    /// A controller that learns which words to keep.
    Rl,
    /// The nearest entries of a codebook.
    VqVae,
    /// Bits.
    Semhash,
}

impl Kind {
    /// As on the command line.
    pub fn name(self) -> &'static str {
        ["none", "lead", "random", "tfidf", "lm", "bi-lm", "auto", "rl", "vq-vae", "semhash"][self as usize]
    }

    /// Whether one of gistr's methods, of the same name, picks them.
    pub fn is_method(self) -> bool {
        matches!(self, Self::Lead | Self::Random | Self::Tfidf | Self::Lm | Self::BiLm | Self::Auto)
    }

    /// Whether they are codes, and not words.
    pub fn is_code(self) -> bool {
        matches!(self, Self::VqVae | Self::Semhash)
    }
}

/// What is kept of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// Words of a sentence.
    Word,
    /// Sentences of a paragraph.
    Sentence,
}

/// Its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// Those of each of its Transformers.
    #[serde(flatten)]
    pub shape: language::Config,
    /// Where the symbols come from.
    pub latent: Kind,
    /// What they are.
    pub unit: Unit,
    /// How many times fewer they are than the units of the longest line.
    pub factor: usize,
    /// How many that makes.
    pub symbols: usize,
    /// The code of the lines' language, which the methods stem by.
    pub language: String,
    /// Whether it has a language model of the symbols, to generate them with.
    pub prior: bool,
    /// The logarithm, to base 2, of the number of codes.
    pub bits: usize,
    /// The weight of a loss that keeps the compressor's outputs uncorrelated. Without it they use a few dozen codes.
    pub whiteness: f64,
    /// For `vq-vae`: the size of a code's vector.
    pub code_size: usize,
    /// For `rl`: the size of the controller's LSTM.
    pub controller_size: usize,
    /// For `rl`: after each so many steps, the controller takes half as many.
    pub turn: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.shape.check()?;
        within("factor", self.factor, 1..=256)?;
        within("symbols", self.symbols, 1..=self.shape.longest.div_ceil(self.factor))?;
        within("bits", self.bits, 1..=16)?;
        within("whiteness", self.whiteness, 0.0..=100.0)?;
        within("code_size", self.code_size, 2..=1024)?;
        within("controller_size", self.controller_size, 1..=4096)?;
        within("turn", self.turn, 2..=1 << 20)?;
        if self.unit == Unit::Sentence && !self.latent.is_method() && self.latent != Kind::None {
            let name = self.latent.name();
            return Err(Error::Setting(format!(
                "{name} cannot keep sentences; lead, random, tfidf, lm, bi-lm and auto can"
            )));
        }
        Ok(())
    }
}
