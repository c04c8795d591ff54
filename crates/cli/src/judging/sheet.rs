//! Writes the sheet that raters fill in: a line for each output, shuffled within its item.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use gistr::{Document, Request};
use gistr_corpus::{Id, text_cell};
use gistr_text::stable_hash;

use super::key::{Key, KeyItem};
use super::{CODE, PREFERRED, QUALITIES, RANK};
use crate::failure::Failure;
use crate::output::Output;

/// A spreadsheet's cell holds 32,767 UTF-16 units, and no character has more of those than bytes.
const MOST_CELL_BYTES: usize = 32_000;

/// A row, and each system's text for it.
pub struct Item {
    id: Id,
    topic: String,
    source: String,
    texts: Vec<String>,
}

impl Item {
    pub fn new(id: &Id, request: &Request, documents: &[Document], texts: Vec<String>) -> Self {
        let topic = Vec::from_iter(request.title.iter().chain(&request.query).map(String::as_str)).join("\n");
        let source = Vec::from_iter(documents.iter().map(Document::text)).join("\n\n");
        // Line breaks would tell an extract from a reference.
        let texts =
            texts.iter().map(|text| cell(&Vec::from_iter(text.split_whitespace()).join(" "))).collect();
        Self { id: id.clone(), topic: cell(&topic), source: cell(&source), texts }
    }
}

fn cell(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(MOST_CELL_BYTES));
    let kept = kept.replace(|c: char| c.is_control() && c != '\n', " ");
    text_cell(&if rest.is_empty() { kept } else { kept + " […]" })
}

pub struct Sheet {
    path: PathBuf,
    key_path: PathBuf,
    lines: String,
    items: Vec<KeyItem>,
    seed: u64,
}

impl Sheet {
    /// Refuses, before any work, a place that the sheet or its key cannot go to. The run's other files are `taken`.
    pub fn new(
        path: &Path,
        key: Option<&Path>,
        taken: &[&Path],
        overwrite: bool,
        seed: u64,
    ) -> Result<Self, Failure> {
        if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("csv")) {
            return Err(Failure::Usage(format!("a sheet is CSV; give {} that ending", path.display())));
        }
        let key_path = key.map_or_else(|| Key::beside(path), Path::to_owned);
        let is_same = |a: &Path, b: &Path| {
            std::path::absolute(a).ok() == std::path::absolute(b).ok()
                || same_file::is_same_file(a, b).unwrap_or(false)
        };
        for (own, other) in [(path, &*key_path), (&key_path, path)] {
            let name = own.display();
            if own.as_os_str() == "-"
                || own.is_dir()
                || taken.iter().chain([&other]).any(|other| is_same(own, other))
            {
                return Err(Failure::Usage(format!(
                    "cannot write {name}: the sheet and its key each need a file of their own"
                )));
            }
            if own.exists() && !overwrite {
                return Err(Failure::Usage(format!(
                    "{name} is there, and ratings may depend on it; give another name, or --overwrite"
                )));
            }
            Output::new(Some(own), &[])?.check_folder()?;
        }
        // Without the mark, Excel does not take the file for UTF-8.
        let lines =
            format!("\u{feff}{CODE},item,topic,source,output,{RANK},{PREFERRED},{}\n", QUALITIES.join(","));
        Ok(Self { path: path.to_owned(), key_path, lines, items: Vec::new(), seed })
    }

    pub fn add(&mut self, item: Item) {
        // By the texts too, so that no other sheet's key fits, and the seed alone does not give the order away.
        let number = self.items.len() + 1;
        let bytes = [self.seed, number as u64].into_iter().flat_map(u64::to_le_bytes);
        let mut random =
            Rng::with_seed(stable_hash(bytes.chain(item.texts.iter().flat_map(|text| text.bytes()))));
        let (mut order, mut codes) =
            (Vec::from_iter(0..item.texts.len()), vec![String::new(); item.texts.len()]);
        random.shuffle(&mut order);
        for (place, system) in (1..).zip(order) {
            // The letters also keep a spreadsheet from making a number or a date of it.
            codes[system] =
                format!("{number}.{place}-{}", String::from_iter((0..5).map(|_| random.lowercase())));
            let source = if place == 1 { &item.source } else { "" };
            let blanks = ",".repeat(2 + QUALITIES.len());
            self.lines += &format!(
                "{},{number},{},{source},{}{blanks}\n",
                codes[system], item.topic, item.texts[system]
            );
        }
        self.items.push(KeyItem { id: item.id.to_value(), codes });
    }

    /// Writes both files, and says what to do with them.
    pub fn finish(self, systems: Vec<String>) -> Result<String, Failure> {
        let (sheet, key) = (self.path.display(), self.key_path.display());
        Output::new(Some(&self.key_path), &[])?.json(&Key::new(systems, self.items))?;
        Output::new(Some(&self.path), &[])?.raw(&self.lines)?;
        Ok(format!(
            "wrote {sheet}; keep {key} from the raters. They fill in `{RANK}` (1 is best), mark `{PREFERRED}`, \
             or score the qualities from 1 to 5 (best). Then run `gistr eval --judged`"
        ))
    }
}
