//! Key phrases, ranked by the same term probabilities that `auto` uses.

use gistr_text::{Kind, scan_terms};
use rustc_hash::FxHashMap;

use super::readability::{Flaw, is_filler_word};
use super::{Coverage, Model, Salience, flaw_of, is_notice};
use crate::input::{Input, NONE};
use crate::select::ranking;
use crate::terms::TermId;
use crate::unwrap_lines;

const MAX_WORDS: usize = 3;

struct Candidate {
    /// The phrase's terms, padded with `NONE`.
    terms: [TermId; MAX_WORDS],
    /// The signs that end it, as in `C++` or `F#`. They are no part of a term, and tell such names apart.
    signs: &'static str,
    count: u32,
    /// How many occurrences were a whole run of content words, and not part of a longer one.
    whole: u32,
    /// How many occurrences looked like an English verb or adverb, by their ending or neighbours.
    verb_like: u32,
    /// The source and byte range of its first occurrence.
    first: (usize, std::ops::Range<usize>),
}

impl Candidate {
    fn terms(&self) -> impl Iterator<Item = TermId> + Clone {
        self.terms.into_iter().take_while(|&id| id != NONE)
    }
}

/// Returns up to `count` phrases and their scores, best first. A phrase is skipped if it contains a better one, or owes
/// most of its score to the terms of one.
pub fn keywords(input: &Input<'_>, model: &Model, count: usize) -> Vec<(String, f32)> {
    if input.sentences.is_empty() {
        return Vec::new();
    }
    let salience = Salience::new(input, model);
    let (features, coverage) = (&salience.features, Coverage::new(&salience));
    let term_score = |id: usize| {
        coverage.probability_of(id as u32)
            * (features.idfs[id].clamp(0.5, 6.0) / 6.0)
            * (features.term_stats[id].count as f32).powf(0.3)
    };
    let term_scores: Vec<f32> = (0..features.terms.len())
        .map(|id| if features.terms.is_stop_word(id as u32) { 0.0 } else { term_score(id) })
        .collect();
    // Only phrases with one of the best terms can win, which bounds the candidates of a long input.
    let floor = ranking(&term_scores)
        .get(count.saturating_mul(20).max(500))
        .map_or(0.0, |&id| term_scores[id as usize]);
    let median = ranking(&term_scores).get(count / 2).map_or(0.0, |&id| term_scores[id as usize]);
    let candidates = candidates(&salience, |ids| ids.iter().any(|&id| term_scores[id as usize] >= floor));

    let text_of =
        |candidate: &Candidate| &input.documents[candidate.first.0].text()[candidate.first.1.clone()];
    let score = |candidate: &Candidate| {
        // A term's score is discounted by how rarely it occurs within this phrase.
        let part = |id: TermId| {
            // A lone letter is a stop word, but not as the `F` of `F#`.
            (if candidate.signs.is_empty() {
                term_scores[id as usize]
            } else {
                term_score(id as usize).max(median)
            }) * (candidate.count as f32 / features.term_stats[id as usize].count as f32).sqrt()
        };
        let (length, text) = (candidate.terms().count() as f32, text_of(candidate));
        let completeness = 0.5 + 0.5 * candidate.whole as f32 / candidate.count as f32;
        let is_one_off = candidate.count == 1 && length > 1.0;
        let noun_like = 1.0 - 0.8 * (2.0 * candidate.verb_like as f32 / candidate.count as f32).min(1.0);
        let is_name = text.split(' ').all(|word| word.starts_with(char::is_uppercase));
        let discount = if is_name { 1.0 } else { noun_like * if is_one_off { 0.7 } else { 1.0 } };
        candidate.terms().map(part).sum::<f32>() / length.powf(0.25) * completeness * discount
    };
    let scores: Vec<f32> = candidates.iter().map(score).collect();

    let mut phrases = Vec::new();
    let mut chosen_with: FxHashMap<TermId, Vec<&Candidate>> = FxHashMap::default();
    for index in ranking(&scores).into_iter().map(|index| index as usize) {
        let candidate = &candidates[index];
        let overlaps = |other: &&Candidate| {
            let shared = candidate.terms().filter(|id| other.terms.contains(id));
            let term_score = |id: TermId| term_scores[id as usize];
            let is_other_name =
                candidate.signs != other.signs && candidate.terms().last() == other.terms().last();
            !is_other_name
                && (shared.clone().count() == other.terms().count()
                    || shared.map(term_score).sum::<f32>()
                        > 0.7 * candidate.terms().map(term_score).sum::<f32>())
        };
        if phrases.len() < count
            && !candidate.terms().filter_map(|id| chosen_with.get(&id)).flatten().any(overlaps)
        {
            candidate.terms().for_each(|id| chosen_with.entry(id).or_default().push(candidate));
            let mut text = String::new();
            unwrap_lines(text_of(candidate), &mut text);
            phrases.push((text, scores[index]));
        }
    }
    phrases
}

