//! Finds the sentences that answer a query, and estimates whether any does.
//!
//! A first MLP scores each candidate from its lexical features and from word vectors. The sentence encoder then reads
//! the best few, and a second MLP scores all candidates again with what it found. `docs/model-card.md` has the details,
//! and `scripts/ranker` trains the weights.

mod cache;
mod candidates;
mod compound;
mod context;
mod ranker;
mod signals;
mod word_vectors;

use gistr_text::Span;

pub use cache::EmbeddingCache;
pub use ranker::Ranker;

use self::candidates::Candidates;
use self::ranker::{Head, Table};
use self::signals::softmax;
use self::word_vectors::Query;
use crate::salience::{LEXICAL_FEATURES, Model, Salience};
use crate::{Context, Granularity, Input};

/// Under this relevance, a user is told that nothing seems to match.
pub(crate) const NO_MATCH: f32 = 0.2;

/// Each part of a compound query reads the input again, which would take too long past this many sentences.
const MAX_SENTENCES_FOR_PARTS: usize = 20_000;

/// How much of the model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only matching by words, which is all that a language other than English gets.
    Lexical,
    /// Word vectors too.
    WordVectors,
    /// The sentence encoder too.
    Encoder,
}

/// Where the answer to a query is, if there is one.
#[derive(Clone, Debug)]
pub(crate) struct Answers {
    /// For each sentence, the probability that it is the best answer, given that the input has one.
    pub probs: Vec<f32>,
    /// The calibrated probability that the input answers the query.
    pub relevance: f32,
    pub depth: Depth,
    /// The slope and the intercept that calibrate the logit of a sum of `probs`.
    calibration: [f32; 2],
}

/// What the networks were given for one query, to train them on.
#[derive(Default)]
pub struct Trace {
    /// Each candidate's source and bytes.
    pub spans: Vec<(usize, Span)>,
    /// Each candidate's features, for the deepest ranker that ran.
    pub features: Vec<Vec<f32>>,
    /// Each candidate's probability by words alone.
    pub lexical_probs: Vec<f32>,
    /// The features of the input as a whole, for the deepest relevance head that ran.
    pub summary: Vec<f32>,
}

impl Answers {
    /// `input` must have a query. `caches` has one for each source, or none.
    pub fn new(input: &Input<'_>, salience: &Salience<'_>, depth: Depth, caches: &[&EmbeddingCache]) -> Self {
        let mut answers = Self::by(Ranker::built_in(), input, salience, depth, caches, None);
        if answers.depth == Depth::Lexical || input.sentences.len() > MAX_SENTENCES_FOR_PARTS {
            return answers;
        }
        // The whole query has an equal say with each part, since a part may only say "it".
        let mut count = 1.0;
        for part in compound::questions_in(input.context.query.unwrap_or_default()) {
            let context = Context { query: Some(&part), ..input.context };
            let Ok(input) = Input::new(input.documents, Granularity::Sentence, context) else { continue };
            let salience = Salience::new(&input, Model::built_in());
            let own = Self::by(Ranker::built_in(), &input, &salience, depth, caches, None);
            count += 1.0;
            answers.probs.iter_mut().zip(own.probs).for_each(|(mean, own)| *mean += (own - *mean) / count);
        }
        answers
    }

    fn by(
        ranker: &Ranker,
        input: &Input<'_>,
        salience: &Salience<'_>,
        depth: Depth,
        caches: &[&EmbeddingCache],
        trace: Option<&mut Trace>,
    ) -> Self {
        let lexical = salience.lexical_answer_probs();
        let mut summary = signals::lexical_summary(input, salience, &lexical);
        let query = Query::new(input, salience).filter(|_| depth > Depth::Lexical && !input.body.is_empty());
        let Some(query) = query else {
            return Self::finish(ranker.head(Depth::Lexical), Depth::Lexical, lexical, &summary);
        };
        let similarities = query.similarities(input);
        let candidates = Candidates::new(input, &lexical, || query.sentence_scores(input, &similarities));
        let mut table = Table::new(candidates.len());
        table.push_rows::<LEXICAL_FEATURES>(|row| salience.lexical_features(candidates.sentence(row)));
        query.add_features(input, salience, &candidates, &similarities, &mut table, &mut summary);
        let mut logits = candidates.masked(ranker.score(Depth::WordVectors, &table));
        summary.push(softmax(&logits).into_iter().fold(0.0, f32::max));
        if depth == Depth::Encoder {
            context::add_features(input, salience, &candidates, &logits, caches, &mut table, &mut summary);
            logits = candidates.masked(ranker.score(Depth::Encoder, &table));
        }
        if let Some(trace) = trace {
            for row in (0..candidates.len()).filter(|&row| candidates.is_body(row)) {
                let sentence = &input.sentences[candidates.sentence(row)];
                trace.spans.push((sentence.source as usize, sentence.span));
                trace.features.push(table.row(row).collect());
                trace.lexical_probs.push(lexical[candidates.sentence(row)]);
            }
            trace.summary.clone_from(&summary);
        }
        // The other sentences of a long input keep their order by words, behind the candidates.
        let mut probs = Vec::from_iter(lexical.iter().map(|probability| probability * 1e-6));
        for (row, probability) in softmax(&logits).into_iter().enumerate() {
            probs[candidates.sentence(row)] = probability;
        }
        Self::finish(ranker.head(depth), depth, probs, &summary)
    }

    fn finish(head: &Head, depth: Depth, probs: Vec<f32>, summary: &[f32]) -> Self {
        Self { probs, relevance: head.relevance(summary), depth, calibration: head.span_calibration }
    }

    /// Takes probabilities that need no calibration. Several sentences may each be sure to answer.
    pub fn given(probs: Vec<f32>, relevance: f32, depth: Depth) -> Self {
        Self { probs, relevance, depth, calibration: [1.0, 0.0] }
    }

    /// Takes another model's `logits` for the sentences in place of its own.
    pub fn with_logits(self, logits: &[f32]) -> Self {
        Self { probs: softmax(logits), ..self }
    }

    /// The calibrated probability that some sentences answer the query, from the sum of their `probs`.
    pub fn relevance_of(&self, probability: f32) -> f32 {
        let probability = probability.clamp(1e-12, 1.0 - 1e-4);
        let [slope, intercept] = self.calibration;
        self.relevance * signals::sigmoid(slope * (probability / (1.0 - probability)).ln() + intercept)
    }
}

impl Ranker {
    /// Runs these weights on `input` and its query, and returns what the networks were given.
    pub fn trace(&self, input: &Input<'_>, depth: Depth, caches: &[&EmbeddingCache]) -> Trace {
        let (salience, mut trace) = (Salience::new(input, Model::built_in()), Trace::default());
        Answers::by(self, input, &salience, depth, caches, Some(&mut trace));
        trace
    }
}
