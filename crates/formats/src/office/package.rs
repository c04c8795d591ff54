//! The zip archive around a document, whose parts share one size limit.

use std::io::Cursor;

use gistr_encoding::{Hints, declared_in_markup, decode_with};
use zip::ZipArchive;
use zip::result::ZipError;

use super::xml;
use crate::limits::read_capped;
use crate::tree::Tree;
use crate::{Error, Format};

pub(crate) struct Package<'a> {
    pub format: Format,
    archive: ZipArchive<Cursor<&'a [u8]>>,
    limit: usize,
    unpacked: usize,
}

impl<'a> Package<'a> {
    /// Opens an archive as `format`, or as what its parts show it to be.
    pub fn open(bytes: &'a [u8], format: Option<Format>, limit: usize) -> Result<Self, Error> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| Error::Damaged {
            format: format.map_or("zip (docx, odt or epub)", Format::name),
            cause: cause.to_string(),
        })?;
        let has = |name| archive.index_for_name(name).is_some();
        let unsupported = |what, remedy| Err(Error::Unsupported { what, remedy });
        let format = match format {
            Some(format) => format,
            None if has("META-INF/container.xml") => Format::Epub,
            None if has("content.xml") => Format::Odt,
            None if has("encrypted-package") => return Err(Error::Locked),
            None if archive.file_names_raw().any(|name| name.starts_with(b"word/")) => Format::Docx,
            None if has("xl/workbook.xml") => Format::Xlsx,
            None if has("ppt/presentation.xml") => Format::Pptx,
            None if crate::chat::is_archive(archive.file_names_raw()) => Format::Chat,
            None => return unsupported("a zip archive", "unpack it first"),
        };
        Ok(Self { format, archive, limit, unpacked: 0 })
    }

    /// The names of all parts, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(
            self.archive.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned()),
        );
        names.sort_unstable();
        names
    }

    /// The decoded text of a part, if there is such a part.
    pub fn text(&mut self, name: &str) -> Result<Option<String>, Error> {
        let part = match self.archive.by_name(name) {
            Ok(part) => part,
            Err(ZipError::FileNotFound) => return Ok(None),
            Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => return Err(Error::Locked),
            Err(cause) => return Err(Error::damaged(self.format, cause)),
        };
        // The declared size allows an early error, and the cap still applies if that size is wrong.
        let remaining = self.limit - self.unpacked;
        let bytes = match (part.size() <= remaining as u64).then(|| read_capped(part, 0, remaining)) {
            Some(Ok(bytes)) => bytes,
            Some(Err(Error::Io(cause))) => return Err(Error::damaged(self.format, cause)),
            _ => return Err(Error::TooLarge { limit: self.limit }),
        };
        self.unpacked += bytes.len();
        let hints = Hints { forced: None, declared: declared_in_markup(&bytes) };
        decode_with(bytes, hints)
            .map(|decoded| Some(decoded.text))
            .map_err(|_| Error::damaged(self.format, format!("{name} is not text")))
    }

    /// Parses a part as XML. A missing part gives an empty tree.
    pub fn optional_xml(&mut self, name: &str) -> Result<Tree, Error> {
        xml::parse(&self.text(name)?.unwrap_or_default(), self.format)
    }

    pub fn xml(&mut self, name: &str) -> Result<Tree, Error> {
        let text =
            self.text(name)?.ok_or_else(|| Error::damaged(self.format, format!("{name} is missing")))?;
        xml::parse(&text, self.format)
    }
}
