//! Features of how each sentence and its surroundings match the query, or the title if there is no query.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::answer_type::AnswerType;
use super::matches::{Mask, Matches, SLOTS, bits, scale_to_one};
use super::{log_count, ratio};
use crate::input::{Input, NONE};
use crate::salience::model::MATCH_FEATURES;
use crate::terms::{Phrase, TermId, Terms};

/// Indices into a sentence's row of features.
const BM25: usize = 0;
const COVERED: usize = 3;
const COVERED_WITH_HEADING: usize = 8;

#[derive(Default)]
pub(crate) struct QueryFeatures {
    /// For each term, how well it matches a word of the query, from 0 to 1. Empty without a query.
    query_strengths: Vec<f32>,
    title_strengths: Vec<f32>,
    pairs: FxHashSet<[TermId; 2]>,
    /// The largest fraction of the query's words that one sentence has. Words that the text lacks count in the
    /// denominator.
    pub best_coverage: f32,
    /// The features of each sentence. Empty if there is neither a query nor a title.
    rows: Vec<[f32; MATCH_FEATURES]>,
}

impl QueryFeatures {
    pub fn new(input: &Input<'_>, terms: &Terms, idfs: &[f32], compares_sources: bool) -> Self {
        let mut features = Self::default();
        let strengths = |phrase: &Phrase, matches: &Matches| {
            let mut strengths: Vec<f32> = matches.of_term.iter().map(|&(_, strength)| strength).collect();
            phrase.ids.iter().filter(|&&id| id != NONE).for_each(|&id| strengths[id as usize] = 1.0);
            strengths
        };
        for (text, is_query) in [(input.context.query, true), (input.context.title, false)] {
            let Some(text) = text else { continue };
            let phrase = terms.phrase(text);
            let matches = Matches::new(input, terms, idfs, text, &phrase);
            *if is_query { &mut features.query_strengths } else { &mut features.title_strengths } =
                strengths(&phrase, &matches);
            if features.rows.is_empty() {
                features.pairs = phrase.ids.windows(2).map(|pair| [pair[0], pair[1]]).collect();
                let answer_type = if is_query { AnswerType::of_query(text) } else { AnswerType::default() };
                features.rows = features.sentence_rows(input, terms, &matches, answer_type, compares_sources);
                let masks = (0..input.sentences.len())
                    .map(|index| terms.of_sentence(index).iter().fold(0, |mask, &id| mask | matches.bit(id)));
                features.best_coverage = if is_query {
                    ratio(masks.map(Mask::count_ones).max().unwrap_or(0), matches.len() as u32)
                } else {
                    0.0
                };
            }
        }
        features
    }

    pub fn in_query(&self, id: usize) -> f32 {
        self.query_strengths.get(id).copied().unwrap_or(0.0)
    }

    pub fn in_title(&self, id: usize) -> f32 {
        self.title_strengths.get(id).copied().unwrap_or(0.0)
    }

    pub fn has_pair(&self, pair: [TermId; 2]) -> bool {
        !self.pairs.is_empty() && self.pairs.contains(&pair)
    }

    pub fn of_sentence(&self, index: usize) -> &[f32; MATCH_FEATURES] {
        self.rows.get(index).unwrap_or(&[0.0; MATCH_FEATURES])
    }

    /// Returns a sharpened distribution over the sentences from lexical matches to the query, including those of their
    /// headings, and a confidence in it from 0 to 1.
    pub fn lexical_matches(&self, input: &Input<'_>) -> (Vec<f32>, f32) {
        let sharpened = self.rows.iter().zip(&input.sentences).map(|(row, sentence)| {
            f32::from(sentence.kind.is_body())
                * (row[BM25] + row[COVERED_WITH_HEADING] - row[COVERED]).powi(6)
        });
        let total = sharpened.clone().sum::<f32>().max(1e-3);
        (sharpened.map(|score| score / total).collect(), self.best_coverage)
    }

