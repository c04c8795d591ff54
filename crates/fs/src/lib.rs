//! The few file operations that differ between systems.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

/// Whether the file system lacks the operation that failed. macOS has codes of its own for that.
pub fn is_unsupported(error: &io::Error) -> bool {
    const ENOTTY: i32 = 25;
    const ENOTSUP: i32 = 45;
    error.kind() == io::ErrorKind::Unsupported
        || cfg!(target_os = "macos") && matches!(error.raw_os_error(), Some(ENOTTY | ENOTSUP))
}

/// Whether Windows refused because another program may have the file open.
pub fn is_in_use(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

/// Waits until `file` is on the disk, if its file system can say so. A network share on macOS may not.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// Renames `from` over `to`. On Windows it tries for two seconds, since a virus scanner often has a new file open.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    for _ in 0..20 {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) => std::thread::sleep(Duration::from_millis(100)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// Whether `path` is a device, a pipe or a folder, and so cannot be replaced by a file.
pub fn is_special(path: &Path) -> bool {
    // Windows has no metadata for a device such as NUL, but its full path says what it is.
    let is_device =
        || std::path::absolute(path).is_ok_and(|full| full.to_string_lossy().starts_with(r"\\.\"));
    path.metadata().is_ok_and(|metadata| !metadata.is_file()) || cfg!(windows) && is_device()
}

/// Whether an open stream is a regular file. On Windows, a pipe's metadata says that it is one.
pub fn is_regular(stream: &File) -> bool {
    #[cfg(windows)]
    if !winapi_util::file::typ(stream).is_ok_and(|kind| kind.is_disk()) {
        return false;
    }
    stream.metadata().is_ok_and(|metadata| metadata.is_file())
}
