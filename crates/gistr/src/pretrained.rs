//! Loads a pretrained model, and adapts it to the [`Pretrained`] trait that the methods call.

use gistr_autograd::DeviceError;
use gistr_extract::{ModelKind, Pretrained, TokenScore};
use gistr_message::{Message, message};
use gistr_pretrained::{Checkpoint, CrossEncoder, Embedder, Hardware, Runtime, Task, TokenScorer};

use crate::method_model::Models;
use crate::progress::ProgressCallback;
use crate::{Device, Error, ErrorKind, Options, Precision, trained};

pub(crate) fn runtime(options: &Options) -> Result<Runtime, Error> {
    let hardware = match (options.device, options.precision) {
        (Device::Cpu, Precision::F32) => Hardware::Cpu(gistr_pretrained::Precision::F32),
        (Device::Cpu, Precision::Int8) => Hardware::Cpu(gistr_pretrained::Precision::Int8),
        (_, Precision::Int8) => {
            return Err(Error::usage(message!([precision] " int8 is for " [device] " cpu")));
        }
        #[cfg(feature = "cuda")]
        (Device::Cuda, _) => Hardware::Cuda,
        #[cfg(feature = "metal")]
        (Device::Metal, _) => Hardware::Metal,
        #[cfg(not(feature = "cuda"))]
        (Device::Cuda, _) => return Err(Error::usage(DeviceError::NotBuilt("cuda").to_string())),
        #[cfg(not(feature = "metal"))]
        (Device::Metal, _) => return Err(Error::usage(DeviceError::NotBuilt("metal").to_string())),
    };
    let remedy = match options.device {
        Device::Cpu => message!("; lower "[threads]),
        _ => message!("; use " [device] " cpu"),
    };
    let runtime = Runtime::new(hardware, options.threads);
    runtime.map_err(|error| Error::new(ErrorKind::Model, Message::from_error(error).then(remedy)))
}

/// Wraps an error from the model `name`.
pub(crate) fn model_error(name: &str, error: gistr_pretrained::Error) -> Error {
    Error::from_extract(to_extract_error(name, error))
}

fn to_extract_error(name: &str, error: gistr_pretrained::Error) -> gistr_extract::Error {
    match error {
        gistr_pretrained::Error::Stopped => gistr_extract::Error::Stopped,
        error => gistr_extract::Error::Model(message!("model {name}: "(Message::from_error(error)))),
    }
}

/// Reads the kind of the model `name` from its config.
pub(crate) fn kind_of(name: &str, progress: &ProgressCallback) -> Result<ModelKind, Error> {
    if let Some(folder) = trained::open(name)? {
        return trained::kind_of(name, &folder);
    }
    match Checkpoint::open(name, &progress.for_model(name)).map_err(|error| model_error(name, error))?.task()
    {
        Task::CausalLm => Ok(ModelKind::Causal),
        Task::MaskedLm => Ok(ModelKind::Masked),
        Task::TokenClassification => Ok(ModelKind::Classifier),
        Task::SequenceClassification => Ok(ModelKind::CrossEncoder),
        Task::FeatureExtraction => Ok(ModelKind::Embedder),
        Task::Seq2SeqLm => Err(writer_only_error(name)),
    }
}

pub(crate) fn writer_only_error(name: &str) -> Error {
    Error::usage(
        message!("{name} writes text and cannot choose it; it is for the " [model] " of `gistr write`"),
    )
}

pub(crate) fn load(
    name: &str,
    kind: ModelKind,
    options: &Options,
    progress: &ProgressCallback,
) -> Result<Models, Error> {
    if let Some(folder) = trained::open(name)? {
        return trained::load(name, folder, kind, options, progress);
    }
    let (runtime, on_progress) = (runtime(options)?, progress.for_model(name));
    let model = Checkpoint::open(name, &on_progress).and_then(|checkpoint| {
        let tokens = |task| TokenScorer::load(&checkpoint, task, &runtime).map(Model::TokenScorer);
        match kind {
            ModelKind::Causal => tokens(Task::CausalLm),
            ModelKind::Masked => tokens(Task::MaskedLm),
            ModelKind::Classifier => tokens(Task::TokenClassification),
            ModelKind::CrossEncoder => CrossEncoder::load(&checkpoint, &runtime).map(Model::CrossEncoder),
            ModelKind::Embedder => Embedder::load(&checkpoint, &runtime).map(Model::Embedder),
            ModelKind::NnSe | ModelKind::Lreg | ModelKind::Encoder => {
                Err(gistr_pretrained::Error::Unsupported("`gistr train` did not make it".to_owned()))
            }
        }
    });
    let model = model.map_err(|error| model_error(name, error))?;
    Ok((None, Some(Box::new(PretrainedModel { model, name: name.to_owned(), progress: progress.clone() }))))
}

enum Model {
    TokenScorer(TokenScorer),
    CrossEncoder(CrossEncoder),
    Embedder(Embedder),
}

struct PretrainedModel {
    model: Model,
    name: String,
    progress: ProgressCallback,
}

type ExtractResult<T> = Result<T, gistr_extract::Error>;

impl Pretrained for PretrainedModel {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        emit: &mut dyn FnMut(TokenScore),
    ) -> ExtractResult<()> {
        let Model::TokenScorer(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let scored = model.score(texts, query, &self.progress.for_model(&self.name), &mut |token| {
            emit(TokenScore {
                text: token.text_index,
                end: token.end,
                score: token.score,
                loss_reduction: token.loss_reduction,
            });
        });
        scored.map_err(|error| to_extract_error(&self.name, error))
    }

    fn score_passages(&self, query: &str, passages: &[String]) -> ExtractResult<Vec<f32>> {
        let Model::CrossEncoder(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        model
            .score(query, passages, &self.progress.for_model(&self.name))
            .map_err(|error| to_extract_error(&self.name, error))
    }

    fn embed_query(&self, query: &str) -> ExtractResult<Option<Vec<f32>>> {
        let Model::Embedder(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        model
            .embed_query(query, &self.progress.for_model(&self.name))
            .map_err(|error| to_extract_error(&self.name, error))
    }

    fn is_english_only(&self) -> bool {
        match &self.model {
            Model::CrossEncoder(model) => !model.is_multilingual(),
            Model::Embedder(model) => !model.is_multilingual(),
            Model::TokenScorer(_) => false,
        }
    }

    fn embed(&self, texts: &[String], emit: &mut dyn FnMut(usize, &[f32])) -> ExtractResult<()> {
        let Model::Embedder(model) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        model
            .embed(texts, &self.progress.for_model(&self.name), emit)
            .map_err(|error| to_extract_error(&self.name, error))
    }
}
