//! From results to an output that appears whole or not at all.

mod destination;
mod encode;
mod fingerprint;
mod journal;
mod pack;
#[cfg(feature = "parquet")]
mod parquet;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use self::destination::Destination;
pub use self::encode::{Encoded, OutputFormat, text_cell};
use self::fingerprint::Fingerprint;
pub(crate) use self::journal::is_work_file;
use self::journal::{Journal, Tally};
use self::pack::{Packing, Stream};
use crate::Error;

/// Writes result rows in the order given.
///
/// Until [`finish`](Self::finish), the rows of a regular file go to work files beside it, from which a
/// later run can resume. Standard output, pipes and devices are written directly.
pub struct Writer {
    sink: Sink,
    packing: Packing,
    name: PathBuf,
    earlier: Tally,
}

enum Sink {
    Journal(Box<Journal>),
    Direct(Stream),
    /// Parquet's column types depend on all the rows, so they wait in a nameless file.
    Spooled(BufWriter<File>, Stream),
}

impl Writer {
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
        let packing = Packing { format, gzip: encode::is_gzip(&name) };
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
            Destination::Stream(stream) => Sink::direct(stream, packing).map_err(Error::writing(&name))?,
        };
        let earlier = if let Sink::Journal(journal) = &sink { journal.tally() } else { Tally::default() };
        Ok(Self { sink, packing, name, earlier })
    }

    /// How many rows the resumed run had written, error rows included. Skip that many records.
    pub fn rows_done(&self) -> u64 {
        self.earlier.rows
    }

    /// How many of [`rows_done`](Self::rows_done) were error rows.
    pub fn rows_failed(&self) -> u64 {
        self.earlier.failed
    }

    /// Appends a row, which must have been encoded in this writer's format.
    pub fn write(&mut self, row: Encoded) -> Result<(), Error> {
        match &mut self.sink {
            Sink::Journal(journal) => journal.append(&row),
            Sink::Direct(stream) => stream.write_all(&row.bytes),
            Sink::Spooled(spool, _) => spool.write_all(&row.bytes),
        }
        .map_err(Error::writing(&self.name))
    }

    /// Hands the rows so far to the system, so that a kill cannot lose them. Call it before a long wait; it
    /// does not change the output's bytes.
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
            Sink::Journal(journal) => journal.finish(self.packing),
            Sink::Direct(stream) => stream.finish(),
            Sink::Spooled(mut spool, stream) => {
                spool.flush().and_then(|()| self.packing.pack(spool.get_ref(), stream))
            }
        }
        .map_err(Error::writing(&self.name))
    }
}

impl Sink {
    fn direct(output: Box<dyn Write + Send>, packing: Packing) -> io::Result<Self> {
        let mut stream = packing.stream(output);
        if packing.format == OutputFormat::Parquet {
            return Ok(Self::Spooled(BufWriter::new(tempfile::tempfile()?), stream));
        }
        stream.write_all(packing.format.header().as_bytes())?;
        Ok(Self::Direct(stream))
    }
}
