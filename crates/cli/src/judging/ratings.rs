//! Reads filled sheets, however a spreadsheet saved or sorted them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use gistr_rows::{ReadOptions, Reader};

use super::{CODE, Key, PREFERRED, QUALITIES, RANK};
use crate::failure::Failure;

const NOT_A_MARK: [&str; 5] = ["0", "-", "n", "no", "false"];

/// What one rater says of one output.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Rating {
    pub rank: Option<f64>,
    pub is_preferred: bool,
    pub qualities: [Option<f64>; QUALITIES.len()],
}

/// For each item that was rated, and each of its raters, a rating of each system.
pub struct Ratings {
    pub(super) items: Vec<Vec<Vec<Rating>>>,
    pub(super) sheets: usize,
}

impl Ratings {
    pub fn read(sheets: &[PathBuf], key: &Key) -> Result<Self, Failure> {
        let mut items = BTreeMap::<_, Vec<_>>::new();
        for (at, sheet) in sheets.iter().enumerate() {
            if sheets[..at].iter().any(|other| same_file::is_same_file(other, sheet).unwrap_or(false)) {
                return Err(Failure::Usage(format!("{} is given twice", sheet.display())));
            }
            let own = read_sheet(sheet, key)
                .map_err(|cause| Failure::Failed(format!("{}: {cause}", sheet.display())))?;
            own.into_iter().for_each(|(item, ratings)| items.entry(item).or_default().push(ratings));
        }
        Ok(Self { items: items.into_values().collect(), sheets: sheets.len() })
    }
}

fn read_sheet(path: &Path, key: &Key) -> Result<BTreeMap<usize, Vec<Rating>>, String> {
    let mut places = HashMap::new();
    for (item, own) in key.items.iter().enumerate() {
        places
            .extend(own.codes.iter().enumerate().map(|(system, code)| (code.as_str(), Some((item, system)))));
    }
    let not_a_sheet =
        |cause: String| format!("this is not a sheet that --blind wrote, saved as CSV or TSV ({cause})");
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
        let cell = |name: &str| {
            cells.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, cell)| cell.trim())
        };
        let code = cell(CODE);
        // A rater's own note or sum.
        if code.is_empty() {
            continue;
        }
        let place = places
            .get_mut(code)
            .ok_or_else(|| format!("the key has no code {code:?}; is it this sheet's key?"))?;
        let (item, system) = place
            .take()
            .ok_or_else(|| format!("{code} comes twice; give each rater's sheet as its own file"))?;
        let rating = rating(cell, key.systems.len()).map_err(|cause| format!("{code}: {cause}"))?;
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
            ));
        }
    }
    if items.is_empty() {
        return Err(format!("nothing is filled in: no {RANK}, no {PREFERRED} and no score"));
    }
    Ok(items)
}

fn rating<'a>(cell: impl Fn(&str) -> &'a str, systems: usize) -> Result<Rating, String> {
    let number = |name: &str, most: usize| match cell(name) {
        "" => Ok(None),
        text => {
            let number =
                text.replace(',', ".").parse().ok().filter(|number| (1.0..=most as f64).contains(number));
            number
                .map(Some)
                .ok_or_else(|| format!("{name} is {text:?}, and must be a number from 1 to {most}"))
        }
    };
    let mark = cell(PREFERRED).to_lowercase();
    let is_preferred = !mark.is_empty() && !NOT_A_MARK.contains(&&*mark);
    let mut rating = Rating { rank: number(RANK, systems)?, is_preferred, ..Rating::default() };
    for (score, name) in rating.qualities.iter_mut().zip(QUALITIES) {
        *score = number(name, 5)?;
    }
    Ok(rating)
}
