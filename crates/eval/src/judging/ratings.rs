//! Reads filled sheets, however a spreadsheet saved or sorted them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use gistr_api::ApiError;
use gistr_corpus::{ReadOptions, Reader};
use gistr_message::{Message, message};

use super::{CODE, Key, PREFERRED, QUALITIES, RANK};

const YES_MARKS: [&str; 7] = ["x", "*", "✓", "✔", "y", "yes", "true"];
const NO_MARKS: [&str; 5] = ["", "-", "n", "no", "false"];

/// One rater's rating of one output.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Rating {
    pub rank: Option<f64>,
    pub is_preferred: bool,
    pub qualities: [Option<f64>; QUALITIES.len()],
}

/// All ratings, indexed by rated item, then rater, then system.
pub(super) struct Ratings {
    pub(super) items: Vec<Vec<Vec<Rating>>>,
    pub(super) sheets: usize,
}

impl Ratings {
    pub fn read(sheets: &[PathBuf], key: &Key) -> Result<Self, ApiError> {
        let mut items = BTreeMap::<_, Vec<_>>::new();
        for (index, sheet) in sheets.iter().enumerate() {
            if sheets[..index].iter().any(|other| same_file::is_same_file(other, sheet).unwrap_or(false)) {
                return Err(ApiError::usage(format!("{} is given twice", sheet.display())));
            }
            let rated = read_sheet(sheet, key).map_err(|cause| ApiError::input(cause).at(sheet.display()))?;
            rated.into_iter().for_each(|(item, ratings)| items.entry(item).or_default().push(ratings));
        }
        Ok(Self { items: items.into_values().collect(), sheets: sheets.len() })
    }
}

fn read_sheet(path: &Path, key: &Key) -> Result<BTreeMap<usize, Vec<Rating>>, Message> {
    let mut positions = HashMap::new();
    for (item, key_item) in key.items.iter().enumerate() {
        positions.extend(
            key_item.codes.iter().enumerate().map(|(system, code)| (code.as_str(), Some((item, system)))),
        );
    }
    let not_a_sheet =
        |cause: String| message!("this is not a sheet that " [blind] " wrote, saved as CSV or TSV ({cause})");
    path.metadata().map_err(|error| error.to_string())?;
    let options = ReadOptions {
        text_field: Some(CODE.to_owned()),
        id_field: Some(CODE.to_owned()),
        ..ReadOptions::default()
    };
    let mut items = BTreeMap::new();
    for record in Reader::open(path, &options).map_err(|error| not_a_sheet(error.to_string()))? {
        let record = record.map_err(|error| error.to_string())?;
        let Some(cells) = record.cells() else {
            return Err(not_a_sheet(
                record.parse().map_or_else(|error| error.to_string(), |_| "it has no columns".to_owned()),
            ));
        };
        let columns = [CODE, RANK, PREFERRED].into_iter().chain(QUALITIES);
        let cells = columns
            .map(|name| Ok((name, cell_of(&cells, name)?)))
            .collect::<Result<HashMap<_, _>, String>>()?;
        let cell = |name: &str| cells[name];
        let code = cell(CODE);
        // A line without a code is the rater's own note or total.
        if code.is_empty() {
            continue;
        }
        let position = positions.get_mut(code).ok_or_else(|| {
            format!("the key has no code {code:?}; is it this sheet's key? If that is a note, clear the cell")
        })?;
        let (item, system) = position
            .take()
            .ok_or_else(|| format!("{code} comes twice; give each rater's sheet as its own file"))?;
        let rating = parse_rating(cell, key.systems.len()).map_err(|cause| format!("{code}: {cause}"))?;
        if rating != Rating::default() {
            items.entry(item).or_insert_with(|| vec![Rating::default(); key.systems.len()])[system] = rating;
        }
    }
    for (&item, ratings) in &items {
        let unranked = ratings.iter().position(|rating| rating.rank.is_none());
        if let Some(system) = unranked.filter(|_| ratings.iter().any(|rating| rating.rank.is_some())) {
            return Err(format!(
                "{} has no {RANK}; rank all outputs of an item, or none",
                key.items[item].codes[system]
            )
            .into());
        }
    }
    if items.is_empty() {
        return Err(format!("nothing is filled in: no {RANK}, no {PREFERRED} and no score").into());
    }
    Ok(items)
}

/// Returns the cell of the column `name`, or a blank if there is no such column. A header may end in a hint, as in
/// "Focus (1-5)".
fn cell_of<'a>(cells: &'a [(&str, String)], name: &str) -> Result<&'a str, String> {
    let is_named = |header: &str| {
        header.split('(').next().unwrap_or(header).trim().replace([' ', '-'], "_").eq_ignore_ascii_case(name)
    };
    match Vec::from_iter(cells.iter().filter(|(header, _)| is_named(header)))[..] {
        [] => Ok(""),
        [(_, cell)] => Ok(cell.trim()),
        _ => Err(format!("it has two columns named {name}; give each rater's sheet as its own file")),
    }
}

fn parse_rating<'a>(cell: impl Fn(&str) -> &'a str, systems: usize) -> Result<Rating, String> {
    let number = |name: &str, max: usize| match cell(name) {
        "" => Ok(None),
        text => {
            let number =
                text.replace(',', ".").parse().ok().filter(|number| (1.0..=max as f64).contains(number));
            number
                .map(Some)
                .ok_or_else(|| format!("{name} is {text:?}, and must be a number from 1 to {max}"))
        }
    };
    let is_preferred = match &*cell(PREFERRED).to_lowercase() {
        mark if YES_MARKS.contains(&mark) || mark.parse() == Ok(1.0) => true,
        mark if NO_MARKS.contains(&mark) || mark.parse() == Ok(0.0) => false,
        mark => {
            return Err(format!(
                "{PREFERRED} is {mark:?}; write x or 1 at the best output, and nothing or 0 at the rest"
            ));
        }
    };
    let mut rating = Rating { rank: number(RANK, systems)?, is_preferred, ..Rating::default() };
    for (score, name) in rating.qualities.iter_mut().zip(QUALITIES) {
        *score = number(name, 5)?;
    }
    Ok(rating)
}
