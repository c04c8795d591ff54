//! `gistr reproduce`: trains and scores a paper's systems. Each model and each system's scores are stored when they are
//! done, so a second run does only what is left.

use std::path::{Path, PathBuf};

use gistr_text::stable_hash;
use gistr_trainable::{Folder, WEIGHTS_FILE};
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use gistr_train::files::{CHECKPOINT_FILE, open_model, write_whole};
use gistr_train::trainer::{METRICS_FILE, Record};
use gistr_train::{Error, Event, IfExists, Overrides, Plan, Preset, Run, Tell};

/// While this is in a model's folder, the model is yet to be replaced.
const OLD_FILE: &str = ".old";

/// What the names of each split's files start with.
pub(crate) const TRAIN: &[&str] = &["train"];
pub(crate) const VALID: &[&str] = &["valid", "val.", "dev"];
pub(crate) const TEST: &[&str] = &["test"];

/// The making of one paper's table.
#[derive(Clone, Debug)]
pub struct Reproduction {
    /// A folder with files whose names start with `train`, `valid` and `test`.
    pub data: PathBuf,
    /// For every model, but that each has a subfolder of its `out` and the files of `data`.
    pub run: Run,
    /// The models' size.
    pub preset: Preset,
    /// Each is for the models that have such a setting.
    pub overrides: Overrides,
    /// The pretrained model to fine-tune.
    pub from: Option<String>,
    /// Word vectors to start from.
    pub embeddings: Option<PathBuf>,
    /// The names of the systems that are wanted, or none for all.
    pub only: Vec<String>,
    /// The most test rows that are scored.
    pub test_rows: Option<usize>,
    /// Lines from elsewhere, as a second test.
    pub second_test: Option<PathBuf>,
    /// The pretrained model that judges generated text.
    pub judge: Option<String>,
    /// Each L to try, with that of the tables first; or none for the preset's.
    pub input_tokens: Vec<usize>,
}

/// Every model reads the same files, and would name the same bad rows.
pub(crate) fn naming_once(tell: Tell<'_>) -> impl FnMut(Event<'_>) + Send {
    let mut named = FxHashSet::default();
    move |event| match event {
        Event::BadRow(cause) if !named.insert(cause.to_owned()) => {}
        _ => tell(event),
    }
}

/// Trains into the subfolder `name`, unless that is done. Also gives what differs if the model's weights do.
pub(crate) fn train(run: &Run, name: &str, plan: &Plan, tell: Tell<'_>) -> Result<(Folder, String), Error> {
    let mut run = Run { out: run.out.join(name), ..run.clone() };
    if run.out.join(OLD_FILE).exists() && !run.out.join(CHECKPOINT_FILE).exists() {
        run.if_exists = IfExists::Overwrite;
    }
    run.train(plan, tell)?;
    _ = std::fs::remove_file(run.out.join(OLD_FILE));
    let path = run.out.join(WEIGHTS_FILE);
    let weights = std::fs::read(&path).map_err(|error| Error::file(&path, error))?;
    Ok((open_model(&run.out, plan.architecture.name())?, format!("{:016x}", stable_hash(weights))))
}

/// What `make` gives, by way of `scores/NAME.json`. That is only a saving of time: one that does not fit is made again.
pub(crate) fn remembered<T: Serialize + DeserializeOwned>(
    out: &Path,
    name: &str,
    key: &str,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    #[derive(Serialize, Deserialize)]
    struct Stored<T> {
        key: u64,
        result: T,
    }
    let (folder, name) = (out.join("scores"), format!("{name}.json"));
    let key = stable_hash(env!("CARGO_PKG_VERSION").bytes().chain(key.bytes()));
    let stored = std::fs::read(folder.join(&name))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Stored<T>>(&bytes).ok());
    if let Some(stored) = stored.filter(|stored| stored.key == key) {
        return Ok(stored.result);
    }
    let stored = Stored { key, result: make()? };
    write_whole(&folder, &name, serde_json::to_vec(&stored)).map(|()| stored.result)
}

/// What a model is and took.
#[derive(Serialize)]
pub(crate) struct Training {
    pub weights: u64,
    pub steps: usize,
    pub best_step: u64,
    pub batch: u64,
    pub minutes: f32,
    pub processor_minutes: f32,
    /// On the test rows, for one that predicts words.
    pub log_ppl: Option<f64>,
}

impl Training {
    pub(crate) fn of(folder: &Folder) -> Self {
        let log = std::fs::read_to_string(folder.path.join(METRICS_FILE)).unwrap_or_default();
        let last: Option<Record> = log.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let (steps, spent) = last.map(|record| (record.step, record.spent)).unwrap_or_default();
        let number =
            |pointer: &str| folder.config.pointer(pointer).and_then(|value| value.as_u64()).unwrap_or(0);
        Self {
            weights: number("/weights"),
            steps,
            best_step: number("/best_step"),
            batch: number("/training/batch"),
            minutes: spent.seconds / 60.0,
            processor_minutes: spent.processor_seconds / 60.0,
            log_ppl: None,
        }
    }
}

impl Reproduction {
    /// With `Overwrite`, marks each model that is there, so that a run which is stopped and resumed replaces the rest too.
    pub(crate) fn mark_old<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
        let folders = names.into_iter().map(|name| self.run.out.join(name));
        for folder in folders.filter(|folder| self.run.if_exists == IfExists::Overwrite && folder.is_dir()) {
            write_whole(&folder, OLD_FILE, Ok::<_, Error>(""))?;
            _ = std::fs::remove_file(folder.join(CHECKPOINT_FILE));
        }
        Ok(())
    }

    /// Refuses what is for another table than this.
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
        wrong.map_or(Ok(()), |(flags, _, owner)| Err(Error::Usage(format!("{flags} for {owner}"))))
    }

    pub(crate) fn check_only(&self, names: &[&str]) -> Result<(), Error> {
        match self.only.iter().find(|name| !names.contains(&name.as_str())) {
            Some(unknown) => {
                Err(Error::Usage(format!("the table has no system {unknown}; it has {}", names.join(", "))))
            }
            None => Ok(()),
        }
    }

    /// The files of one split, in order of name.
    pub(crate) fn split(&self, starts: &[&str], ends: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let entries = std::fs::read_dir(&self.data)
            .map_err(|error| Error::file(&self.data, format_args!("{error}; give a folder")))?;
        let is_wanted = |entry: &std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_data = ends.iter().any(|end| name.trim_end_matches(".gz").ends_with(end));
            is_data && entry.path().is_file() && starts.iter().any(|start| name.starts_with(start))
        };
        let mut files: Vec<PathBuf> = entries.flatten().filter(is_wanted).map(|entry| entry.path()).collect();
        files.sort();
        if files.is_empty() {
            return Err(Error::file(
                &self.data,
                format_args!(
                    "it has no file whose name starts with {} and ends in one of {}",
                    starts[0],
                    ends.join(" ")
                ),
            ));
        }
        Ok(files)
    }
}
