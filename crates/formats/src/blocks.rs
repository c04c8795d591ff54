//! The blocks that every format's parser produces, and how they are joined into one text.

use gistr_message::Message;
use gistr_text::{Anchor, Kind, Layout, Region};

use crate::clean::{LINE_BREAK, as_list_item, clean_code, clean_line, ends_sentence};
use crate::word_lists::{CAPTION_LABELS, REFERENCE_HEADINGS};
use crate::{Format, ParsedDocument};

/// A line at least this long that stops in mid-sentence is assumed to have been wrapped.
const MIN_WRAPPED_LINE_CHARS: usize = 55;

/// A merged cell is repeated in each of its rows, so a longer one would multiply a small file.
pub(crate) const MAX_REPEATED_BYTES: usize = 200;

pub(crate) const ONLY_PICTURES: &str = "it has pictures and no text; run OCR on them first";

/// The line break between `previous` and `line`.
#[derive(Clone, Copy)]
pub(crate) struct LineBreak<'a> {
    previous: &'a str,
    line: &'a str,
    next: &'a str,
}

/// Whether the break could be a wrap. Plain text uses this lenient test, because all its long lines are
/// wrapped.
pub(crate) fn may_be_wrap(LineBreak { previous, line, next }: LineBreak) -> bool {
    // Wrapping can fall right after a sentence; then the next line is wrapped too.
    let is_wrapped = is_long(line) && next.starts_with(char::is_lowercase);
    line.starts_with(char::is_lowercase) || (is_long(previous) && (!ends_sentence(previous) || is_wrapped))
}

/// Whether the break splits a sentence after a long line. HTML and word processors use this strict test,
/// because they wrap text themselves and so most breaks in them are deliberate.
fn is_clearly_wrap(at: LineBreak) -> bool {
    let LineBreak { previous, line, next } = at;
    // A capital may be a name in mid-sentence, but not if that sentence never ends.
    let starts_new_block = line.starts_with(char::is_uppercase)
        && !(ends_sentence(line) || line.contains(". ") || next.starts_with(char::is_lowercase));
    is_long(previous) && !previous.ends_with(':') && !starts_new_block && may_be_wrap(at)
}

fn is_long(line: &str) -> bool {
    line.chars().count() >= MIN_WRAPPED_LINE_CHARS
}

/// A normalized paragraph, heading, list item or similar. Its anchor offsets are relative to its own start.
pub(crate) struct ParsedBlock {
    pub kind: Kind,
    pub text: String,
    pub anchors: Vec<Anchor>,
    /// As for [`Region::depth`].
    pub depth: u8,
    /// How many quotations it is inside.
    pub quote_depth: u8,
}

impl ParsedBlock {
    pub fn new(kind: Kind, text: String, anchors: Vec<Anchor>) -> Self {
        Self { kind, text, anchors, depth: 0, quote_depth: 0 }
    }
}

/// Collects a document's blocks, title and warnings while it is parsed.
#[derive(Default)]
pub(crate) struct DocumentBuilder {
    pub blocks: Vec<ParsedBlock>,
    pub title: Option<String>,
    pub warnings: Vec<Message>,
    /// The marker of a list item whose first words are still to come.
    pub marker: Option<String>,
    /// The level of the next heading, and the number of lists that are open.
    pub heading_level: u8,
    pub list_depth: u8,
    /// The number of quotations that are open.
    pub quote_depth: u8,
}

impl DocumentBuilder {
    /// Cleans `raw` and adds it, unless nothing is left.
    pub fn push(&mut self, kind: Kind, raw: &str) {
        gistr_sync::checkpoint();

        match kind {
            Kind::Code => self.push_clean(kind, clean_code(raw)),
            Kind::Prose if raw.contains(LINE_BREAK) => self.push_lines(raw, is_clearly_wrap),
            _ => self.push_clean(kind, clean_line(raw)),
        }
    }

    /// People break lines both to wrap a paragraph and to start one, so each break is judged alone.
    pub fn push_lines(&mut self, raw: &str, continues_line: fn(LineBreak) -> bool) {
        let mut paragraph = String::new();
        let mut previous = String::new();
        let mut lines = raw.split(LINE_BREAK).map(clean_line).peekable();
        while let Some(line) = lines.next() {
            let next = lines.peek().map_or("", String::as_str);
            let continues = !line.is_empty()
                && as_list_item(&line).is_none()
                && continues_line(LineBreak { previous: &previous, line: &line, next });
            if !continues {
                self.push_clean(Kind::Prose, clean_line(&std::mem::take(&mut paragraph)));
            }
            paragraph.extend([&line, "\n"]);
            previous = line;
        }
        self.push_clean(Kind::Prose, clean_line(&paragraph));
    }

    fn push_clean(&mut self, kind: Kind, text: String) {
        if text.is_empty() {
            return;
        }
        let (kind, text) = match (kind, self.marker.take()) {
            (Kind::Prose, Some(marker)) => (Kind::ListItem, marker + &text),
            (Kind::Prose, None) => as_list_item(&text).map_or((kind, text), |item| (Kind::ListItem, item)),
            _ => (kind, text),
        };
        let depth = if kind == Kind::Heading { self.heading_level } else { self.list_depth };
        self.blocks.push(ParsedBlock {
            kind,
            text,
            anchors: Vec::new(),
            depth,
            quote_depth: self.quote_depth,
        });
    }