/// Returns every run of up to three content words with only a space between them. Words that are joined by a hyphen or
/// similar are never split.
fn candidates(salience: &Salience<'_>, is_promising: impl Fn(&[TermId]) -> bool) -> Vec<Candidate> {
    let (input, terms) = (salience.features.input, salience.features.terms);
    let is_menu = |index: usize| {
        input.sentences[index].kind == Kind::Prose && flaw_of(salience, index) == Some(Flaw::Junk)
    };
    let mut all: Vec<Candidate> = Vec::new();
    let mut indices: FxHashMap<([TermId; MAX_WORDS], &str), usize> = FxHashMap::default();
    for (index, sentence) in input.sentences.iter().enumerate() {
        let is_text = sentence.kind == Kind::Heading
            || sentence.kind.is_body()
                && (sentence.kind != Kind::Code || input.document_of(sentence).structure().is_some());
        if !is_text || is_notice(salience, index) || is_menu(index) {
            continue;
        }
        let (document, speech) = (input.document_of(sentence), input.span_without_speaker(sentence));
        let (text, ids) = (document.text(), terms.of_sentence(index));
        let mut spans = Vec::with_capacity(ids.len());
        scan_terms(document.slice(sentence.span), terms.language_of(document), |term| {
            spans.push(
                sentence.span.start as usize + term.range.start
                    ..sentence.span.start as usize + term.range.end,
            );
        });
        let gap = |at: usize| {
            spans
                .get(at.wrapping_sub(1))
                .zip(spans.get(at))
                .map(|(before, after)| &text[before.end..after.start])
        };
        let is_joined = |at: usize| {
            gap(at).is_some_and(|gap| {
                !gap.is_empty()
                    && gap.is_ascii()
                    && !gap.contains(char::is_whitespace)
                    && !matches!(gap, "'" | "--")
            })
        };
        let signs = |at: usize| signs_after(&text[spans[at].clone()], &text[spans[at].end..]);
        let is_topical = |at: usize| {
            !signs(at).is_empty()
                || (!terms.is_stop_word(ids[at]) && !is_filler_word(&text[spans[at].clone()]))
        };
        let content =
            Vec::from_iter((0..ids.len()).map(|at| is_topical(at) || is_joined(at) || is_joined(at + 1)));
        let is_content = |at: usize| content.get(at) == Some(&true);
        let continues = |at: usize| {
            is_content(at.wrapping_sub(1))
                && is_content(at)
                && gap(at).is_some_and(|gap| gap == "-" || gap.trim().is_empty())
        };
        for first in (0..ids.len())
            .filter(|&at| is_content(at) && !is_joined(at) && spans[at].start >= speech.start as usize)
        {
            for end in (first + 1..=ids.len().min(first + MAX_WORDS))
                .take_while(|&end| end == first + 1 || continues(end - 1))
            {
                let signs = signs(end - 1);
                let has_dot =
                    text[..spans[first].start].ends_with(" .") && text[spans[first].clone()].len() > 1;
                let bytes = spans[first].start - usize::from(has_dot)..spans[end - 1].end + signs.len();
                let splits_a_quantity = continues(end)
                    && text[spans[end - 1].clone()].starts_with(char::is_numeric)
                    && end - first > 1;
                let is_weak = || {
                    !is_promising(&ids[first..end])
                        || text[bytes.clone()].chars().filter(|c| c.is_alphabetic()).nth(1).is_none()
                };
                if is_joined(end) || splits_a_quantity || (signs.is_empty() && is_weak()) {
                    continue;
                }
                let key = std::array::from_fn(|at| ids[first..end].get(at).copied().unwrap_or(NONE));
                let at = *indices.entry((key, signs)).or_insert_with(|| {
                    all.push(Candidate {
                        terms: key,
                        signs,
                        count: 0,
                        whole: 0,
                        verb_like: 0,
                        first: (sentence.source as usize, bytes),
                    });
                    all.len() - 1
                });
                let word = |at: usize| spans.get(at).map_or("", |span| &text[span.clone()]);
                let takes_object = gap(end) == Some(" ")
                    && matches!(word(end), "a" | "an" | "the" | "his" | "her" | "their" | "its");
                let is_verb_form = word(end - 1).ends_with("ed") && !word(end - 1).ends_with("eed")
                    || word(end - 1).ends_with("ly");
                let is_participle = end > first + 1
                    && (word(first).ends_with("ing") || word(first).ends_with("ed"))
                    && !matches!(word(first.wrapping_sub(1)), "a" | "the");
                let has_speech_verb = (first..end).any(|at| matches!(word(at), "said" | "says" | "told"));
                let follows_auxiliary =
                    matches!(word(first.wrapping_sub(1)), "will" | "would" | "can" | "could" | "not");
                all[at].verb_like += u32::from(
                    takes_object || is_verb_form || is_participle || has_speech_verb || follows_auxiliary,
                );
                all[at].count += 1;
                all[at].whole += u32::from(!continues(first) && !continues(end));
            }
        }
    }
    all
}

/// The signs at the start of `rest` that belong to the name before them.
fn signs_after(word: &str, rest: &str) -> &'static str {
    let ends_name = |signs: &&str| {
        rest.strip_prefix(signs)
            .is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || "+#".contains(c)))
    };
    let is_name = word.starts_with(char::is_uppercase) && word.ends_with(char::is_alphabetic);
    ["++", "+", "#"].into_iter().find(|signs| is_name && ends_name(signs)).unwrap_or_default()
}
