//! Weighs the records of a JSON array or a table: errors first, then rare values, then a sample from all through it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A field with more distinct values than this is a name or an id, and none of its values is rare.
const MAX_VALUES: usize = 64;
const MAX_FIELDS: usize = 4096;
/// A number is an outlier this many standard deviations from its field's mean.
const OUTLIER: f64 = 4.0;

#[derive(Default)]
struct Field {
    count: u32,
    /// For each value, how often it occurs, and how many records with it have been weighed.
    values: FxHashMap<u64, [u32; 2]>,
    /// The count, the sum and the sum of squares of its numbers.
    moments: [f64; 3],
}

/// Returns a prior for each of `count` records. `fields` calls its callback with each key and value of a record.
pub(crate) fn priors<'a>(count: usize, fields: impl Fn(usize, &mut dyn FnMut(&'a str, &'a str))) -> Vec<f32> {
    let mut all: FxHashMap<&str, Field> = FxHashMap::default();
    for record in 0..count {
        fields(record, &mut |key, value| {
            if all.len() < MAX_FIELDS || all.contains_key(key) {
                let field = all.entry(key).or_default();
                field.count += 1;
                if field.values.len() <= MAX_VALUES {
                    field.values.entry(FxBuildHasher.hash_one(value)).or_default()[0] += 1;
                }
                if let Some(number) = number_in(value) {
                    field
                        .moments
                        .iter_mut()
                        .zip([1.0, number, number * number])
                        .for_each(|(sum, term)| *sum += term);
                }
            }
        });
    }
    let mut errors = 0.0;
    let prior = |record: usize| {
        let (mut rarity, mut has_error) = (0.0f32, false);
        fields(record, &mut |key, value| {
            has_error |= is_error(key, value);
            rarity = rarity.max(all.get_mut(key).map_or(0.0, |field| field.rarity(value, count)));
        });
        // Reversing the bits of an index gives an order that is spread evenly at any length.
        let order =
            record.reverse_bits().checked_shr(usize::BITS - count.next_power_of_two().ilog2()).unwrap_or(0);
        let sample = 0.02 + 0.28 / (1.0 + order as f32 / 4.0);
        errors += f32::from(has_error);
        if has_error { 0.45 + 0.35 / (0.9 + 0.1 * errors) + 0.2 * rarity } else { sample.max(0.7 * rarity) }
    };
    (0..count).map(prior).collect()
}

impl Field {
    /// From 0 to 1. Each further record with the same value gets less.
    fn rarity(&mut self, value: &str, records: usize) -> f32 {
        let [count, sum, squares] = self.moments;
        let is_outlier = |number: f64| {
            (number - sum / count).powi(2)
                > OUTLIER.powi(2) * (squares / count - (sum / count).powi(2)) + 1e-6 * number * number
        };
        let is_category = self.values.len() <= MAX_VALUES && self.values.len() * 3 <= self.count as usize + 3;
        if number_in(value).is_some_and(is_outlier) || self.count as usize * 20 <= records && self.count <= 3
        {
            return 1.0;
        }
        let Some([count, seen]) = self.values.get_mut(&FxBuildHasher.hash_one(value)).filter(|_| is_category)
        else {
            return 0.0;
        };
        *seen += 1;
        (1.0 - (*count as f32 / records as f32).sqrt()) / (*seen as f32).sqrt()
    }
}

fn number_in(value: &str) -> Option<f64> {
    value
        .starts_with(|c: char| c.is_ascii_digit() || c == '-')
        .then(|| value.parse().ok())?
        .filter(|number: &f64| number.is_finite())
}

fn is_error(key: &str, value: &str) -> bool {
    const WORDS: [&str; 12] = [
        "error",
        "fail",
        "fatal",
        "critical",
        "exception",
        "timeout",
        "timed out",
        "denied",
        "refused",
        "panic",
        "crash",
        "unhealthy",
    ];
    let starts = |text: &str, word: &str| {
        text.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_empty = || matches!(value, "" | "null" | "false" | "0" | "none" | "None");
    let is_status = || starts(key, "status") || key.ends_with("code");
    WORDS.iter().any(|word| starts(value, word))
        || WORDS[..5].iter().any(|word| starts(key, word)) && !is_empty()
        || value.len() == 3 && value.starts_with(['4', '5']) && number_in(value).is_some() && is_status()
        || value == "false" && matches!(key, "ok" | "success" | "passed")
}

/// Whether the typical one of `rows` is as long as an article.
pub(crate) fn are_articles(rows: impl Iterator<Item = usize>) -> bool {
    const MIN_BYTES: usize = 1500;
    let (long, all) =
        rows.fold((0, 0), |(long, all), length| (long + usize::from(length >= MIN_BYTES), all + 1));
    all >= 2 && long * 2 > all
}
