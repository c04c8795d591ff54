//! What `gistr train` and Python's `gistr.train` ask for, with the architecture by name.

use std::path::PathBuf;

use gistr_message::{Message, message};
use gistr_trainable::Architecture;

use crate::salience::Start;
use crate::{Error, OnEvent, Overrides, Plan, Preset, Run};

const SALIENCE: &str = "salience";

/// A model to train.
#[derive(Clone, Debug, Default)]
pub struct TrainRequest {
    /// `salience`, or the name of an [`Architecture`].
    pub architecture: String,
    /// The model's size.
    pub preset: Preset,
    /// The settings that replace the preset's.
    pub overrides: Overrides,
    /// The model to start from: a pretrained one for `encoder`, and `auto` or a folder for `salience`.
    pub from: Option<String>,
    /// A word2vec or GloVe text file to start the embeddings from.
    pub embeddings: Option<PathBuf>,
    /// The language model of the latents `lm` and `bi-lm`, or the `nn-se` that `lreg` reranks.
    pub scorer: Option<PathBuf>,
}

impl TrainRequest {
    /// Sets a setting that was given as an option of its own. If that option is only for other architectures, the
    /// error names them.
    pub fn set_option(&mut self, key: &str, value: &str) -> Result<(), Error> {
        const ARTICLE_MODELS: &[&str] = &["seq2seq-att", "t-ed", "t-d", "t-dmca"];
        const OWNERS: [(&str, &[&str]); 7] = [
            ("latent", &["latent"]),
            ("factor", &["latent"]),
            ("unit", &["latent"]),
            ("extractor", ARTICLE_MODELS),
            ("input_tokens", ARTICLE_MODELS),
            ("corpus", ARTICLE_MODELS),
            ("experts", ARTICLE_MODELS.split_at(1).1),
        ];
        let owned =
            OWNERS.into_iter().find(|(own, owners)| *own == key && !owners.contains(&&*self.architecture));
        if let Some((key, [others @ .., last])) = owned {
            let names = if others.is_empty() {
                (*last).to_owned()
            } else {
                format!("{}` or `{last}", others.join("`, `"))
            };
            return Err(Error::usage(message!((Message::option(key)) " is for `gistr train {names}`")));
        }
        self.overrides.set(key, value);
        Ok(())
    }

    /// Trains the model, and writes its folder.
    pub fn run(&self, run: &Run, on_event: OnEvent<'_>) -> Result<(), Error> {
        let Self { architecture: name, preset, overrides, from, embeddings, scorer } = self.clone();
        if scorer.is_some() && ![Architecture::Latent.name(), Architecture::Lreg.name()].contains(&&*name) {
            return Err(Error::usage(message!([scorer] " is for `gistr train latent` or `lreg`")));
        }
        if let Some(architecture) = Architecture::ALL.into_iter().find(|known| known.name() == name) {
            return run.train(&Plan { architecture, preset, overrides, from, embeddings, scorer }, on_event);
        }
        if name != SALIENCE {
            let known = Architecture::ALL.map(Architecture::name).join(", ");
            return Err(Error::usage(format!(
                "unknown architecture {name:?}; give one of {SALIENCE}, {known}"
            )));
        }
        if embeddings.is_some() {
            return Err(Error::usage(
                message!([embeddings] " is for nn-se, nn-we and nn-abs, not for {SALIENCE}"),
            ));
        }
        let start = match from.as_deref() {
            None => Start::Scratch,
            Some("auto") => Start::BuiltIn,
            Some(folder) => Start::Folder(folder.into()),
        };
        run.train_salience(&start, preset, &overrides, on_event)
    }
}
