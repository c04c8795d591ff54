//! Loads the model that a method runs, and answers the method's questions with it.

use gistr_extract::{ModelKind, Pretrained, TokenScore};
use gistr_pretrained::{Checkpoint, CrossEncoder, Embedder, Hardware, Role, Runtime, TokenScorer};

use crate::method_model::Models;
use crate::progress::Listener;
use crate::{Device, Error, ErrorKind, Options, Precision, trained};

pub(crate) fn runtime(options: &Options) -> Result<Runtime, Error> {
    let not_built = |name| {
        Error::usage(format_args!("this build cannot use {name}; install gistr with --features {name}"))
    };
    let hardware = match (options.device, options.precision) {
        (Device::Cpu, Precision::F32) => Hardware::Cpu(gistr_pretrained::Precision::F32),
        (Device::Cpu, Precision::Int8) => Hardware::Cpu(gistr_pretrained::Precision::Int8),
        (_, Precision::Int8) => return Err(Error::usage("--precision int8 is for --device cpu")),
        (Device::Cuda, _) if cfg!(not(feature = "cuda")) => return Err(not_built("cuda")),
        (Device::Metal, _) if cfg!(not(feature = "metal")) => return Err(not_built("metal")),
        (Device::Cuda, _) => Hardware::Cuda,
        (Device::Metal, _) => Hardware::Metal,
    };
    Runtime::new(hardware, options.threads).map_err(|error| Error::new(ErrorKind::Model, error))
}

/// What went wrong with the model `name`.
pub(crate) fn failure(name: &str, error: gistr_pretrained::Error) -> Error {
    Error::from_extract(cause(name, error))
}

fn cause(name: &str, error: gistr_pretrained::Error) -> gistr_extract::Error {
    match error {
        gistr_pretrained::Error::Stopped => gistr_extract::Error::Stopped,
        error => gistr_extract::Error::Model(format!("model {name}: {error}")),
    }
}

/// What the model `name` is for, by its config.
pub(crate) fn kind_of(name: &str, listener: &Listener) -> Result<ModelKind, Error> {
    if let Some(folder) = trained::open(name)? {
        return trained::kind_of(name, &folder);
    }
    match Checkpoint::open(name, &listener.about(name)).map_err(|error| failure(name, error))?.role() {
        Role::Causal => Ok(ModelKind::Causal),
        Role::Masked => Ok(ModelKind::Masked),
        Role::TokenLabels => Ok(ModelKind::Classifier),
        Role::PairScore => Ok(ModelKind::CrossEncoder),
        Role::Vectors => Ok(ModelKind::Embedder),
        Role::TextToText => Err(only_writes(name)),
    }
}

pub(crate) fn only_writes(name: &str) -> Error {
    Error::usage(format_args!(
        "{name} writes text and cannot choose it; it is for the --model of `gistr write`"
    ))
}

pub(crate) fn load(
    name: &str,
    kind: ModelKind,
    options: &Options,
    listener: &Listener,
) -> Result<Models, Error> {
    if let Some(folder) = trained::open(name)? {
        return trained::load(name, &folder, kind, options, listener);
    }
    let (runtime, progress) = (runtime(options)?, listener.about(name));
    let model = Checkpoint::open(name, &progress).and_then(|checkpoint| {
        let tokens = |role| TokenScorer::load(&checkpoint, role, &runtime).map(Model::Tokens);
        match kind {
            ModelKind::Causal => tokens(Role::Causal),
            ModelKind::Masked => tokens(Role::Masked),
            ModelKind::Classifier => tokens(Role::TokenLabels),
            ModelKind::CrossEncoder => CrossEncoder::load(&checkpoint, &runtime).map(Model::Passages),
            ModelKind::Embedder => Embedder::load(&checkpoint, &runtime).map(Model::Vectors),
            ModelKind::NnSe | ModelKind::Lreg | ModelKind::Encoder => {
                Err(gistr_pretrained::Error::Unsupported("`gistr train` did not make it".to_owned()))
            }
        }
    });
    let model = model.map_err(|error| failure(name, error))?;
    Ok((None, Some(Box::new(Loaded { model, name: name.to_owned(), listener: listener.clone() }))))
}

enum Model {
    Tokens(TokenScorer),
    Passages(CrossEncoder),
    Vectors(Embedder),
}

struct Loaded {
    model: Model,
    name: String,
    listener: Listener,
}

type Answer<T> = Result<T, gistr_extract::Error>;

impl Pretrained for Loaded {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        take: &mut dyn FnMut(TokenScore),
    ) -> Answer<()> {
        let Model::Tokens(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let scored = model.score(texts, query, &self.listener.about(&self.name), &mut |token| {
            take(TokenScore { text: token.text, end: token.end, score: token.score, eased: token.eased });
        });
        scored.map_err(|error| cause(&self.name, error))
    }

    fn score_passages(&self, query: &str, passages: &[String]) -> Answer<Vec<f32>> {
        let Model::Passages(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        model
            .score(query, passages, &self.listener.about(&self.name))
            .map_err(|error| cause(&self.name, error))
    }

    fn embed(&self, texts: &[String], take: &mut dyn FnMut(usize, &[f32])) -> Answer<()> {
        let Model::Vectors(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        model.embed(texts, &self.listener.about(&self.name), take).map_err(|error| cause(&self.name, error))
    }
}
