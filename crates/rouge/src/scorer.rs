//! Scores a candidate against its references.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{Config, Limit, Metric, lcs, overlap, perl, tokenize};

/// Increase this whenever a change to this crate changes any score.
const SCORING_VERSION: u32 = 1;

/// One metric's result. Each part is from 0 to 1, and 0 where a text has no units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Score {
    /// The share of the candidate's units that are in the reference.
    pub precision: f64,
    /// The share of the reference's units that are in the candidate.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub f1: f64,
}

impl Score {
    pub(crate) fn from_counts([hits, candidate_units, reference_units]: overlap::Counts) -> Self {
        if hits == 0 {
            return Self::default();
        }
        let precision = hits as f64 / candidate_units as f64;
        let recall = hits as f64 / reference_units as f64;
        Self { precision, recall, f1: 2.0 * precision * recall / (precision + recall) }
    }
}

/// A reusable scorer, which threads can share.
#[derive(Clone, Debug, Default)]
pub struct Scorer {
    config: Config,
}

/// A text as token ids, both whole and split into lines.
struct TokenIds {
    tokens: Vec<u32>,
    lines: Vec<Vec<u32>>,
}

impl Scorer {
    /// Creates a scorer with the given settings.
    pub fn new(mut config: Config) -> Self {
        config.ascii |= config.perl;
        config.limit_references |= config.perl;
        Self { config }
    }

    /// The metrics, in the order of [`score`](Self::score)'s results.
    pub fn metrics(&self) -> &[Metric] {
        &self.config.metrics
    }

    /// One score for each metric, from the reference with the best F1 on that metric (the first, on a tie).
    /// With [`Config::perl`], the counts of all references are summed instead. Without references, every score is zero.
    pub fn score(&self, candidate: &str, references: &[impl AsRef<str>]) -> Vec<Score> {
        let mut vocabulary = FxHashMap::default();
        if self.config.perl {
            let mut read = |text: &str| {
                perl::Text::new(text, self.config.limit, |line| self.encode(line, &mut vocabulary).tokens)
            };
            let (candidate, references) =
                (read(candidate), Vec::from_iter(references.iter().map(|text| read(text.as_ref()))));
            return self
                .metrics()
                .iter()
                .map(|&metric| perl::score(metric, &candidate, &references))
                .collect();
        }
        let candidate = self.encode(&self.truncated(candidate), &mut vocabulary);
        let mut best = vec![Score::default(); self.config.metrics.len()];
        for reference in references {
            let reference = reference.as_ref();
            let reference =
                if self.config.limit_references { self.truncated(reference) } else { reference.into() };
            let reference = self.encode(&reference, &mut vocabulary);
            for (best, metric) in best.iter_mut().zip(&self.config.metrics) {
                let score = match *metric {
                    Metric::N(n) => {
                        Score::from_counts(overlap::ngram_counts(&candidate.tokens, &reference.tokens, n))
                    }
                    Metric::Su4 => Score::from_counts(overlap::skip_bigrams_and_unigrams(
                        &candidate.tokens,
                        &reference.tokens,
                    )),
                    Metric::L => lcs::rouge_l(&candidate.tokens, &reference.tokens),
                    Metric::Lsum => lcs::rouge_lsum(&candidate.lines, &reference.lines),
                };
                if score.f1 > best.f1 {
                    *best = score;
                }
            }
        }
        best
    }

    /// Describes the settings in one line. Scores are comparable only if their signatures are equal.
    pub fn signature(&self) -> String {
        let tokenizer = if self.config.ascii { "ascii" } else { "unicode" };
        let stem = if self.config.stem { "porter" } else { "no" };
        let limit = match self.config.limit {
            None => "no".to_owned(),
            Some(Limit::Bytes(bytes)) => format!("{bytes}b"),
            Some(Limit::Words(words)) => format!("{words}w"),
        };
        let references = match self.config {
            Config { perl: true, .. } => "rouge-1.5.5",
            Config { limit_references: true, limit: Some(_), .. } => "limited,best-f1",
            _ => "best-f1",
        };
        format!("gistr-rouge:{SCORING_VERSION}|tok:{tokenizer}|stem:{stem}|limit:{limit}|refs:{references}")
    }

    /// The tokens that a text is scored on, stemmed if so configured. The limit does not apply.
    pub fn tokens(&self, text: &str) -> Vec<String> {
        tokenize::tokens(text, &self.config)
    }

    fn truncated<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.config.limit {
            None => text.into(),
            // Decomposed accents take more bytes, and must not cost a text any words.
            Some(limit @ Limit::Bytes(_)) if !self.config.ascii => {
                limit.truncate(&text.nfc().collect::<String>()).to_owned().into()
            }
            Some(limit) => limit.truncate(text).into(),
        }
    }

    fn encode(&self, text: &str, vocabulary: &mut FxHashMap<String, u32>) -> TokenIds {
        let mut token_id = |token| {
            let next = vocabulary.len() as u32;
            *vocabulary.entry(token).or_insert(next)
        };
        let lines: Vec<Vec<u32>> = text
            .split('\n')
            .map(|line| self.tokens(line).into_iter().map(&mut token_id).collect::<Vec<_>>())
            .filter(|line| !line.is_empty())
            .collect();
        TokenIds { tokens: lines.concat(), lines }
    }
}
