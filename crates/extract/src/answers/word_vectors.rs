//! Features from word vectors: how near each word of the query is to some word of a sentence, and how near their means are.

use gistr_embeddings::{DIM, Vector, add_scaled, dot, normalize, word_vector};
use gistr_text::Language;

use super::candidates::Candidates;
use super::ranker::Table;
use super::signals::{max, shifted, spread, standardized};
use crate::Input;
use crate::input::NONE;
use crate::salience::Salience;
use crate::terms::TermId;

/// A longer query is matched by its rarest words.
const MAX_WORDS: usize = 16;
/// Unrelated words are about this near by chance.
const NOISE: f32 = 0.25;

/// A cosine for each word of the query.
type Cosines = [f32; MAX_WORDS];

pub(super) struct Query {
    /// Each content word's vector, and its term in the input or `NONE`, the rarest first.
    words: Vec<(Vector, TermId)>,
    /// Their weights, which sum to 1.
    weights: Cosines,
}

/// How near each term of the input is to the words of the query.
pub(super) struct Similarities {
    cosines: Vec<Cosines>,
    /// The first terms' vectors. The many of a long input are made again if they are needed.
    vectors: Vec<Option<Vector>>,
}

fn weight_of(idf: f32) -> f32 {
    idf.clamp(0.5, 7.0)
}

fn union(a: &Cosines, b: &Cosines) -> Cosines {
    std::array::from_fn(|word| if a[word] > b[word] { a[word] } else { b[word] })
}

fn weighted(weights: &Cosines, cosines: &Cosines, kernel: impl Fn(f32) -> f32) -> f32 {
    weights.iter().zip(cosines).map(|(weight, &cosine)| weight * kernel(cosine)).sum()
}

fn over_noise(cosine: f32) -> f32 {
    (cosine - NOISE).max(0.0) / (1.0 - NOISE)
}

fn summing_to_one(weights: Cosines) -> Cosines {
    let total = weights.iter().sum::<f32>().max(1e-6);
    weights.map(|weight| weight / total)
}

fn vector_of(input: &Input<'_>, id: usize) -> Option<Vector> {
    let info = &input.terms().info[id];
    let (source, span) = info.first;
    (!info.is_stop_word).then(|| word_vector(input.documents[source as usize].slice(span)))?
}

impl Query {
    /// `None` if the text is not English, or if most words of the query have no vector.
    pub fn new(input: &Input<'_>, salience: &Salience<'_>) -> Option<Self> {
        let (text, terms) = (input.context.query?, input.terms());
        if terms.language != Language::ENGLISH {
            return None;
        }
        let phrase = terms.phrase(text);
        let has_content = phrase.terms.iter().any(|term| !term.is_stop_word);
        let mut content = Vec::from_iter(
            phrase.terms.iter().zip(phrase.ids).filter(|(term, _)| !has_content || !term.is_stop_word),
        );
        content.sort_by(|(a, _), (b, _)| {
            salience.idf_of(b).total_cmp(&salience.idf_of(a)).then(a.key.cmp(&b.key))
        });
        content.dedup_by_key(|(term, _)| term.key);
        content.truncate(MAX_WORDS);
        let (mut words, mut weights) = (Vec::new(), [0.0; MAX_WORDS]);
        for (term, id) in &content {
            if let Some(vector) = word_vector(&text[term.range.clone()]) {
                weights[words.len()] = weight_of(salience.idf_of(term));
                words.push((vector, *id));
            }
        }
        (2 * words.len() > content.len()).then(|| Self { words, weights: summing_to_one(weights) })
    }

    pub fn similarities(&self, input: &Input<'_>) -> Similarities {
        const MAX_KEPT_VECTORS: usize = 4096;
        let count = input.terms().len();
        let (mut cosines, mut vectors) =
            (vec![[0.0; MAX_WORDS]; count], Vec::with_capacity(count.min(MAX_KEPT_VECTORS)));
        for (id, cosines) in cosines.iter_mut().enumerate() {
            gistr_sync::checkpoint();

            let vector = vector_of(input, id);
            if let Some(vector) = &vector {
                cosines
                    .iter_mut()
                    .zip(&self.words)
                    .for_each(|(cosine, (word, _))| *cosine = dot(word, vector));
            }
            if id < MAX_KEPT_VECTORS {
                vectors.push(vector);
            }
        }
        // Forms of one stem are the same word, whichever of them the text has first.
        for (word, (_, id)) in self.words.iter().enumerate().filter(|(_, (_, id))| *id != NONE) {
            cosines[*id as usize][word] = 1.0;
        }
        Similarities { cosines, vectors }
    }

    /// A score for each sentence of the input, to shortlist by.
    pub fn sentence_scores(&self, input: &Input<'_>, similarities: &Similarities) -> Vec<f32> {
        let score = |index| weighted(&self.weights, &similarities.of_sentence(input, index), over_noise);
        (0..input.sentences.len()).map(score).collect()
    }

