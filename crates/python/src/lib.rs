//! `gistr._native`. Options come in as JSON and results go out as the command's JSON; `python/gistr` does the rest.

mod call;
mod job;
mod tools;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use gistr_api::{Fault, options, rouge as scoring};
    use pyo3::prelude::*;

    use crate::call::{self, raised};
    #[pymodule_export]
    use crate::tools::{Summarizer, Writer};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The names of the options.
    #[pyfunction]
    fn option_names() -> Vec<&'static str> {
        options::names().collect()
    }

    /// The places among `names` of a row's text, id, query, title, language and summaries.
    #[pyfunction]
    fn row_fields(py: Python<'_>, names: Vec<String>) -> PyResult<[Option<usize>; 6]> {
        gistr_corpus::choose_fields(&names).map_err(|error| raised(py, &Fault::input(error)))
    }

    /// A warning, with its options spelt as keywords.
    #[pyfunction]
    fn in_keywords(message: &str) -> String {
        options::flags_as_keys(message)
    }

    /// Checks their names and types, and loads nothing.
    #[pyfunction]
    fn check_options(py: Python<'_>, options: &str) -> PyResult<()> {
        call::options(options).map(drop).map_err(|fault| raised(py, &fault))
    }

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

    #[pyfunction]
    fn resampled_means(py: Python<'_>, columns: Vec<Vec<f64>>, count: usize) -> PyResult<Vec<Vec<f64>>> {
        call::run(py, false, move || Ok(gistr_rouge::stats::resampled_means(&columns, count, 0)))
    }

    /// The command. It takes over the process.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| gistr_cli::run(arguments));
        // A binary's runtime would do this.
        _ = std::io::Write::flush(&mut std::io::stdout());
        code
    }
}
