//! Human evaluation: writes a blind sheet of outputs and its key, and aggregates the ratings that come back.

mod key;
mod ratings;
mod sheet;
mod verdict;

use std::path::{Path, PathBuf};

use gistr_api::ApiError;

use self::key::Key;
use self::ratings::Ratings;

pub(crate) use self::sheet::Item;
pub use self::sheet::{Sheet, SheetOptions};
pub use self::verdict::Verdict;

const CODE: &str = "code";
const RANK: &str = "rank";
const PREFERRED: &str = "preferred";
/// The linguistic qualities of DUC 2005, which the raters in Liu et al. 2018 scored from 1 to 5.
const QUALITIES: [&str; 5] =
    ["focus", "grammar", "non_redundancy", "referential_clarity", "structure_and_coherence"];

/// Returns the path of the key for `sheets`: the one `given`, or else the first key that exists beside a sheet.
pub fn key_path(sheets: &[PathBuf], given: Option<&Path>) -> PathBuf {
    let candidates = || sheets.iter().map(|sheet| Key::default_path(sheet));
    let found = || candidates().find(|key| key.exists()).or_else(|| candidates().next());
    given.map(Path::to_owned).or_else(found).unwrap_or_default()
}

/// Reads filled `sheets`, one for each rater, into ranks, preferences and scores. `seed` is for the resampling.
pub fn read_verdict(sheets: &[PathBuf], key: &Path, seed: u64) -> Result<Verdict, ApiError> {
    let key = Key::read(key)?;
    Ok(Verdict::new(&key, &Ratings::read(sheets, &key)?, seed))
}
