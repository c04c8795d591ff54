//! Reads PDF, which records where each glyph is drawn and nothing about words or paragraphs.
//!
//! Each stage has a module. `glyphs` interprets a page, `columns` puts its glyphs in reading order, `line`
//! builds each line's text, `headers_footers` removes page headers and footers, `chunks` groups a column's
//! lines, `classify` labels each group, and `flow` joins paragraphs across columns and pages. `hyphens`
//! rejoins hyphenated words.

mod chunks;
mod classify;
mod columns;
mod empty_cells;
mod flow;
mod glyphs;
mod headers_footers;
mod hyphens;
mod line;
mod overprint;
mod streams;
mod strikeout;

use encoding_rs::{Encoding, WINDOWS_1252};
use gistr_message::Message;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};

use crate::blocks::DocumentBuilder;
use crate::limits::check_size;
use crate::{Error, Format, Pages, ReadOptions};
use line::Line;

/// Headers are detected by repetition and may differ on facing pages, so this many pages on either side of
/// the selected ones are read too.
const CONTEXT_PAGES: u32 = 2;

/// The lines of one page, in reading order.
struct Page {
    number: u32,
    height: f32,
    lines: Vec<Line>,
    has_image: bool,
    /// Glyphs for which the font names no character.
    unmapped: usize,
}

pub(crate) fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<DocumentBuilder, Error> {
    streams::check_inflated_size(&bytes, options.max_bytes)?;
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Error::Locked,
        LoadPdfError::Invalid => Error::damaged(Format::Pdf, "its pages cannot be found"),
    })?;
    let mut pages = read_pages(&pdf, options)?;
    let body = chunks::BodyStyle::measure(&pages);
    headers_footers::remove(&mut pages, body.size);
    pages.retain(|page| is_selected(options.pages.as_ref(), page.number));
    pages.iter_mut().for_each(|page| empty_cells::insert(&mut page.lines));

    let mut builder = DocumentBuilder { warnings: check_for_text(&pages)?, ..DocumentBuilder::default() };
    let metadata = pdf.metadata();
    let producer = metadata.producer.as_deref().map(text_string).unwrap_or_default();
    builder.blocks = flow::join(&pages, &body, &hyphens::Dehyphenator::learn(&pages, &producer));
    let title = metadata.title.as_deref().map(text_string).filter(|title| is_real_title(title));
    let heading = builder
        .blocks
        .first()
        .filter(|first| first.kind == gistr_text::Kind::Heading && pages[0].number == 1);
    builder.set_title(&title.or(heading.map(|first| first.text.clone())).unwrap_or_default());
    Ok(builder)
}

fn is_selected(pages: Option<&Pages>, number: u32) -> bool {
    pages.is_none_or(|pages| pages.contains(number))
}

fn read_pages(pdf: &Pdf, options: &ReadOptions) -> Result<Vec<Page>, Error> {
    let (selected, count) = (options.pages.as_ref(), pdf.pages().len());
    if !(1..).take(count).any(|number| is_selected(selected, number)) {
        return Err(match selected {
            Some(pages) if count > 0 => Error::NoSuchPages { pages: pages.to_string(), count },
            _ => Error::damaged(Format::Pdf, "it has no pages"),
        });
    }
    let mut interpreter = glyphs::PageInterpreter::default();
    let (mut pages, mut bytes) = (Vec::new(), 0);
    for (number, page) in (1u32..).zip(pdf.pages().iter()) {
        if (number.saturating_sub(CONTEXT_PAGES)..=number + CONTEXT_PAGES)
            .any(|near| is_selected(selected, near))
        {
            gistr_sync::checkpoint();
            let drawing = gistr_sync::fork::delay(|| interpreter.draw(page));
            let lines = columns::lines_in_reading_order(&drawing);
            bytes += lines.iter().map(|line| line.text.len()).sum::<usize>();
            check_size(bytes, options.max_bytes)?;
            let (height, has_image, unmapped) = (drawing.height, drawing.has_image, drawing.unmapped);
            pages.push(Page { number, height, lines, has_image, unmapped });
        }
    }
    Ok(pages)
}

/// Refuses pages with no text to read, and warns where only some of it can be read.
fn check_for_text(pages: &[Page]) -> Result<Vec<Message>, Error> {
    let read: usize = pages.iter().flat_map(|page| &page.lines).map(|line| line.text.len()).sum();
    let unmapped: usize = pages.iter().map(|page| page.unmapped).sum();
    let is_scan = |page: &&Page| page.has_image && page.lines.is_empty();
    if unmapped > read {
        let what = "a PDF whose fonts do not say which letters they draw";
        return Err(Error::Unsupported {
            what,
            remedy: "run OCR on it first, for example with ocrmypdf --force-ocr",
        });
    } else if read == 0 {
        return Err(Error::Scan);
    }
    let mut warnings = Vec::new();
    if let Some(first) = pages.iter().find(is_scan) {
        let (count, total, first) = (pages.iter().filter(is_scan).count(), pages.len(), first.number);
        warnings.push(
            format!(
                "{count} of {total} pages are pictures without text, first page {first}; run OCR to read them"
            )
            .into(),
        );
    }
    if unmapped * 20 > read {
        warnings.push(
            format!("{unmapped} glyphs were left out because their fonts do not say which letters they are")
                .into(),
        );
    }
    Ok(warnings)
}

/// Decodes a PDF text string. It is UTF-16 or UTF-8 with a byte-order mark, or else PDFDocEncoding, which is
/// close to Windows-1252.
fn text_string(bytes: &[u8]) -> String {
    Encoding::for_bom(bytes).map_or(WINDOWS_1252, |(encoding, _)| encoding).decode(bytes).0.into_owned()
}

/// Programs fill in a file name where the author gave no title.
fn is_real_title(title: &str) -> bool {
    let has_extension =
        title.rsplit_once('.').is_some_and(|(_, end)| (3..=4).contains(&end.len()) && !end.contains(' '));
    !(title.trim().is_empty()
        || has_extension
        || title.starts_with("Microsoft Word")
        || title.to_lowercase().contains("untitled"))
}
