//! Key phrases, from the same chances that `auto` picks by.

use gistr_text::{Kind, scan_terms};
use rustc_hash::FxHashMap;

use super::readability::Flaw;
use super::{Coverage, Model, Salience, flaw_of, is_notice};
use crate::input::{Input, NONE};
use crate::select::ranking;
use crate::terms::TermId;
use crate::unwrap_lines;

const LONGEST: usize = 3;

struct Candidate {
    /// Padded with `NONE`.
    terms: [TermId; LONGEST],
    count: u32,
    /// Of those, how many were a whole run of content words, and not a piece of a longer one.
    whole: u32,
    /// And how many looked like an English verb or adverb, by ending or neighbours.
    like_a_verb: u32,
    /// Where it first stands: a source, and bytes there.
    first: (usize, std::ops::Range<usize>),
}

impl Candidate {
    fn terms(&self) -> impl Iterator<Item = TermId> + Clone {
        self.terms.into_iter().take_while(|&id| id != NONE)
    }
}

/// Up to `count` phrases and their scores, best first. None contains a better one, or owes most of its worth to one.
pub fn keywords(input: &Input<'_>, model: &Model, count: usize) -> Vec<(String, f32)> {
    if input.sentences.is_empty() {
        return Vec::new();
    }
    let salience = Salience::new(input, model);
    let (features, coverage) = (&salience.features, Coverage::new(&salience));
    let worth = |id: usize| {
        coverage.chance_of(id as u32)
            * (features.rarities[id].clamp(0.5, 6.0) / 6.0)
            * (features.term_stats[id].count as f32).powf(0.3)
    };
    let worths: Vec<f32> = (0..features.terms.len())
        .map(|id| if features.terms.is_stop_word(id as u32) { 0.0 } else { worth(id) })
        .collect();
    // Only phrases with one of the best terms can win, which bounds the candidates of a long input.
    let floor =
        ranking(&worths).get(count.saturating_mul(20).max(500)).map_or(0.0, |&id| worths[id as usize]);
    let candidates = candidates(&salience, |ids| ids.iter().any(|&id| worths[id as usize] >= floor));

    let text_of =
        |candidate: &Candidate| &input.documents[candidate.first.0].text()[candidate.first.1.clone()];
    let score = |candidate: &Candidate| {
        // A term counts toward a phrase as far as it is found in that phrase.
        let part = |id: TermId| {
            worths[id as usize]
                * (candidate.count as f32 / features.term_stats[id as usize].count as f32).sqrt()
        };
        let (length, text) = (candidate.terms().count() as f32, text_of(candidate));
        let standing = 0.5 + 0.5 * candidate.whole as f32 / candidate.count as f32;
        let is_chance_meeting = candidate.count == 1 && length > 1.0;
        let like_a_noun = 1.0 - 0.8 * (2.0 * candidate.like_a_verb as f32 / candidate.count as f32).min(1.0);
        let is_name = text.split(' ').all(|word| word.starts_with(char::is_uppercase));
        let doubt = if is_name { 1.0 } else { like_a_noun * if is_chance_meeting { 0.7 } else { 1.0 } };
        candidate.terms().map(part).sum::<f32>() / length.powf(0.25) * standing * doubt
    };
    let scores: Vec<f32> = candidates.iter().map(score).collect();

    let mut phrases = Vec::new();
    let mut chosen_with: FxHashMap<TermId, Vec<&Candidate>> = FxHashMap::default();
    for index in ranking(&scores).into_iter().map(|index| index as usize) {
        let candidate = &candidates[index];
        let is_near = |other: &&Candidate| {
            let shared = candidate.terms().filter(|id| other.terms.contains(id));
            let worth = |id: TermId| worths[id as usize];
            shared.clone().count() == other.terms().count()
                || shared.map(worth).sum::<f32>() > 0.7 * candidate.terms().map(worth).sum::<f32>()
        };
        if phrases.len() < count
            && !candidate.terms().filter_map(|id| chosen_with.get(&id)).flatten().any(is_near)
        {
            candidate.terms().for_each(|id| chosen_with.entry(id).or_default().push(candidate));
            let mut text = String::new();
            unwrap_lines(text_of(candidate), &mut text);
            phrases.push((text, scores[index]));
        }
    }
    phrases
}

/// Every stretch of up to three content words with nothing but a space between them. Words that a
/// hyphen or the like ties together are never parted.
fn candidates(salience: &Salience<'_>, is_promising: impl Fn(&[TermId]) -> bool) -> Vec<Candidate> {
    let (input, terms) = (salience.features.input, salience.features.terms);
    let is_menu = |index: usize| {
        input.sentences[index].kind == Kind::Prose && flaw_of(salience, index) == Some(Flaw::Junk)
    };
    let mut all: Vec<Candidate> = Vec::new();
    let mut indices: FxHashMap<[TermId; LONGEST], usize> = FxHashMap::default();
    for (index, sentence) in input.sentences.iter().enumerate() {
        let is_text =
            sentence.kind == Kind::Heading || sentence.kind.is_body() && sentence.kind != Kind::Code;
        if !is_text || is_notice(salience, index) || is_menu(index) {
            continue;
        }
        let (document, speech) = (input.document_of(sentence), input.speech_of(sentence));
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
        let is_tied = |at: usize| {
            gap(at).is_some_and(|gap| {
                !gap.is_empty()
                    && gap.is_ascii()
                    && !gap.contains(char::is_whitespace)
                    && !matches!(gap, "'" | "--")
            })
        };
        let is_content = |at: usize| {
            ids.get(at).is_some_and(|&id| !terms.is_stop_word(id) || is_tied(at) || is_tied(at + 1))
        };
        let runs_on = |at: usize| {
            is_content(at.wrapping_sub(1))
                && is_content(at)
                && gap(at).is_some_and(|gap| gap == "-" || gap.trim().is_empty())
        };
        for first in (0..ids.len())
            .filter(|&at| is_content(at) && !is_tied(at) && spans[at].start >= speech.start as usize)
        {
            for end in (first + 1..=ids.len().min(first + LONGEST))
                .take_while(|&end| end == first + 1 || runs_on(end - 1))
            {
                let bytes = spans[first].start..spans[end - 1].end;
                let parts_a_quantity = runs_on(end)
                    && text[spans[end - 1].clone()].starts_with(char::is_numeric)
                    && end - first > 1;
                if is_tied(end)
                    || parts_a_quantity
                    || !is_promising(&ids[first..end])
                    || text[bytes.clone()].chars().filter(|c| c.is_alphabetic()).nth(1).is_none()
                {
                    continue;
                }
                let key = std::array::from_fn(|at| ids[first..end].get(at).copied().unwrap_or(NONE));
                let at = *indices.entry(key).or_insert_with(|| {
                    all.push(Candidate {
                        terms: key,
                        count: 0,
                        whole: 0,
                        like_a_verb: 0,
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
                all[at].like_a_verb += u32::from(
                    takes_object || is_verb_form || is_participle || has_speech_verb || follows_auxiliary,
                );
                all[at].count += 1;
                all[at].whole += u32::from(!runs_on(first) && !runs_on(end));
            }
        }
    }
    all
}
