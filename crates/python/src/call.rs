//! What every call from Python does: release the GIL, respond to Ctrl-C, and raise the package's own exceptions.

use std::error::Error as _;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use gistr::Options;
use gistr_api::options::{self, Keys};
use gistr_api::stop::{self, CancelFlag, CancelOnDrop};
use gistr_api::{ApiError, Kind, catch_panic};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;

use crate::callables::Callables;

/// Less text than this is processed too quickly for Ctrl-C to matter, and starting a thread would dominate its cost.
pub const QUICK_BYTES: usize = 64 << 10;

/// A copy of a `bytes` object. Work that runs without the GIL must not drop a Python object, because PyO3 takes a lock
/// for that, which a fork can leave held in the child.
pub struct OwnedBytes(pub Vec<u8>);

impl FromPyObject<'_, '_> for OwnedBytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(object.extract::<PyBackedBytes>()?.to_vec()))
    }
}

/// Runs `work` without the GIL. Unless `on_this_thread` is set, a worker thread runs it while this one checks for
/// signals.
///
/// After Ctrl-C, the work stops in the background at its next checkpoint.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    on_this_thread: bool,
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> PyResult<T> {
    if on_this_thread {
        return py.detach(|| catch_panic(work)).map_err(|error| to_py_err(py, &error));
    }
    let guard = CancelOnDrop::default();
    let (flag, (sender, mut receiver)) = (guard.flag(), mpsc::channel());
    spawn(move || _ = sender.send(stop::run(&flag, work)))?;
    wait(py, &mut receiver)?.map_err(|error| to_py_err(py, &error))
}

/// Starts a thread with as much stack as the main one has.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().stack_size(8 << 20).spawn(work).map(drop)
}

/// Waits without the GIL for a worker's result. The outer error is that of a signal's handler.
pub fn wait<T: Send>(
    py: Python<'_>,
    receiver: &mut Receiver<Result<T, ApiError>>,
) -> PyResult<Result<T, ApiError>> {
    const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
    loop {
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(error) => return Ok(Err(ApiError::new(Kind::Internal, error.to_string()))),
        }
    }
}

/// A token that cancels the work that it was passed to, from any thread.
#[pyclass(frozen, module = "gistr._native")]
pub struct Cancellation {
    guard: Mutex<Option<CancelOnDrop>>,
    pub flag: CancelFlag,
}

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        let guard = CancelOnDrop::default();
        Self { flag: guard.flag(), guard: Mutex::new(Some(guard)) }
    }

    fn cancel(&self) {
        self.guard.lock().iter_mut().for_each(|guard| drop(guard.take()));
    }
}

/// The exception that a user's function raised, if that is the cause of `error`.
pub fn user_exception(error: &ApiError) -> Option<&PyErr> {
    error.message.source()?.downcast_ref()
}

/// Converts `error` to a Python exception object: the user's own if their function raised one, or else gistr's.
pub fn exception<'py>(py: Python<'py>, error: &ApiError) -> PyResult<Bound<'py, PyAny>> {
    if let Some(original) = user_exception(error) {
        return Ok(original.clone_ref(py).into_value(py).into_bound(py).into_any());
    }
    let options = Vec::from_iter(error.message.options());
    py.import("gistr._errors")?
        .call_method1("of_kind", (error.kind.name(), error.message.with_keys(), options))
}

/// Converts `error` to an exception to raise.
pub fn to_py_err(py: Python<'_>, error: &ApiError) -> PyErr {
    exception(py, error).map_or_else(std::convert::identity, PyErr::from_value)
}

/// Parses the JSON object of a call's keyword arguments.
pub fn keys(json: &str) -> Result<Keys, ApiError> {
    serde_json::from_str(json)
        .map_err(|error| ApiError::usage(format_args!("an option cannot be read: {error}")))
}

/// Parses JSON options, and adds the user's functions and patterns to them.
pub fn options(json: &str, callables: Option<&Callables>) -> Result<Options, ApiError> {
    let options = options::from_keys(keys(json)?)?;
    Ok(callables.into_iter().fold(options, |options, callables| callables.add_to(options)))
}

/// Serializes a result for Python.
pub fn json(value: &impl Serialize) -> Result<String, ApiError> {
    serde_json::to_string(value).map_err(|error| ApiError::new(Kind::Internal, error.to_string()))
}
