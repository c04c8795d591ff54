//! Shows the progress of a run over a corpus, and its failed rows.

use gistr_api::parallel;
use gistr_api::rows::{self, ParsedRow, RowProgress};
use gistr_corpus::Reader;
use indicatif::{HumanCount, ProgressBar};

use crate::args::RunArgs;
use crate::failure::Failure;
use crate::terminal;

/// Makes a progress bar for the rows of `reader`.
pub fn bar_for(reader: &Reader, quiet: bool) -> ProgressBar {
    terminal::progress_bar(quiet, reader.progress().map(|(_, total)| total))
}

/// Updates a bar from [`bar_for`].
pub fn show_progress(bar: &ProgressBar, RowProgress { rows, read }: RowProgress) {
    if !bar.is_hidden() {
        read.into_iter().for_each(|(_, total)| bar.set_length(total));
        bar.set_message(format!("{} rows", HumanCount(rows)));
        bar.set_position(read.map_or(rows, |(done, _)| done));
    }
}

/// Runs `work` in parallel on each row after the first `skip`, and passes the results to `deliver` in order, a chunk at
/// a time.
pub fn each_row<T: Send>(
    mut reader: Reader,
    skip: u64,
    runs_model: bool,
    run: &RunArgs,
    work: impl Fn(ParsedRow) -> T + Sync,
    mut deliver: impl FnMut(Vec<T>, &ProgressBar) -> Result<(), Failure> + Send,
) -> Result<(), Failure> {
    for record in reader.by_ref().take(skip as usize) {
        record?;
    }
    let bar = bar_for(&reader, run.quiet);
    let result =
        rows::map(reader, parallel::thread_count(run.threads), runs_model, work, |results, progress| {
            deliver(results, &bar)?;
            show_progress(&bar, RowProgress { rows: skip + progress.rows, ..progress });
            Ok(())
        });
    bar.finish_and_clear();
    result
}

/// Counts the failed rows, and prints the errors of the first few.
pub struct FailedRows {
    pub count: u64,
    pub quiet: bool,
}

impl FailedRows {
    /// Counts a failed row, and prints `message` above `bar` unless many have been printed.
    pub fn add(&mut self, message: &str, bar: &ProgressBar) {
        const MAX_PRINTED: u64 = 10;
        self.count += 1;
        if self.count <= MAX_PRINTED && !self.quiet {
            bar.suspend(|| terminal::say(message));
        }
    }

    /// Fails if any row did. `consequence` says what happened to such a row.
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
