//! The way from bytes to a [`Reading`]: unpack, tell the format, decode, parse.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::Encoding;
use gistr_text::{Anchor, Layout};

use crate::blocks::Blocks;
use crate::limits::{check_size, gunzip, isolated, read_capped};
use crate::{Error, Format, ReadOptions, decode, detect, email, html, magic, office, pdf, subtitles};

/// The text of a document, and what its format says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The text. For UTF-8 text and Markdown it is the file itself.
    pub text: String,
    /// The format that it was read as.
    pub format: Format,
    /// Its blocks, or how to find them.
    pub layout: Layout,
    /// Where its pages or cues begin, in order.
    pub anchors: Vec<Anchor>,
    /// The title or subject that the file gives itself.
    pub title: Option<String>,
    /// What the user should know about how it was read.
    pub warnings: Vec<String>,
}

/// What a file's name or its server says about it, for when its content leaves doubt.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints {
    pub format: Option<Format>,
    pub encoding: Option<&'static Encoding>,
}

/// Reads a document from its bytes. `name` only lends its extension.
pub fn read_bytes(bytes: Vec<u8>, name: Option<&str>, options: &ReadOptions) -> Result<Reading, Error> {
    read_hinted(bytes, Hints { format: name.and_then(Format::from_file_name), encoding: None }, options)
}

/// Reads a file, and refuses one over the size limit without reading it.
pub fn read_file(path: &Path, options: &ReadOptions) -> Result<Reading, Error> {
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    check_size(size, options.max_bytes)?;
    let name = path.file_name().map(|name| name.to_string_lossy());
    read_bytes(read_capped(file, size, options.max_bytes)?, name.as_deref(), options)
}

/// Reads a stream to its end, or until it passes the size limit.
pub fn read_stream(stream: impl Read, name: Option<&str>, options: &ReadOptions) -> Result<Reading, Error> {
    read_bytes(read_capped(stream, 0, options.max_bytes)?, name, options)
}

/// Reads text that is already decoded as `format`. Plain text and Markdown are neither copied nor scanned.
pub fn read_string(text: String, format: Format, options: &ReadOptions) -> Result<Reading, Error> {
    check_size(text.len(), options.max_bytes)?;
    let layout = match format {
        Format::Text => Layout::Plain,
        Format::Markdown => Layout::Markdown,
        Format::Html => return parse(format, options, || html::read(&text)),
        Format::Email => return parse(format, options, || email::read(text.as_bytes(), None)),
        Format::Srt | Format::Vtt => return parse(format, options, || subtitles::read(&text, format)),
        _ => return Err(Error::damaged(format, "it was given as text, and that format is binary")),
    };
    Ok(Reading { text, format, layout, anchors: Vec::new(), title: None, warnings: Vec::new() })
}

pub(crate) fn read_hinted(bytes: Vec<u8>, hints: Hints, options: &ReadOptions) -> Result<Reading, Error> {
    let named = options.named_encoding()?;
    check_size(bytes.len(), options.max_bytes)?;
    let bytes = gunzip(bytes, options.max_bytes)?;
    let format = options.format.or_else(|| magic::is_pdf(&bytes).then_some(Format::Pdf));
    if format.is_none_or(Format::is_binary) {
        magic::refuse_known(&bytes)?;
    }
    let mut reading = match format {
        Some(Format::Pdf) => return parse(Format::Pdf, options, || pdf::read(bytes, options)),
        Some(Format::Docx | Format::Odt | Format::Epub) => read_archive(&bytes, options)?,
        None if magic::is_zip(&bytes) => read_archive(&bytes, options)?,
        // Each part of a message has a charset of its own, so the whole is not decoded first.
        None | Some(Format::Email) if detect::is_email(&bytes, format.or(hints.format)) => {
            parse(Format::Email, options, || email::read(&bytes, named))?
        }
        _ => read_encoded_text(bytes, named, hints, options)?,
    };
    if options.pages.is_some() {
        reading.warnings.push(format!("--pages is for PDF, so all of this {} was read", reading.format));
    }
    Ok(reading)
}

fn read_encoded_text(
    bytes: Vec<u8>,
    named: Option<&'static Encoding>,
    hints: Hints,
    options: &ReadOptions,
) -> Result<Reading, Error> {
    let mut warnings = Vec::new();
    let declared = hints.encoding.or_else(|| decode::declared_in_markup(&bytes));
    let text = decode::decode(bytes, named, declared, &mut warnings)?;
    let format = options.format.unwrap_or_else(|| detect::text_format(&text, hints.format));
    let mut reading = read_string(text, format, options)?;
    reading.warnings.splice(0..0, warnings);
    Ok(reading)
}

fn read_archive(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Error> {
    let mut package = office::Package::open(bytes, options.format, options.max_bytes)?;
    parse(package.format, options, || office::read(&mut package))
}

fn parse(
    format: Format,
    options: &ReadOptions,
    parser: impl FnOnce() -> Result<Blocks, Error> + Send,
) -> Result<Reading, Error> {
    let reading = isolated(format, || Ok(parser()?.finish(format)))?;
    check_size(reading.text.len(), options.max_bytes)?;
    Ok(reading)
}
