//! Turns bytes into a [`ParsedDocument`]: decompresses them, detects the format, decodes the text and parses
//! it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gistr_encoding::{BinaryData, Decoded, Encoding, Hints, declared_in_markup, decode_with};
use gistr_message::{Message, message};
use gistr_structure::{Family, Notice, Parsed};
use gistr_text::{Anchor, Layout, Structure};

use crate::blocks::DocumentBuilder;
use crate::limits::{check_size, gunzip, isolated, read_capped};
use crate::{Error, Format, ReadOptions, chat, detect, email, html, magic, notebook, office, pdf, subtitles};

/// The text of a document, and what its format says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct ParsedDocument {
    /// The text. For UTF-8 text and Markdown it is the file itself.
    pub text: String,
    /// The format that it was read as.
    pub format: Format,
    /// Its blocks, or how to find them.
    pub layout: Layout,
    /// Its tree, in place of `layout`, if it is not prose.
    pub structure: Option<Structure>,
    /// Where its pages or cues begin, in order.
    pub anchors: Vec<Anchor>,
    /// The title or subject that the file gives itself.
    pub title: Option<String>,
    /// Warnings for the user about how it was read.
    pub warnings: Vec<Message>,
}

/// What a file's name or its server says about it, for when its content leaves doubt.
#[derive(Clone, Copy, Default)]
pub(crate) struct SourceHints<'a> {
    pub name: &'a str,
    pub format: Option<Format>,
    pub encoding: Option<&'static Encoding>,
}

/// Reads a document from its bytes. `name` is a hint about the format.
pub fn read_bytes(
    bytes: Vec<u8>,
    name: Option<&str>,
    options: &ReadOptions,
) -> Result<ParsedDocument, Error> {
    read_with_hints(
        bytes,
        SourceHints {
            name: name.unwrap_or_default(),
            format: name.and_then(Format::from_file_name),
            encoding: None,
        },
        options,
    )
}

/// Reads a file, and refuses one over the size limit without reading it.
pub fn read_file(path: &Path, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    check_size(size, options.max_bytes)?;
    read_bytes(read_capped(file, size, options.max_bytes)?, Some(&path.to_string_lossy()), options)
}

/// Reads a stream to its end, or until it passes the size limit.
pub fn read_stream(
    stream: impl Read,
    name: Option<&str>,
    options: &ReadOptions,
) -> Result<ParsedDocument, Error> {
    read_bytes(read_capped(stream, 0, options.max_bytes)?, name, options)
}

/// Reads text that is already decoded. Plain text and Markdown are neither copied nor scanned.
pub fn read_string(text: String, name: Option<&str>, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    let detected =
        || options.detects_strings.then(|| detect::text_format(&text, name.and_then(Format::from_file_name)));
    let format = options.format.or_else(detected).unwrap_or(Format::Text);
    read_as(text, format, name.unwrap_or_default(), options)
}

fn read_as(text: String, format: Format, name: &str, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    check_size(text.len(), options.max_bytes)?;
    if let Some(family) = format.family() {
        return read_structured(text, format, family, name);
    }
    let text = if format == Format::Ipynb { notebook::to_markdown(&text)? } else { text };
    let layout = match format {
        Format::Text => Layout::Plain,
        Format::Markdown | Format::Ipynb => Layout::Markdown,
        Format::Html => return parse(format, options, || html::read(&text)),
        Format::Chat => return parse(format, options, || chat::read(&text)),
        Format::Email | Format::Mbox => return read_mail(text.as_bytes(), None, options),
        Format::Srt | Format::Vtt => return parse(format, options, || subtitles::read(&text, format)),
        _ => return Err(Error::damaged(format, "it was given as text, and that format is binary")),
    };
    let warnings =
        Vec::from_iter((format == Format::Ipynb && text.trim().is_empty()).then(|| no_text_warning(format)));
    Ok(ParsedDocument { text, format, layout, structure: None, anchors: Vec::new(), title: None, warnings })
}

fn read_structured(
    text: String,
    format: Format,
    family: Family,
    name: &str,
) -> Result<ParsedDocument, Error> {
    // Offsets are 32 bits wide.
    check_size(text.len(), u32::MAX as usize)?;
    let parsed = gistr_structure::parse(text, family, name);
    let parsed = parsed
        .map_err(|_| Error::TooComplex { what: "levels of nesting", limit: gistr_structure::MAX_DEPTH })?;
    Ok(structured_document(parsed, format))
}

fn structured_document(parsed: Parsed, format: Format) -> ParsedDocument {
    let warning = parsed.notice.map(|notice| match notice {
        Notice::Malformed(cause) => message!("it is not valid {format} ({cause}), so it was read as lines"),
        Notice::Articles => {
            Message::text("its rows look like articles; `gistr batch` gives each a summary of its own")
        }
    });
    let (text, structure, warnings) = (parsed.text, Some(parsed.structure), Vec::from_iter(warning));
    ParsedDocument {
        text,
        format,
        layout: Layout::Plain,
        structure,
        anchors: Vec::new(),
        title: None,
        warnings,
    }
}

