//! Lists the files in a folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::write::is_work_file;

/// The files in and below `dir`, sorted by name within each folder.
///
/// This skips hidden files, paths that a `.gitignore` or `.ignore` matches (in a git repository or not),
/// links to folders, pipes, devices, and the work files of an unfinished
/// [`ResultWriter`](crate::ResultWriter). A folder that cannot be listed yields an error, and the walk
/// continues.
pub fn files_under(dir: impl AsRef<Path>) -> impl Iterator<Item = Result<PathBuf, Error>> + Send {
    walk(dir.as_ref())
}

/// [`files_under`], with a result that does not borrow from its argument.
pub(crate) fn walk(dir: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> + Send + use<> {
    let root = dir.to_owned();
    ignore::WalkBuilder::new(dir)
        .require_git(false)
        // One user's git settings must not change what a folder holds.
        .git_global(false)
        .sort_by_file_name(Ord::cmp)
        .build()
        .filter_map(move |entry| match entry {
            Ok(entry) => {
                // A dangling link stays in, so that reading it reports it.
                let is_file = entry.file_type().is_some_and(|kind| kind.is_file())
                    || (entry.path_is_symlink()
                        && entry.path().metadata().map_or(true, |target| target.is_file()));
                // Office keeps a hidden file beside each open document, and only Windows marks it as hidden.
                let is_office_lock = entry.file_name().as_encoded_bytes().starts_with(b"~$");
                (is_file && !is_office_lock && !is_work_file(entry.path())).then(|| Ok(entry.into_path()))
            }
            // A pattern that does not parse is skipped, as git skips it.
            Err(error) => {
                let cause = io::Error::from(error.io_error()?.kind());
                Some(Err(Error::reading(path_of(&error).unwrap_or(&root))(cause)))
            }
        })
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}

/// The path of `file` from `dir`, with `/` between its parts on every system.
pub(crate) fn relative_name(dir: &Path, file: &Path) -> String {
    let parts = file.strip_prefix(dir).unwrap_or(file).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

/// Opens a regular file so that it can be compared with other paths. Anything else gives `None`, because
/// opening a pipe could block.
pub(crate) fn file_handle(path: &Path) -> Option<same_file::Handle> {
    path.is_file().then(|| same_file::Handle::from_path(path).ok()).flatten()
}

/// The [`file_handle`] of the file that a standard stream is redirected to.
pub(crate) fn redirected_file_handle(stream: io::Result<same_file::Handle>) -> Option<same_file::Handle> {
    stream.ok().filter(|handle| gistr_fs::is_regular(handle.as_file()))
}

/// Like [`walk`], without the file that the run writes to: `output`, or else standard output.
pub(crate) fn input_files(
    dir: &Path,
    output: Option<&Path>,
) -> impl Iterator<Item = Result<PathBuf, Error>> + Send + use<> {
    let output = match output.filter(|path| !crate::is_stdio(path)) {
        Some(path) => file_handle(path),
        None => redirected_file_handle(same_file::Handle::stdout()),
    };
    walk(dir)
        .filter(move |file| output.is_none() || !file.as_ref().is_ok_and(|file| file_handle(file) == output))
}
