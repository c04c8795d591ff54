//! Writes a command's result to standard output, or atomically to a file.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use gistr_api::files;
use serde::Serialize;

use crate::failure::Failure;

/// The destination of a command's result: a file, or standard output.
pub struct Output(Option<PathBuf>);

impl Output {
    /// Uses standard output if `path` is `None` or `-`. Refuses a file that is one of `inputs`.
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

    /// Fails if the file's folder does not exist, so that long work is not wasted.
    #[cfg(feature = "models")]
    pub fn check_folder(&self) -> Result<(), Failure> {
        Ok(self.path().map_or(Ok(()), files::check_folder)?)
    }

    /// Returns the output that writes to standard output.
    pub fn stdout() -> Self {
        Self(None)
    }

    /// Returns the file's path, or `None` for standard output.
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
        if self.is_terminal() { self.raw(&gistr_api::escape_controls(text)) } else { self.raw(text) }
    }

    /// Writes each of `lines` with a newline after it.
    pub fn lines(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Failure> {
        self.text(&lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n"))
    }

    /// Writes `value` as one line of JSON, with all control characters escaped.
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

    /// Writes `text` without escaping. The caller must have made it safe for a terminal.
    pub fn raw(&self, text: &str) -> Result<(), Failure> {
        let written = match &self.0 {
            None => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Some(path) => files::write_atomically(path, text),
        };
        written.map_err(|error| match (error.kind(), &self.0) {
            (io::ErrorKind::BrokenPipe, _) => Failure::ClosedPipe,
            (_, Some(path)) => files::write_error(path, &error).into(),
            (_, None) => Failure::Failed(format!("cannot write the output: {error}")),
        })
    }
}
