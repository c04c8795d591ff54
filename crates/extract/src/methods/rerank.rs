//! A cross-encoder (Nogueira & Cho 2019) reads the query with each passage, and then with each sentence of the
//! best passages. A sentence's chance of holding the answer comes from both scores and from `auto`'s, which also
//! says which passages of a long input are read at all. The weights were chosen on validation rows.

use std::ops::Range;

use super::auto;
use crate::input::NONE;
use crate::pretrained::{Pretrained, plain, plain_sentences};
use crate::select::{Selection, ranking};
use crate::{Error, Granularity, Input, Settings};

/// The length of the passages that rerankers are trained on, in words.
const PASSAGE: usize = 130;
const SHORT: usize = 40;
/// The fewest passages that are read, and the fewest whose sentences are. A large budget raises both.
const SHORTLIST: usize = 40;
const READ_CLOSELY: usize = 5;
const MOST_PASSAGES: usize = 400;

const PASSAGE_WEIGHT: f32 = 0.4;
const SENTENCE_WEIGHT: f32 = 0.4;
const AUTO_WEIGHT: f32 = 0.3;
/// How far a sentence that is not read by itself is taken to be under its passage.
const UNREAD: f32 = 5.0;
/// Words are also taken from sentences that are many times less likely than the best.
const FLATTENING: f32 = 3.0;

pub(super) fn run(
    input: &Input<'_>,
    settings: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let query = plain(input.context.query.or(input.context.title).ok_or(Error::NoQuery("rerank"))?);
    let salience = auto::salience(input, settings);
    let logits = sentence_logits(input, model, &query, &salience.best_chances(), selection)?;
    if input.granularity == Granularity::Word {
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        let worths = logits.iter().map(|logit| ((logit - best) / FLATTENING).exp()).collect();
        auto::take_words(input, &salience, Some((ranking(&logits), worths)), selection);
        return Ok(());
    }
    let score = |&unit: &u32| {
        logits[input.sentence_range(&input.units[unit as usize])].iter().copied().fold(f32::MIN, f32::max)
    };
    selection.take_by_score(&input.body.iter().map(score).collect::<Vec<_>>());
    Ok(())
}

/// The logarithm of each sentence's chance of holding the answer, up to a constant.
fn sentence_logits(
    input: &Input<'_>,
    model: &dyn Pretrained,
    query: &str,
    chances: &[f32],
    selection: &Selection<'_>,
) -> Result<Vec<f32>, Error> {
    let passages = passages(input);
    let in_budget = passages_in_budget(input, passages.len(), selection);
    let best = |scores: &[f32], count: usize| ranking(scores).into_iter().take(count.min(MOST_PASSAGES));
    let judge = |stretches: &[Range<usize>]| {
        let texts: Vec<_> = stretches.iter().map(|sentences| in_context(input, sentences.clone())).collect();
        model.score_passages(query, &texts)
    };
    let promise: Vec<f32> = passages.iter().map(|passage| chances[passage.clone()].iter().sum()).collect();
    let shortlist: Vec<_> =
        best(&promise, SHORTLIST.max(3 * in_budget)).map(|at| passages[at as usize].clone()).collect();
    let passage_scores = judge(&shortlist)?;
    let closer =
        best(&passage_scores, READ_CLOSELY.max(2 * in_budget)).map(|at| shortlist[at as usize].clone());
    let closer: Vec<_> = closer.filter(|passage| passage.len() > 1).flatten().map(|at| at..at + 1).collect();
    let sentence_scores = judge(&closer)?;

    let least = passage_scores.iter().copied().reduce(f32::min).unwrap_or(0.0);
    let mut scores = vec![(least, least - UNREAD); input.sentences.len()];
    for (passage, &score) in shortlist.iter().zip(&passage_scores) {
        scores[passage.clone()].fill((score, if passage.len() > 1 { score - UNREAD } else { score }));
    }
    closer.iter().zip(sentence_scores).for_each(|(sentence, score)| scores[sentence.start].1 = score);
    // Where the text has none of the query's words, `auto` only likes what comes first.
    let is_matched = input.terms().focus(input).is_some_and(|terms| !terms.is_empty());
    let auto_weight = if is_matched { AUTO_WEIGHT } else { 0.0 };
    let logit = |((passage, sentence), chance): ((f32, f32), &f32)| {
        PASSAGE_WEIGHT * passage + SENTENCE_WEIGHT * sentence + auto_weight * chance.max(1e-20).ln()
    };
    Ok(scores.into_iter().zip(chances).map(logit).collect())
}

fn words(input: &Input<'_>, sentences: Range<usize>) -> usize {
    sentences.map(|at| input.terms().sentence_range(at).len()).sum()
}

