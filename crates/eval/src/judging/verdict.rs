//! Aggregates the ratings. An item's raters are averaged first, and the intervals are over the items.

use std::cmp::Ordering;

use gistr_rouge::stats::paired_p_value;
use serde::Serialize;
use serde_json::{Map, json};

use super::ratings::{Rating, Ratings};
use super::{Key, QUALITIES, RANK};
use crate::Estimate;
use crate::table::{aligned, p_value};

/// An estimate over the items that were rated, and their number.
#[derive(Clone, Copy, Serialize)]
struct ItemEstimate {
    #[serde(flatten)]
    estimate: Estimate,
    items: usize,
}

impl ItemEstimate {
    fn of(values: &[f64], seed: u64) -> Option<Self> {
        (!values.is_empty()).then(|| Self { estimate: Estimate::of(values, seed), items: values.len() })
    }
}

#[derive(Serialize)]
struct SystemRatings {
    system: String,
    /// The mean rank, followed by the mean of each quality.
    #[serde(flatten, serialize_with = "serialize_means")]
    means: Vec<Option<ItemEstimate>>,
    /// How often it came first, second and so on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    places: Vec<f64>,
}

fn columns() -> impl Iterator<Item = &'static str> {
    [RANK].into_iter().chain(QUALITIES)
}

fn serialize_means<S: serde::Serializer>(
    means: &[Option<ItemEstimate>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let filled = columns().zip(means).filter(|(_, mean)| mean.is_some());
    Map::from_iter(filled.map(|(name, mean)| (name.to_owned(), json!(mean)))).serialize(serializer)
}

#[derive(Serialize)]
struct Preference {
    system: String,
    over: String,
    #[serde(flatten)]
    share: ItemEstimate,
    p: f64,
}

/// Each system's mean ratings, and how often each is preferred to each other. It serializes to the command's JSON.
#[derive(Serialize)]
pub struct Verdict {
    items: usize,
    sheets: usize,
    systems: Vec<SystemRatings>,
    preferences: Vec<Preference>,
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Returns how many outputs rank ahead of a system's, and how many have its rank, itself included.
fn rank_counts(ratings: &[Rating], system: usize) -> Option<(usize, usize)> {
    let rank = ratings[system].rank?;
    let count =
        |order| ratings.iter().filter(|other| other.rank.partial_cmp(&Some(rank)) == Some(order)).count();
    Some((count(Ordering::Less), count(Ordering::Equal)))
}

/// Returns 1 if `a` won, 0 if `b` did, and 0.5 for a tie. The `preferred` marks decide if either has one, and otherwise
/// the ranks do.
fn win(a: Rating, b: Rating) -> Option<f64> {
    let order = if a.is_preferred || b.is_preferred {
        a.is_preferred.cmp(&b.is_preferred)
    } else {
        b.rank?.total_cmp(&a.rank?)
    };
    Some(f64::from(order as i8 + 1) / 2.0)
}

impl Verdict {
    pub(super) fn new(key: &Key, ratings: &Ratings, seed: u64) -> Self {
        let by_item = |value: &dyn Fn(&[Rating]) -> Option<f64>| {
            Vec::from_iter(
                ratings
                    .items
                    .iter()
                    .filter_map(|raters| mean(raters.iter().filter_map(|item_ratings| value(item_ratings)))),
            )
        };
        let count = key.systems.len();
        let system_ratings = |system: usize| {
            let ranks = by_item(&|item_ratings| {
                rank_counts(item_ratings, system).map(|(ahead, tied)| ahead as f64 + (tied + 1) as f64 / 2.0)
            });
            let qualities = (0..QUALITIES.len())
                .map(|quality| by_item(&|item_ratings| item_ratings[system].qualities[quality]));
            let share = |place: usize| {
                let share = |(ahead, tied): (usize, usize)| {
                    f64::from((ahead..ahead + tied).contains(&place)) / tied as f64
                };
                mean(by_item(&|item_ratings| rank_counts(item_ratings, system).map(share)).into_iter())
            };
            SystemRatings {
                system: key.systems[system].clone(),
                means: [ranks]
                    .into_iter()
                    .chain(qualities)
                    .map(|values| ItemEstimate::of(&values, seed))
                    .collect(),
                places: (0..count).filter_map(share).collect(),
            }
        };
        let preference = |(a, b): (usize, usize)| {
            let (wins, [system, over]) = (
                by_item(&|item_ratings| win(item_ratings[a], item_ratings[b])),
                [a, b].map(|index| key.systems[index].clone()),
            );
            let p = paired_p_value(&wins, &vec![0.5; wins.len()], seed);
            Some(Preference { system, over, share: ItemEstimate::of(&wins, seed)?, p })
        };
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        Self {
            items: ratings.items.len(),
            sheets: ratings.sheets,
            systems: (0..count).map(system_ratings).collect(),
            preferences: pairs.filter_map(preference).collect(),
        }
    }

    /// Formats the tables for a terminal, followed by their legend.
    pub fn lines(&self) -> Vec<String> {
        let legend = format!(
            "Items: {}. Sheets: {}. Means with 95% bootstrap intervals over the items. Rank 1 and score 5 are the best;\n\
             a tie is shared, and p tests a preference against an even one.",
            self.items, self.sheets
        );
        let tables = [self.system_table(), self.pairs()]
            .into_iter()
            .filter(|rows| rows.len() > 1 && rows[0].len() > 1);
        tables.flat_map(|rows| aligned(rows).into_iter().chain([String::new()])).chain([legend]).collect()
    }

    fn system_table(&self) -> Vec<Vec<String>> {
        let is_filled =
            |&(index, _): &(usize, &str)| self.systems.iter().any(|system| system.means[index].is_some());
        let filled = Vec::from_iter(columns().enumerate().filter(is_filled));
        let has_places = self.systems.iter().any(|system| !system.places.is_empty());
        let header = ["system"]
            .into_iter()
            .chain(filled.iter().map(|&(_, name)| name))
            .chain(has_places.then_some("% at each place"));
        let row = |result: &SystemRatings| {
            let means = filled.iter().map(|&(index, _)| {
                result.means[index].map_or("-".to_owned(), |mean| mean.estimate.with_bounds(2, 2))
            });
            let places =
                Vec::from_iter(result.places.iter().map(|share| format!("{:3.0}", 100.0 * share))).join(" ");
            [result.system.clone()].into_iter().chain(means).chain([places]).collect()
        };
        [header.map(str::to_owned).collect()].into_iter().chain(self.systems.iter().map(row)).collect()
    }

    fn pairs(&self) -> Vec<Vec<String>> {
        let row = |pair: &Preference| {
            vec![
                pair.system.clone(),
                pair.over.clone(),
                pair.share.estimate.in_percent().with_bounds(0, 0),
                p_value(pair.p),
                pair.share.items.to_string(),
            ]
        };
        let header = ["system", "over", "preferred, %", "p", "items"].map(str::to_owned).to_vec();
        [header].into_iter().chain(self.preferences.iter().map(row)).collect()
    }
}