    /// Turns the blocks from `cell_starts[0]` on into one table row. Footnotes go after it. `arrange` may add cells to
    /// their texts.
    pub fn merge_into_table_row(
        &mut self,
        cell_starts: &[usize],
        arrange: impl FnOnce(Vec<String>) -> Vec<String>,
    ) {
        let (mut cells, mut notes) = (Vec::new(), Vec::new());
        for &start in cell_starts.iter().rev() {
            let (own_notes, content): (Vec<_>, Vec<_>) =
                self.blocks.drain(start..).partition(|block| block.kind == Kind::Footnote);
            cells.push(content.iter().map(|block| block.text.as_str()).collect::<Vec<_>>().join(" "));
            notes.extend(own_notes.into_iter().rev());
        }
        cells.reverse();
        let (has_text, cells) = (cells.iter().any(|cell| !cell.is_empty()), arrange(cells));
        if has_text {
            self.push(Kind::TableRow, &table_row(cells.iter().map(String::as_str)));
        }
        self.blocks.extend(notes.into_iter().rev());
    }

    pub fn set_title(&mut self, raw: &str) {
        self.title = Some(clean_line(raw)).filter(|title| !title.is_empty());
    }

    /// Joins the blocks into one text, with a region for each.
    pub fn finish(mut self, format: Format) -> ParsedDocument {
        if !matches!(format, Format::Srt | Format::Vtt) {
            self.mark_captions_and_references();
        }
        if matches!(format, Format::Html | Format::Docx | Format::Odt | Format::Epub) {
            self.mark_plain_headings();
        }
        let mut text = String::new();
        let mut regions: Vec<Region> = Vec::with_capacity(self.blocks.len());
        let mut anchors: Vec<Anchor> = Vec::new();
        for ParsedBlock { kind, text: words, anchors: own_anchors, depth, .. } in self.blocks {
            let is_tight = matches!(kind, Kind::ListItem | Kind::TableRow);
            if regions.last().is_some_and(|last| !(is_tight && last.kind == kind)) {
                text.push('\n');
            }
            for Anchor { offset, place } in own_anchors {
                if anchors.last().is_none_or(|last| last.place != place) {
                    anchors.push(Anchor { offset: text.len() + offset, place });
                }
            }
            regions.push(Region { range: text.len()..text.len() + words.len(), kind, depth });
            text.extend([&words, "\n"]);
        }
        ParsedDocument {
            text,
            format,
            layout: Layout::Regions(regions),
            structure: None,
            anchors,
            title: self.title,
            warnings: self.warnings,
        }
    }

    /// Infers headings in a document that marks none: they are short, unpunctuated, and stand between
    /// sentences.
    fn mark_plain_headings(&mut self) {
        if self.blocks.iter().any(|block| block.kind == Kind::Heading && !is_reference_heading(&block.text)) {
            return;
        }
        let is_closed = |block: &ParsedBlock| ends_sentence(&block.text) || block.text.ends_with(':');
        for at in 0..self.blocks.len().saturating_sub(1) {
            let ParsedBlock { kind, text, .. } = &self.blocks[at];
            let is_bare = text.ends_with(char::is_alphanumeric)
                && !text.contains([':', '.'])
                && text.chars().count() < MIN_WRAPPED_LINE_CHARS;
            let follows_sentence = at == 0 || ends_sentence(&self.blocks[at - 1].text);
            if *kind == Kind::Prose && is_bare && follows_sentence && is_closed(&self.blocks[at + 1]) {
                self.blocks[at].kind = Kind::Heading;
            }
        }
    }

    /// Detects captions and references by their wording, because most documents do not mark them.
    fn mark_captions_and_references(&mut self) {
        let mut in_references = false;
        for block in &mut self.blocks {
            match block.kind {
                Kind::Heading => in_references = is_reference_heading(&block.text),
                Kind::Prose if is_reference_heading(&block.text) => {
                    (block.kind, in_references) = (Kind::Heading, true)
                }
                Kind::Prose if is_caption(&block.text) => block.kind = Kind::Caption,
                Kind::Prose | Kind::ListItem if in_references && looks_like_citation(&block.text) => {
                    block.kind = Kind::Reference;
                }
                _ => {}
            }
        }
    }
}

pub(crate) fn table_row<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    cells.fold("|".into(), |row, cell| row + " " + &cell.replace('|', "\\|") + " |")
}

pub(crate) fn is_reference_heading(text: &str) -> bool {
    text.len() < 60
        && REFERENCE_HEADINGS
            .contains(text.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end_matches(':'))
}

/// "Figure 2: The pole" is a caption, and "Figure 2 shows the pole" is not.
pub(crate) fn is_caption(text: &str) -> bool {
    let (label, rest) = text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(0));
    let rest = rest.trim_start_matches(['.', ' ', '\u{a0}']);
    let (number, words) = rest.split_once([' ', '：']).unwrap_or((rest, ""));
    let digits = number.trim_end_matches([':', '.']);
    let is_number = digits.contains(|c: char| c.is_ascii_digit()) && digits.len() <= 6
        || !digits.is_empty() && digits.chars().all(|c| "IVX".contains(c));
    let is_set_off = digits != number || words.is_empty() || words.starts_with([':', '|', '–', '—', '-']);
    is_number && (is_set_off || words.starts_with(char::is_uppercase)) && CAPTION_LABELS.contains(label)
}

/// Whether `text` has a year, a URL or another sign of a citation. The heading alone is not enough: a chapter
/// on references in C++ is also called "References".
fn looks_like_citation(text: &str) -> bool {
    let is_year = |digits: &str| digits.len() == 4 && ("1500".."2100").contains(&digits);
    text.starts_with('[')
        || text.split(|c: char| !c.is_ascii_digit()).any(is_year)
        || ["http", "doi:", "ISBN", "et al", "pp. ", "n.d."].iter().any(|sign| text.contains(sign))
}
