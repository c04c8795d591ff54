//! How a sentence's words overlap with those of its headings, its neighbours and the rest of the text.

use super::outline::{Position, Section};
use crate::input::NONE;
use crate::salience::{Salience, log_count, ratio};

/// Only so many of a sentence's tokens are compared.
const MAX_TOKENS: usize = 80;

pub(super) const OVERLAPS: usize = 9;
pub(super) const TOPICS: usize = 5;

/// What the features need of a term, in one place. All of it is 0 for a stop word.
#[derive(Clone, Copy, Default)]
struct Term {
    idf: f32,
    /// The offset of its first occurrence, plus one, if it occurs three times or more.
    introduced_at: u32,
    is_content: bool,
    in_title: bool,
    in_heading: bool,
    is_single: bool,
}

pub(super) struct Overlaps<'a> {
    salience: &'a Salience<'a>,
    terms: Vec<Term>,
    title_terms: u32,
}

impl<'a> Overlaps<'a> {
    /// `headings` has the index of each sentence that is one.
    pub fn new(salience: &'a Salience<'a>, headings: &[u32]) -> Self {
        let (input, all) = (salience.input(), salience.input().terms());
        let mut terms = Vec::from_iter((0..).zip(&all.info).map(|(id, info)| {
            let (is_content, count) = (!info.is_stop_word, salience.count(id));
            Term {
                idf: salience.idf(id) * f32::from(is_content),
                introduced_at: (info.first.1.start + 1) * u32::from(is_content & (count >= 3)),
                is_content,
                is_single: is_content & (count == 1),
                ..Term::default()
            }
        }));
        for &id in headings.iter().flat_map(|&heading| all.of_sentence(heading as usize)) {
            terms[id as usize].in_heading = !all.is_stop_word(id);
        }
        let first_heading = headings.first().filter(|&&heading| heading < 8);
        let first_heading = first_heading.map(|&heading| all.of_sentence(heading as usize).to_vec());
        let mut title = all.query_terms(input).or(first_heading).unwrap_or_default();
        title.retain(|&id| !all.is_stop_word(id));
        title.iter().for_each(|&id| terms[id as usize].in_title = true);
        Self { salience, terms, title_terms: title.len() as u32 }
    }

    /// Returns the features of each sentence.
    pub fn of_sentences(&self, sections: &[Section], positions: &[Position]) -> Vec<[f32; OVERLAPS]> {
        let input = self.salience.input();
        let ids_of = |at: usize| {
            let ids = if at < positions.len() { input.terms().of_sentence(at) } else { &[] };
            &ids[..ids.len().min(MAX_TOKENS)]
        };
        // For each content term, the last sentence that had it.
        let mut last = vec![NONE; self.terms.len()];
        let of_sentence = |index: usize| {
            let start = input.sentences[index].span.start;
            let (mut length, mut in_title, mut in_heading, mut introduced, mut single, mut idf) =
                (0, 0, 0, 0, 0, 0.0);
            for &id in ids_of(index) {
                let term = &self.terms[id as usize];
                last[id as usize] = if term.is_content { index as u32 } else { NONE };
                length += u32::from(term.is_content);
                in_title += u32::from(term.in_title);
                in_heading += u32::from(term.in_heading);
                introduced += u32::from(term.introduced_at > start);
                single += u32::from(term.is_single);
                idf += term.idf;
            }
            let shared_with = |at: usize| {
                let (mut shared, mut content) = (0, 0);
                for &id in ids_of(at) {
                    shared += u32::from(last[id as usize] == index as u32);
                    content += u32::from(self.terms[id as usize].is_content);
                }
                ratio(shared, content + 1)
            };
            let section = &sections[positions[index].section as usize];
            [
                ratio(in_title, self.title_terms + 1).min(1.0),
                ratio(in_heading, length + 2),
                shared_with(section.heading as usize),
                shared_with(sections[section.parent as usize].heading as usize),
                shared_with(index.wrapping_sub(1)),
                shared_with(index + 1),
                log_count(introduced),
                ratio(single, length + 2),
                idf / (length + 1) as f32 / 4.0,
            ]
        };
        (0..positions.len()).map(of_sentence).collect()
    }

    /// For each sentence: the weight of its terms that the next few sentences use, and that the last few did; the weight
    /// of those that start a topic; how much the whole text uses its terms; and their total weight.
    pub fn topics(&self) -> Vec<[f32; TOPICS]> {
        const WINDOW: u32 = 8;
        let (terms, count) = (self.salience.input().terms(), self.salience.input().sentences.len());
        let mut all = vec![[0.0; TOPICS]; count];
        // For each term, the last sentence that had it, and whether it was new to that one's neighbourhood.
        let mut last = vec![(NONE, false); terms.len()];
        for index in 0..count as u32 {
            let (mut recent, mut used, mut total) = (0.0, 0.0, 0.0);
            // A stop word and a repeat get no weight, which is faster than an unpredictable branch.
            for &id in terms.of_sentence(index as usize) {
                let (before, was_new) = last[id as usize];
                let weight = self.terms[id as usize].idf * f32::from(before != index);
                let is_near = (before != NONE) & (index.wrapping_sub(before) <= WINDOW);
                let (near_weight, earlier) =
                    (weight * f32::from(is_near), if is_near { before } else { index });
                all[earlier as usize][0] += near_weight;
                all[earlier as usize][2] += near_weight * f32::from(was_new);
                recent += near_weight;
                used += weight * log_count(self.salience.count(id) - 1);
                total += weight;
                last[id as usize] = (index, (before == index) & was_new | !is_near);
            }
            let own = &mut all[index as usize];
            (own[1], own[3], own[4]) = (recent, used, total);
        }
        let mean_use = all.iter().map(|own| own[3]).sum::<f32>() / count as f32 + 1e-6;
        for [after, before, started, used, total] in &mut all {
            [after, before, started].into_iter().for_each(|weight| *weight /= *total + 8.0);
            (*used, *total) = ((*used / mean_use).min(9.0).sqrt(), (*total / 30.0).min(9.0).sqrt());
        }
        all
    }
}
