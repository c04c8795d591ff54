//! The output folder of `gistr prepare`, which must not replace its own input, or earlier output.

use std::path::{Path, PathBuf};

use gistr_train::Error;
use gistr_train::cache::Cache;
use gistr_train::files::lock;
use gistr_train::run::with_thread_pool;

/// Fails if an input is missing, or if one of `files` exists in `out` and either is an input or may not be overwritten.
pub(crate) fn check_paths(
    inputs: &[PathBuf],
    out: &Path,
    files: &[&str],
    overwrite: bool,
) -> Result<(), Error> {
    let is_input =
        |path: &Path| inputs.iter().any(|input| input.canonicalize().ok() == path.canonicalize().ok());
    for path in files.iter().map(|name| out.join(name)).filter(|path| path.exists()) {
        if is_input(&path) {
            return Err(Error::usage(format!(
                "{} is an input, and would be replaced; give another --out",
                path.display()
            )));
        }
        if !overwrite {
            return Err(Error::usage(format!(
                "{} would be replaced; pass --overwrite, or give another --out",
                path.display()
            )));
        }
    }
    match inputs.iter().find(|input| input.as_os_str() != "-" && !input.exists()) {
        Some(input) => Err(Error::file(input, "no such file or folder")),
        None => Ok(()),
    }
}

/// Locks `out`, and calls `work` with its cache in a pool of `threads`. If that fails, no new empty folder is left.
pub(crate) fn with_cache<T: Send>(
    out: &Path,
    inputs: &[PathBuf],
    settings: &str,
    threads: usize,
    work: impl FnOnce(&Cache) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let (existed, lock) = (out.exists(), lock(out)?);
    with_thread_pool(threads, || Cache::scoped(out, inputs, settings, work)).inspect_err(|_| {
        drop(lock);
        if !existed {
            _ = std::fs::remove_dir(out);
        }
    })
}
