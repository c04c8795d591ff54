//! Writes a command's result to standard output, or atomically to a file.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use gistr_api::files;
use same_file::Handle;
use serde::Serialize;

use crate::failure::Failure;

/// The destination of a command's result: a file, or standard output.
pub struct Output(Option<PathBuf>);

impl Output {
    /// Uses standard output if `path` is `None` or `-`. Refuses a file that is one of `inputs`.
    pub fn new(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, Failure> {
        let output = Self(path.filter(|path| path.as_os_str() != "-").map(Path::to_owned));
        output.refuse_inputs(inputs)?;
        Ok(output)
    }

    /// Fails if writing would destroy one of `inputs`, a file that is read from one of them that is a folder, or for `-` the
    /// file on standard input.
    pub fn refuse_inputs(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        // Opening a pipe could block.
        let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok())?;
        let Some((path, own)) = self.path().and_then(|path| Some((path.display(), handle(path)?))) else {
            return Ok(());
        };
        let is_own = |other: Option<Handle>| other.is_some_and(|other| other == own);
        for input in inputs {
            if is_own(if input.as_os_str() == "-" { Handle::stdin().ok() } else { handle(input) }) {
                return Err(Failure::Usage(format!(
                    "{path} is an input, and would be overwritten; give another --output"
                )));
            } else if input.is_dir()
                && gistr_corpus::files_under(input).flatten().any(|file| is_own(handle(&file)))
            {
                return Err(Failure::Usage(format!(
                    "{path} is in the input folder {}, and would be overwritten; write outside that folder, or if it is an \
                     earlier result, delete it first",
                    input.display()
                )));
            }
        }
        Ok(())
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
