//! Writing with a model that `gistr train` made.

use gistr_autograd::Parameters;
use gistr_extract::CountTokens;
use gistr_message::{Message, message};
use gistr_pretrained::FinishReason;
use gistr_trainable::architectures::decoder::SummaryGenerator;
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::text::words;
use gistr_trainable::{Architecture, Folder};

use super::draft::Draft;
use super::{WriteTask, Writer, settings};
use crate::trained::{TrainedRuntime, model_error};
use crate::{Error, Options, Summary};

pub(super) struct TrainedBackend {
    model: Box<dyn SummaryGenerator + Send + Sync>,
    parameters: Parameters,
    runtime: TrainedRuntime,
}

impl TrainedBackend {
    pub fn load(name: &str, folder: Folder, options: &Options) -> Result<Self, Error> {
        let runtime = TrainedRuntime::new(name, options)?;
        let folder = &runtime.place(folder);
        let loaded = match folder.architecture {
            Architecture::NnWe => {
                NnWe::load(folder).map(|(model, weights)| (Box::new(model) as Box<_>, weights))
            }
            Architecture::NnAbs => {
                NnAbs::load(folder).map(|(model, weights)| (Box::new(model) as Box<_>, weights))
            }
            architecture if architecture.is_language_model() => {
                return Err(Error::usage(format_args!(
                    "{name} is a language model, and cannot write a summary; it is for `gistr generate` and `gistr perplexity`"
                )));
            }
            _ => {
                return Err(Error::usage(message!(
                    "{name} chooses text and cannot write it; it is for " [extract_model] ", or the " [model]
                    " of `gistr summarize`"
                )));
            }
        };
        let (model, parameters) = loaded.map_err(|error| model_error(name, error))?;
        Ok(Self { model, parameters, runtime })
    }

    pub fn window(&self) -> usize {
        self.model.decoder().config.max_words
    }
}

/// Counts words and punctuation marks, which are the tokens of these models.
struct WordCounter;

impl CountTokens for WordCounter {
    fn count(&self, text: &str) -> Result<usize, Message> {
        Ok(words(text).len())
    }
}

impl Writer {
    /// Writes into `draft`, and returns the extract that the model read. These models are fast, so nothing is streamed
    /// until the text is complete.
    pub(super) fn write_with_trained(
        &self,
        trained: &TrainedBackend,
        task: WriteTask<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let extract =
            self.extract_within(task, &WordCounter, self.options.input_tokens.unwrap_or(trained.window()))?;
        let sentences: Vec<String> =
            extract.text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        if !sentences.is_empty() {
            let defaults = trained.model.decoder().default_decoding();
            let decoding =
                settings::decoding(&self.options, defaults.clone(), defaults.max_new_tokens, &task.budget);
            let written =
                trained.runtime.run(|| trained.model.generate(&trained.parameters, &sentences, &decoding));
            let (text, finish_reason) = written.map_err(|error| model_error(&self.name, error))?;
            draft.update(text)?;
            draft.finish(finish_reason == FinishReason::Eos)?;
        }
        Ok(extract)
    }
}
