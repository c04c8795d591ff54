//! The library's summarizer and writer.

use std::ops::ControlFlow;
use std::sync::Arc;

use gistr_api::{Fault, parallel, stop};
use gistr_cli::ModelBar;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::call::{self, raised};
use crate::job::{Done, Job};

#[pyclass(frozen, module = "gistr._native")]
pub struct Summarizer {
    inner: Arc<gistr::Summarizer>,
    threads: Option<usize>,
}

#[pymethods]
impl Summarizer {
    #[new]
    fn new(py: Python<'_>, options: &str, quiet: bool) -> PyResult<Self> {
        let options = call::options(options).map_err(|fault| raised(py, &fault))?;
        let threads = options.threads;
        // Where nothing has to be loaded, there is nothing to wait for.
        let inner = match gistr::Summarizer::sharing(options.clone(), &[]) {
            Ok(inner) => inner,
            Err(_) => call::run(py, false, move || {
                Ok(gistr::Summarizer::with_progress(options, ModelBar::for_downloads(quiet).callback())?)
            })?,
        };
        Ok(Self { inner: Arc::new(inner), threads })
    }

    /// One with other options, and this one's model.
    fn sharing(&self, py: Python<'_>, options: &str) -> PyResult<Self> {
        let shared = call::options(options).and_then(|options| {
            let threads = options.threads;
            Ok(Self {
                inner: Arc::new(gistr::Summarizer::sharing(options, std::slice::from_ref(&*self.inner))?),
                threads,
            })
        });
        shared.map_err(|fault| raised(py, &fault))
    }

    fn summarize(&self, py: Python<'_>, job: Job) -> PyResult<Done> {
        let inner = Arc::clone(&self.inner);
        // A solver or a graph can take long over little text.
        let is_quick = job.is_quick() && inner.method().name == "auto";
        call::run(py, is_quick, move || summarize(&inner, job))
    }

    /// For each job, what `summarize` would return or raise.
    fn batch(&self, py: Python<'_>, jobs: Vec<Job>) -> PyResult<Vec<Py<PyAny>>> {
        let (inner, threads) =
            (Arc::clone(&self.inner), parallel::thread_count(self.threads).min(jobs.len()));
        let results = call::run(py, false, move || {
            let (flag, mut results) = (stop::Flag::current(), Vec::new());
            let work = |job| flag.run(|| summarize(&inner, job));
            parallel::map_in_order(threads, jobs.into_iter(), work, |result| {
                results.push(result);
                flag.run(|| Ok::<_, Fault>(()))
            })?;
            Ok(results)
        })?;
        let converted = |result: Result<Done, Fault>| match result {
            Ok(done) => done.into_py_any(py),
            Err(fault) => call::exception(py, &fault).map(Bound::unbind),
        };
        results.into_iter().map(converted).collect()
    }

    fn split(&self, py: Python<'_>, job: Job) -> PyResult<Done> {
        let inner = Arc::clone(&self.inner);
        call::run(py, job.is_quick(), move || {
            job.run(|source| inner.read(source), |documents, _| call::json(&inner.split(documents)?))
        })
    }

    fn keywords(&self, py: Python<'_>, job: Job, count: usize) -> PyResult<Done> {
        let inner = Arc::clone(&self.inner);
        call::run(py, job.is_quick(), move || {
            job.run(
                |source| inner.read(source),
                |documents, _| call::json(&inner.keywords(documents, count)?),
            )
        })
    }

    fn count_tokens(&self, py: Python<'_>, text: String) -> PyResult<usize> {
        let inner = Arc::clone(&self.inner);
        call::run(py, text.len() < call::QUICK_BYTES, move || Ok(inner.count_tokens(&text)?))
    }
}

fn summarize(summarizer: &gistr::Summarizer, job: Job) -> Result<Done, Fault> {
    job.run(
        |source| summarizer.read(source),
        |documents, request| call::json(&summarizer.summarize_documents(documents, request)?),
    )
}

#[pyclass(frozen, module = "gistr._native")]
pub struct Writer(Arc<gistr::Writer>);

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, options: String, quiet: bool) -> PyResult<Self> {
        call::run(py, false, move || {
            let callback = ModelBar::for_downloads(quiet).callback();
            Ok(Self(Arc::new(gistr::Writer::with_progress(call::options(&options)?, callback)?)))
        })
    }

    fn write(&self, py: Python<'_>, job: Job) -> PyResult<Done> {
        let writer = Arc::clone(&self.0);
        call::run(py, false, move || {
            job.run(
                |source| writer.read(source),
                |documents, request| {
                    call::json(&writer.write_documents(documents, request, |_| ControlFlow::Continue(()))?)
                },
            )
        })
    }
}
