//! Reads the visible sheets of an XLSX workbook, each as CSV.

mod value;

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

/// One sheet that has something in it.
pub struct Sheet {
    /// The name on its tab.
    pub name: String,
    /// Its cells, without the columns that are empty throughout. An empty row is an empty line.
    pub csv: String,
}

/// What was read of a workbook.
pub struct Workbook {
    /// Its visible sheets that are not empty.
    pub sheets: Vec<Sheet>,
    /// The number of formulas with no saved result, which a program other than a spreadsheet leaves.
    pub unsaved_formulas: usize,
}

/// A row and a column, and the text there.
type Cell = ((u32, u32), String);

/// Why a workbook could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is over the limit when unpacked, or as text.
    #[error("it is over the limit of {0} bytes when unpacked")]
    TooLarge(usize),
    /// It breaks the format's rules.
    #[error("{0}")]
    Damaged(String),
}

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Whether `bytes` are a zip archive with a workbook in it.
pub fn is_workbook(bytes: &[u8]) -> bool {
    ZipArchive::new(Cursor::new(bytes))
        .is_ok_and(|archive| archive.index_for_name("xl/workbook.xml").is_some())
}

/// Reads a workbook whose XML, and whose text, each have at most `limit` bytes. A formula gives its saved result.
pub fn read(bytes: &[u8], limit: usize) -> Result<Workbook, Error> {
    check_unpacked_size(bytes, limit)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let (mut sheets, mut size, mut unsaved_formulas) = (Vec::new(), 0, 0);
    let mut grow = |bytes: usize| {
        size += bytes;
        if size > limit { Err(Error::TooLarge(limit)) } else { Ok(()) }
    };
    for sheet in workbook.sheets_metadata().to_vec() {
        if (sheet.typ, sheet.visible) != (SheetType::WorkSheet, SheetVisible::Visible) {
            continue;
        }
        // Cell by cell, since a grid up to one stray cell in the last column and row would take gigabytes.
        let (mut reader, mut cells) = (workbook.worksheet_cells_reader(&sheet.name)?, Vec::new());
        let mut blanks = BTreeSet::new();
        while let Some((cell, style)) = reader.next_cell_with_style_id()? {
            gistr_sync::checkpoint();
            let style = reader.styles().get(style);
            let format = style.and_then(|style| style.number_format.as_ref());
            let mut text = value::text(cell.get_value(), format.map_or("", |format| &format.format_code));
            // It may mean "cancelled" or "done", so the cell is marked and not left out.
            if style.and_then(|style| style.font.as_ref()).is_some_and(|font| font.strikethrough)
                && !text.trim().is_empty()
            {
                text = format!("~~{text}~~");
            }
            grow(text.len())?;
            blanks.extend((*cell.get_value() == DataRef::Empty).then(|| cell.get_position()));
            cells.extend((!text.trim().is_empty()).then(|| (cell.get_position(), text)));
        }
        drop(reader);
        if !blanks.is_empty() {
            let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
            while let Ok(Some(formula)) = reader.next_formula() {
                unsaved_formulas +=
                    usize::from(!formula.get_value().is_empty() && blanks.contains(&formula.get_position()));
            }
        }
        cells.sort_by_key(|(position, _)| *position);
        repeat_merged(&mut cells, &workbook.merge_cells_by_sheet_name(&sheet.name)?, &mut grow)?;
        if !cells.is_empty() {
            sheets.push(Sheet { name: sheet.name, csv: to_csv(cells, &mut grow)? });
        }
    }
    Ok(Workbook { sheets, unsaved_formulas })
}

/// Repeats a cell that spans several rows in each of them that has anything else, so that a row can stand alone.
fn repeat_merged(
    cells: &mut Vec<Cell>,
    merged: &[Dimensions],
    grow: &mut impl FnMut(usize) -> Result<(), Error>,
) -> Result<(), Error> {
    let (rows, mut repeats) = (BTreeSet::from_iter(cells.iter().map(|((row, _), _)| *row)), Vec::new());
    for &Dimensions { start, end } in merged.iter().filter(|range| range.start.0 < range.end.0) {
        let Ok(at) = cells.binary_search_by_key(&start, |(position, _)| *position) else { continue };
        for &row in rows.range(start.0 + 1..=end.0) {
            grow(cells[at].1.len())?;
            repeats.push(((row, start.1), cells[at].1.clone()));
        }
    }
    cells.extend(repeats);
    Ok(())
}

/// The library has no limit of its own, and the sizes that an archive declares may be false.
fn check_unpacked_size(bytes: &[u8], limit: usize) -> Result<(), Error> {
    let damaged = |cause: &dyn std::fmt::Display| Error::Damaged(cause.to_string());
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let mut left = limit as u64;
    for index in 0..archive.len() {
        gistr_sync::checkpoint();
        let part = archive.by_index(index).map_err(|cause| damaged(&cause))?;
        let size = io::copy(&mut part.take(left.saturating_add(1)), &mut io::sink());
        left = left.checked_sub(size.map_err(|cause| damaged(&cause))?).ok_or(Error::TooLarge(limit))?;
    }
    Ok(())
}

fn to_csv(mut cells: Vec<Cell>, grow: &mut impl FnMut(usize) -> Result<(), Error>) -> Result<String, Error> {
    cells.sort_by_key(|(position, _)| *position);
    cells.dedup_by_key(|(position, _)| *position);
    let columns = Vec::from_iter(BTreeSet::from_iter(cells.iter().map(|((_, column), _)| *column)));
    let (mut csv, mut next_row) = (String::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (number, mut commas) = (row[0].0.0 as usize, 0);
        grow(number - next_row + columns.len())?;
        csv.extend(std::iter::repeat_n('\n', number - std::mem::replace(&mut next_row, number + 1)));
        for ((_, column), text) in row {
            let index = columns.partition_point(|other| other < column);
            csv.extend(std::iter::repeat_n(',', index - std::mem::replace(&mut commas, index)));
            if text.contains([',', '"', '\n', '\r', ';', '|', '\t']) {
                csv.extend(["\"", &text.replace('"', "\"\""), "\""]);
            } else {
                csv.push_str(text);
            }
        }
        csv.extend(std::iter::repeat_n(',', columns.len() - 1 - commas).chain(['\n']));
    }
    Ok(csv)
}
