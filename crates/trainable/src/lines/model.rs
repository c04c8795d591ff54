//! Loads any trained language model, with its vocabulary and parameters.

use gistr_autograd::{Parameters, Tape};

use crate::architectures::bi_lm::BiLm;
use crate::architectures::cot::Cot;
use crate::architectures::language::{Config, LanguageModel, Line};
use crate::architectures::latent::{self, Kind, Latent};
use crate::architectures::lstm_lm::LstmLm;
use crate::architectures::transformer_lm::TransformerLm;
use crate::text::Vocabulary;
use crate::{Architecture, Builder, Error, Folder, Result};

enum Network {
    Unconditional(Box<dyn LanguageModel>),
    Latent(Box<Latent>),
}

/// A trained language model, with or without a latent.
pub struct LineModel {
    /// The model's architecture.
    pub architecture: Architecture,
    /// Its hyperparameters.
    pub config: Config,
    /// Its vocabulary.
    pub vocabulary: Vocabulary,
    /// Its trained parameters.
    pub parameters: Parameters,
    network: Network,
}

impl LineModel {
    /// Loads a folder whose architecture [is a language model](Architecture::is_language_model).
    pub fn load(folder: &Folder) -> Result<Self> {
        let (architecture, vocabulary) = (folder.architecture, Vocabulary::load(&folder.path)?);
        let vocab_size = vocabulary.words.len();
        let ((config, network), parameters) = if architecture == Architecture::Latent {
            folder.load(|config: latent::Config, builder| {
                Ok((
                    config.transformer.clone(),
                    Network::Latent(Latent::new(config, vocab_size, builder)?.into()),
                ))
            })?
        } else {
            folder.load(|config: Config, builder| {
                let model = build_unconditional(architecture, &config, vocab_size, builder)?;
                Ok((config, Network::Unconditional(model)))
            })?
        };
        Ok(Self { architecture, config, vocabulary, parameters, network })
    }

    /// Returns the latent-variable model, or `None` if lines are not conditioned on a plan.
    pub fn latent(&self) -> Option<&Latent> {
        match &self.network {
            Network::Latent(latent) if latent.config.latent != Kind::None => Some(latent),
            _ => None,
        }
    }

    /// Returns the network that predicts a line's words.
    pub fn language_model(&self) -> &dyn LanguageModel {
        match &self.network {
            Network::Unconditional(model) => &**model,
            Network::Latent(latent) => &**latent,
        }
    }

    /// Returns the loss of each token of each line, in nats. `language_model` must use this model's
    /// parameters: it is the main network or the prior.
    pub fn losses(&self, language_model: &dyn LanguageModel, lines: &[Line]) -> Result<Vec<Vec<f32>>> {
        let losses = language_model.losses(&Tape::inference(&self.parameters), &Vec::from_iter(lines));
        if !losses.iter().all(|loss| loss.is_finite()) {
            return Err(gistr_pretrained::Error::NotFinite.into());
        }
        let mut losses = losses.into_iter();
        Ok(lines.iter().map(|line| losses.by_ref().take(line.ids.len()).collect()).collect())
    }
}

fn build_unconditional(
    architecture: Architecture,
    config: &Config,
    vocab_size: usize,
    builder: &mut Builder<'_>,
) -> Result<Box<dyn LanguageModel>> {
    Ok(match architecture {
        Architecture::LstmLm => Box::new(LstmLm::new(config, vocab_size, builder)?),
        Architecture::TransformerLm => Box::new(TransformerLm::new(config, vocab_size, builder)?),
        Architecture::Cot => Box::new(Cot::new(config, vocab_size, builder)?),
        Architecture::BiLm => Box::new(BiLm::new(config, vocab_size, builder)?),
        _ => return Err(Error::OtherModelKind),
    })
}
