//! Plain rows to their final form. Compressing only at the end is what lets a resumed run give the same bytes.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::OutputFormat;

#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub format: OutputFormat,
    pub gzip: bool,
}

impl Packing {
    /// Whether the rows as they were written are the output.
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

    pub fn pack(self, mut rows: &File, mut output: Stream) -> io::Result<()> {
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

/// An output whose last write reports its failure, which dropping it would not.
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
