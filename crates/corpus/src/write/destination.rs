//! Resolves the output path, and rejects one that would overwrite an input.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use same_file::Handle;

use super::{OutputFormat, encode, journal};
use crate::Error;
use crate::folder::{self, file_handle, redirected_file_handle};

/// The maximum number of symbolic links that are followed, as on Linux.
const MAX_LINKS: usize = 40;

pub(super) enum Destination {
    /// A regular file, present or not, with links followed so that renaming onto it leaves them intact.
    File(PathBuf),
    Stream(Box<dyn Write + Send>),
}

impl Destination {
    pub fn open(output: Option<&Path>, input: &Path, name: &Path) -> Result<Self, Error> {
        let input_handle =
            if crate::is_stdio(input) { redirected_file_handle(Handle::stdin()) } else { file_handle(input) };
        let is_input = |file: Option<Handle>| file.is_some() && file == input_handle;
        let output_is_input = || Err(Error::OutputIsInput { name: name.display().to_string() });

        let Some(output) = output else {
            return if is_input(redirected_file_handle(Handle::stdout())) {
                output_is_input()
            } else {
                Ok(Self::Stream(Box::new(io::stdout())))
            };
        };
        if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::OutputIsFolder(output.to_owned()));
        }
        if is_input(file_handle(output)) {
            return output_is_input();
        }
        let Some(path) = regular_file(output).map_err(Error::writing(name))? else {
            let stream = File::options().append(true).open(output).map_err(Error::writing(name))?;
            return Ok(Self::Stream(Box::new(stream)));
        };
        if journal::work_files(&path).iter().any(|file| is_input(file_handle(file)))
            || is_document_of(input, &path)
        {
            return output_is_input();
        }
        Ok(Self::File(path))
    }
}

/// Where `output` leads, or `None` if that cannot be replaced: a device, a pipe, or an open descriptor such as
/// `/dev/stdout`, even when that is redirected to a regular file.
fn regular_file(output: &Path) -> io::Result<Option<PathBuf>> {
    if gistr_fs::is_special(output) {
        return Ok(None);
    }
    let mut path = output.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        let is_of_descriptors = |real: PathBuf| real.starts_with("/proc") || real == Path::new("/dev/fd");
        if cfg!(unix) && is_of_descriptors(Path::new(".").join(&folder).canonicalize()?) {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("too many levels of links"))
}

/// Whether `output` is one of a folder's files, and not just the result of an earlier run on that folder.
fn is_document_of(input: &Path, output: &Path) -> bool {
    let Some(output_handle) = file_handle(output).filter(|_| input.is_dir()) else { return false };
    let is_output = |file: PathBuf| file_handle(&file).as_ref() == Some(&output_handle);
    !is_previous_output(output).unwrap_or(false) && folder::walk(input).flatten().any(is_output)
}

fn is_previous_output(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let content: Box<dyn Read> =
        if encode::is_gzip(path) { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let mut start = Vec::new();
    content.take(8 << 10).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let is_result_row = start.starts_with(r#"{"id":"#)
        && [r#","version":"#, r#","error":"#].iter().any(|key| start.contains(key));
    let headers = [OutputFormat::Csv.header(), OutputFormat::Tsv.header(), "PAR1".to_owned()];
    Ok(start.is_empty() || is_result_row || headers.iter().any(|header| start.starts_with(header)))
}