pub(crate) fn read_with_hints(
    bytes: Vec<u8>,
    hints: SourceHints<'_>,
    options: &ReadOptions,
) -> Result<ParsedDocument, Error> {
    let forced = options.forced_encoding()?;
    check_size(bytes.len(), options.max_bytes)?;
    let bytes = gunzip(bytes, options.max_bytes)?;
    let format = options.format.or_else(|| magic::is_pdf(&bytes).then_some(Format::Pdf));
    if format.is_none_or(Format::is_binary) {
        magic::reject_unsupported(&bytes)?;
    }
    let mut document = match format {
        Some(Format::Pdf) => return parse(Format::Pdf, options, || pdf::read(bytes, options)),
        Some(Format::Docx | Format::Odt | Format::Epub | Format::Pptx | Format::Xlsx) => {
            read_archive(&bytes, options)?
        }
        None | Some(Format::Chat) if magic::is_zip(&bytes) => read_archive(&bytes, options)?,
        // Each part of a message has a charset of its own, so the whole is not decoded first.
        None | Some(Format::Email | Format::Mbox) if detect::is_email(&bytes, format.or(hints.format)) => {
            read_mail(&bytes, forced, options)?
        }
        _ => read_encoded_text(bytes, forced, hints, options)?,
    };
    if options.pages.is_some() {
        document
            .warnings
            .push(message!([pages] " is for PDF, so all of this " (document.format.to_string()) " was read"));
    }
    Ok(document)
}

fn read_encoded_text(
    bytes: Vec<u8>,
    forced: Option<&'static Encoding>,
    hints: SourceHints<'_>,
    options: &ReadOptions,
) -> Result<ParsedDocument, Error> {
    let mut warnings = Vec::new();
    let declared = hints.encoding.or_else(|| declared_in_markup(&bytes));
    let text = decode_and_warn(bytes, Hints { forced, declared }, &mut warnings)?;
    let format = options.format.unwrap_or_else(|| detect::text_format(&text, hints.format));
    let mut document = read_as(text, format, hints.name, options)?;
    document.warnings.splice(0..0, warnings);
    Ok(document)
}

/// Decodes `bytes`, and adds a warning if any of them had to be replaced.
pub(crate) fn decode_and_warn(
    bytes: Vec<u8>,
    hints: Hints,
    warnings: &mut Vec<Message>,
) -> Result<String, Error> {
    let Decoded { text, invalid_in } = decode_with(bytes, hints).map_err(|BinaryData| Error::Binary)?;
    if let Some(encoding) = invalid_in {
        let line = 1 + text.split('\u{fffd}').next().map_or(0, |before| before.matches('\n').count());
        warnings.push(message!(
            "bytes that are not " (encoding.name()) " were replaced with \u{fffd}, first on line {line}; "
            "if the encoding is another, name it with " [encoding]
        ));
    }
    Ok(text)
}

fn read_mail(
    bytes: &[u8],
    forced: Option<&'static Encoding>,
    options: &ReadOptions,
) -> Result<ParsedDocument, Error> {
    if options.format == Some(Format::Mbox) || email::mailbox::is_mailbox(bytes) {
        return parse(Format::Mbox, options, || email::mailbox::read(bytes, forced));
    }
    parse(Format::Email, options, || email::read(bytes, forced))
}

fn read_archive(bytes: &[u8], options: &ReadOptions) -> Result<ParsedDocument, Error> {
    let mut package = office::Package::open(bytes, options.format, options.max_bytes)?;
    match package.format {
        Format::Xlsx => isolated(Format::Xlsx, || read_workbook(bytes, options)),
        Format::Chat => parse(Format::Chat, options, || chat::read_archive(&mut package)),
        format => parse(format, options, || office::read(&mut package)),
    }
}

fn read_workbook(bytes: &[u8], options: &ReadOptions) -> Result<ParsedDocument, Error> {
    // Offsets are 32 bits wide, and quoting can double a text.
    let limit = options.max_bytes.min(1 << 30);
    let gistr_sheets::Workbook { sheets, unsaved_formulas } =
        gistr_sheets::read(bytes, limit).map_err(|error| match error {
            gistr_sheets::Error::TooLarge(limit) => Error::TooLarge { limit },
            gistr_sheets::Error::Damaged(cause) => Error::damaged(Format::Xlsx, cause),
        })?;
    let parsed = gistr_structure::parse_sheets(sheets.iter().map(|sheet| (&*sheet.name, &*sheet.csv)));
    let mut document = structured_document(parsed, Format::Xlsx);
    if unsaved_formulas > 0 {
        document.warnings.push(message!(
            "{unsaved_formulas} of its formulas have no saved result, so their cells are empty; open it in a spreadsheet and save it"
        ));
    } else if sheets.is_empty() {
        document.warnings.push(no_text_warning(Format::Xlsx));
    }
    Ok(document)
}

/// Says what a format's reader leaves out, for a file in which it found nothing else.
fn no_text_warning(format: Format) -> Message {
    let cause = match format {
        Format::Html => "it has only markup, or text that is hidden or struck out",
        Format::Email | Format::Mbox => "its body is empty, or has only a signature",
        Format::Srt | Format::Vtt => "it has no cues, or only sounds such as [music]",
        Format::Ipynb => "its cells are empty, or show only pictures",
        Format::Xlsx => {
            "its visible sheets have no values, and charts, pictures and hidden sheets are not read"
        }
        Format::Chat => "it has only notices and attachments",
        _ => "its body is empty, and comments, headers, footers, hidden and deleted text are not read",
    };
    message!("it has no text to read: {cause}")
}

fn parse(
    format: Format,
    options: &ReadOptions,
    parser: impl FnOnce() -> Result<DocumentBuilder, Error> + Send,
) -> Result<ParsedDocument, Error> {
    let mut document = isolated(format, || Ok(parser()?.finish(format)))?;
    if document.text.is_empty() && document.warnings.is_empty() {
        document.warnings.push(no_text_warning(format));
    }
    check_size(document.text.len(), options.max_bytes)?;
    Ok(document)
}
