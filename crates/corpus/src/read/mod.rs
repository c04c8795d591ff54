//! Reads a file of any supported format as a sequence of records, one for each row.

mod buffer;
mod cells;
mod fields;
mod header;
mod json;
mod json_rows;
#[cfg(feature = "parquet")]
mod parquet;
mod python_json;
mod record;
mod source;
mod table;
mod values;

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use self::fields::Fields;
pub use self::record::Record;
use self::record::{Context, Payload};
use self::source::Source;
pub use self::source::open_text;
use crate::error::{Location, Problem};
use crate::{Error, Id, ParseRowError, Row, folder};

/// Which fields to read, and how long a row may be.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The field that holds the text, if not one of the usual names.
    pub text_field: Option<String>,
    /// The field that holds the id, if not one of the usual names.
    pub id_field: Option<String>,
    /// The field that holds the reference summaries, if not one of the usual names.
    pub summary_field: Option<String>,
    /// The size limit for a row. A longer row becomes an error row. This does not apply to a folder's files.
    pub max_row_bytes: usize,
    /// Whether ambiguous or malformed references are an error. Otherwise they are left out of the row.
    pub needs_references: bool,
    /// Whether the fields that `gistr label` adds are read.
    pub reads_labels: bool,
    /// The output path, which is skipped if it lies inside an input folder.
    pub output: Option<PathBuf>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            text_field: None,
            id_field: None,
            summary_field: None,
            max_row_bytes: 64 << 20,
            needs_references: false,
            reads_labels: false,
            output: None,
        }
    }
}

/// Whether a row could be made from a field of this name.
pub fn is_known_field(name: &str) -> bool {
    Fields::new(&ReadOptions::default()).may_use(name)
}

/// Returns the indices in `names` of the text, id, query, title, language and summaries, in that order.
pub fn choose_fields(names: &[String]) -> Result<[Option<usize>; 6], ParseRowError> {
    let found = Fields::new(&ReadOptions::default()).choose(names)?;
    Ok([Some(found.text), found.id, found.query, found.title, found.lang, found.summaries])
}

/// Parses one JSON object as a row, and returns its id too if it has one.
pub fn parse_row(text: &str) -> Result<(Option<Id>, Row), ParseRowError> {
    let mut id = None;
    let row =
        json::parse(text, &Fields::new(&ReadOptions::default()), &mut id).map_err(ParseRowError::from)?;
    Ok((id, row))
}

/// The unparsed rows of a file, each with its starting line number if the format has lines.
type RawRows = Box<dyn Iterator<Item = Result<(Option<u64>, Payload), Error>> + Send>;

#[derive(Default)]
struct Progress {
    done: Arc<AtomicU64>,
    total: Option<u64>,
}

/// The records of a corpus, in order. An error is the last item.
pub struct Reader {
    raw_rows: RawRows,
    context: Arc<Context>,
    progress: Progress,
    rows: u64,
    /// The records that [`Reader::sample`] kept.
    sampled: std::vec::IntoIter<Record>,
}

impl Reader {
    /// Opens a file, a folder, or standard input (`-`), and works out its format and fields.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        if crate::is_stdio(path) {
            Self::from_source(Source::stream(io::stdin(), None), "standard input", options)
        } else if path.is_dir() {
            Self::from_folder(path, options)
        } else {
            let source = Source::open(path).map_err(Error::reading(path))?;
            Self::from_source(source, &path.display().to_string(), options)
        }
    }

    /// Reads a corpus that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Self, Error> {
        let length = bytes.len() as u64;
        Self::from_source(Source::stream(Cursor::new(bytes), Some(length)), "the input", options)
    }

    /// How far the reader is, as (done, total): in bytes of the file as stored, in rows for Parquet, and in
    /// files for a folder. `None` for a pipe.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.progress.total.map(|total| (self.progress.done.load(Ordering::Relaxed).min(total), total))
    }

    /// Reads to the end, and keeps `count` rows at random, in their order.
    pub fn sample(mut self, count: usize, seed: u64) -> Result<Self, Error> {
        let (mut sampled, mut random) = (Vec::new(), fastrand::Rng::with_seed(seed));
        for (seen, record) in (0..).zip(&mut self) {
            let record = record?;
            if sampled.len() < count {
                sampled.push(record);
            } else if let Some(slot) = sampled.get_mut(random.u64(..=seen) as usize) {
                *slot = record;
            }
        }
        sampled.sort_by_key(|record| record.number);
        let progress = Progress { total: Some(sampled.len() as u64), ..Progress::default() };
        Ok(Self { sampled: sampled.into_iter(), progress, ..self })
    }

    fn from_source(source: Source, name: &str, options: &ReadOptions) -> Result<Self, Error> {
        let context = Context::new(name, options);
        let (raw_rows, progress) = source.into_raw_rows(&context)?;
        Ok(Self { raw_rows, context, progress, rows: 0, sampled: Default::default() })
    }

    fn from_folder(dir: &Path, options: &ReadOptions) -> Result<Self, Error> {
        dir.read_dir().map_err(Error::reading(dir))?;
        let files = || folder::input_files(dir, options.output.as_deref());
        let progress = Progress { total: Some(files().count() as u64), ..Progress::default() };
        let (root, done) = (dir.to_owned(), Arc::clone(&progress.done));
        let raw_rows = files().map(move |file| {
            done.fetch_add(1, Ordering::Relaxed);
            let payload = match file {
                Ok(path) => Payload::File { name: folder::relative_name(&root, &path), path },
                Err(error) => Payload::Bad(Problem::Unreadable(Box::new(error))),
            };
            Ok((None, payload))
        });
        let context = Context::new(&dir.display().to_string(), options);
        Ok(Self { raw_rows: Box::new(raw_rows), context, progress, rows: 0, sampled: Default::default() })
    }
}

impl Iterator for Reader {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(record) = self.sampled.next() {
            self.progress.done.fetch_add(1, Ordering::Relaxed);
            return Some(Ok(record));
        }
        match self.raw_rows.next() {
            Some(Ok((line, payload))) => {
                self.rows += 1;
                let location = line.map_or(Location::Row(self.rows), Location::Line);
                Some(Ok(Record { context: Arc::clone(&self.context), number: self.rows, location, payload }))
            }
            end => {
                self.raw_rows = Box::new(std::iter::empty());
                end?.err().map(Err)
            }
        }
    }
}
