//! Loads an extractor or a language model that `gistr train` made, and answers its method's questions with it.

use std::path::Path;

use gistr_autograd::Parameters;
use gistr_extract::salience::{self, Shortlist};
use gistr_extract::{ModelKind, Pretrained, TokenScore};
use gistr_pretrained::Runtime;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, Encoder};
use gistr_trainable::architectures::lreg::Lreg;
use gistr_trainable::architectures::nn_se::NnSe;
use gistr_trainable::lines::{LineModel, Scorer};
use gistr_trainable::{Architecture, CONFIG_FILE, Folder};

use crate::method_model::Models;
use crate::progress::Listener;
use crate::{Device, Error, ErrorKind, Options, Precision, methods, pretrained};

/// `None` if `name` is some other model.
pub(crate) fn open(name: &str) -> Result<Option<Folder>, Error> {
    let path = Path::new(name);
    if !path.join(CONFIG_FILE).exists() {
        if path.join("checkpoint.safetensors").exists() {
            return Err(failure(name, "its training is not finished; repeat that command with --resume"));
        }
        return Ok(None);
    }
    match Folder::open(path) {
        Err(gistr_trainable::Error::Other) => Ok(None),
        folder => folder.map(Some).map_err(|error| failure(name, error)),
    }
}

pub(crate) fn failure(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Model, format_args!("model {name}: {cause}"))
}

pub(crate) fn kind_of(name: &str, folder: &Folder) -> Result<ModelKind, Error> {
    match folder.architecture {
        Architecture::NnSe => Ok(ModelKind::NnSe),
        Architecture::Lreg => Ok(ModelKind::Lreg),
        Architecture::Encoder => Ok(ModelKind::Encoder),
        Architecture::BiLm => Ok(ModelKind::Masked),
        Architecture::Latent if folder.config["model"]["latent"] != "none" => {
            Err(Error::usage(format_args!(
                "{name} predicts text from a latent, and cannot choose it; it is for `gistr generate` and `gistr perplexity`"
            )))
        }
        Architecture::LstmLm | Architecture::TransformerLm | Architecture::Cot | Architecture::Latent => {
            Ok(ModelKind::Causal)
        }
        Architecture::NnWe
        | Architecture::NnAbs
        | Architecture::Seq2seqAtt
        | Architecture::TEd
        | Architecture::TD
        | Architecture::TDmca => Err(pretrained::only_writes(name)),
    }
}

pub(crate) fn runtime(name: &str, options: &Options) -> Result<Runtime, Error> {
    if (options.device, options.precision) != (Device::Cpu, Precision::F32) {
        return Err(Error::usage(format_args!(
            "{name} runs on the processor in f32; leave out --device and --precision"
        )));
    }
    pretrained::runtime(options)
}

pub(crate) fn load(
    name: &str,
    folder: &Folder,
    kind: ModelKind,
    options: &Options,
    listener: &Listener,
) -> Result<Models, Error> {
    let own = kind_of(name, folder)?;
    if own != kind {
        return Err(methods::mismatch(name, own, methods::for_model(kind).name));
    }
    let runtime = runtime(name, options)?;
    let loaded = match kind {
        ModelKind::NnSe => NnSe::load(folder).map(|(model, weights)| Model::NnSe(model.into(), weights)),
        ModelKind::Lreg => Lreg::load(folder).map(|(model, weights)| Model::Lreg(model, weights)),
        ModelKind::Causal | ModelKind::Masked => {
            LineModel::load(folder).map(|model| Model::Words(Scorer { model, is_tokenized: false }.into()))
        }
        _ => Encoder::load(folder).map(|(model, weights)| Model::Encoder(model.into(), weights)),
    };
    let model = loaded.map_err(|error| failure(name, error))?;
    let auto = (kind == ModelKind::Encoder).then(|| salience::Model::load(&folder.path.join(AUTO_FOLDER)));
    let auto = auto.transpose().map_err(|error| Error::new(ErrorKind::Model, error))?;
    Ok((auto, Some(Box::new(Loaded { model, runtime, name: name.to_owned(), listener: listener.clone() }))))
}

enum Model {
    NnSe(Box<NnSe>, Parameters),
    Lreg(Lreg, Parameters),
    Encoder(Box<Encoder>, Parameters),
    Words(Box<Scorer>),
}

struct Loaded {
    model: Model,
    runtime: Runtime,
    name: String,
    listener: Listener,
}

type Answer<T> = Result<T, gistr_extract::Error>;

impl Loaded {
    fn failed(&self, error: gistr_trainable::Error) -> gistr_extract::Error {
        gistr_extract::Error::Model(format!("model {}: {error}", self.name))
    }

    fn report(&self, done: usize, total: usize) -> Answer<()> {
        let heard = self.listener.about(&self.name)("reading", done as u64, Some(total as u64));
        heard.continue_value().ok_or(gistr_extract::Error::Stopped)
    }
}

impl Pretrained for Loaded {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        take: &mut dyn FnMut(TokenScore),
    ) -> Answer<()> {
        let Model::Words(scorer) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let (mut scores, go_on) = (Vec::new(), |done, total| self.report(done, total).is_ok());
        match self.runtime.run(|| scorer.score(texts, query, &go_on, &mut |score| scores.push(score))) {
            Ok(()) => scores.into_iter().for_each(take),
            Err(gistr_trainable::Error::Model(gistr_pretrained::Error::Stopped)) => {
                return Err(gistr_extract::Error::Stopped);
            }
            Err(error) => return Err(self.failed(error)),
        }
        Ok(())
    }

    fn score_sentences(&self, sentences: &[String]) -> Answer<Vec<f32>> {
        let chances = match &self.model {
            Model::NnSe(model, weights) => self.runtime.run(|| model.chances(weights, sentences)),
            Model::Lreg(model, weights) => self.runtime.run(|| model.chances(weights, sentences)),
            _ => return Err(gistr_extract::Error::NoModel),
        };
        chances.map_err(|error| self.failed(error))
    }

    fn shortlist_words(&self) -> usize {
        if let Model::Encoder(model, _) = &self.model { model.config.words } else { 0 }
    }

    fn correct(&self, shortlists: &[Shortlist]) -> Answer<Vec<Vec<f32>>> {
        let Model::Encoder(model, weights) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let (total, mut done) = (shortlists.iter().map(|list| list.words.len()).sum(), 0);
        let correct = |list: &Shortlist| {
            self.report(done, total)?;
            done += list.words.len();
            self.runtime.run(|| model.correct(weights, list)).map_err(|error| self.failed(error))
        };
        let changes = shortlists.iter().map(correct).collect::<Answer<_>>()?;
        self.report(total, total).map(|()| changes)
    }
}
