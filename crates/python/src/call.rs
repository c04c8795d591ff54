//! What every call does: let go of the GIL, heed Ctrl-C, and raise the package's own exceptions.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gistr::Options;
use gistr_api::options::{self, Keys};
use gistr_api::stop::Waiting;
use gistr_api::{Fault, Kind, guarded};
use pyo3::prelude::*;
use serde::Serialize;

/// Less text than this is done before Ctrl-C could be missed, and a thread for it would be much of its cost.
pub const QUICK_BYTES: usize = 64 << 10;

/// Does `work` without the GIL. Unless it `is_quick`, that is on another thread, while this one waits for signals.
///
/// After Ctrl-C a model or a batch stops at its next step. Other work runs to its end unseen.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    is_quick: bool,
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> PyResult<T> {
    const GLANCE: Duration = Duration::from_millis(50);
    if is_quick {
        return py.detach(|| guarded(work)).map_err(|fault| raised(py, &fault));
    }
    let waiting = Waiting::default();
    let (flag, (sender, mut receiver)) = (waiting.flag(), mpsc::channel());
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || _ = sender.send(flag.run(work)))?;
    loop {
        let listener = &mut receiver;
        match py.detach(move || listener.recv_timeout(GLANCE)) {
            Ok(result) => return result.map_err(|fault| raised(py, &fault)),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(error) => return Err(raised(py, &Fault::new(Kind::Internal, error))),
        }
    }
}

pub fn exception<'py>(py: Python<'py>, fault: &Fault) -> PyResult<Bound<'py, PyAny>> {
    py.import("gistr._errors")?.call_method1("of_kind", (fault.kind.name(), fault.in_keys()))
}

pub fn raised(py: Python<'_>, fault: &Fault) -> PyErr {
    exception(py, fault).map_or_else(|error| error, PyErr::from_value)
}

pub fn keys(json: &str) -> Result<Keys, Fault> {
    serde_json::from_str(json)
        .map_err(|error| Fault::usage(format_args!("an option cannot be read: {error}")))
}

pub fn options(json: &str) -> Result<Options, Fault> {
    options::from_keys(keys(json)?)
}

pub fn json(value: &impl Serialize) -> Result<String, Fault> {
    serde_json::to_string(value).map_err(|error| Fault::new(Kind::Internal, error))
}