/// The body's paragraphs, as ranges of sentences. Short ones under one heading are joined, and long ones cut evenly.
fn passages(input: &Input<'_>) -> Vec<Range<usize>> {
    let section = |at: usize| input.sentences.get(at).map(|s| (s.source, s.heading, s.kind.is_body()));
    let (mut passages, mut start, mut held) = (Vec::new(), 0, 0);
    for (at, sentence) in input.sentences.iter().enumerate() {
        held += words(input, at..at + 1);
        if section(at) != section(at + 1)
            || held >= SHORT && input.sentences[at + 1].paragraph != sentence.paragraph
        {
            if sentence.kind.is_body() {
                cut_evenly(input, start..at + 1, &mut passages);
            }
            (start, held) = (at + 1, 0);
        }
    }
    passages
}

fn cut_evenly(input: &Input<'_>, sentences: Range<usize>, passages: &mut Vec<Range<usize>>) {
    let total = words(input, sentences.clone()).max(1);
    let (size, mut start, mut held) = (total.div_ceil(total.div_ceil(PASSAGE)), sentences.start, 0);
    for at in sentences.clone() {
        held += words(input, at..at + 1);
        if held >= size || at + 1 == sentences.end {
            passages.push(start..at + 1);
            (start, held) = (at + 1, 0);
        }
    }
}

/// About how many of the input's `count` passages the budget holds.
fn passages_in_budget(input: &Input<'_>, count: usize, selection: &Selection<'_>) -> usize {
    let budgets: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
    ((count as f32 / budgets.max(1.0)).round() as usize).min(selection.slots().unwrap_or(count))
}

/// `sentences` after their source's title and their heading, which often name what they only point at.
fn in_context(input: &Input<'_>, sentences: Range<usize>) -> String {
    /// Past this many bytes it is no title, and would drown what it stands over.
    const LONGEST: usize = 300;
    let first = &input.sentences[sentences.start];
    let title = input.context.source_titles.get(first.source as usize).copied().flatten().map(plain);
    let heading = (first.heading != NONE)
        .then(|| plain_sentences(input, &input.sentences[first.heading as usize..][..1]));
    let above = title.into_iter().chain(heading).filter(|text| text.len() <= LONGEST);
    let above = above.map(|text| format!("{}: ", text.trim_start_matches(['#', ' '])));
    above.chain([plain_sentences(input, &input.sentences[sentences])]).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::methods::testing::*;

    /// Notes what it reads, and gives 10 for each of "Voss" and "noon".
    #[derive(Default)]
    struct Judge(Mutex<Vec<String>>);

    impl Pretrained for Judge {
        fn score_passages(&self, _: &str, passages: &[String]) -> Result<Vec<f32>, Error> {
            self.0.lock().unwrap().extend_from_slice(passages);
            let score = |text: &String| ["Voss", "noon"].iter().filter(|word| text.contains(**word)).count();
            Ok(passages.iter().map(|text| 10.0 * score(text) as f32).collect())
        }
    }

    #[test]
    fn a_sentence_gains_from_its_passage() {
        let filler = "Gulls nest along the quay all summer. ".repeat(7);
        let text = format!("He leaves at noon. {filler}\n\nVoss runs the ferry. She sails at noon. {filler}");
        for granularity in [Granularity::Sentence, Granularity::Word] {
            let ranked = ranked_by(&Judge::default(), "rerank", granularity, &text, Some("when?"));
            let place = |word: &str| ranked.iter().position(|(text, _)| text.contains(word)).unwrap();
            assert!(place("sails") < place("leaves"), "{ranked:?}");
        }
    }

    #[test]
    fn a_sentence_is_read_with_its_speaker() {
        let (judge, text) =
            (Judge::default(), "Ann: Hello. I walk.\nBob: Hi. I drive.\nAnn: Good.\nBob: Bye.");
        ranked_by(&judge, "rerank", Granularity::Sentence, text, Some("How does Bob travel?"));
        assert!(judge.0.lock().unwrap().contains(&"Bob: I drive.".to_owned()));
    }

    #[test]
    fn only_a_shortlist_of_a_long_input_is_read() {
        let paragraph =
            |n: usize| format!("Crate {n} went to the shed {}.\n\n", "and back again ".repeat(15));
        let text: String =
            (0..MOST_PASSAGES + 50).map(paragraph).chain(["The ferry sails at noon.".to_owned()]).collect();
        let judge = Judge::default();
        let ranked =
            ranked_by(&judge, "rerank", Granularity::Sentence, &text, Some("When does the ferry sail?"));
        assert_eq!((ranked[0].0.as_str(), ranked.len()), ("The ferry sails at noon.", MOST_PASSAGES + 51));
        assert_eq!(judge.0.lock().unwrap().len(), MOST_PASSAGES);
    }
}
