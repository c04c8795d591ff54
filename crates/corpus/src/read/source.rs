//! Detects a corpus's format from its first bytes, then decompresses and decodes it.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;

use super::buffer::RowBuffer;
use super::record::Context;
use super::{Progress, RawRows, json_rows, table};
use crate::Error;

pub(super) type Stream = Box<dyn Read + Send>;

/// How many bytes at the start of a file are used to detect its encoding, layout and header.
pub(super) const HEAD_BYTES: usize = 128 << 10;

/// A workbook is held in memory whole.
const MAX_WORKBOOK_BYTES: usize = 1 << 30;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Files that people mistake for a corpus, by their first bytes.
const OTHER_FORMATS: &[(&[u8], &str)] = &[
    (b"\xd0\xcf\x11\xe0", "an old Office file; save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it in through `zstd -dc`"),
    (b"\xfd7zXZ\0", "compressed with xz; pipe it in through `xz -dc`"),
    (b"BZh91AY", "compressed with bzip2; pipe it in through `bzip2 -dc`"),
    (b"%PDF-", "a PDF, not a file of rows; give its folder instead"),
];

pub(super) struct Source {
    stream: Stream,
    /// A seekable handle to the same bytes, if they come from a regular file. Parquet needs one.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    file: Option<File>,
    progress: Progress,
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(Self::stream(file, None));
        }
        Ok(Self { file: Some(file.try_clone()?), ..Self::stream(file, Some(metadata.len())) })
    }

    pub fn stream(inner: impl Read + Send + 'static, total: Option<u64>) -> Self {
        let progress = Progress { total, ..Progress::default() };
        Self {
            stream: Box::new(CountingReader { inner, count: Arc::clone(&progress.done) }),
            file: None,
            progress,
        }
    }

    pub fn into_raw_rows(mut self, context: &Arc<Context>) -> Result<(RawRows, Progress), Error> {
        let read_error = |cause| context.read_error(cause);
        let mut head = peek(&mut self.stream).map_err(read_error)?;
        if head.starts_with(GZIP_MAGIC) {
            self.stream = Box::new(MultiGzDecoder::new(self.stream));
            self.file = None;
            head = peek(&mut self.stream).map_err(read_error)?;
        }
        // In Parquet a control byte follows the magic number, which tells it from text that starts with
        // "PAR1".
        if matches!(head[..], [b'P', b'A', b'R', b'1' | b'E', 0x15 | 0x19, ..]) {
            return self.into_parquet_rows(context);
        }
        if head.starts_with(b"PK\x03\x04") {
            return self.into_workbook_rows(context);
        }
        if let Some((_, advice)) = OTHER_FORMATS.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(context.malformed(format!("this is {advice}")));
        }
        self.stream = gistr_encoding::decode_stream(self.stream, &head);
        head = peek(&mut self.stream).map_err(read_error)?;
        let buffer = RowBuffer::new(self.stream, context.max_row_bytes);
        let raw_rows = match json_rows::Layout::of(&head) {
            Some(layout) => json_rows::open(buffer, layout, context)?,
            None => table::open(buffer, &head, context)?,
        };
        Ok((raw_rows, self.progress))
    }

    /// Reads the largest sheet that has a column of text.
    fn into_workbook_rows(self, context: &Arc<Context>) -> Result<(RawRows, Progress), Error> {
        let mut bytes = Vec::new();
        let mut stream = self.stream.take(MAX_WORKBOOK_BYTES as u64);
        stream.read_to_end(&mut bytes).map_err(|cause| context.read_error(cause))?;
        if !gistr_sheets::is_workbook(&bytes) {
            return Err(
                context.malformed("this is a ZIP archive or an Office file; unpack it, or save it as CSV")
            );
        }
        let sheets = std::panic::catch_unwind(|| gistr_sheets::read(&bytes, MAX_WORKBOOK_BYTES));
        let sheets = sheets
            .unwrap_or_else(|_| Err(gistr_sheets::Error::Damaged("the parser failed on it".into())))
            .map_err(|cause| {
                context.malformed(format!("the workbook cannot be read ({cause}); save it as CSV"))
            })?;
        let (mut sheets, mut first_error) = (sheets.sheets, None);
        sheets.sort_by_key(|sheet| std::cmp::Reverse(sheet.csv.lines().count()));
        for gistr_sheets::Sheet { csv, .. } in sheets {
            let total = csv.len() as u64;
            let Self { mut stream, progress, .. } = Self::stream(Cursor::new(csv), Some(total));
            let head = peek(&mut stream).map_err(|cause| context.read_error(cause))?;
            match table::open(RowBuffer::new(stream, context.max_row_bytes), &head, context)
                .map(Iterator::peekable)
            {
                Ok(mut rows) => {
                    if rows.peek().is_some() {
                        return Ok((Box::new(rows), progress));
                    }
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| context.malformed("the workbook's visible sheets have no rows")))
    }

    #[cfg(feature = "parquet")]
    fn into_parquet_rows(mut self, context: &Arc<Context>) -> Result<(RawRows, Progress), Error> {
        // Parquet's index is at its end, so a pipe or a gzip has to be copied to a file first.
        let mut spool = || -> io::Result<File> {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut self.stream, &mut file)?;
            Ok(file)
        };
        let file = self.file.take().map_or_else(&mut spool, Ok).map_err(|cause| context.read_error(cause))?;
        super::parquet::open(file, context)
    }

    #[cfg(not(feature = "parquet"))]
    fn into_parquet_rows(self, context: &Arc<Context>) -> Result<(RawRows, Progress), Error> {
        Err(Error::NoParquet { name: context.name.to_string() })
    }
}

/// Opens a text file, or standard input (`-`), as a stream that is decompressed and decoded as a file of rows is. Pass
/// each of its lines to `gistr_encoding::decode_row`.
pub fn open_text(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut stream: Stream =
        if crate::is_stdio(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    if peek(&mut stream)?.starts_with(GZIP_MAGIC) {
        stream = Box::new(MultiGzDecoder::new(stream));
    }
    let head = peek(&mut stream)?;
    stream = gistr_encoding::decode_stream(stream, &head);
    if peek(&mut stream)?.contains(&0) {
        return Err(io::Error::other("this is binary data or UTF-32; give text, in UTF-8 for example"));
    }
    Ok(stream)
}

/// Returns the first bytes of a stream without consuming them. If a read error follows some complete rows, it
/// is deferred until those rows have been read.
fn peek(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let rest: Stream = match stream.take(HEAD_BYTES as u64).read_to_end(&mut head) {
        Ok(HEAD_BYTES) => std::mem::replace(stream, Box::new(io::empty())),
        Ok(_) => Box::new(io::empty()),
        Err(error) if head.contains(&b'\n') => Box::new(FailingReader(error)),
        Err(error) => return Err(error),
    };
    *stream = Box::new(Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

/// Repeats a read error that [`peek`] deferred.
struct FailingReader(io::Error);

impl Read for FailingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

struct CountingReader<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
