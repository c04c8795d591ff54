//! Exposes [`gistr::Summarizer`] to Python.

use std::sync::Arc;

use gistr_api::{ApiError, parallel, stop};
use gistr_command::ModelBar;
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use crate::call::{self, Cancellation, to_py_err};
use crate::callables::Callables;
use crate::job::{Job, JobOutput};

/// The native half of `gistr.Summarizer`.
#[pyclass(frozen, module = "gistr._native", name = "Summarizer")]
pub struct PySummarizer {
    inner: Arc<gistr::Summarizer>,
    callables: Option<Callables>,
}

#[pymethods]
impl PySummarizer {
    #[new]
    #[pyo3(signature = (options, quiet, callables = None))]
    fn new(py: Python<'_>, options: &str, quiet: bool, callables: Option<Callables>) -> PyResult<Self> {
        let options = call::options(options, callables.as_ref()).map_err(|error| to_py_err(py, &error))?;
        // Where nothing has to be loaded, there is nothing to wait for.
        let inner = match gistr::Summarizer::sharing(options.clone(), &[]) {
            Ok(inner) => inner,
            Err(_) => call::run(py, false, move || {
                Ok(gistr::Summarizer::with_progress(options, ModelBar::for_downloads(quiet).callback())?)
            })?,
        };
        Ok(Self { inner: Arc::new(inner), callables })
    }

    /// Makes a summarizer that has other options and shares this one's model.
    #[pyo3(signature = (options, callables = None))]
    fn sharing(&self, py: Python<'_>, options: &str, callables: Option<Callables>) -> PyResult<Self> {
        let inner = call::options(options, callables.as_ref())
            .and_then(|options| Ok(gistr::Summarizer::sharing(options, std::slice::from_ref(&*self.inner))?));
        Ok(Self { inner: Arc::new(inner.map_err(|error| to_py_err(py, &error))?), callables })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.callables.iter().try_for_each(|callables| callables.traverse(&visit))
    }

    fn summarize(&self, py: Python<'_>, job: Job) -> PyResult<JobOutput> {
        let (inner, method) = (Arc::clone(&self.inner), self.inner.method());
        // A solver or a graph can take long over little text. A user's function sees Ctrl-C by itself.
        let is_quick = job.is_quick() && matches!(method.name, "auto" | "quick");
        call::run(py, is_quick || self.has_function() && !method.needs_model, move || summarize(&inner, job))
    }

    /// Like `summarize`, but stops on `cancellation`, because an executor's thread gets no signals.
    fn summarize_until(&self, py: Python<'_>, job: Job, cancellation: &Cancellation) -> PyResult<JobOutput> {
        let (inner, flag) = (Arc::clone(&self.inner), cancellation.flag.clone());
        call::run(py, true, move || stop::run(&flag, || summarize(&inner, job)))
    }

    /// Returns, for each job, the result of `summarize` or the exception that it would raise.
    fn batch(&self, py: Python<'_>, jobs: Vec<Job>) -> PyResult<Vec<Py<PyAny>>> {
        let (inner, threads) =
            (Arc::clone(&self.inner), parallel::thread_count(self.inner.options().threads).min(jobs.len()));
        let results = call::run(py, false, move || {
            let (flag, mut results) = (stop::CancelFlag::current(), Vec::new());
            let work = |job| stop::run(&flag, || summarize(&inner, job));
            parallel::map_in_order(threads, jobs.into_iter(), work, |result| {
                results.push(result);
                stop::run(&flag, || Ok::<_, ApiError>(()))
            })?;
            Ok(results)
        })?;
        let converted = |result: Result<JobOutput, ApiError>| match result {
            Ok(done) => done.into_py_any(py),
            Err(error) => call::exception(py, &error).map(Bound::unbind),
        };
        results.into_iter().map(converted).collect()
    }

    fn split(&self, py: Python<'_>, job: Job) -> PyResult<JobOutput> {
        let inner = Arc::clone(&self.inner);
        call::run(py, job.is_quick(), move || {
            job.run(
                |source| inner.read(source),
                |documents, _| Ok((call::json(&inner.split(documents)?)?, Vec::new())),
            )
        })
    }

    fn keywords(&self, py: Python<'_>, job: Job, count: usize) -> PyResult<JobOutput> {
        let inner = Arc::clone(&self.inner);
        call::run(py, job.is_quick(), move || {
            job.run(
                |source| inner.read(source),
                |documents, _| Ok((call::json(&inner.keywords(documents, count)?)?, Vec::new())),
            )
        })
    }

    /// Takes the messages as JSON, and returns those that are kept.
    fn fit_messages(&self, py: Python<'_>, messages: String) -> PyResult<String> {
        let inner = Arc::clone(&self.inner);
        call::run(py, self.has_function(), move || {
            let messages: Vec<_> =
                serde_json::from_str(&messages).map_err(|error| ApiError::input(error.to_string()))?;
            call::json(&inner.fit_messages(&messages)?)
        })
    }

    fn count_tokens(&self, py: Python<'_>, text: String) -> PyResult<usize> {
        let inner = Arc::clone(&self.inner);
        call::run(py, text.len() < call::QUICK_BYTES || self.has_function(), move || {
            Ok(inner.count_tokens(&text)?)
        })
    }
}

impl PySummarizer {
    fn has_function(&self) -> bool {
        self.callables.as_ref().is_some_and(Callables::has_function)
    }
}

fn summarize(summarizer: &gistr::Summarizer, mut job: Job) -> Result<JobOutput, ApiError> {
    job.skips_unreadable = summarizer.options().skip_unreadable;
    job.run(
        |source| summarizer.read(source),
        |documents, request| {
            let summary = summarizer.summarize_documents(documents, request)?;
            Ok((call::json(&summary)?, summary.typed_warnings()))
        },
    )
}
