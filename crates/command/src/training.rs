//! What the commands that train share: their settings, their progress, and Ctrl-C.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gistr_train::{EXTRACTORS, Error, Event, Overrides, Preset};
use indicatif::{HumanDuration, ProgressBar};

use crate::args::values;
use crate::corpus::FailedRows;
use crate::failure::Failure;
use crate::terminal;

#[derive(Clone, Copy, Default, ValueEnum)]
enum PresetArg {
    /// 40 steps of a very small model, to try the command out
    Tiny,
    /// A useful model in half an hour or less on two cores
    #[default]
    Cpu,
    /// The published sizes
    Paper,
}

/// The flags that set hyperparameters.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings (a flag wins over the file, and that over the preset)")]
pub struct SettingArgs {
    /// The model's size, and how long it trains
    #[arg(long, value_enum, default_value_t)]
    preset: PresetArg,
    /// Settings in TOML, such as `dropout = 0.3`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting; repeatable. A wrong name lists the right ones
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// The number of training steps
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub steps: Option<usize>,
    /// The batch size
    #[arg(id = "batch", long = "batch", value_name = "N", alias = "batch-size", value_parser = values::count)]
    batch_size: Option<usize>,
    /// The peak learning rate
    #[arg(id = "rate", long = "rate", value_name = "R", aliases = ["lr", "learning-rate"])]
    learning_rate: Option<f64>,
    /// The random seed, for the initial weights and the order of the rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// A word2vec or GloVe text file, or `builtin`, to start the word embeddings from
    #[arg(long, value_name = "FILE")]
    pub embeddings: Option<PathBuf>,
}

impl SettingArgs {
    /// Returns the chosen preset.
    pub fn preset(&self) -> Preset {
        match self.preset {
            PresetArg::Tiny => Preset::Tiny,
            PresetArg::Cpu => Preset::Cpu,
            PresetArg::Paper => Preset::Paper,
        }
    }

    /// Merges the config file, `--set` and the dedicated flags, in increasing priority.
    pub fn overrides(&self) -> Result<Overrides, Failure> {
        let mut overrides = self.config.as_deref().map(Overrides::read).transpose()?.unwrap_or_default();
        for setting in &self.set {
            let parts = setting.split_once('=');
            let (name, value) = parts
                .ok_or_else(|| Failure::Usage(format!("--set {setting} has no value; write NAME=VALUE")))?;
            overrides.set(name, value);
        }
        let counts = [("steps", self.steps), ("batch", self.batch_size)];
        counts
            .iter()
            .for_each(|(name, count)| count.iter().for_each(|count| overrides.set(name, &count.to_string())));
        self.learning_rate
            .iter()
            .for_each(|learning_rate| overrides.set("rate", &format!("{learning_rate:?}")));
        Ok(overrides)
    }
}

/// The flags that decide what an article model reads.
#[derive(clap::Args)]
#[command(next_help_heading = "For seq2seq-att, t-ed, t-d and t-dmca")]
pub struct ExtractionArgs {
    /// What ranks the passages [default: tfidf, or a trained model's own]
    #[arg(long, value_name = "M", value_parser = extractors())]
    extractor: Option<String>,
    /// The model reads the title and the first L tokens in that order [default: 500, or its own]
    #[arg(long, value_name = "L", value_parser = values::count)]
    input_tokens: Option<usize>,
    /// Which of a row's sources are read [default: combined, or its own]
    #[arg(long, value_name = "C", value_parser = ["citations", "search", "combined"])]
    corpus: Option<String>,
}

/// The paper's spelling of tfidf works too.
fn extractors() -> impl TypedValueParser<Value = String> {
    let value = |name| PossibleValue::new(name).aliases((name == "tfidf").then_some("tf-idf"));
    PossibleValuesParser::new(EXTRACTORS.map(value)).map(|name| name.replace('-', ""))
}

