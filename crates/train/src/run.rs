//! What every training run has: its data, its folder, and news of its progress.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use gistr_corpus::ReadOptions;
use gistr_pretrained::OnProgress;
use gistr_trainable::{CONFIG_FILE, WEIGHTS_FILE};
use serde_json::Value;

use crate::Error;
use crate::files::{CHECKPOINT_FILE, lock};

/// What to do about a model or checkpoint in the output folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfExists {
    /// Stop with an error.
    #[default]
    Refuse,
    /// Go on from the checkpoint.
    Resume,
    /// Start again. The old model stays until the new one is finished.
    Overwrite,
}

/// A training run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Files of rows.
    pub data: Vec<PathBuf>,
    /// Files of rows to choose the best weights by. With none, the last are taken.
    pub valid: Vec<PathBuf>,
    /// How to read them.
    pub reading: ReadOptions,
    /// The model folder to make.
    pub out: PathBuf,
    /// Decides the first weights and every draw.
    pub seed: u64,
    /// What to do about an earlier run in `out`.
    pub if_exists: IfExists,
    /// The number of threads. The weights do not depend on it.
    pub threads: usize,
    /// Once this is set, [`Run::train`] saves a checkpoint and stops.
    pub stop: Arc<AtomicBool>,
}

/// Progress.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Work has begun whose length is not known.
    Doing(&'a str),
    /// Something that a user should know.
    Note(&'a str),
    /// A row is left out: its file, which row, and why.
    BadRow(&'a str),
    /// A step was taken.
    Step {
        /// The steps so far.
        done: usize,
        /// All steps.
        total: usize,
    },
    /// Some rows were scored.
    Scored {
        /// The rows so far.
        done: usize,
        /// All rows.
        total: usize,
    },
    /// The model was checked.
    Checkpoint {
        /// The steps so far.
        step: usize,
        /// The mean loss of the last steps.
        train_loss: f32,
        /// The mean loss on the validation rows.
        valid_loss: Option<f32>,
        /// What else the architecture watches, by name.
        gauges: &'a [(&'static str, f32)],
    },
}

/// Hears of a run's progress.
pub type Tell<'a> = &'a mut (dyn FnMut(Event<'_>) + Send);

/// Does `work` with a listener for downloads, which passes them on to `tell`.
pub fn downloading<T>(tell: Tell<'_>, work: impl FnOnce(OnProgress<'_>) -> T) -> T {
    let tell = Mutex::new(tell);
    work(&|file, done, _| {
        tell.lock()
            .iter_mut()
            .for_each(|tell| tell(Event::Doing(&format!("downloading {file}: {} MB", done >> 20))));
        ControlFlow::Continue(())
    })
}

/// What a run goes on from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Nothing,
    Checkpoint,
    Model,
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

impl Run {
    /// Does `work` on the run's threads, with the folder to itself.
    pub fn in_folder(&self, work: impl FnOnce(Found) -> Result<(), Error> + Send) -> Result<(), Error> {
        let (was_there, _lock) = (self.out.exists(), lock(&self.out)?);
        let has = |name: &str| self.out.join(name).exists();
        let found = match (self.if_exists, has(CHECKPOINT_FILE), has(CONFIG_FILE) || has(WEIGHTS_FILE)) {
            (IfExists::Overwrite, ..) | (_, false, false) => Found::Nothing,
            (IfExists::Refuse, ..) => return Err(Error::Exists(self.out.clone())),
            (IfExists::Resume, true, _) => Found::Checkpoint,
            (IfExists::Resume, false, true) => Found::Model,
        };
        on_threads(self.threads, || work(found)).inspect_err(|_| {
            if !was_there {
                // Only an empty folder goes.
                _ = std::fs::remove_dir(&self.out);
            }
        })
    }

    /// Resuming a run that had finished is nothing to do; resuming over another's model is refused.
    pub fn check_finished(&self, is_ours: impl FnOnce(&Value) -> bool) -> Result<(), Error> {
        let (path, weights) = (self.out.join(CONFIG_FILE), self.out.join(WEIGHTS_FILE));
        if !weights.exists() {
            return Err(Error::Resume { path: weights, cause: "it is missing".to_owned() });
        }
        match std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            Some(config) if is_ours(&config) => Ok(()),
            _ => Err(Error::Resume {
                path,
                cause: "it is a finished model of other data or options".to_owned(),
            }),
        }
    }

    pub fn remove_checkpoint(&self) -> Result<(), Error> {
        let path = self.out.join(CHECKPOINT_FILE);
        std::fs::remove_file(&path).map_err(|source| Error::Write { path, source })
    }
}
