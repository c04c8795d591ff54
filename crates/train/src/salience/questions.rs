//! Synthetic questions. Few datasets have real ones, and those are in English and about titled passages, so a model
//! trained on them alone relies on titles and first sentences. Synthetic questions teach lexical matching in every
//! language and kind of text that the training rows have.

use fastrand::Rng;
use gistr_text::{Document, Kind, Layout, scan_terms};

use crate::data::rows::Row;

/// Builds a row from a few passages of `row`. One of their sentences is the answer, and the question is made of words
/// from that sentence, from the sentences around it, and from anywhere else.
pub(super) fn synthesize(row: &Row, random: &mut Rng) -> Option<Row> {
    let document = random.choice(&row.documents)?;
    let is_prose =
        |sentence: &&gistr_text::Sentence| document.blocks()[sentence.block as usize].kind == Kind::Prose;
    let texts = document.sentences().iter().filter(is_prose).map(|sentence| document.slice(sentence.span));
    let sentences: Vec<&str> =
        texts.filter(|text| text.len() >= 30 && gistr_text::ends_sentence(text)).collect();
    if random.f32() < 0.3 {
        return by_keywords(document, random.choice(&sentences)?, random);
    }
    let mut rest = &sentences[random.usize(..=sentences.len().saturating_sub(40))..];
    let mut passages: Vec<&[&str]> = Vec::new();
    for _ in 0..random.usize(3..=8) {
        let (passage, after) = rest.split_at(random.usize(2..=8).min(rest.len()));
        passages.extend((!passage.is_empty()).then_some(passage));
        rest = after;
    }
    let passage = *random.choice(&passages).filter(|_| passages.len() >= 2)?;
    let target = random.usize(..passage.len());

    let mut words = Vec::new();
    let mut copy_words = |sentence: &str, runs: usize, longest: usize, random: &mut Rng| {
        let sentence_words: Vec<&str> =
            sentence.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).collect();
        for _ in 0..runs.min(sentence_words.len()) {
            words.extend(
                sentence_words[random.usize(..sentence_words.len())..]
                    .iter()
                    .take(random.usize(1..=longest))
                    .map(|word| (*word).to_owned()),
            );
        }
    };
    let runs = random.usize(1..=4);
    copy_words(passage[target], runs, 3, random);
    // A question names its subject, which the answer's sentence often leaves to an earlier one.
    let earlier = [passage[target.saturating_sub(1)], passage[0], passage[random.usize(..passage.len())]];
    for (sentence, probability) in earlier.into_iter().zip([0.35, 0.25, 0.3]) {
        let runs = usize::from(random.f32() < probability);
        copy_words(sentence, runs, 3, random);
    }
    for _ in 0..random.usize(0..=4) {
        let elsewhere = sentences[random.usize(..sentences.len())];
        copy_words(elsewhere, 1, 1, random);
    }

    let texts: Vec<String> = passages.iter().map(|passage| passage.join(" ")).collect();
    let texts = if random.f32() < 0.3 { vec![texts.join("\n\n")] } else { texts };
    let documents =
        texts.into_iter().map(|text| Document::new(text, &Layout::Plain, Some(document.language())).ok());
    let answers = vec![passage[target].to_owned()];
    Some(Row {
        documents: documents.collect::<Option<_>>()?,
        query: Some(words.join(" ")),
        answers,
        ..Row::default()
    })
}

/// Builds a row from the whole document, with one to three content words of `target` as the query.
fn by_keywords(document: &Document, target: &str, random: &mut Rng) -> Option<Row> {
    let mut words = Vec::new();
    scan_terms(target, document.language(), |term| {
        words.extend((!term.is_stop_word).then(|| &target[term.range]))
    });
    random.shuffle(&mut words);
    words.first()?;
    words.truncate(random.usize(1..=3));
    Some(Row {
        documents: vec![document.clone()],
        query: Some(words.join(" ")),
        answers: vec![target.to_owned()],
        ..Row::default()
    })
}
