//! Where a command's result goes: standard output, or a file that is written whole or not at all.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::failure::Failure;

pub struct Output(Option<PathBuf>);

impl Output {
    /// Refuses a file that is one of `inputs`.
    pub fn new(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, Failure> {
        let path = path.filter(|path| path.as_os_str() != "-");
        let is_input = |path: &&Path| {
            path.is_file()
                && inputs
                    .iter()
                    .any(|input| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false))
        };
        match path.filter(is_input) {
            Some(path) => Err(Failure::Usage(format!(
                "{} is an input, and would be overwritten; give another --output",
                path.display()
            ))),
            None => Ok(Self(path.map(Path::to_owned))),
        }
    }

    pub fn check_folder(&self) -> Result<(), Failure> {
        match self
            .path()
            .and_then(Path::parent)
            .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
        {
            Some(folder) => {
                Err(Failure::Failed(format!("cannot write to {}: there is no such folder", folder.display())))
            }
            None => Ok(()),
        }
    }

    pub fn stdout() -> Self {
        Self(None)
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    fn is_terminal(&self) -> bool {
        match &self.0 {
            None => io::stdout().is_terminal(),
            Some(path) => {
                path.starts_with("/dev")
                    && fs::File::options().append(true).open(path).is_ok_and(|file| file.is_terminal())
            }
        }
    }

    /// Writes `text` as it is, except that a terminal gets no control characters.
    pub fn text(&self, text: &str) -> Result<(), Failure> {
        if self.is_terminal() { self.raw(&gistr_api::harmless(text)) } else { self.raw(text) }
    }

    /// Writes each of `lines` with a newline after it.
    pub fn lines(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Failure> {
        self.text(&lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n"))
    }

    pub fn json(&self, value: &impl Serialize) -> Result<(), Failure> {
        let mut json =
            serde_json::to_string(value).map_err(|error| Failure::Failed(error.to_string()))? + "\n";
        // JSON must escape the first 32 control characters, and may escape the rest.
        if json.contains(gistr_api::is_control) {
            json = json.chars().fold(String::new(), |mut escaped, c| {
                _ = if gistr_api::is_control(c) {
                    write!(escaped, "\\u{:04x}", c as u32)
                } else {
                    escaped.write_char(c)
                };
                escaped
            });
        }
        self.raw(&json)
    }

    /// Writes text that is already safe.
    pub fn raw(&self, text: &str) -> Result<(), Failure> {
        let written = match &self.0 {
            None => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Some(path) => write_whole(path, text),
        };
        written.map_err(|error| match (error.kind(), &self.0) {
            (io::ErrorKind::BrokenPipe, _) => Failure::ClosedPipe,
            (_, Some(path)) => Failure::Failed(format!(
                "cannot write {}: {error}; check the folder, its permissions and its space",
                path.display()
            )),
            (_, None) => Failure::Failed(format!("cannot write the output: {error}")),
        })
    }
}

fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file())
        || path.starts_with("/dev/fd")
        || path == Path::new("/dev/stdout")
    {
        return fs::File::options().append(true).open(path)?.write_all(text.as_bytes());
    }
    // Through a link, the file that it points at is replaced, and not the link.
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
    staged.as_file().sync_all()?;
    staged.persist(path).map(drop).map_err(|error| error.error)
}
