//! `gistr reproduce`: trains and scores a paper's systems. Each model and each system's scores are stored when they are
//! done, so a second run does only what is left.

use std::path::{Path, PathBuf};

use gistr_text::stable_hash;
use gistr_train::files::{CHECKPOINT_FILE, open_model, write_atomically};
use gistr_train::trainer::{METRICS_FILE, Record};
use gistr_train::{Error, Event, IfExists, OnEvent, Overrides, Plan, Preset, Run};
use gistr_trainable::{Folder, WEIGHTS_FILE};
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A marker file in the folder of a model that `--overwrite` has yet to replace.
const STALE_MARKER: &str = ".old";

/// The file name prefixes of each split.
pub(crate) const TRAIN: &[&str] = &["train"];
pub(crate) const VALID: &[&str] = &["valid", "val.", "dev"];
pub(crate) const TEST: &[&str] = &["test"];

/// The settings for reproducing one paper's tables.
#[derive(Clone, Debug)]
pub struct Reproduction {
    /// A folder with files whose names start with `train`, `valid` and `test`.
    pub data: PathBuf,
    /// The run settings that all models share. Each model gets a subfolder of `out`, and its files from `data`.
    pub run: Run,
    /// The models' size.
    pub preset: Preset,
    /// Overrides of settings. Each applies to the models that have that setting.
    pub overrides: Overrides,
    /// The pretrained model to fine-tune.
    pub from: Option<String>,
    /// Word vectors to start from.
    pub embeddings: Option<PathBuf>,
    /// The names of the systems that are wanted, or none for all.
    pub only: Vec<String>,
    /// The maximum number of test rows to score.
    pub test_rows: Option<usize>,
    /// Lines from elsewhere, as a second test.
    pub second_test: Option<PathBuf>,
    /// The pretrained model that judges generated text.
    pub judge: Option<String>,
    /// Each L to try, with that of the tables first; or none for the preset's.
    pub input_tokens: Vec<usize>,
}

/// Wraps `on_event` to report each bad row only once, since every model reads the same files.
pub(crate) fn dedup_bad_rows(on_event: OnEvent<'_>) -> impl FnMut(Event<'_>) + Send {
    let mut reported = FxHashSet::default();
    move |event| match event {
        Event::BadRow(cause) if !reported.insert(cause.to_owned()) => {}
        _ => on_event(event),
    }
}

/// Trains a model into the subfolder `name`, unless it is already finished. Returns its folder and a hash of its
/// weights.
pub(crate) fn train(
    run: &Run,
    name: &str,
    plan: &Plan,
    on_event: OnEvent<'_>,
) -> Result<(Folder, String), Error> {
    let mut run = Run { out: run.out.join(name), ..run.clone() };
    if run.out.join(STALE_MARKER).exists() && !run.out.join(CHECKPOINT_FILE).exists() {
        run.if_exists = IfExists::Overwrite;
    }
    run.train(plan, on_event)?;
    _ = std::fs::remove_file(run.out.join(STALE_MARKER));
    let path = run.out.join(WEIGHTS_FILE);
    let weights = std::fs::read(&path).map_err(|error| Error::file(&path, error))?;
    Ok((
        open_model(&run.out, plan.architecture.name())?.on(run.device.as_ref()),
        format!("{:016x}", stable_hash(weights)),
    ))
}

/// Returns the result that is cached in `scores/NAME.json` under `key`. If it is missing, stale or unreadable, calls
/// `compute` and caches the result.
pub(crate) fn cached<T: Serialize + DeserializeOwned>(
    out: &Path,
    name: &str,
    key: &str,
    compute: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    #[derive(Serialize, Deserialize)]
    struct Entry<T> {
        key: u64,
        result: T,
    }
    let (folder, name) = (out.join("scores"), format!("{name}.json"));
    let key = stable_hash(env!("CARGO_PKG_VERSION").bytes().chain(key.bytes()));
    let entry = std::fs::read(folder.join(&name))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Entry<T>>(&bytes).ok());
    if let Some(entry) = entry.filter(|entry| entry.key == key) {
        return Ok(entry.result);
    }
    let entry = Entry { key, result: compute()? };
    write_atomically(&folder, &name, serde_json::to_vec(&entry)).map(|()| entry.result)
}

