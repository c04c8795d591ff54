//! A cross-encoder (Nogueira & Cho 2019) scores the query against each passage, and then against each sentence of the
//! best passages. A sentence's probability of containing the answer combines both scores with `auto`'s, which also
//! selects the passages of a long input that are scored at all. The weights were chosen on validation rows.

use std::collections::BTreeSet;
use std::ops::Range;

use super::auto::{self, Sentences};
use crate::answers::Depth;
use crate::input::NONE;
use crate::pretrained::{Pretrained, normalized, normalized_sentences};
use crate::select::{Selection, ranking};
use crate::{Error, Granularity, Input, Settings};

/// The length of the passages that rerankers are trained on, in words.
const PASSAGE_WORDS: usize = 130;
const MIN_PASSAGE_WORDS: usize = 40;
/// The minimum numbers of passages that are scored, and whose sentences are scored too. A large budget raises both.
const MIN_PASSAGES: usize = 20;
const MIN_SENTENCE_SCORED_PASSAGES: usize = 5;
const MAX_PASSAGES: usize = 400;
/// This many of the sentences that `auto` finds likeliest are scored too, whatever their passages' scores.
const AUTO_SENTENCES: usize = 12;

const PASSAGE_WEIGHT: f32 = 0.4;
const SENTENCE_WEIGHT: f32 = 0.4;
const AUTO_WEIGHT: f32 = 0.3;
/// A sentence that is not scored by itself gets its passage's score minus this.
const UNSCORED_PENALTY: f32 = 5.0;
/// A softmax temperature, so that words are also taken from sentences that are much less likely than the best.
const TEMPERATURE: f32 = 3.0;

pub(super) fn run(
    input: &Input<'_>,
    settings: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let query = normalized(input.context.query.or(input.context.title).ok_or(Error::NoQuery("rerank"))?);
    let salience = auto::salience(input, settings);
    let answers = auto::answers(input, &salience, settings, Depth::Encoder);
    let probs = answers.as_ref().map_or_else(|| salience.best_probs(), |answers| answers.probs.clone());
    // If `auto` goes by words and the text has none of the query's, it only prefers what comes first.
    let is_informed = answers.as_ref().is_some_and(|answers| answers.depth > Depth::Lexical)
        || input.terms().query_terms(input).is_some_and(|terms| !terms.is_empty());
    let logits = sentence_logits(input, model, &query, &probs, is_informed, selection)?;
    answers.into_iter().for_each(|answers| selection.set_answers(answers.with_logits(&logits)));
    if input.granularity == Granularity::Word {
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        let utilities = logits.iter().map(|logit| ((logit - best) / TEMPERATURE).exp()).collect();
        auto::take_words(input, &salience, Sentences::Ranked(ranking(&logits), utilities), selection);
        return Ok(());
    }
    let score = |&unit: &u32| {
        logits[input.sentence_range(&input.units[unit as usize])].iter().copied().fold(f32::MIN, f32::max)
    };
    selection.take_by_score(&input.body.iter().map(score).collect::<Vec<_>>());
    Ok(())
}

/// Returns the log-probability that each sentence contains the answer, up to a constant.
fn sentence_logits(
    input: &Input<'_>,
    model: &dyn Pretrained,
    query: &str,
    probs: &[f32],
    is_informed: bool,
    selection: &Selection<'_>,
) -> Result<Vec<f32>, Error> {
    let passages = passages(input);
    let in_budget = passages_in_budget(input, passages.len(), selection);
    let best = |scores: &[f32], count: usize| ranking(scores).into_iter().take(count.min(MAX_PASSAGES));
    let reranker = |ranges: &[Range<usize>]| {
        let texts: Vec<_> = ranges.iter().map(|sentences| in_context(input, sentences.clone())).collect();
        model.score_passages(query, &texts)
    };
    let priors: Vec<f32> = passages.iter().map(|passage| probs[passage.clone()].iter().sum()).collect();
    let shortlist: Vec<_> =
        best(&priors, MIN_PASSAGES.max(3 * in_budget)).map(|at| passages[at as usize].clone()).collect();
    let passage_scores = reranker(&shortlist)?;
    let top_sentences = best(&passage_scores, MIN_SENTENCE_SCORED_PASSAGES.max(2 * in_budget))
        .map(|at| shortlist[at as usize].clone());
    let favourites = best(probs, AUTO_SENTENCES).map(|at| at as usize);
    let is_in_long_passage =
        |at: &usize| shortlist.iter().any(|passage| passage.len() > 1 && passage.contains(at));
    let top_sentences: BTreeSet<_> =
        top_sentences.flatten().chain(favourites).filter(is_in_long_passage).collect();
    let top_sentences = Vec::from_iter(top_sentences.into_iter().map(|at| at..at + 1));
    let sentence_scores = reranker(&top_sentences)?;

    let min_score = passage_scores.iter().copied().reduce(f32::min).unwrap_or(0.0);
    let mut scores = vec![(min_score, min_score - UNSCORED_PENALTY); input.sentences.len()];
    for (passage, &score) in shortlist.iter().zip(&passage_scores) {
        scores[passage.clone()]
            .fill((score, if passage.len() > 1 { score - UNSCORED_PENALTY } else { score }));
    }
    top_sentences.iter().zip(sentence_scores).for_each(|(sentence, score)| scores[sentence.start].1 = score);
    let auto_weight = if is_informed { AUTO_WEIGHT } else { 0.0 };
    let logit = |((passage, sentence), probability): ((f32, f32), &f32)| {
        PASSAGE_WEIGHT * passage + SENTENCE_WEIGHT * sentence + auto_weight * probability.max(1e-20).ln()
    };
    Ok(scores.into_iter().zip(probs).map(logit).collect())
}

