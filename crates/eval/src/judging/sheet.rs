//! Writes the sheet that raters fill in: a line for each output, shuffled within its item.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use gistr::{Document, Request};
use gistr_api::{ApiError, files};
use gistr_corpus::{Id, escape_cell};
use gistr_message::message;
use gistr_text::stable_hash;

use super::key::{Key, KeyItem};
use super::{CODE, PREFERRED, QUALITIES, RANK};

/// A spreadsheet's cell holds 32,767 UTF-16 units, and no character has more of those than bytes.
const MAX_CELL_BYTES: usize = 32_000;

/// A row, and each system's text for it.
pub(crate) struct Item {
    id: Id,
    topic: String,
    source: String,
    texts: Vec<String>,
}

impl Item {
    pub fn new(id: &Id, request: &Request, documents: &[Document], texts: Vec<String>) -> Self {
        let topic = Vec::from_iter(request.title.iter().chain(&request.query).map(String::as_str)).join("\n");
        let source = Vec::from_iter(documents.iter().map(Document::text)).join("\n\n");
        // Line breaks would let a rater distinguish an extract from a reference.
        let texts =
            texts.iter().map(|text| cell(&Vec::from_iter(text.split_whitespace()).join(" "))).collect();
        Self { id: id.clone(), topic: cell(&topic), source: cell(&source), texts }
    }
}

fn cell(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(MAX_CELL_BYTES));
    let kept = kept.replace(|c: char| c.is_control() && c != '\n', " ");
    escape_cell(&if rest.is_empty() { kept } else { kept + " […]" })
}

/// Where a blind sheet goes, and what is on it.
#[derive(Clone, Debug, Default)]
pub struct SheetOptions {
    /// The CSV file to write.
    pub path: PathBuf,
    /// The file that says which system wrote what. By default it is beside the sheet.
    pub key: Option<PathBuf>,
    /// Whether each row's reference is among the outputs.
    pub with_reference: bool,
    /// Whether a sheet and a key that exist are replaced.
    pub overwrite: bool,
}

/// A blind sheet that is being filled.
pub struct Sheet {
    with_reference: bool,
    path: PathBuf,
    key_path: PathBuf,
    lines: String,
    items: Vec<KeyItem>,
    seed: u64,
}

impl Sheet {
    /// Starts an empty sheet. Fails at once if the sheet or its key cannot be written, or would replace one of
    /// `other_files`, which are the run's input and output.
    pub fn new(options: &SheetOptions, other_files: &[&Path], seed: u64) -> Result<Self, ApiError> {
        let (path, with_reference) = (&*options.path, options.with_reference);
        if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("csv")) {
            return Err(ApiError::usage(format!("a sheet is CSV; give {} that ending", path.display())));
        }
        let key_path = options.key.clone().unwrap_or_else(|| Key::default_path(path));
        let is_same = |a: &Path, b: &Path| {
            std::path::absolute(a).ok() == std::path::absolute(b).ok()
                || same_file::is_same_file(a, b).unwrap_or(false)
        };
        for (file, other) in [(path, &*key_path), (&key_path, path)] {
            let name = file.display();
            if file.as_os_str() == "-"
                || file.is_dir()
                || other_files.iter().chain([&other]).any(|other| is_same(file, other))
            {
                return Err(ApiError::usage(format!(
                    "cannot write {name}: the sheet and its key each need a file of their own"
                )));
            }
            if file.exists() && !options.overwrite {
                return Err(ApiError::usage(message!(
                    "{name} is there, and ratings may depend on it; give another name, or "[overwrite]
                )));
            }
            files::check_folder(file)?;
        }
        // Excel needs the byte-order mark to read the file as UTF-8.
        let lines =
            format!("\u{feff}{CODE},item,topic,source,output,{RANK},{PREFERRED},{}\n", QUALITIES.join(","));
        Ok(Self { with_reference, path: path.to_owned(), key_path, lines, items: Vec::new(), seed })
    }

    pub(crate) fn has_reference(&self) -> bool {
        self.with_reference
    }

    pub(crate) fn add(&mut self, item: Item) {
        // The texts are part of the seed, so that no other sheet's key fits and the seed alone does not reveal the
        // order.
        let number = self.items.len() + 1;
        let bytes = [self.seed, number as u64].into_iter().flat_map(u64::to_le_bytes);
        let mut rng =
            Rng::with_seed(stable_hash(bytes.chain(item.texts.iter().flat_map(|text| text.bytes()))));
        let (mut order, mut codes) =
            (Vec::from_iter(0..item.texts.len()), vec![String::new(); item.texts.len()]);
        rng.shuffle(&mut order);
        for (position, system) in (1..).zip(order) {
            // The letters also keep a spreadsheet from making a number or a date of it.
            codes[system] =
                format!("{number}.{position}-{}", String::from_iter((0..5).map(|_| rng.lowercase())));
            let source = if position == 1 { &item.source } else { "" };
            let blanks = ",".repeat(2 + QUALITIES.len());
            self.lines += &format!(
                "{},{number},{},{source},{}{blanks}\n",
                codes[system], item.topic, item.texts[system]
            );
        }
        self.items.push(KeyItem { id: item.id.to_value(), codes });
    }

    /// Writes the sheet and its key, and returns instructions for the user.
    pub(crate) fn finish(self, mut systems: Vec<String>) -> Result<String, ApiError> {
        let (sheet, key) = (self.path.display(), self.key_path.display());
        systems.extend(self.with_reference.then(|| "reference".to_owned()));
        let key_json = format!("{}\n", serde_json::json!(Key::new(systems, self.items)));
        for (path, text) in [(&self.key_path, &key_json), (&self.path, &self.lines)] {
            files::write_atomically(path, text).map_err(|error| files::write_error(path, &error))?;
        }
        Ok(format!(
            "wrote {sheet}; keep {key} from the raters. They fill in `{RANK}` (1 is best), mark `{PREFERRED}`, \
             or score the qualities from 1 to 5 (best). Then run `gistr eval --judged`"
        ))
    }
}
