//! Loads an extractor or a language model that `gistr train` made, and adapts it to the [`Pretrained`] trait.

use std::path::Path;

use gistr_autograd::{DeviceError, Parameters};
use gistr_extract::salience::{self, Shortlist};
use gistr_extract::{ModelKind, Pretrained, TokenScore};
use gistr_message::{Message, message};
use gistr_pretrained::Runtime;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, Encoder};
use gistr_trainable::architectures::lreg::Lreg;
use gistr_trainable::architectures::nn_se::NnSe;
use gistr_trainable::lines::{LineModel, Scorer};
use gistr_trainable::{Architecture, CONFIG_FILE, Folder};

use crate::method_model::Models;
use crate::progress::ProgressCallback;
use crate::{BoxError, Device, Error, ErrorKind, Options, Precision, methods, pretrained};

/// Opens a folder that `gistr train` made. Returns `None` if `name` is any other model.
pub(crate) fn open(name: &str) -> Result<Option<Folder>, Error> {
    let path = Path::new(name);
    if !path.join(CONFIG_FILE).exists() {
        if path.join("checkpoint.safetensors").exists() {
            return Err(model_error(name, "its training is not finished; repeat that command with --resume"));
        }
        return Ok(None);
    }
    match Folder::open(path) {
        Err(gistr_trainable::Error::OtherModelKind) => Ok(None),
        folder => folder.map(Some).map_err(|error| model_error(name, error)),
    }
}

pub(crate) fn model_error(name: &str, cause: impl Into<BoxError>) -> Error {
    Error::new(ErrorKind::Model, message!("model {name}: "(Message::from_error(cause))))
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
        | Architecture::TDmca => Err(pretrained::writer_only_error(name)),
    }
}

/// The threads, and perhaps the GPU, that a trained model runs on.
pub(crate) struct TrainedRuntime {
    threads: Runtime,
    device: Option<gistr_autograd::Device>,
}

impl TrainedRuntime {
    pub fn new(name: &str, options: &Options) -> Result<Self, Error> {
        if options.precision != Precision::F32 {
            return Err(Error::usage(message!("{name} runs in f32; leave out "[precision])));
        }
        let device = match options.device {
            Device::Cpu => None,
            Device::Cuda => Some(gistr_autograd::Device::cuda()),
            Device::Metal => Some(gistr_autograd::Device::metal()),
        };
        let device = device.transpose().map_err(|error| match error {
            DeviceError::NotBuilt(_) => Error::usage(error.to_string()),
            _ => Error::new(ErrorKind::Model, message!("{error}; use " [device] " cpu")),
        })?;
        Ok(Self {
            threads: pretrained::runtime(&Options { device: Device::Cpu, ..options.clone() })?,
            device,
        })
    }

    /// Makes `folder` load its model onto this runtime's device.
    pub fn place(&self, folder: Folder) -> Folder {
        folder.on(self.device.as_ref())
    }

    /// Runs `work`. A failure of the GPU takes the place of its result.
    pub fn run<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, gistr_trainable::Error> + Send,
    ) -> Result<T, gistr_trainable::Error> {
        let result = self.threads.run(work);
        self.device.as_ref().map_or(Ok(()), gistr_autograd::Device::take_error)?;
        result
    }
}

pub(crate) fn load(
    name: &str,
    folder: Folder,
    kind: ModelKind,
    options: &Options,
    progress: &ProgressCallback,
) -> Result<Models, Error> {
    let actual = kind_of(name, &folder)?;
    if actual != kind {
        return Err(methods::mismatch(name, actual, methods::for_model(kind).name));
    }
    let runtime = TrainedRuntime::new(name, options)?;
    let folder = &runtime.place(folder);
    let loaded = match kind {
        ModelKind::NnSe => NnSe::load(folder).map(|(model, weights)| Model::NnSe(model.into(), weights)),
        ModelKind::Lreg => Lreg::load(folder).map(|(model, weights)| Model::Lreg(model, weights)),
        ModelKind::Causal | ModelKind::Masked => {
            LineModel::load(folder).map(|model| Model::Lm(Scorer { model, is_tokenized: false }.into()))
        }
        _ => Encoder::load(folder).map(|(model, weights)| Model::Encoder(model.into(), weights)),
    };
    let model = loaded.map_err(|error| model_error(name, error))?;
    let auto = (kind == ModelKind::Encoder).then(|| salience::Model::load(&folder.path.join(AUTO_FOLDER)));
    let auto = auto.transpose().map_err(|error| Error::new(ErrorKind::Model, Message::from_error(error)))?;
    Ok((
        auto,
        Some(Box::new(TrainedModel { model, runtime, name: name.to_owned(), progress: progress.clone() })),
    ))
}

enum Model {
    NnSe(Box<NnSe>, Parameters),
    Lreg(Lreg, Parameters),
    Encoder(Box<Encoder>, Parameters),
    Lm(Box<Scorer>),
}

struct TrainedModel {
    model: Model,
    runtime: TrainedRuntime,
    name: String,
    progress: ProgressCallback,
}

type ExtractResult<T> = Result<T, gistr_extract::Error>;

impl TrainedModel {
    fn to_extract_error(&self, error: gistr_trainable::Error) -> gistr_extract::Error {
        gistr_extract::Error::Model(message!("model "(&*self.name) ": "(Message::from_error(error))))
    }

    fn report_progress(&self, done: usize, total: usize) -> ExtractResult<()> {
        let flow = self.progress.for_model(&self.name)("reading", done as u64, Some(total as u64));
        flow.continue_value().ok_or(gistr_extract::Error::Stopped)
    }
}

impl Pretrained for TrainedModel {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        emit: &mut dyn FnMut(TokenScore),
    ) -> ExtractResult<()> {
        let Model::Lm(scorer) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let (mut scores, should_continue) =
            (Vec::new(), |done, total| self.report_progress(done, total).is_ok());
        match self
            .runtime
            .run(|| scorer.score(texts, query, &should_continue, &mut |score| scores.push(score)))
        {
            Ok(()) => scores.into_iter().for_each(emit),
            Err(gistr_trainable::Error::Model(gistr_pretrained::Error::Stopped)) => {
                return Err(gistr_extract::Error::Stopped);
            }
            Err(error) => return Err(self.to_extract_error(error)),
        }
        Ok(())
    }

    fn score_sentences(&self, sentences: &[String]) -> ExtractResult<Vec<f32>> {
        let probabilities = match &self.model {
            Model::NnSe(model, weights) => self.runtime.run(|| model.probabilities(weights, sentences)),
            Model::Lreg(model, weights) => self.runtime.run(|| model.probabilities(weights, sentences)),
            _ => return Err(gistr_extract::Error::NoModel),
        };
        probabilities.map_err(|error| self.to_extract_error(error))
    }

    fn shortlist_words(&self) -> usize {
        if let Model::Encoder(model, _) = &self.model { model.config.max_words } else { 0 }
    }

    fn correct(&self, shortlists: &[Shortlist]) -> ExtractResult<Vec<Vec<f32>>> {
        let Model::Encoder(model, weights) = &self.model else { return Err(gistr_extract::Error::NoModel) };
        let (total, mut done) = (shortlists.iter().map(|list| list.words.len()).sum(), 0);
        let correct = |list: &Shortlist| {
            self.report_progress(done, total)?;
            done += list.words.len();
            self.runtime
                .run(|| model.logit_corrections(weights, list))
                .map_err(|error| self.to_extract_error(error))
        };
        let corrections = shortlists.iter().map(correct).collect::<ExtractResult<_>>()?;
        self.report_progress(total, total).map(|()| corrections)
    }
}
