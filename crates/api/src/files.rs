//! Atomic file writes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::ApiError;

/// Fails if the folder of `path` does not exist, which is better known before long work than after it.
pub fn check_folder(path: &Path) -> Result<(), ApiError> {
    match path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => Err(ApiError::input(format_args!(
            "cannot write to {}: there is no such folder",
            folder.display()
        ))),
        None => Ok(()),
    }
}

/// The error for a failure of [`write_atomically`].
pub fn write_error(path: &Path, error: &io::Error) -> ApiError {
    let advice = match gistr_fs::is_in_use(error) {
        true => "close any program that has it open, and check its permissions",
        false => "check the folder, its permissions and its space",
    };
    ApiError::input(format_args!("cannot write {}: {error}; {advice}", path.display()))
}

/// Replaces the file at `path` atomically. A device or a pipe is appended to.
pub fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if gistr_fs::is_special(path) || path.starts_with("/dev/fd") || path == Path::new("/dev/stdout") {
        return fs::File::options().append(true).open(path)?.write_all(text.as_bytes());
    }
    // Resolve symlinks, so that the target is replaced and not the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| fs::File::create_new(path);
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut staged = tempfile::Builder::new().prefix(".gistr-").make_in(folder, create).map_err(|error| {
        match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        }
    })?;
    if let Some(metadata) = existing {
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file_mut().write_all(text.as_bytes())?;
    gistr_fs::sync(staged.as_file())?;
    gistr_fs::replace(staged.path(), &path)?;
    staged.disable_cleanup(true);
    Ok(())
}
