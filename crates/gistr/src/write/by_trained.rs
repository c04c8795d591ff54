//! Writing with a model that `gistr train` made.

use gistr_autograd::Parameters;
use gistr_extract::CountTokens;
use gistr_pretrained::{Ending, Runtime};
use gistr_trainable::architectures::decoder::Author;
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::text::words;
use gistr_trainable::{Architecture, Folder};

use super::draft::Draft;
use super::{Task, Writer, settings};
use crate::trained::{failure, runtime};
use crate::{Error, Options, Summary};

pub(super) struct Trained {
    model: Box<dyn Author + Send + Sync>,
    parameters: Parameters,
    runtime: Runtime,
}

impl Trained {
    pub fn load(name: &str, folder: &Folder, options: &Options) -> Result<Self, Error> {
        let runtime = runtime(name, options)?;
        let loaded = match folder.architecture {
            Architecture::NnWe => {
                NnWe::load(folder).map(|(model, weights)| (Box::new(model) as Box<_>, weights))
            }
            Architecture::NnAbs => {
                NnAbs::load(folder).map(|(model, weights)| (Box::new(model) as Box<_>, weights))
            }
            architecture if architecture.reads_lines() => {
                return Err(Error::usage(format_args!(
                    "{name} is a language model, and cannot write a summary; it is for `gistr generate` and `gistr perplexity`"
                )));
            }
            _ => {
                return Err(Error::usage(format_args!(
                    "{name} chooses text and cannot write it; it is for --extract-model, or the --model of `gistr summarize`"
                )));
            }
        };
        let (model, parameters) = loaded.map_err(|error| failure(name, error))?;
        Ok(Self { model, parameters, runtime })
    }

    pub fn window(&self) -> usize {
        self.model.decoder().config.most_words
    }
}

/// Counts words and marks, as these models do.
struct Words;

impl CountTokens for Words {
    fn count(&self, text: &str) -> Result<usize, String> {
        Ok(words(text).len())
    }
}

impl Writer {
    /// Fills `draft`, and returns what the model read. It is quick, so the text is not streamed as it comes.
    pub(super) fn write_by_trained(
        &self,
        trained: &Trained,
        task: Task<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let extract =
            self.extract_within(task, &Words, self.options.input_tokens.unwrap_or(trained.window()))?;
        let sentences: Vec<String> =
            extract.text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        if !sentences.is_empty() {
            let own = trained.model.decoder().decoding();
            let decoding = settings::decoding(&self.options, own.clone(), own.most_tokens, &task.budget);
            let written =
                trained.runtime.run(|| trained.model.write(&trained.parameters, &sentences, &decoding));
            let (text, ending) = written.map_err(|error| failure(&self.name, error))?;
            draft.update(text)?;
            draft.finish(ending == Ending::Natural)?;
        }
        Ok(extract)
    }
}
