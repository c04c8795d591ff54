//! Keeps `gistr prepare` from replacing its own input, or earlier output.

use std::path::{Path, PathBuf};

use gistr_train::Error;

/// Refuses an input that is missing, and to replace any of `files` in `out` that is an input or is to be kept.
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
            return Err(Error::Usage(format!(
                "{} is an input, and would be replaced; give another --out",
                path.display()
            )));
        }
        if !overwrite {
            return Err(Error::Usage(format!(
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