    fn sentence_rows(
        &self,
        input: &Input<'_>,
        terms: &Terms,
        matches: &Matches,
        answer_type: AnswerType,
        compares_sources: bool,
    ) -> Vec<[f32; MATCH_FEATURES]> {
        let count = input.sentences.len();
        let mask_of = |ids: &[TermId]| ids.iter().fold(0, |mask, &id| mask | matches.bit(id));
        let speech = |index: usize| {
            let (range, start) =
                (terms.sentence_range(index), input.span_without_speaker(&input.sentences[index]).start);
            range.start + terms.starts[range.clone()].partition_point(|&at| at < start)..range.end
        };
        let masks: Vec<Mask> = (0..count).map(|index| mask_of(&terms.tokens[speech(index)])).collect();
        let groups = |key: &dyn Fn(usize) -> (u32, u32)| {
            let starts: Vec<usize> = (0..count)
                .filter(|&index| index == 0 || key(index) != key(index - 1))
                .chain([count])
                .collect();
            starts.windows(2).map(|pair| pair[0]..pair[1]).collect::<Vec<_>>()
        };
        let of_tokens = |group: &Range<usize>| {
            terms.sentence_range(group.start).start..terms.sentence_range(group.end - 1).end
        };
        let paragraphs = groups(&|index| (0, input.sentences[index].paragraph));
        let sources = groups(&|index| (0, input.sentences[index].source));
        let (bm25_scores, weights) = matches.bm25(terms, (0..count).map(speech));
        let (by_paragraph, _) = matches.bm25(terms, paragraphs.iter().map(of_tokens));
        let (by_source, _) = matches.bm25(terms, sources.iter().map(of_tokens));
        let total = weights.iter().sum::<f32>().max(1e-6);
        let covered = |mask: Mask| bits(mask).map(|slot| weights[slot]).sum::<f32>() / total;
        let smoothed = [0.5, 0.85, 0.96].map(|decay| smooth(&bm25_scores, decay, &sources));
        let runner_up = |scores: &[f32]| {
            let best = scores.iter().position(|&score| score >= 1.0);
            scores
                .iter()
                .enumerate()
                .filter(|(at, _)| Some(*at) != best)
                .fold(0.0f32, |second, (_, &score)| second.max(score))
        };
        let (second_sentence, second_source) = (runner_up(&bm25_scores), runner_up(&by_source));
        let best_cover = masks.iter().map(|&mask| covered(mask)).fold(0.0, f32::max);

        let mut rows = Vec::with_capacity(count);
        let (mut source, mut speaker) = (0, 0);
        for (paragraph, paragraph_score) in paragraphs.iter().zip(by_paragraph) {
            source += usize::from(paragraph.start >= sources[source].end);
            let mut document_counts = [0u32; SLOTS];
            masks[paragraph.clone()]
                .iter()
                .flat_map(|&mask| bits(mask))
                .for_each(|slot| document_counts[slot] += 1);
            let in_paragraph = masks[paragraph.clone()].iter().fold(0, |all, mask| all | mask);
            let best_in_paragraph =
                bm25_scores[paragraph.clone()].iter().fold(1e-6f32, |best, &score| best.max(score));
            let mut earlier = 0;
            for index in paragraph.clone() {
                let (sentence, mask, tokens) =
                    (&input.sentences[index], masks[index], &terms.tokens[speech(index)]);
                let neighbour =
                    |step: isize| index.checked_add_signed(step).filter(|at| sources[source].contains(at));
                let (before, after) =
                    (neighbour(-1).map_or(0, |at| masks[at]), neighbour(1).map_or(0, |at| masks[at]));
                let heading = masks.get(sentence.heading as usize).copied().unwrap_or(0)
                    | matches.in_titles.get(sentence.source as usize).unwrap_or(&0);
                if index == paragraph.start {
                    speaker = mask_of(&terms.tokens[terms.sentence_range(index).start..speech(index).start]);
                }
                let heading_words =
                    if sentence.heading == NONE { &[] } else { terms.of_sentence(sentence.heading as usize) };
                let heading_words = heading_words.iter().take(32).filter(|&&id| !terms.is_stop_word(id));
                let pairs = tokens.windows(2).filter(|pair| self.has_pair([pair[0], pair[1]]));
                let content_pairs = pairs
                    .clone()
                    .filter(|pair| !terms.is_stop_word(pair[0]) || !terms.is_stop_word(pair[1]))
                    .count();
                rows.push([
                    bm25_scores[index],
                    (bm25_scores[index] - second_sentence).max(0.0) * 2.0,
                    bm25_scores[index] / best_in_paragraph,
                    covered(mask),
                    covered(mask) - best_cover,
                    covered(before & !mask),
                    covered(after & !mask),
                    covered(earlier & !mask),
                    covered(mask | heading),
                    covered(mask & !heading),
                    covered(in_paragraph | heading),
                    bits(mask).map(|slot| weights[slot] / document_counts[slot] as f32).sum::<f32>() / total,
                    ratio(
                        heading_words.clone().filter(|&&id| matches.bit(id) != 0).count() as u32,
                        heading_words.count() as u32,
                    ),
                    covered(speaker) * 4.0,
                    neighbour(-1).map_or(0.0, |at| bm25_scores[at]),
                    neighbour(1).map_or(0.0, |at| bm25_scores[at]),
                    smoothed[0][index],
                    smoothed[1][index],
                    smoothed[2][index],
                    paragraph_score,
                    by_source[source],
                    if sources.len() > 1 && compares_sources {
                        (by_source[source] - second_source).max(0.0) * 2.0
                    } else {
                        0.0
                    },
                    log_count(content_pairs.min(8) as u32) * 2.0,
                    log_count(mask.count_ones().min(10)),
                    if answer_type.is_any() {
                        answer_type.found_in(input, terms, index, matches) * 2.0 - 1.0
                    } else {
                        0.0
                    },
                    ratio(
                        tokens.iter().filter(|&&id| matches.bit(id) != 0).count() as u32,
                        tokens.len() as u32,
                    ) * 2.0,
                ]);
                earlier |= mask;
            }
        }
        rows
    }
}

/// Spreads each score to both sides within its source, decaying by `decay` per sentence.
fn smooth(scores: &[f32], decay: f32, sources: &[Range<usize>]) -> Vec<f32> {
    let mut smoothed = vec![0.0; scores.len()];
    for source in sources {
        let (mut forward, mut backward) = (0.0, 0.0);
        for (ahead, behind) in source.clone().zip(source.clone().rev()) {
            // Squaring makes one good match outweigh many weak ones. The small constant avoids subnormal numbers,
            // which are slow.
            forward = forward * decay + scores[ahead].powi(2) + 1e-12;
            smoothed[ahead] += forward;
            smoothed[behind] += backward * decay;
            backward = backward * decay + scores[behind].powi(2) + 1e-12;
        }
    }
    scale_to_one(&mut smoothed);
    smoothed
}
