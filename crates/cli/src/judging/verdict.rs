//! What the ratings come to. An item's raters are averaged first, and intervals are over the items.

use std::cmp::Ordering;

use gistr_rouge::stats::{bootstrap_interval, paired_p_value};
use serde::Serialize;
use serde_json::{Map, json};

use super::ratings::{Rating, Ratings};
use super::{Key, QUALITIES, RANK};
use crate::render::{p_value, table};

#[derive(Clone, Copy, Serialize)]
struct Estimate {
    mean: f64,
    low: f64,
    high: f64,
    items: usize,
}

impl Estimate {
    fn of(values: &[f64], seed: u64) -> Option<Self> {
        let (low, high) = bootstrap_interval(values, seed);
        Some(Self { mean: mean(values.iter().copied())?, low, high, items: values.len() })
    }

    fn shown(self, scale: f64, digits: usize) -> String {
        format!(
            "{:.digits$} ({:.digits$}-{:.digits$})",
            scale * self.mean,
            scale * self.low,
            scale * self.high
        )
    }
}

#[derive(Serialize)]
struct Standing {
    system: String,
    /// The rank, and then each quality.
    #[serde(flatten, serialize_with = "by_name")]
    means: Vec<Option<Estimate>>,
    /// How often it came first, second and so on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    places: Vec<f64>,
}

fn columns() -> impl Iterator<Item = &'static str> {
    [RANK].into_iter().chain(QUALITIES)
}

fn by_name<S: serde::Serializer>(means: &[Option<Estimate>], serializer: S) -> Result<S::Ok, S::Error> {
    let filled = columns().zip(means).filter(|(_, mean)| mean.is_some());
    Map::from_iter(filled.map(|(name, mean)| (name.to_owned(), json!(mean)))).serialize(serializer)
}

#[derive(Serialize)]
struct Preference {
    system: String,
    over: String,
    #[serde(flatten)]
    share: Estimate,
    p: f64,
}

#[derive(Serialize)]
pub struct Verdict {
    items: usize,
    sheets: usize,
    systems: Vec<Standing>,
    preferences: Vec<Preference>,
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// How many outputs are ahead of a system's, and how many share its places, with itself.
fn placing(ratings: &[Rating], system: usize) -> Option<(usize, usize)> {
    let own = ratings[system].rank?;
    let count =
        |order| ratings.iter().filter(|other| other.rank.partial_cmp(&Some(own)) == Some(order)).count();
    Some((count(Ordering::Less), count(Ordering::Equal)))
}

/// 1 if `a` won, 0 if `b` did, and a half for a tie: by the marks where either has one, or else by the ranks.
fn win(a: Rating, b: Rating) -> Option<f64> {
    let order = if a.is_preferred || b.is_preferred {
        a.is_preferred.cmp(&b.is_preferred)
    } else {
        b.rank?.total_cmp(&a.rank?)
    };
    Some(f64::from(order as i8 + 1) / 2.0)
}

impl Verdict {
    pub fn new(key: &Key, ratings: &Ratings, seed: u64) -> Self {
        let by_item = |value: &dyn Fn(&[Rating]) -> Option<f64>| {
            Vec::from_iter(
                ratings.items.iter().filter_map(|raters| mean(raters.iter().filter_map(|own| value(own)))),
            )
        };
        let count = key.systems.len();
        let standing = |system: usize| {
            let ranks = by_item(&|own| {
                placing(own, system).map(|(ahead, tied)| ahead as f64 + (tied + 1) as f64 / 2.0)
            });
            let qualities =
                (0..QUALITIES.len()).map(|quality| by_item(&|own| own[system].qualities[quality]));
            let share = |place: usize| {
                let share = |(ahead, tied): (usize, usize)| {
                    f64::from((ahead..ahead + tied).contains(&place)) / tied as f64
                };
                mean(by_item(&|own| placing(own, system).map(share)).into_iter())
            };
            Standing {
                system: key.systems[system].clone(),
                means: [ranks]
                    .into_iter()
                    .chain(qualities)
                    .map(|values| Estimate::of(&values, seed))
                    .collect(),
                places: (0..count).filter_map(share).collect(),
            }
        };
        let preference = |(a, b): (usize, usize)| {
            let (wins, [system, over]) =
                (by_item(&|own| win(own[a], own[b])), [a, b].map(|at| key.systems[at].clone()));
            let p = paired_p_value(&wins, &vec![0.5; wins.len()], seed);
            Some(Preference { system, over, share: Estimate::of(&wins, seed)?, p })
        };
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        Self {
            items: ratings.items.len(),
            sheets: ratings.sheets,
            systems: (0..count).map(standing).collect(),
            preferences: pairs.filter_map(preference).collect(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let key = format!(
            "Items: {}. Sheets: {}. Means with 95% bootstrap intervals over the items. Rank 1 and score 5 are the best;\n\
             a tie is shared, and p tests a preference against an even one.",
            self.items, self.sheets
        );
        let tables =
            [self.standings(), self.pairs()].into_iter().filter(|rows| rows.len() > 1 && rows[0].len() > 1);
        tables.flat_map(|rows| table(rows).into_iter().chain([String::new()])).chain([key]).collect()
    }

    fn standings(&self) -> Vec<Vec<String>> {
        let is_filled = |&(at, _): &(usize, &str)| self.systems.iter().any(|own| own.means[at].is_some());
        let filled = Vec::from_iter(columns().enumerate().filter(is_filled));
        let has_places = self.systems.iter().any(|own| !own.places.is_empty());
        let head = ["system"]
            .into_iter()
            .chain(filled.iter().map(|&(_, name)| name))
            .chain(has_places.then_some("% at each place"));
        let row = |own: &Standing| {
            let means =
                filled.iter().map(|&(at, _)| own.means[at].map_or("-".to_owned(), |mean| mean.shown(1.0, 2)));
            let places =
                Vec::from_iter(own.places.iter().map(|share| format!("{:3.0}", 100.0 * share))).join(" ");
            [own.system.clone()].into_iter().chain(means).chain([places]).collect()
        };
        [head.map(str::to_owned).collect()].into_iter().chain(self.systems.iter().map(row)).collect()
    }

    fn pairs(&self) -> Vec<Vec<String>> {
        let row = |own: &Preference| {
            vec![
                own.system.clone(),
                own.over.clone(),
                own.share.shown(100.0, 0),
                p_value(own.p),
                own.share.items.to_string(),
            ]
        };
        let head = ["system", "over", "preferred, %", "p", "items"].map(str::to_owned).to_vec();
        [head].into_iter().chain(self.preferences.iter().map(row)).collect()
    }
}
