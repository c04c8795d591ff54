//! Writes result rows. An output file appears atomically, once it is complete.

mod destination;
mod encode;
mod finalize;
mod fingerprint;
mod journal;
#[cfg(feature = "parquet")]
mod parquet;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use self::destination::Destination;
pub use self::encode::{EncodedRow, OutputFormat, escape_cell};
use self::finalize::{Finalizer, Stream};
use self::fingerprint::Fingerprint;
pub(crate) use self::journal::is_work_file;
use self::journal::{Checkpoint, Journal};
use crate::Error;

/// Writes result rows in the order given.
///
/// Until [`finish`](Self::finish), the rows of a regular file go to work files beside it, from which a
/// later run can resume. Standard output, pipes and devices are written directly.
pub struct ResultWriter {
    sink: Sink,
    finalizer: Finalizer,
    name: PathBuf,
    resumed: Checkpoint,
}

enum Sink {
    Journal(Box<Journal>),
    Direct(Stream),
    /// Parquet's column types depend on all the rows, so the rows are collected in a temporary file first.
    Spooled(BufWriter<File>, Stream),
}

impl ResultWriter {
    /// Starts writing to `output`, or to standard output for `None` and `-`. A name that ends in `.gz` is gzipped.
    ///
    /// `options_fingerprint` is any text that differs whenever the options would change a row. With `resume`,
    /// the rows of an unfinished run are kept, provided that it and the content of `input` are the same.
    pub fn create(
        output: Option<&Path>,
        input: &Path,
        format: OutputFormat,
        options_fingerprint: &str,
        resume: bool,
    ) -> Result<Self, Error> {
        let output = output.filter(|path| !crate::is_stdio(path));
        let name = output.unwrap_or(Path::new("standard output")).to_owned();
        if format == OutputFormat::Parquet && !cfg!(feature = "parquet") {
            return Err(Error::NoParquet { name: name.display().to_string() });
        }
        let finalizer = Finalizer { format, gzip: encode::is_gzip(&name) };
        let sink = match Destination::open(output, input, &name)? {
            Destination::File(path) => {
                let fingerprint = || Fingerprint::new(input, &path, format, options_fingerprint);
                Sink::Journal(Box::new(Journal::open(
                    &path,
                    fingerprint,
                    resume,
                    format.header().as_bytes(),
                )?))
            }
            Destination::Stream(stream) => Sink::direct(stream, finalizer).map_err(Error::writing(&name))?,
        };
        let resumed =
            if let Sink::Journal(journal) = &sink { journal.progress() } else { Checkpoint::default() };
        Ok(Self { sink, finalizer, name, resumed })
    }

    /// How many rows the resumed run had written, error rows included. Skip that many records.
    pub fn rows_done(&self) -> u64 {
        self.resumed.rows
    }

    /// How many of [`rows_done`](Self::rows_done) were error rows.
    pub fn rows_failed(&self) -> u64 {
        self.resumed.failed
    }

    /// Appends a row, which must have been encoded in this writer's format.
    pub fn write(&mut self, row: EncodedRow) -> Result<(), Error> {
        match &mut self.sink {
            Sink::Journal(journal) => journal.append(&row),
            Sink::Direct(stream) => stream.write_all(&row.bytes),
            Sink::Spooled(spool, _) => spool.write_all(&row.bytes),
        }
        .map_err(Error::writing(&self.name))
    }

    /// Flushes the rows so far to the operating system, so that a kill cannot lose them. Call it before a
    /// long wait. It does not change the output's bytes.
    pub fn flush(&mut self) -> Result<(), Error> {
        match &mut self.sink {
            Sink::Journal(journal) => journal.checkpoint(),
            Sink::Direct(stream) => stream.flush(),
            Sink::Spooled(..) => Ok(()),
        }
        .map_err(Error::writing(&self.name))
    }

    /// Completes the output. A writer that is dropped instead leaves its rows for a later run to resume.
    pub fn finish(self) -> Result<(), Error> {
        match self.sink {
            Sink::Journal(journal) => journal.finish(self.finalizer),
            Sink::Direct(stream) => stream.finish(),
            Sink::Spooled(mut spool, stream) => {
                spool.flush().and_then(|()| self.finalizer.finalize(spool.get_ref(), stream))
            }
        }
        .map_err(Error::writing(&self.name))
    }
}

impl Sink {
    fn direct(output: Box<dyn Write + Send>, finalizer: Finalizer) -> io::Result<Self> {
        let mut stream = finalizer.stream(output);
        if finalizer.format == OutputFormat::Parquet {
            return Ok(Self::Spooled(BufWriter::new(tempfile::tempfile()?), stream));
        }
        stream.write_all(finalizer.format.header().as_bytes())?;
        Ok(Self::Direct(stream))
    }
}