/// A model's size and training cost.
#[derive(Serialize)]
pub(crate) struct TrainingStats {
    #[serde(rename = "weights")]
    pub parameters: u64,
    pub steps: usize,
    pub best_step: u64,
    #[serde(rename = "batch")]
    pub batch_size: u64,
    pub minutes: f32,
    #[serde(rename = "processor_minutes")]
    pub cpu_minutes: f32,
    /// The test log-perplexity, for a model that predicts words.
    pub log_ppl: Option<f64>,
}

impl TrainingStats {
    pub(crate) fn of(folder: &Folder) -> Self {
        let log = std::fs::read_to_string(folder.path.join(METRICS_FILE)).unwrap_or_default();
        let last: Option<Record> = log.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let (steps, elapsed) = last.map(|record| (record.step, record.elapsed)).unwrap_or_default();
        let number =
            |pointer: &str| folder.config.pointer(pointer).and_then(|value| value.as_u64()).unwrap_or(0);
        Self {
            parameters: number("/weights"),
            steps,
            best_step: number("/best_step"),
            batch_size: number("/training/batch"),
            minutes: elapsed.seconds / 60.0,
            cpu_minutes: elapsed.cpu_seconds / 60.0,
            log_ppl: None,
        }
    }
}

impl Reproduction {
    /// With `Overwrite`, marks each model that is there, so that a run which is stopped and resumed replaces the rest too.
    pub(crate) fn mark_stale<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
        let folders = names.into_iter().map(|name| self.run.out.join(name));
        for folder in folders.filter(|folder| self.run.if_exists == IfExists::Overwrite && folder.is_dir()) {
            write_atomically(&folder, STALE_MARKER, Ok::<_, Error>(""))?;
            _ = std::fs::remove_file(folder.join(CHECKPOINT_FILE));
        }
        Ok(())
    }

    /// Refuses flags that belong to another paper than `table`.
    pub(crate) fn check_flags(&self, table: &str) -> Result<(), Error> {
        let flags = [
            ("--from and --embeddings are", self.from.is_some() || self.embeddings.is_some(), "cheng-lapata"),
            (
                "--second-test and --judge are",
                self.second_test.is_some() || self.judge.is_some(),
                "komatsuzaki",
            ),
            ("--input-tokens is", !self.input_tokens.is_empty(), "wikisum"),
        ];
        let wrong = flags.iter().find(|(_, is_given, owner)| *is_given && *owner != table);
        wrong.map_or(Ok(()), |(flags, _, owner)| Err(Error::usage(format!("{flags} for {owner}"))))
    }

    pub(crate) fn check_only(&self, names: &[&str]) -> Result<(), Error> {
        match self.only.iter().find(|name| !names.contains(&name.as_str())) {
            Some(unknown) => {
                Err(Error::usage(format!("the table has no system {unknown}; it has {}", names.join(", "))))
            }
            None => Ok(()),
        }
    }

    /// Lists the files of one split, sorted by name.
    pub(crate) fn split(&self, prefixes: &[&str], extensions: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let entries = std::fs::read_dir(&self.data)
            .map_err(|error| Error::file(&self.data, format_args!("{error}; give a folder")))?;
        let is_wanted = |entry: &std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_data =
                extensions.iter().any(|extension| name.trim_end_matches(".gz").ends_with(extension));
            is_data && entry.path().is_file() && prefixes.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut files: Vec<PathBuf> = entries.flatten().filter(is_wanted).map(|entry| entry.path()).collect();
        files.sort();
        if files.is_empty() {
            return Err(Error::file(
                &self.data,
                format_args!(
                    "it has no file whose name starts with {} and ends in one of {}",
                    prefixes[0],
                    extensions.join(" ")
                ),
            ));
        }
        Ok(files)
    }
}
