//! LREG (Cheng & Lapata 2016): logistic regression on five features of a sentence.
//!
//! ```text
//! features   [sentences, 5]   position, length, entities, cosine to the other sentences and to the document
//! p          [sentences, 1]   sigmoid(w · features + b)
//! ```
//!
//! The cosines are between tf-idf vectors, with the idf computed over the document's own sentences. A
//! sentence's cosines to the other sentences are summed and divided by the largest such sum. The position,
//! the length and the entity count are log-scaled.
//!
//! With the logit of an NN-SE as a sixth feature, it is the reranking stage of the authors' code.

use gistr_autograd::{Matrix, Parameters, Tape, Var};
use gistr_text::{Language, scan_terms};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::nn_se::NnSe;
use super::{Objective, TrainingExample, probabilities};
use crate::layers::Linear;
use crate::lines::SCORER_FOLDER;
use crate::text::{TokenizedDocument, named_entities};
use crate::{Builder, Folder, Result};

const FEATURES: usize = 5;

/// The settings of LREG.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// Whether the model reranks an NN-SE, which is in its folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reranks: bool,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// The features of a document's sentences, and whether each belongs in the summary.
#[derive(Serialize, Deserialize)]
pub struct Example {
    features: Vec<f32>,
    labels: Vec<f32>,
}

/// The logistic regression model.
pub struct Lreg {
    regression: Linear,
    scorer: Option<Box<(NnSe, Parameters)>>,
}

impl Lreg {
    /// Builds the model with parameters from `builder`. `scorer` is the folder of an NN-SE to rerank.
    pub fn new(scorer: Option<&Folder>, builder: &mut Builder<'_>) -> Result<Self> {
        let scorer = scorer.map(NnSe::load).transpose()?.map(Box::new);
        Ok(Self {
            regression: Linear::new(builder, "regression", FEATURES + usize::from(scorer.is_some()), 1)?,
            scorer,
        })
    }

    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config: Config, builder| {
            let scorer =
                config.reranks.then(|| Folder::open(&folder.path.join(SCORER_FOLDER))).transpose()?;
            Self::new(scorer.map(|scorer| scorer.on(folder.device.as_ref())).as_ref(), builder)
        })
    }

    /// Builds a training example. `sentences` must not be empty, and `labels` has one entry per sentence.
    pub fn example(&self, sentences: &[String], labels: &[bool]) -> Result<Example> {
        Ok(Example {
            features: self.features(sentences)?,
            labels: labels.iter().map(|&label| f32::from(label)).collect(),
        })
    }

    /// Returns the probability that each sentence belongs in the summary.
    pub fn probabilities(&self, parameters: &Parameters, sentences: &[String]) -> Result<Vec<f32>> {
        let tape = Tape::inference(parameters);
        probabilities(&tape, &self.logits(&tape, &self.features(sentences)?))
    }

    fn logits(&self, tape: &Tape<'_>, features: &[f32]) -> Var {
        self.regression
            .forward(tape, &Matrix::new(features, FEATURES + usize::from(self.scorer.is_some())).into())
    }

    fn features(&self, sentences: &[String]) -> Result<Vec<f32>> {
        let own = features(sentences);
        let Some((scorer, parameters)) = self.scorer.as_deref() else { return Ok(own) };
        let centred_logit = |probability: f32| ((probability + 1e-6) / (1.0 - probability + 1e-6)).ln() + 2.0;
        let rows = own.chunks(FEATURES).zip(scorer.probabilities(parameters, sentences)?);
        Ok(rows
            .flat_map(|(own, probability)| own.iter().copied().chain([centred_logit(probability)]))
            .collect())
    }
}

fn features(sentences: &[String]) -> Vec<f32> {
    let (words, cosines) = (TokenizedDocument::new(sentences, false).sentences, cosines(sentences));
    let ln = |count: usize| (count as f32).ln_1p();
    let per_sentence = words.iter().zip(named_entities(&words)).zip(cosines).enumerate();
    // The constants roughly centre each feature, so that training converges in few steps.
    per_sentence
        .flat_map(|(index, ((words, entities), [others, document]))| {
            [
                ln(index) - 2.0,
                ln(words.len()) - 3.0,
                ln(entities.len()),
                2.0 * others - 1.0,
                4.0 * document - 1.0,
            ]
        })
        .collect()
}

/// Returns each sentence's similarity to the other sentences, and to the whole document.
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
    let [mut document_frequency, mut document, mut unit_sum] = [(); 3].map(|()| vec![0.0; columns.len()]);
    rows.iter().flatten().for_each(|&(column, _)| document_frequency[column] += 1.0);
    let norm = |values: &mut dyn Iterator<Item = f32>| {
        values.map(|value| value * value).sum::<f32>().sqrt().max(1e-6)
    };
    for row in &mut rows {
        for (column, weight) in row.iter_mut() {
            *weight *= (sentences.len() as f32 / document_frequency[*column]).ln_1p();
            document[*column] += *weight;
        }
        let length = norm(&mut row.iter().map(|(_, weight)| *weight));
        for (column, weight) in row {
            *weight /= length;
            unit_sum[*column] += *weight;
        }
    }
    let length = norm(&mut document.iter().copied());
    let sums = |row: &Vec<(usize, f32)>| {
        let dot = |with: &dyn Fn(usize, f32) -> f32| {
            row.iter().map(|&(column, weight)| weight * with(column, weight)).sum()
        };
        [dot(&|column, own| unit_sum[column] - own), dot(&|column, _| document[column] / length)]
    };
    let cosines: Vec<[f32; 2]> = rows.iter().map(sums).collect();
    let max_similarity = cosines.iter().map(|[others, _]| *others).fold(1e-3, f32::max);
    cosines.into_iter().map(|[others, document]| [others / max_similarity, document]).collect()
}

impl Objective for Lreg {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let features: Vec<f32> = batch.iter().flat_map(|example| &example.features).copied().collect();
        let labels: Vec<f32> = batch.iter().flat_map(|example| &example.labels).copied().collect();
        tape.bce_with_logits(&self.logits(tape, &features), &labels)
    }
}

impl TrainingExample for Example {
    /// All examples report the same length, because batching by length would only add noise here.
    fn length(&self) -> usize {
        0
    }

    fn num_predictions(&self) -> usize {
        self.labels.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn cosines_of_three_sentences_that_overlap_in_a_chain() {
        // "oak" and "elm" weigh b = ln 2.5 and the ends a = ln 4, so the document is (a, 2b, 2b, a).
        let (a, b) = (4f32.ln(), 2.5f32.ln());
        let document = (2.0 * a * a + 8.0 * b * b).sqrt();
        let (end, middle) =
            ([0.5, (a * a + 2.0 * b * b) / a.hypot(b) / document], [1.0, 8f32.sqrt() * b / document]);
        let found = super::cosines(&["Ash, oak.", "Oak, elm.", "Elm, yew."].map(str::to_owned)).concat();
        assert!(
            found.iter().zip([end, middle, end].concat()).all(|(x, y)| (x - y).abs() < 1e-5),
            "{found:?}"
        );
    }
}