    pub fn add_features(
        &self,
        input: &Input<'_>,
        salience: &Salience<'_>,
        candidates: &Candidates<'_>,
        similarities: &Similarities,
        table: &mut Table,
        summary: &mut Vec<f32>,
    ) {
        let rows = || 0..candidates.len();
        let own = Vec::from_iter(rows().map(|row| similarities.of_sentence(input, candidates.sentence(row))));
        let or_none = |row: Option<usize>| row.map_or([0.0; MAX_WORDS], |row| own[row]);
        let headings = Vec::from_iter(rows().map(|row| or_none(candidates.heading(row))));
        let with_heading = Vec::from_iter(rows().map(|row| union(&own[row], &headings[row])));
        let with_neighbours = Vec::from_iter(rows().map(|row| {
            [-1, 1]
                .iter()
                .fold(with_heading[row], |all, &step| union(&all, &or_none(candidates.neighbour(row, step))))
        }));
        let (paragraphs, mut in_paragraph) = (candidates.groups(|sentence| sentence.paragraph), Vec::new());
        for paragraph in &paragraphs {
            let all =
                with_heading[paragraph.clone()].iter().fold([0.0; MAX_WORDS], |all, one| union(&all, one));
            in_paragraph.extend(paragraph.clone().map(|_| all));
        }
        // A word that is near something in every sentence cannot tell them apart.
        let local = summing_to_one(std::array::from_fn(|word| {
            let frequency: f32 = own.iter().map(|cosines| over_noise(cosines[word]).powi(2)).sum();
            self.weights[word] * (1.0 + (own.len() as f32 + 1.0) / (frequency + 1.0)).ln()
        }));
        let scores = |all: &[Cosines], weights, kernel: fn(f32) -> f32| {
            Vec::from_iter(all.iter().map(|cosines| weighted(weights, cosines, kernel)))
        };
        let (means, paragraph_means) =
            self.mean_cosines(input, salience, candidates, similarities, &paragraphs);
        let heading_means =
            Vec::from_iter(rows().map(|row| candidates.heading(row).map_or(0.0, |at| means[at])));
        let (soft, sharp) = (
            scores(&with_heading, &self.weights, |cosine| cosine),
            scores(&own, &local, |cosine| cosine.powi(3)),
        );
        let anywhere = own.iter().fold([0.0; MAX_WORDS], |all, one| union(&all, one));
        summary.extend([
            max(&soft),
            max(&sharp),
            max(&means),
            max(&paragraph_means),
            weighted(&self.weights, &anywhere, |cosine| cosine),
            anywhere[..self.words.len()].iter().copied().fold(1.0, f32::min),
        ]);

        for main in [scores(&own, &local, over_noise), means] {
            let (relative, best) = (standardized(&main), max(&main));
            let peaks = Vec::from_iter(relative.iter().map(|value| value.max(0.0).powi(2) / 8.0));
            for step in [-1, 1] {
                table.push(shifted(candidates, &relative, step));
                table.push(spread(candidates, &peaks, step, 0.7));
            }
            table.push(main.iter().map(|value| value - best).collect());
            table.push(relative);
            table.push(main);
        }
        let contexts = [&headings, &with_heading, &with_neighbours, &in_paragraph]
            .map(|all| scores(all, &local, over_noise));
        for other in contexts.into_iter().chain([soft, sharp, paragraph_means, heading_means]) {
            table.push(standardized(&other));
            table.push(other);
        }
        table.push(with_heading.iter().map(|cosines| cosines[0]).collect());
    }

    /// The cosine of the query's weighted mean vector to each candidate's, and to that of its paragraph.
    fn mean_cosines(
        &self,
        input: &Input<'_>,
        salience: &Salience<'_>,
        candidates: &Candidates<'_>,
        similarities: &Similarities,
        paragraphs: &[std::ops::Range<usize>],
    ) -> (Vec<f32>, Vec<f32>) {
        /// A table or a text without full stops can be one very long sentence.
        const MAX_TOKENS: usize = 200;
        let mut query = [0.0; DIM];
        self.words
            .iter()
            .zip(self.weights)
            .for_each(|((vector, _), weight)| add_scaled(&mut query, vector, weight));
        normalize(&mut query);
        let cosine = |sum: &Vector| dot(sum, &query) / dot(sum, sum).max(1e-6).sqrt();
        let (mut of_sentences, mut of_paragraphs) = (Vec::new(), Vec::new());
        for paragraph in paragraphs {
            let mut total = [0.0; DIM];
            for row in paragraph.clone() {
                let mut sum = [0.0; DIM];
                for &id in input.terms().of_sentence(candidates.sentence(row)).iter().take(MAX_TOKENS) {
                    let mut add = |vector: &Vector| add_scaled(&mut sum, vector, weight_of(salience.idf(id)));
                    match similarities.vectors.get(id as usize) {
                        Some(kept) => kept.iter().for_each(add),
                        None => vector_of(input, id as usize).iter().for_each(&mut add),
                    }
                }
                of_sentences.push(cosine(&sum));
                add_scaled(&mut total, &sum, 1.0);
            }
            of_paragraphs.extend(std::iter::repeat_n(cosine(&total), paragraph.len()));
        }
        (of_sentences, of_paragraphs)
    }
}

impl Similarities {
    /// For each word of the query, its highest cosine to a word of the sentence.
    fn of_sentence(&self, input: &Input<'_>, index: usize) -> Cosines {
        let ids = input.terms().of_sentence(index).iter();
        ids.fold([0.0; MAX_WORDS], |best, &id| union(&best, &self.cosines[id as usize]))
    }
}
