//! Converts the written rows to gzip or Parquet. This happens only at the end, so that a resumed run gives
//! the same bytes as an uninterrupted one.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::OutputFormat;

#[derive(Clone, Copy)]
pub(super) struct Finalizer {
    pub format: OutputFormat,
    pub gzip: bool,
}

impl Finalizer {
    /// Whether the written rows need no conversion.
    pub fn is_plain(self) -> bool {
        !self.gzip && self.format != OutputFormat::Parquet
    }

    pub fn stream(self, output: Box<dyn Write + Send>) -> Stream {
        let output = BufWriter::with_capacity(64 << 10, output);
        if self.gzip {
            Stream::Gzip(Box::new(GzEncoder::new(output, Compression::default())))
        } else {
            Stream::Plain(output)
        }
    }

    pub fn finalize(self, mut rows: &File, mut output: Stream) -> io::Result<()> {
        rows.rewind()?;
        match self.format {
            #[cfg(feature = "parquet")]
            OutputFormat::Parquet => super::parquet::write(rows, &mut output)?,
            _ => drop(io::copy(&mut rows, &mut output)?),
        }
        output.finish()
    }
}

type Buffered = BufWriter<Box<dyn Write + Send>>;

/// An output stream with an explicit `finish`, because dropping it would hide an error in the last write.
pub(super) enum Stream {
    Plain(Buffered),
    Gzip(Box<GzEncoder<Buffered>>),
}

impl Stream {
    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(mut output) => output.flush(),
            Self::Gzip(output) => output.finish()?.flush(),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(output) => output.write(bytes),
            Self::Gzip(output) => output.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(output) => output.flush(),
            // Flushing the compressor would make its bytes depend on when that was done.
            Self::Gzip(_) => Ok(()),
        }
    }
}