fn words(input: &Input<'_>, sentences: Range<usize>) -> usize {
    sentences.map(|at| input.terms().sentence_range(at).len()).sum()
}

/// The body's paragraphs, as ranges of sentences. Short ones under one heading are joined, and long ones cut evenly.
fn passages(input: &Input<'_>) -> Vec<Range<usize>> {
    let section = |at: usize| input.sentences.get(at).map(|s| (s.source, s.heading, s.kind.is_body()));
    let (mut passages, mut start, mut length) = (Vec::new(), 0, 0);
    for (at, sentence) in input.sentences.iter().enumerate() {
        length += words(input, at..at + 1);
        if section(at) != section(at + 1)
            || length >= MIN_PASSAGE_WORDS && input.sentences[at + 1].paragraph != sentence.paragraph
        {
            if sentence.kind.is_body() {
                cut_evenly(input, start..at + 1, &mut passages);
            }
            (start, length) = (at + 1, 0);
        }
    }
    passages
}

fn cut_evenly(input: &Input<'_>, sentences: Range<usize>, passages: &mut Vec<Range<usize>>) {
    let total = words(input, sentences.clone()).max(1);
    let (size, mut start, mut length) = (total.div_ceil(total.div_ceil(PASSAGE_WORDS)), sentences.start, 0);
    for at in sentences.clone() {
        length += words(input, at..at + 1);
        if length >= size || at + 1 == sentences.end {
            passages.push(start..at + 1);
            (start, length) = (at + 1, 0);
        }
    }
}

/// About how many of the input's `count` passages the budget holds.
fn passages_in_budget(input: &Input<'_>, count: usize, selection: &Selection<'_>) -> usize {
    let budgets: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
    ((count as f32 / budgets.max(1.0)).round() as usize).min(selection.unit_limit().unwrap_or(count))
}

/// Returns `sentences` prefixed by their source's title and their heading, which often name what the sentences only
/// refer to.
fn in_context(input: &Input<'_>, sentences: Range<usize>) -> String {
    /// A longer text is not a real title, and would outweigh the sentences under it.
    const MAX_TITLE_BYTES: usize = 300;
    let first = &input.sentences[sentences.start];
    let title = input.context.source_titles.get(first.source as usize).copied().flatten().map(normalized);
    let heading = (first.heading != NONE)
        .then(|| normalized_sentences(input, &input.sentences[first.heading as usize..][..1]));
    let above = title.into_iter().chain(heading).filter(|text| text.len() <= MAX_TITLE_BYTES);
    let above = above.map(|text| format!("{}: ", text.trim_start_matches(['#', ' '])));
    above.chain([normalized_sentences(input, &input.sentences[sentences])]).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::methods::testing::*;

    /// A mock that records what it reads, and scores 10 for each of "Voss" and "noon".
    #[derive(Default)]
    struct MockReranker(Mutex<Vec<String>>);

    impl Pretrained for MockReranker {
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
            let ranked = ranked_by(&MockReranker::default(), "rerank", granularity, &text, Some("when?"));
            let position = |word: &str| ranked.iter().position(|(text, _)| text.contains(word)).unwrap();
            assert!(position("sails") < position("leaves"), "{ranked:?}");
        }
    }

    #[test]
    fn a_sentence_is_read_with_its_speaker() {
        let (reranker, text) =
            (MockReranker::default(), "Ann: Hello. I walk.\nBob: Hi. I drive.\nAnn: Good.\nBob: Bye.");
        ranked_by(&reranker, "rerank", Granularity::Sentence, text, Some("How does Bob travel?"));
        assert!(reranker.0.lock().unwrap().contains(&"Bob: I drive.".to_owned()));
    }

    #[test]
    fn only_a_shortlist_of_a_long_input_is_read() {
        let paragraph =
            |n: usize| format!("Crate {n} went to the shed {}.\n\n", "and back again ".repeat(15));
        let text: String =
            (0..MAX_PASSAGES + 50).map(paragraph).chain(["The ferry sails at noon.".to_owned()]).collect();
        let reranker = MockReranker::default();
        let ranked =
            ranked_by(&reranker, "rerank", Granularity::Sentence, &text, Some("When does the ferry sail?"));
        assert_eq!((ranked[0].0.as_str(), ranked.len()), ("The ferry sails at noon.", MAX_PASSAGES + 51));
        assert_eq!(reranker.0.lock().unwrap().len(), MAX_PASSAGES);
    }
}