impl ExtractionArgs {
    /// Returns each option's key, with its value if it was given.
    pub fn given(&self) -> [(&'static str, Option<String>); 3] {
        let tokens = self.input_tokens.map(|count| count.to_string());
        [("extractor", self.extractor.clone()), ("input_tokens", tokens), ("corpus", self.corpus.clone())]
    }
}

/// Lists the files of the models in `folders`, so that an output cannot overwrite them.
pub fn model_files<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    folders
        .into_iter()
        .flat_map(|folder| ["", "scorer", "auto"].map(|part| folder.join(part)))
        .flat_map(|folder| {
            ["config.json", "model.safetensors", "vocabulary.json", "tokenizer.json", "idf.json"]
                .map(|name| folder.join(name))
        })
        .collect()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Rows(error) => error.into(),
            Error::Stopped(_) => Self::Stopped(error.to_string()),
            _ => gistr_api::ApiError::from(error).into(),
        }
    }
}

/// Shows the events of a training or scoring run on standard error.
pub struct TrainingProgress {
    bar: ProgressBar,
    quiet: bool,
    pub(crate) failed: FailedRows,
    /// The time and number of the first step that was reported, for estimating the time left.
    first_step: Option<(Instant, usize)>,
    is_stepping: Arc<AtomicBool>,
}

impl TrainingProgress {
    /// Shows nothing if `quiet`.
    pub fn new(quiet: bool) -> Self {
        let bar = terminal::progress_bar(quiet, Some(1));
        Self {
            bar,
            quiet,
            failed: FailedRows { count: 0, quiet },
            first_step: None,
            is_stepping: Arc::default(),
        }
    }

    /// Returns a flag that Ctrl-C sets during the training steps. At other times, or when pressed twice, Ctrl-C ends
    /// the process.
    pub(crate) fn stop_on_signal(&self) -> Arc<AtomicBool> {
        let (stop, is_stepping) = (Arc::new(AtomicBool::new(false)), self.is_stepping.clone());
        let flag = stop.clone();
        // Without a handler the signal ends the process, and only the steps since the last checkpoint are lost.
        _ = ctrlc::set_handler(move || {
            if flag.swap(true, Ordering::Relaxed) || !is_stepping.load(Ordering::Relaxed) {
                std::process::exit(Failure::STOPPED.into());
            }
        });
        stop
    }

    /// Moves the bar, or prints a line above it.
    pub fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Status(work) => {
                self.is_stepping.store(false, Ordering::Relaxed);
                self.first_step = None;
                self.bar.set_position(0);
                self.bar.set_message(gistr_api::escape_controls(work).into_owned());
            }
            Event::Note(note) => self.say(note),
            Event::BadRow(cause) => self.failed.add(cause, &self.bar),
            Event::Step { done, total } | Event::Scored { done, total } => {
                self.is_stepping
                    .store(matches!(event, Event::Step { .. }) && done < total, Ordering::Relaxed);
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
                self.bar.set_message(format!("{done} of {total}"));
                self.first_step.get_or_insert_with(|| {
                    self.bar.reset_eta();
                    (Instant::now(), done)
                });
            }
            Event::Checkpoint { step, train_loss, valid_loss, metrics } => {
                let valid = valid_loss.map(|loss| format!(", valid loss {loss:.4}")).unwrap_or_default();
                let metrics = String::from_iter(
                    metrics.iter().map(|(name, value)| format!(", {} {value:.0}", name.replace('_', " "))),
                );
                let left = self.bar.length().unwrap_or(0).saturating_sub(step as u64);
                let time = self.first_step.filter(|(_, first_step)| *first_step < step && left > 0).map(
                    |(started, first_step)| {
                        format!(
                            ", {} left",
                            HumanDuration(
                                started.elapsed().mul_f64(left as f64 / (step - first_step) as f64)
                            )
                        )
                    },
                );
                self.say(&format!(
                    "step {step}: train loss {train_loss:.4}{valid}{metrics}{}",
                    time.unwrap_or_default()
                ));
            }
        }
    }

    fn say(&self, message: &str) {
        if !self.quiet {
            self.bar.suspend(|| terminal::say(message));
        }
    }
}

impl Drop for TrainingProgress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
