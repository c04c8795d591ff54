//! LREG (Cheng & Lapata 2016): logistic regression on five features of a sentence.
//!
//! ```text
//! features   [sentences, 5]   position, length, names, cosine to the other sentences, cosine to the whole
//! p          [sentences, 1]   sigmoid(w · features + b)
//! ```
//!
//! The cosines are of tf-idf vectors, with the document's own idf. The one to the others is their sum, over the largest
//! such sum. Position, length and the number of names enter as logarithms.

use gistr_autograd::{Matrix, Parameters, Tape, Var};
use gistr_text::{Language, scan_terms};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Objective, Target, chances};
use crate::layers::Linear;
use crate::text::{Article, names};
use crate::{Builder, Folder, Result};

const FEATURES: usize = 5;

/// It has no settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Sentences' features, and whether each belongs in the summary.
pub struct Example {
    features: Vec<f32>,
    labels: Vec<f32>,
}

impl Example {
    /// `sentences` is not empty, and has a label each.
    pub fn new(sentences: &[String], labels: &[bool]) -> Self {
        Self { features: features(sentences), labels: labels.iter().map(|&label| f32::from(label)).collect() }
    }
}

/// The regression.
pub struct Lreg(Linear);

impl Lreg {
    /// With the weights that `builder` gives.
    pub fn new(_: Config, builder: &mut Builder<'_>) -> Result<Self> {
        Ok(Self(Linear::new(builder, "regression", FEATURES, 1)?))
    }

    /// From a trained one's folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(Self::new)
    }

    /// Each sentence's p.
    pub fn chances(&self, parameters: &Parameters, sentences: &[String]) -> Result<Vec<f32>> {
        let tape = Tape::reading(parameters);
        chances(&tape, &self.0.forward(&tape, &Matrix::new(&features(sentences), FEATURES).into()))
    }
}

fn features(sentences: &[String]) -> Vec<f32> {
    let (words, cosines) = (Article::new(sentences, false).sentences, cosines(sentences));
    let ln = |count: usize| (count as f32).ln_1p();
    let each = words.iter().zip(names(&words)).zip(cosines).enumerate();
    // The constants bring each near 0, where few steps are enough.
    each.flat_map(|(at, ((words, names), [others, whole]))| {
        [ln(at) - 2.0, ln(words.len()) - 3.0, ln(names.len()), 2.0 * others - 1.0, 4.0 * whole - 1.0]
    })
    .collect()
}

fn cosines(sentences: &[String]) -> Vec<[f32; 2]> {
    let mut columns = FxHashMap::default();
    let counts = sentences.iter().map(|sentence| {
        let mut terms = Vec::new();
        scan_terms(sentence, Language::ENGLISH, |term| {
            let next = columns.len();
            terms.extend((!term.is_stop_word).then(|| *columns.entry(term.key).or_insert(next)));
        });
        terms.sort_unstable();
        terms.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f32)).collect()
    });
    let mut rows: Vec<Vec<(usize, f32)>> = counts.collect();
    let [mut spread, mut whole, mut directions] = [(); 3].map(|()| vec![0.0; columns.len()]);
    rows.iter().flatten().for_each(|&(column, _)| spread[column] += 1.0);
    let norm = |values: &mut dyn Iterator<Item = f32>| {
        values.map(|value| value * value).sum::<f32>().sqrt().max(1e-6)
    };
    for row in &mut rows {
        for (column, weight) in row.iter_mut() {
            *weight *= (sentences.len() as f32 / spread[*column]).ln_1p();
            whole[*column] += *weight;
        }
        let length = norm(&mut row.iter().map(|(_, weight)| *weight));
        for (column, weight) in row {
            *weight /= length;
            directions[*column] += *weight;
        }
    }
    let length = norm(&mut whole.iter().copied());
    let sums = |row: &Vec<(usize, f32)>| {
        let dot = |with: &dyn Fn(usize, f32) -> f32| {
            row.iter().map(|&(column, weight)| weight * with(column, weight)).sum()
        };
        [dot(&|column, own| directions[column] - own), dot(&|column, _| whole[column] / length)]
    };
    let cosines: Vec<[f32; 2]> = rows.iter().map(sums).collect();
    let most = cosines.iter().map(|[others, _]| *others).fold(1e-3, f32::max);
    cosines.into_iter().map(|[others, whole]| [others / most, whole]).collect()
}

impl Objective for Lreg {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let features: Vec<f32> = batch.iter().flat_map(|example| &example.features).copied().collect();
        let labels: Vec<f32> = batch.iter().flat_map(|example| &example.labels).copied().collect();
        tape.binary_loss(&self.0.forward(tape, &Matrix::new(&features, FEATURES).into()), &labels)
    }
}

impl Target for Example {
    /// All are alike: batches by length would only add noise.
    fn length(&self) -> usize {
        0
    }

    fn predictions(&self) -> usize {
        self.labels.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cosines_of_a_chain() {
        // "oak" and "elm" weigh b = ln 2.5 and the ends a = ln 4, so the whole is (a, 2b, 2b, a).
        let (a, b) = (4f32.ln(), 2.5f32.ln());
        let whole = (2.0 * a * a + 8.0 * b * b).sqrt();
        let (end, middle) =
            ([0.5, (a * a + 2.0 * b * b) / a.hypot(b) / whole], [1.0, 8f32.sqrt() * b / whole]);
        let found = super::cosines(&["Ash, oak.", "Oak, elm.", "Elm, yew."].map(str::to_owned)).concat();
        assert!(
            found.iter().zip([end, middle, end].concat()).all(|(x, y)| (x - y).abs() < 1e-5),
            "{found:?}"
        );
    }
}
