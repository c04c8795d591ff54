//! Exposes [`gistr::Writer`] to Python.

use std::ops::ControlFlow;
use std::sync::Arc;

use gistr_command::ModelBar;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::call::{self, to_py_err};
use crate::callables::Callables;
use crate::job::{Job, JobOutput};

/// The native half of `gistr.Writer`.
#[pyclass(frozen, module = "gistr._native", name = "Writer")]
pub struct PyWriter {
    inner: Arc<gistr::Writer>,
    callables: Option<Callables>,
}

#[pymethods]
impl PyWriter {
    #[new]
    #[pyo3(signature = (options, quiet, callables = None))]
    fn new(py: Python<'_>, options: &str, quiet: bool, callables: Option<Callables>) -> PyResult<Self> {
        let options = call::options(options, callables.as_ref()).map_err(|error| to_py_err(py, &error))?;
        let inner = call::run(py, false, move || {
            Ok(gistr::Writer::with_progress(options, ModelBar::for_downloads(quiet).callback())?)
        })?;
        Ok(Self { inner: Arc::new(inner), callables })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.callables.iter().try_for_each(|callables| callables.traverse(&visit))
    }

    fn write(&self, py: Python<'_>, job: Job) -> PyResult<JobOutput> {
        let writer = Arc::clone(&self.inner);
        call::run(py, false, move || {
            job.run(
                |source| writer.read(source),
                |documents, request| {
                    let written =
                        writer.write_documents(documents, request, |_| ControlFlow::Continue(()))?;
                    Ok((call::json(&written)?, written.typed_warnings()))
                },
            )
        })
    }
}
