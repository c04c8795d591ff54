//! Runs a job on every row of a corpus, on all cores, with progress.

use gistr_api::parallel;
use gistr_corpus::{Id, Reader, Record, Row};
use indicatif::{HumanCount, ProgressBar};

use crate::args::RunArgs;
use crate::failure::Failure;
use crate::terminal;

/// Threads take rows in chunks, so that they seldom meet at a lock.
const CHUNK_ROWS: usize = 32;
const CHUNK_BYTES: usize = 128 << 10;

/// A row, or its id and why it cannot be used.
pub type Parsed = Result<Row, (Id, String)>;

/// Calls `deliver` with `work` of each row after the first `skip`, in order and a chunk at a time.
pub fn each_row<T: Send>(
    mut reader: Reader,
    skip: u64,
    runs_model: bool,
    run: &RunArgs,
    work: impl Fn(Parsed) -> T + Sync,
    mut deliver: impl FnMut(Vec<T>, &ProgressBar) -> Result<(), Failure> + Send,
) -> Result<(), Failure> {
    for record in reader.by_ref().take(skip as usize) {
        record?;
    }
    let bar = terminal::progress_bar(run.quiet, reader.progress().map(|(_, total)| total));
    // A pipe's next row may be long in coming, and its writer may be waiting for this one's result. With a
    // model, a row takes long enough to be saved and shown by itself.
    let most_rows = if reader.progress().is_some() && !runs_model { CHUNK_ROWS } else { 1 };
    let mut has_failed = false;
    let chunks = std::iter::from_fn(|| {
        let (mut records, mut bytes, mut error) = (Vec::new(), 0, None);
        while !has_failed && records.len() < most_rows && bytes < CHUNK_BYTES {
            match reader.next() {
                Some(Ok(record)) => {
                    bytes += record.size();
                    records.push(record);
                }
                Some(Err(fatal)) => (has_failed, error) = (true, Some(fatal)),
                None => break,
            }
        }
        (!records.is_empty() || error.is_some()).then(|| (records, error, reader.progress()))
    });
    let parse = |record: Record| record.parse().map_err(|error| (error.id.clone(), error.to_string()));
    let work = |(records, error, progress): (Vec<Record>, _, _)| {
        (records.into_iter().map(parse).map(&work).collect(), error, progress)
    };
    let mut rows = skip;
    let result = parallel::map_in_order(
        parallel::thread_count(run.threads),
        chunks,
        work,
        |(results, error, progress): (Vec<T>, _, _)| {
            rows += results.len() as u64;
            deliver(results, &bar)?;
            if !bar.is_hidden() {
                bar.set_message(format!("{} rows", HumanCount(rows)));
                bar.set_position(progress.map_or(rows, |(done, _)| done));
            }
            error.map_or(Ok(()), |fatal| Err(fatal.into()))
        },
    );
    bar.finish_and_clear();
    result
}

/// Names the first few failed rows, and counts them all.
pub struct FailedRows {
    pub count: u64,
    pub quiet: bool,
}

impl FailedRows {
    pub fn add(&mut self, message: &str, bar: &ProgressBar) {
        const MOST_NAMED: u64 = 10;
        self.count += 1;
        if self.count <= MOST_NAMED && !self.quiet {
            bar.suspend(|| terminal::say(message));
        }
    }

    pub fn outcome(&self, consequence: &str) -> Result<(), Failure> {
        match self.count {
            0 => Ok(()),
            1 => Err(Failure::Failed(format!("1 row failed, and {consequence}"))),
            count => {
                Err(Failure::Failed(format!("{} rows failed, and each {consequence}", HumanCount(count))))
            }
        }
    }
}
