//! Judging by eye: a sheet of unlabelled outputs, the key to it, and what raters wrote there.

mod key;
mod ratings;
mod sheet;
mod verdict;

pub use key::Key;
pub use ratings::Ratings;
pub use sheet::{Item, Sheet};
pub use verdict::Verdict;

const CODE: &str = "code";
const RANK: &str = "rank";
const PREFERRED: &str = "preferred";
/// Those of DUC 2005, which Liu et al. 2018 had rated from 1 to 5.
const QUALITIES: [&str; 5] =
    ["focus", "grammar", "non_redundancy", "referential_clarity", "structure_and_coherence"];
