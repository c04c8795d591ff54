//! `gistr._native`. Options come in as JSON and results go out as the command's JSON; `python/gistr` does the rest.

mod call;
mod callables;
mod evaluate;
mod job;
mod summarizer;
mod train;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use gistr_api::{ApiError, options, rouge as scoring};
    use pyo3::prelude::*;

    use crate::call::{self, to_py_err};
    #[pymodule_export]
    use crate::{
        call::Cancellation,
        evaluate::{evaluate, read_verdict},
        summarizer::PySummarizer,
        train::train,
        writer::PyWriter,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// PyO3 makes this type at its first exception and releases the GIL meanwhile, which a fork must not interrupt.
    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.py().get_type::<pyo3::panic::PanicException>();
        Ok(())
    }

    #[pyfunction]
    fn before_fork() {
        gistr_sync::fork::before();
    }

    #[pyfunction]
    fn after_fork_in_parent() {
        gistr_sync::fork::after_in_parent();
    }

    #[pyfunction]
    fn after_fork_in_child() {
        gistr_sync::fork::after_in_child();
    }

    /// The names of the options.
    #[pyfunction]
    fn option_names() -> Vec<&'static str> {
        options::names().collect()
    }

    /// Returns the indices in `names` of a row's text, id, query, title, language and summaries.
    #[pyfunction]
    fn row_fields(py: Python<'_>, names: Vec<String>) -> PyResult<[Option<usize>; 6]> {
        gistr_corpus::choose_fields(&names)
            .map_err(|error| to_py_err(py, &ApiError::input(error.to_string())))
    }

    /// Checks the options' names and types, without loading anything.
    #[pyfunction]
    fn check_options(py: Python<'_>, options: &str) -> PyResult<()> {
        call::options(options, None).map(drop).map_err(|error| to_py_err(py, &error))
    }

    /// Scores `candidate` against `references`, and returns the scores as JSON.
    #[pyfunction]
    fn rouge(
        py: Python<'_>,
        candidate: String,
        references: Vec<String>,
        settings: String,
    ) -> PyResult<String> {
        let is_quick =
            references.iter().map(|text| text.len() + candidate.len()).sum::<usize>() < call::QUICK_BYTES;
        call::run(py, is_quick, move || {
            call::json(&scoring::scores(&scoring::scorer(call::keys(&settings)?)?, &candidate, &references)?)
        })
    }

    /// Returns the sorted means of `count` bootstrap resamples for each column.
    #[pyfunction]
    fn resampled_means(py: Python<'_>, columns: Vec<Vec<f64>>, count: usize) -> PyResult<Vec<Vec<f64>>> {
        call::run(py, false, move || Ok(gistr_rouge::stats::resampled_means(&columns, count, 0)))
    }

    /// Runs the `gistr` command, which takes over the process, and returns its exit code.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| gistr_command::run(arguments));
        // A binary's runtime would do this.
        _ = std::io::Write::flush(&mut std::io::stdout());
        code
    }
}
