//! Any trained model of lines, with its words and weights.

use gistr_autograd::{Parameters, Tape};

use crate::architectures::bi_lm::BiLm;
use crate::architectures::cot::Cot;
use crate::architectures::language::{Config, Line, Predictor};
use crate::architectures::latent::{self, Kind, Latent};
use crate::architectures::lstm_lm::LstmLm;
use crate::architectures::transformer_lm::TransformerLm;
use crate::text::Vocabulary;
use crate::{Architecture, Builder, Error, Folder, Result};

enum Network {
    Plain(Box<dyn Predictor>),
    Latent(Box<Latent>),
}

/// A loaded model.
pub struct LineModel {
    /// What it is.
    pub architecture: Architecture,
    /// Its size.
    pub config: Config,
    /// Its words.
    pub vocabulary: Vocabulary,
    /// Its weights.
    pub parameters: Parameters,
    network: Network,
}

impl LineModel {
    /// From a folder whose architecture [reads lines](Architecture::reads_lines).
    pub fn load(folder: &Folder) -> Result<Self> {
        let (architecture, vocabulary) = (folder.architecture, Vocabulary::load(&folder.path)?);
        let words = vocabulary.words.len();
        let ((config, network), parameters) = if architecture == Architecture::Latent {
            folder.load(|config: latent::Config, builder| {
                Ok((config.shape.clone(), Network::Latent(Latent::new(config, words, builder)?.into())))
            })?
        } else {
            folder.load(|config: Config, builder| {
                let model = plain(architecture, &config, words, builder)?;
                Ok((config, Network::Plain(model)))
            })?
        };
        Ok(Self { architecture, config, vocabulary, parameters, network })
    }

    /// Itself, if it predicts a line from symbols.
    pub fn latent(&self) -> Option<&Latent> {
        match &self.network {
            Network::Latent(latent) if latent.config.latent != Kind::None => Some(latent),
            _ => None,
        }
    }

    /// What predicts its words.
    pub fn predictor(&self) -> &dyn Predictor {
        match &self.network {
            Network::Plain(model) => &**model,
            Network::Latent(latent) => &**latent,
        }
    }

    /// The loss of each id of each line, by `predictor`, which is a part of this model.
    pub fn losses(&self, predictor: &dyn Predictor, lines: &[Line]) -> Result<Vec<Vec<f32>>> {
        let losses = predictor.losses(&Tape::reading(&self.parameters), &Vec::from_iter(lines));
        if !losses.iter().all(|loss| loss.is_finite()) {
            return Err(gistr_pretrained::Error::NotFinite.into());
        }
        let mut losses = losses.into_iter();
        Ok(lines.iter().map(|line| losses.by_ref().take(line.ids.len()).collect()).collect())
    }
}

fn plain(
    architecture: Architecture,
    config: &Config,
    words: usize,
    builder: &mut Builder<'_>,
) -> Result<Box<dyn Predictor>> {
    Ok(match architecture {
        Architecture::LstmLm => Box::new(LstmLm::new(config, words, builder)?),
        Architecture::TransformerLm => Box::new(TransformerLm::new(config, words, builder)?),
        Architecture::Cot => Box::new(Cot::new(config, words, builder)?),
        Architecture::BiLm => Box::new(BiLm::new(config, words, builder)?),
        _ => return Err(Error::Other),
    })
}
