//! A read buffer that grows to hold one row, up to the row size limit.

use std::io::{self, Read};

use gistr_encoding::UTF8_BOM;
use memchr::{memchr2, memchr2_iter};

use super::source::Stream;

const READ_BYTES: usize = 64 << 10;

/// How much of an over-long row is kept, to look for its id in.
const KEPT_PREFIX_BYTES: usize = 4 << 10;

/// Finds the end of a row, given its bytes one chunk at a time.
pub(super) trait FindRowEnd {
    /// Returns the offset in `chunk` where the row ends, or `None` if it continues past the chunk.
    fn row_end(&mut self, chunk: &[u8]) -> Option<usize>;
}

/// Ends a row at the end of its line.
pub(super) struct Line;

impl FindRowEnd for Line {
    fn row_end(&mut self, chunk: &[u8]) -> Option<usize> {
        memchr2(b'\n', b'\r', chunk)
    }
}

pub(super) enum Found {
    /// The row has this many bytes, which are in the buffer and not yet consumed.
    Row(usize),
    /// The row was over the limit and has been skipped. This is its start.
    TooLong(Vec<u8>),
}

pub(super) struct RowBuffer {
    stream: Stream,
    data: Vec<u8>,
    start: usize,
    end: usize,
    max_row_bytes: usize,
    offset: u64,
    line: u64,
    after_cr: bool,
}

impl RowBuffer {
    pub fn new(stream: Stream, max_row_bytes: usize) -> Self {
        Self {
            stream,
            data: Vec::new(),
            start: 0,
            end: 0,
            max_row_bytes,
            offset: 0,
            line: 1,
            after_cr: false,
        }
    }

    /// The number of the line that the next byte is on.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// How many bytes have been consumed.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data[self.start..self.end]
    }

    pub fn consume(&mut self, length: usize) {
        let bytes = &self.data[self.start..self.start + length];
        for at in memchr2_iter(b'\n', b'\r', bytes) {
            let after_cr = if at == 0 { self.after_cr } else { bytes[at - 1] == b'\r' };
            self.line += u64::from(bytes[at] == b'\r' || !after_cr);
        }
        self.after_cr = bytes.last().map_or(self.after_cr, |&last| last == b'\r');
        self.start += length;
        self.offset += length as u64;
    }

    /// The next `length` bytes, or as many as there are.
    pub fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.bytes().len() < length && self.read_more()? {}
        Ok(&self.bytes()[..length.min(self.bytes().len())])
    }

    pub fn take(&mut self, length: usize) -> Vec<u8> {
        let bytes = self.bytes()[..length].to_vec();
        self.consume(length);
        bytes
    }

    /// Skips the bytes that are `between` rows, and returns the first of the next row.
    ///
    /// Byte-order marks and DOS end-of-file bytes are skipped too, because concatenated files have them in
    /// the middle.
    pub fn skip(&mut self, between: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        while let Some(&first) = self.peek(1)?.first() {
            if between(first) || first == 0x1a {
                self.consume(1);
            } else if first == UTF8_BOM[0] && self.peek(UTF8_BOM.len())? == UTF8_BOM {
                self.consume(UTF8_BOM.len());
            } else {
                return Ok(Some(first));
            }
        }
        Ok(None)
    }

    /// Finds the row that starts here. The end of the stream ends it too.
    pub fn find(&mut self, scan: &mut impl FindRowEnd) -> io::Result<Found> {
        let mut length = 0;
        let mut skipped_prefix = None;
        loop {
            let end = scan.row_end(&self.bytes()[length..]);
            length = end.map_or(self.bytes().len(), |end| length + end);
            if length > self.max_row_bytes || skipped_prefix.is_some() {
                let kept = KEPT_PREFIX_BYTES.min(self.max_row_bytes);
                skipped_prefix.get_or_insert_with(|| self.bytes()[..kept].to_vec());
                self.consume(std::mem::take(&mut length));
            }
            if end.is_some() || !self.read_more()? {
                return Ok(skipped_prefix.map_or(Found::Row(length), Found::TooLong));
            }
        }
    }

    fn read_more(&mut self) -> io::Result<bool> {
        if self.start > 0 {
            self.data.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.data.len() < self.end + READ_BYTES {
            self.data.resize(self.end + READ_BYTES, 0);
        }
        loop {
            match self.stream.read(&mut self.data[self.end..self.end + READ_BYTES]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.inspect(|length| self.end += length).map(|length| length > 0),
            }
        }
    }
}
