//! The folders that may be read, and the only way that MCP opens a file.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use gistr_api::Fault;

/// The `--root` folders.
pub struct Roots(Vec<Root>);

struct Root {
    /// Without links.
    path: PathBuf,
    folder: Dir,
}

/// Something under a root.
pub(super) struct Entry<'a> {
    /// As the caller would give it.
    pub name: String,
    /// Without links.
    pub path: PathBuf,
    root: &'a Root,
}

impl Roots {
    /// Opens each folder.
    pub fn new(paths: &[PathBuf]) -> Result<Self, Fault> {
        let open = |given: &PathBuf| {
            let opened = given.canonicalize().and_then(|path| {
                Ok(Root { folder: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path })
            });
            opened.map_err(|error| {
                Fault::usage(format_args!("--root {}: {error}; name a folder", given.display()))
            })
        };
        paths.iter().map(open).collect::<Result<_, _>>().map(Self)
    }

    /// A relative `name` is from the first root that has it. The error does not say what exists outside.
    pub(super) fn find(&self, name: &str) -> Result<Entry<'_>, Fault> {
        self.0.iter().find_map(|root| self.entry(name.to_owned(), &root.path.join(name))).ok_or_else(|| {
            Fault::input(format_args!(
                "{name}: no such file or folder under {self}; links that lead out are not followed"
            ))
        })
    }

    /// The same, but `.` is every root.
    pub(super) fn find_all(&self, name: &str) -> Result<Vec<Entry<'_>>, Fault> {
        match self.0.len() > 1 && Path::new(name) == Path::new(".") {
            true => self.0.iter().map(|root| self.find(&root.path.to_string_lossy())).collect(),
            false => Ok(vec![self.find(name)?]),
        }
    }

    fn entry(&self, name: String, path: &Path) -> Option<Entry<'_>> {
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

impl Entry<'_> {
    /// The first `most` bytes. The file is opened through its root, so a link that is swapped in after the check
    /// cannot lead out either.
    pub fn read(&self, most: usize) -> Result<Vec<u8>, Fault> {
        let read = || {
            let inner = self.path.strip_prefix(&self.root.path).map_err(io::Error::other)?;
            // Opening a pipe would block.
            if !self.path.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            let mut bytes = Vec::new();
            self.root.folder.open(inner)?.take(most as u64).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error: io::Error| Fault::input(format_args!("{}: {error}", self.name)))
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
