//! `gistr.evaluate`

use std::path::PathBuf;

use gistr_api::options::{self, Keys, take};
use gistr_api::{ApiError, Kind, parallel, rouge, rows, stop};
use gistr_command::ModelBar;
use gistr_corpus::Reader;
use gistr_eval::judging::{self, Sheet, SheetOptions};
use gistr_eval::{Evaluation, Event, Lineup};
use gistr_message::message;
use pyo3::prelude::*;

use crate::call;
use crate::callables::Callables;

/// The rows to evaluate on: JSONL in memory, or a path.
#[derive(FromPyObject)]
pub enum Rows {
    Jsonl(call::OwnedBytes),
    File(PathBuf),
}

/// The report as JSON, its table, and why each row that was left out failed.
type Evaluated = (String, Vec<String>, Vec<String>);

/// Compares systems on `rows`, as `gistr eval` does.
#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    rows: Rows,
    keys: String,
    quiet: bool,
    callables: Option<Callables>,
) -> PyResult<Evaluated> {
    let has_function = callables.as_ref().is_some_and(Callables::has_function);
    call::run(py, has_function, move || run(rows, call::keys(&keys)?, quiet, callables.as_ref()))
}

/// Aggregates filled rating sheets. Returns the result as JSON, and its tables.
#[pyfunction]
pub fn read_verdict(py: Python<'_>, keys: String) -> PyResult<(String, Vec<String>)> {
    call::run(py, false, move || {
        let mut keys = call::keys(&keys)?;
        let sheets: Vec<PathBuf> = take(&mut keys, "judged")?.unwrap_or_default();
        let key = judging::key_path(&sheets, take::<PathBuf>(&mut keys, "key")?.as_deref());
        let verdict = judging::read_verdict(&sheets, &key, take(&mut keys, "seed")?.unwrap_or(0))?;
        Ok((call::json(&verdict)?, verdict.lines()))
    })
}

fn run(
    source: Rows,
    mut keys: Keys,
    quiet: bool,
    callables: Option<&Callables>,
) -> Result<Evaluated, ApiError> {
    let read_options = rows::take_read_options(&mut keys)?;
    let rouge = rouge::config(rouge::KEYS.iter().filter_map(|key| keys.remove_entry(*key)).collect())?;
    let sample = take(&mut keys, "sample")?.map(std::num::NonZeroUsize::get);
    let sheet = take_sheet_options(&mut keys)?;
    let mut list = |key| take::<Vec<String>>(&mut keys, key).map(Option::unwrap_or_default);
    let (methods, models, writers) = (list("methods")?, list("model")?, list("writer")?);
    let options = options::from_keys(keys)?;
    let (seed, has_function) = (options.seed, callables.is_some_and(Callables::has_function));
    let threads = parallel::thread_count(options.threads.or(has_function.then_some(1)));

    let (reader, name, input_path) = match source {
        Rows::Jsonl(bytes) => (Reader::from_bytes(bytes.0, &read_options)?, "rows".to_owned(), None),
        Rows::File(path) => (Reader::open(&path, &read_options)?, path.display().to_string(), Some(path)),
    };
    let sheet = sheet.map(|sheet| Sheet::new(&sheet, input_path.as_deref().as_slice(), seed)).transpose()?;
    let options =
        callables.into_iter().fold(options, |options, callables| callables.add_all_but_scorer(options));
    let lineup = Lineup { options, methods, models, writers, scorer: callables.and_then(Callables::scorer) };
    let downloads = ModelBar::for_downloads(quiet);
    let systems = lineup.load(|| downloads.callback())?;

    let (mut failures, mut rows_done, flag) = (Vec::new(), 0, stop::CancelFlag::current());
    let evaluation = Evaluation { systems, rouge, sample, sheet, seed, threads };
    let report = evaluation.run(reader, &name, |event| match event {
        // An error in the user's own function is not the row's, so it ends the run.
        Event::FailedRow(error) if call::user_exception(&error).is_some() || is_bad_scores(&error) => {
            Err(error)
        }
        Event::FailedRow(error) => {
            failures.push(error.message);
            Ok(())
        }
        Event::Progress(progress) => {
            rows_done = progress.rows;
            stop::run(&flag, || Ok(()))
        }
        Event::WroteSheet(_) => stop::run(&flag, || Ok(())),
    });
    // A row's error explains the run's only if every row failed.
    let all_failed = failures.len() as u64 == rows_done;
    let report = report.map_err(|error| match failures.first() {
        Some(first) if all_failed && error.kind == Kind::Input => {
            ApiError::input(message!((error.message) " (" (first.clone()) ")"))
        }
        _ => error,
    })?;
    Ok((call::json(&report)?, report.lines(), failures.iter().map(|failure| failure.with_keys()).collect()))
}

fn is_bad_scores(error: &ApiError) -> bool {
    std::error::Error::source(&error.message).is_some_and(|source| source.is::<gistr_extract::BadScores>())
}

fn take_sheet_options(keys: &mut Keys) -> Result<Option<SheetOptions>, ApiError> {
    let (path, key) = (take(keys, "blind")?, take(keys, "key")?);
    let with_reference = take(keys, "with_reference")?.unwrap_or(false);
    let overwrite = take(keys, "overwrite")?.unwrap_or(false);
    if path.is_none() && (key.is_some() || with_reference || overwrite) {
        return Err(ApiError::usage(
            message!([key] ", " [with_reference] " and " [overwrite] " are for a sheet; name one with " [blind]),
        ));
    }
    Ok(path.map(|path| SheetOptions { path, key, with_reference, overwrite }))
}
