//! The folders that may be read, and the only way that MCP opens a file.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf, Prefix};

use cap_std::fs::Dir;
use gistr_api::ApiError;

/// The `--root` folders.
pub struct Roots(Vec<Root>);

struct Root {
    /// The canonical path, with symlinks resolved.
    path: PathBuf,
    folder: Dir,
}

/// A file or folder under a root.
pub(super) struct Entry<'a> {
    /// The path as the caller would write it.
    pub name: String,
    /// The canonical path, with symlinks resolved.
    pub path: PathBuf,
    root: &'a Root,
}

impl Roots {
    /// Opens each folder, and fails if one cannot be opened.
    pub fn new(paths: &[PathBuf]) -> Result<Self, ApiError> {
        let open = |given: &PathBuf| {
            let opened = given.canonicalize().and_then(|path| {
                Ok(Root { folder: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path })
            });
            opened.map_err(|error| {
                ApiError::usage(format_args!("--root {}: {error}; name a folder", given.display()))
            })
        };
        paths.iter().map(open).collect::<Result<_, _>>().map(Self)
    }

    /// Finds `name`. A relative path is resolved against the first root that has it. The error does not reveal what
    /// exists outside the roots.
    pub(super) fn find(&self, name: &str) -> Result<Entry<'_>, ApiError> {
        self.0.iter().find_map(|root| self.entry(name.to_owned(), &root.path.join(name))).ok_or_else(|| {
            ApiError::input(format_args!(
                "{name}: no such file or folder under {self}; links that lead out are not followed"
            ))
        })
    }

    /// Like [`Self::find`], but `.` means every root.
    pub(super) fn find_all(&self, name: &str) -> Result<Vec<Entry<'_>>, ApiError> {
        match self.0.len() > 1 && Path::new(name) == Path::new(".") {
            true => self.0.iter().map(|root| self.find(&root.path.to_string_lossy())).collect(),
            false => Ok(vec![self.find(name)?]),
        }
    }

    fn entry(&self, name: String, path: &Path) -> Option<Entry<'_>> {
        // On Windows, resolving a network path would connect to its host, and might offer it the user's credentials.
        if network_place(path)
            .is_some_and(|place| self.0.iter().all(|root| network_place(&root.path).as_ref() != Some(&place)))
        {
            return None;
        }
        let path = path.canonicalize().ok()?;
        self.0.iter().find(|root| path.starts_with(&root.path)).map(|root| Entry { name, path, root })
    }

    /// The files that the command would read in `folder`, with `None` for each that may not or cannot be.
    pub(super) fn files_under<'a>(
        &'a self,
        folder: &'a Entry<'_>,
    ) -> impl Iterator<Item = Option<Entry<'a>>> {
        gistr_corpus::files_under(&folder.path).map(|file| {
            let file = file.ok()?;
            let start = if folder.name == "." { "" } else { &folder.name };
            let name = Path::new(start).join(file.strip_prefix(&folder.path).ok()?);
            self.entry(name.to_string_lossy().into_owned(), &file)
        })
    }
}

/// The host and the share of a Windows path that is not on a drive, or else its whole prefix.
fn network_place(path: &Path) -> Option<[OsString; 2]> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    match prefix.kind() {
        Prefix::Disk(_) | Prefix::VerbatimDisk(_) => None,
        Prefix::UNC(host, share) | Prefix::VerbatimUNC(host, share) => {
            Some([host, share].map(OsStr::to_ascii_lowercase))
        }
        _ => Some([OsString::new(), prefix.as_os_str().to_owned()]),
    }
}

impl Entry<'_> {
    /// Reads up to `max_bytes`. The file is opened through its root, so a symlink that is swapped in after the check
    /// cannot lead outside either.
    pub fn read(&self, max_bytes: usize) -> Result<Vec<u8>, ApiError> {
        let read = || {
            let inner = self.path.strip_prefix(&self.root.path).map_err(io::Error::other)?;
            // Opening a pipe would block.
            if !self.path.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            let mut bytes = Vec::new();
            self.root.folder.open(inner)?.take(max_bytes as u64).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error: io::Error| ApiError::input(format_args!("{}: {error}", self.name)))
    }
}

impl fmt::Display for Roots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(|root| root.path.to_string_lossy())).join(", "))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_link_that_is_swapped_in_after_the_check_is_not_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, outside) = (scratch.path().join("root"), scratch.path().join("outside.txt"));
        fs::create_dir(&root).unwrap();
        fs::write(root.join("a.txt"), "inside").unwrap();
        fs::write(&outside, "outside").unwrap();
        let roots = Roots::new(std::slice::from_ref(&root)).unwrap();
        let entry = roots.find("a.txt").unwrap();
        assert_eq!(entry.read(99).unwrap(), b"inside");

        fs::remove_file(root.join("a.txt")).unwrap();
        std::os::unix::fs::symlink(&outside, root.join("a.txt")).unwrap();
        assert!(entry.read(99).is_err() && roots.find("a.txt").is_err());
    }
}
