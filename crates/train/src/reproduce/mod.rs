//! `gistr reproduce`: trains and scores a paper's systems. Each model and each system's scores are stored when they are
//! done, so a second run does only what is left.

mod cheng_lapata;
mod scores;
mod table;

use std::path::PathBuf;

use crate::{Error, Overrides, Preset, Run};

const ROW_FILES: [&str; 6] = [".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet"];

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
}

impl Reproduction {
    /// The files of one split, in order of name.
    fn split(&self, starts: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let entries = std::fs::read_dir(&self.data)
            .map_err(|error| Error::file(&self.data, format_args!("{error}; give a folder")))?;
        let is_wanted = |entry: &std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_rows = ROW_FILES.iter().any(|end| name.trim_end_matches(".gz").ends_with(end));
            is_rows && entry.path().is_file() && starts.iter().any(|start| name.starts_with(start))
        };
        let mut files: Vec<PathBuf> = entries.flatten().filter(is_wanted).map(|entry| entry.path()).collect();
        files.sort();
        if files.is_empty() {
            return Err(Error::file(
                &self.data,
                format_args!(
                    "it has no file whose name starts with {} and ends in one of {}",
                    starts[0],
                    ROW_FILES.join(" ")
                ),
            ));
        }
        Ok(files)
    }
}
