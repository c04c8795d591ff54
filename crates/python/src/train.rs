//! `gistr.train`

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use gistr_api::options::{Keys, take};
use gistr_api::{ApiError, Kind, catch_panic, parallel, rows};
use gistr_command::TrainingProgress;
use gistr_message::message;
use gistr_train::{Event, IfExists, Overrides, Run, TrainRequest};
use pyo3::prelude::*;
use serde_json::Value;

use crate::call::{self, to_py_err};

/// Trains a model, and returns why each row that was left out could not be used.
#[pyfunction]
pub fn train(py: Python<'_>, keys: &str, quiet: bool) -> PyResult<Vec<String>> {
    let (run, request) = call::keys(keys).and_then(parse).map_err(|error| to_py_err(py, &error))?;
    let (stop, (sender, mut receiver)) = (Arc::clone(&run.stop), mpsc::channel());
    call::spawn(move || _ = sender.send(catch_panic(|| work(&run, &request, quiet))))?;
    let interrupt = match call::wait(py, &mut receiver) {
        Ok(result) => return result.map_err(|error| to_py_err(py, &error)),
        Err(interrupt) => interrupt,
    };
    // Wait for the run to save a checkpoint and unlock its folder. A second Ctrl-C skips the wait.
    stop.store(true, Ordering::Relaxed);
    if let Err(error @ ApiError { kind: Kind::Stopped, .. }) = call::wait(py, &mut receiver)? {
        interrupt.add_note(py, error.message.with_keys())?;
    }
    Err(interrupt)
}

fn work(run: &Run, request: &TrainRequest, quiet: bool) -> Result<Vec<String>, ApiError> {
    let (mut progress, mut failures) = (TrainingProgress::new(quiet), Vec::new());
    request.run(run, &mut |event| match event {
        Event::BadRow(cause) => failures.push(cause.to_owned()),
        _ => progress.show(event),
    })?;
    Ok(failures)
}

fn parse(mut keys: Keys) -> Result<(Run, TrainRequest), ApiError> {
    keys.retain(|_, value| !value.is_null());
    let if_exists = match (take(&mut keys, "resume")?, take(&mut keys, "overwrite")?) {
        (Some(true), Some(true)) => {
            return Err(ApiError::usage(
                message!([resume] " and " [overwrite] " do not go together; give one"),
            ));
        }
        (Some(true), _) => IfExists::Resume,
        (_, Some(true)) => IfExists::Overwrite,
        _ => IfExists::Refuse,
    };
    let run = Run {
        data: take(&mut keys, "data")?.unwrap_or_default(),
        valid: take(&mut keys, "valid")?.unwrap_or_default(),
        read_options: rows::take_read_options(&mut keys)?,
        out: take(&mut keys, "out")?.unwrap_or_default(),
        seed: take(&mut keys, "seed")?.unwrap_or(0),
        if_exists,
        threads: parallel::thread_count(take(&mut keys, "threads")?.map(std::num::NonZeroUsize::get)),
        device: gistr_train::device::open(take(&mut keys, "device")?.unwrap_or_default())?,
        stop: Arc::new(AtomicBool::new(false)),
    };
    if run.data.is_empty() || run.out.as_os_str().is_empty() {
        return Err(ApiError::usage(
            message!("give rows to learn from as " [data] ", and a folder as " [out]),
        ));
    }
    let config = take::<std::path::PathBuf>(&mut keys, "config")?;
    let mut request = TrainRequest {
        architecture: take(&mut keys, "architecture")?.unwrap_or_default(),
        preset: take(&mut keys, "preset")?.unwrap_or_default(),
        overrides: config.as_deref().map(Overrides::read).transpose()?.unwrap_or_default(),
        from: take(&mut keys, "from_")?.or(take(&mut keys, "from")?),
        embeddings: take(&mut keys, "embeddings")?,
        scorer: take(&mut keys, "scorer")?,
    };
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    for (name, value) in take::<Keys>(&mut keys, "set")?.unwrap_or_default() {
        request.overrides.set(&name, &to_text(&value));
    }
    keys.iter().try_for_each(|(name, value)| request.set_option(name, &to_text(value)))?;
    Ok((run, request))
}
