//! Tells a corpus's format from its first bytes, and unwraps its compression and encoding.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;

use super::record::Context;
use super::window::Window;
use super::{Frames, Progress, decode, json_frames, table};
use crate::Error;

pub(super) type Stream = Box<dyn Read + Send>;

/// How much of a file its encoding, layout and header are judged by.
pub(super) const HEAD_BYTES: usize = 128 << 10;

/// Files that people mistake for a corpus, by their first bytes.
const OTHER_FORMATS: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a ZIP archive or an Office file; unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an old Office file; save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it in through `zstd -dc`"),
    (b"\xfd7zXZ\0", "compressed with xz; pipe it in through `xz -dc`"),
    (b"BZh91AY", "compressed with bzip2; pipe it in through `bzip2 -dc`"),
    (b"%PDF-", "a PDF, not a file of rows; give its folder instead"),
];

pub(super) struct Source {
    stream: Stream,
    /// The same bytes, where they can be read in any order.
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
        Self { stream: Box::new(Counted { inner, count: Arc::clone(&progress.done) }), file: None, progress }
    }

    pub fn into_frames(mut self, context: &Arc<Context>) -> Result<(Frames, Progress), Error> {
        let read_error = |cause| context.read_error(cause);
        let mut head = peek(&mut self.stream).map_err(read_error)?;
        if head.starts_with(b"\x1f\x8b") {
            self.stream = Box::new(MultiGzDecoder::new(self.stream));
            self.file = None;
            head = peek(&mut self.stream).map_err(read_error)?;
        }
        // Parquet's first structure follows its mark at once, and starts with a control character.
        if matches!(head[..], [b'P', b'A', b'R', b'1' | b'E', 0x15 | 0x19, ..]) {
            return self.into_parquet_frames(context);
        }
        if let Some((_, advice)) = OTHER_FORMATS.iter().find(|(mark, _)| head.starts_with(mark)) {
            return Err(context.malformed(format!("this is {advice}")));
        }
        if let Some(encoding) = decode::other_encoding(&head) {
            self.stream = decode::to_utf8(self.stream, encoding);
            head = peek(&mut self.stream).map_err(read_error)?;
        }
        let window = Window::new(self.stream, context.max_row_bytes);
        let frames = match json_frames::Layout::of(&head) {
            Some(layout) => json_frames::open(window, layout, context)?,
            None => table::open(window, &head, context)?,
        };
        Ok((frames, self.progress))
    }

    #[cfg(feature = "parquet")]
    fn into_parquet_frames(mut self, context: &Arc<Context>) -> Result<(Frames, Progress), Error> {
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
    fn into_parquet_frames(self, context: &Arc<Context>) -> Result<(Frames, Progress), Error> {
        Err(Error::NoParquet { name: context.name.to_string() })
    }
}

/// The start of a stream, which is put back. So is a failure, if rows came before it that can still be done.
fn peek(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let rest: Stream = match stream.take(HEAD_BYTES as u64).read_to_end(&mut head) {
        Ok(HEAD_BYTES) => std::mem::replace(stream, Box::new(io::empty())),
        Ok(_) => Box::new(io::empty()),
        Err(error) if head.contains(&b'\n') => Box::new(Failed(error)),
        Err(error) => return Err(error),
    };
    *stream = Box::new(Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

struct Failed(io::Error);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

struct Counted<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
