//! What every training run has: its data, its output folder, and its progress events.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use gistr_corpus::ReadOptions;
use gistr_pretrained::OnProgress;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, TOKENIZER_FILE};
use gistr_trainable::lines::{IDF_FILE, SCORER_FOLDER};
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{CONFIG_FILE, WEIGHTS_FILE};
use serde_json::Value;

use crate::Error;
use crate::cache::Cache;
use crate::device::{self, Device};
use crate::files::{CHECKPOINT_FILE, lock};

/// What to do about a model or checkpoint in the output folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfExists {
    /// Stop with an error.
    #[default]
    Refuse,
    /// Resume from the checkpoint.
    Resume,
    /// Start again. The old model stays until the new one is finished.
    Overwrite,
}

/// A training run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The training files.
    pub data: Vec<PathBuf>,
    /// The validation files, which select the best weights. Without any, the last weights are kept.
    pub valid: Vec<PathBuf>,
    /// How to read the rows of those files.
    pub read_options: ReadOptions,
    /// The model folder to make.
    pub out: PathBuf,
    /// Seeds the initial weights and all sampling.
    pub seed: u64,
    /// What to do about an earlier run in `out`.
    pub if_exists: IfExists,
    /// The number of threads. The weights do not depend on it.
    pub threads: usize,
    /// The GPU to train on, or `None` for the CPU.
    pub device: Option<Device>,
    /// Once this is set, training saves a checkpoint and returns [`Error::Stopped`].
    pub stop: Arc<AtomicBool>,
}

/// A report of a run's progress.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A phase of unknown length has begun. The text describes it.
    Status(&'a str),
    /// A message for the user.
    Note(&'a str),
    /// A row was left out. The text names the file and the row, and says why.
    BadRow(&'a str),
    /// A step was taken.
    Step {
        /// The steps so far.
        done: usize,
        /// The number of steps in the whole run.
        total: usize,
    },
    /// Some rows were scored.
    Scored {
        /// The rows so far.
        done: usize,
        /// The number of rows to score.
        total: usize,
    },
    /// The model was evaluated. On the CPU, a checkpoint follows.
    Checkpoint {
        /// The steps so far.
        step: usize,
        /// The mean training loss since the last line of the log.
        train_loss: f32,
        /// The mean loss on the validation rows.
        valid_loss: Option<f32>,
        /// The architecture's own metrics, by name.
        metrics: &'a [(&'static str, f32)],
    },
}

/// A callback for a run's progress events.
pub type OnEvent<'a> = &'a mut (dyn FnMut(Event<'_>) + Send);

/// Calls `work` with a download callback that reports to `on_event`.
pub fn with_download_progress<T>(on_event: OnEvent<'_>, work: impl FnOnce(OnProgress<'_>) -> T) -> T {
    let on_event = Mutex::new(on_event);
    work(&|file, done, _| {
        on_event
            .lock()
            .iter_mut()
            .for_each(|on_event| on_event(Event::Status(&format!("downloading {file}: {} MB", done >> 20))));
        ControlFlow::Continue(())
    })
}

/// What a run finds in its output folder to continue from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    Nothing,
    Checkpoint,
    Model,
}

/// Calls `work` in a new pool of this many threads, or on the current thread if the pool cannot be created.
pub fn with_thread_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    // With the work's type erased, rayon's code is compiled once and not for each caller.
    fn install(threads: usize, work: Box<dyn FnOnce() + Send + '_>) {
        match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        }
    }
    let mut result = None;
    install(threads, Box::new(|| result = Some(work())));
    result.expect("the work has run")
}

impl Run {
    /// Locks the output folder, and calls `work` in the run's thread pool.
    pub(crate) fn in_folder(
        &self,
        work: impl FnOnce(Found) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (was_there, lock) = (self.out.exists(), lock(&self.out)?);
        let has = |name: &str| self.out.join(name).exists();
        let found = match (self.if_exists, has(CHECKPOINT_FILE), has(CONFIG_FILE) || has(WEIGHTS_FILE)) {
            (IfExists::Overwrite, ..) | (_, false, false) => Found::Nothing,
            (IfExists::Refuse, ..) => return Err(Error::Exists(self.out.clone())),
            (IfExists::Resume, true, _) => Found::Checkpoint,
            (IfExists::Resume, false, true) => Found::Model,
        };
        device::checked(self.device.as_ref(), with_thread_pool(self.threads, || work(found))).inspect_err(
            |_| {
                drop(lock);
                if !was_there {
                    // This removes the folder only if it is empty.
                    _ = std::fs::remove_dir(&self.out);
                }
            },
        )
    }

    /// Calls `work` with the run's cache. `settings` describes whatever its content depends on, beside the data.
    pub(crate) fn with_cache(
        &self,
        settings: &str,
        work: impl FnOnce(&Cache) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let settings = format!("{settings} {} {:?}", self.data.len(), self.read_options);
        Cache::scoped(&self.out, &[&self.data[..], &self.valid].concat(), &settings, work)
    }

    /// Refuses to start a new run in a folder that has one of the files `names`, unless the user asked to overwrite.
    pub(crate) fn refuse_to_replace(&self, found: Found, names: &[&str]) -> Result<(), Error> {
        if (found, self.if_exists == IfExists::Overwrite) == (Found::Nothing, false)
            && let Some(path) = names.iter().map(|name| self.out.join(name)).find(|path| path.exists())
        {
            return Err(Error::usage(format!(
                "{} would be replaced; pass --overwrite, or give another --out",
                path.display()
            )));
        }
        Ok(())
    }

    /// Checks that the finished model in the folder came from this same run, in which case resuming has nothing to do.
    pub(crate) fn check_finished(&self, is_ours: impl FnOnce(&Value) -> bool) -> Result<(), Error> {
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

    /// Lists the files of the model that is about to be replaced, other than the new model's `own`.
    pub(crate) fn leftovers(&self, own: &[&Path]) -> Vec<PathBuf> {
        let inner = [AUTO_FOLDER, SCORER_FOLDER].into_iter().flat_map(|folder| {
            [CONFIG_FILE, WEIGHTS_FILE, Vocabulary::FILE].map(|name| Path::new(folder).join(name))
        });
        let all = [Vocabulary::FILE, TOKENIZER_FILE, IDF_FILE].map(PathBuf::from).into_iter().chain(inner);
        let has_model = self.out.join(WEIGHTS_FILE).exists();
        all.filter(|path| has_model && !own.contains(&path.as_path()))
            .map(|path| self.out.join(path))
            .collect()
    }

    /// Removes the checkpoint, and the `leftovers` of an earlier model.
    pub(crate) fn finish(&self, leftovers: &[PathBuf]) -> Result<(), Error> {
        leftovers.iter().for_each(|path| _ = std::fs::remove_file(path));
        // This removes a folder only if it is empty.
        [AUTO_FOLDER, SCORER_FOLDER].iter().for_each(|folder| _ = std::fs::remove_dir(self.out.join(folder)));
        let path = self.out.join(CHECKPOINT_FILE);
        std::fs::remove_file(&path).map_err(|source| Error::Write { path, source })
    }
}
