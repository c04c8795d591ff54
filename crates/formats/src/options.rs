//! Options for reading a document.

use gistr_encoding::Encoding;

use crate::{Error, Format, Pages};

/// How to read a document. By default everything is detected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    /// Read it as this format, whatever it looks like.
    pub format: Option<Format>,
    /// Whether a string with no `format` is told by its content. Otherwise it is plain text.
    pub detects_strings: bool,
    /// The encoding of a text format. Only a byte-order mark overrules it.
    pub encoding: Option<String>,
    /// The pages of a PDF to read.
    pub pages: Option<Pages>,
    /// The maximum size of a document, whether stored, decompressed or decoded.
    pub max_bytes: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { format: None, detects_strings: false, encoding: None, pages: None, max_bytes: 256 << 20 }
    }
}

impl ReadOptions {
    /// Refuses an unknown encoding, before any file is opened.
    pub fn validate(&self) -> Result<(), Error> {
        self.forced_encoding().map(drop)
    }

    pub(crate) fn forced_encoding(&self) -> Result<Option<&'static Encoding>, Error> {
        let find =
            |name: &str| gistr_encoding::for_label(name).ok_or_else(|| Error::UnknownEncoding(name.into()));
        self.encoding.as_deref().map(find).transpose()
    }
}
