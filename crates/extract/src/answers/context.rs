//! The second ranker's own features: what the sentence encoder says of the best candidates, and how each candidate is
//! tied to the best one, since some questions take two steps to answer.

use gistr_embeddings::{MAX_TOKENS, dot, tokenize};
use rustc_hash::FxHashSet;

use super::cache::{self, EmbeddingCache};
use super::candidates::Candidates;
use super::ranker::Table;
use super::signals::{max, shifted, softmax, spread, standardized};
use crate::input::{Input, NONE, Sentence};
use crate::salience::Salience;
use crate::select::ranking;

/// The encoder reads this share of the input's tokens, within these bounds. It takes most of the time.
const READ_SHARE: usize = 8;
const READ_TOKENS: (usize, usize) = (640, 3000);
const MAX_HEADING_TOKENS: usize = 10;
/// What a cosine is worth in logits, for a first guess at the best candidate.
const COSINE_WEIGHT: f32 = 8.0;

pub(super) fn add_features(
    input: &Input<'_>,
    salience: &Salience<'_>,
    candidates: &Candidates<'_>,
    logits: &[f32],
    caches: &[&EmbeddingCache],
    table: &mut Table,
    summary: &mut Vec<f32>,
) {
    let (probs, order) = (softmax(logits), ranking(logits));
    let encoded = encode_best(input, candidates, &order, caches);
    let mut sorted = Vec::from_iter(encoded.iter().map(|&(_, cosine)| cosine));
    let relative = standardized(&sorted);
    sorted.sort_by(|a, b| b.total_cmp(a));
    let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
    let (best, typical) = (sorted[0], mean(&sorted));

    // A candidate that was not read is taken to be a little worse than most that were.
    let zeros = || vec![0.0; candidates.len()];
    let (mut cosines, mut is_read, mut z_scores) = (vec![typical - 0.05; candidates.len()], zeros(), zeros());
    for (&(row, cosine), z_score) in encoded.iter().zip(relative) {
        (cosines[row], is_read[row], z_scores[row]) = (cosine, 1.0, z_score);
    }
    let guess = softmax(&Vec::from_iter(
        logits.iter().zip(&cosines).map(|(logit, cosine)| logit + COSINE_WEIGHT * cosine),
    ));
    let top = ranking(&guess)[0] as usize;
    summary.extend([best, mean(&sorted[..sorted.len().min(3)]), typical, cosines[top], guess[top]]);

    let gains = Vec::from_iter(cosines.iter().map(|cosine| cosine - typical));
    for step in [-1, 1] {
        table.push(shifted(candidates, &gains, step));
        table.push(shifted(candidates, &guess, step));
        table.push(spread(candidates, &guess, step, 0.75));
    }
    let paragraphs = candidates.groups(|sentence| sentence.paragraph);
    for groups in [paragraphs, candidates.groups(section)] {
        let per_group = |value: &dyn Fn(std::ops::Range<usize>) -> f32| {
            groups.iter().flat_map(|group| std::iter::repeat_n(value(group.clone()), group.len())).collect()
        };
        table.push(per_group(&|group| max(&cosines[group]) - best));
        table.push(per_group(&|group| guess[group].iter().sum()));
    }
    table.push_rows(links_to(top, input, salience, candidates));
    table.push(vec![best; candidates.len()]);
    table.push(cosines.iter().map(|cosine| cosine - best).collect());
    table.push(probs.iter().map(|probability| probability.ln().max(-12.0)).collect());
    for column in [gains, cosines, is_read, z_scores] {
        table.push(column);
    }
}

fn section(sentence: &Sentence) -> (u32, u32) {
    (sentence.source, sentence.heading)
}

/// The first rows of `order` that the encoder has time for, each with its cosine to the query. There is at least one.
fn encode_best(
    input: &Input<'_>,
    candidates: &Candidates<'_>,
    order: &[u32],
    caches: &[&EmbeddingCache],
) -> Vec<(usize, f32)> {
    let mut room = (input.terms().tokens.len() / READ_SHARE).clamp(READ_TOKENS.0, READ_TOKENS.1);
    let (mut rows, mut texts, mut query) = (Vec::new(), Vec::new(), Vec::new());
    for row in order.iter().map(|&row| row as usize).filter(|&row| candidates.is_body(row)) {
        let sentence = candidates.get(row);
        let ids = with_heading(input, sentence);
        let Some(left) = room.checked_sub(ids.len() + 2) else { break };
        room = left;
        rows.push(row);
        texts.push((caches.get(sentence.source as usize).copied(), ids));
    }
    tokenize(input.context.query.unwrap_or_default(), MAX_TOKENS, &mut query);
    texts.push((None, query));
    let vectors = cache::encode(texts);
    rows.into_iter()
        .zip(&vectors)
        .map(|(row, vector)| (row, dot(vector, &vectors[vectors.len() - 1])))
        .collect()
}

/// A sentence's pieces, after those of its heading or else its source's title, which often name what it only refers to.
fn with_heading(input: &Input<'_>, sentence: &Sentence) -> Vec<u16> {
    let (document, mut ids) = (input.document_of(sentence), Vec::new());
    let heading = input.sentences.get(sentence.heading as usize).map(|heading| document.slice(heading.span));
    let title = input.context.source_titles.get(sentence.source as usize).copied().flatten();
    if let Some(above) = heading.or(title).and_then(|text| text.lines().next()) {
        tokenize(above.trim_matches(|c: char| !c.is_alphanumeric()), MAX_HEADING_TOKENS, &mut ids);
        tokenize(":", MAX_TOKENS, &mut ids);
    }
    // Marks of Markdown and tables would use up the encoder's time, and mean nothing to it.
    let text = document.slice(sentence.span).split(['*', '`', '|', '#', '_', '[', ']', '>']);
    for part in text.take(4 * MAX_TOKENS) {
        tokenize(part, MAX_TOKENS, &mut ids);
    }
    ids
}

/// Gives a row's ties to the row `top`, if they are in different sections: whether either names the other's heading,
/// which rare words they share, and how much of the query only the row has.
fn links_to(
    top: usize,
    input: &Input<'_>,
    salience: &Salience<'_>,
    candidates: &Candidates<'_>,
) -> impl Fn(usize) -> [f32; 5] {
    let terms = input.terms();
    let content = move |sentence: usize| {
        let ids = if sentence == NONE as usize { &[] } else { terms.of_sentence(sentence) };
        ids.iter().copied().filter(move |&id| !terms.is_stop_word(id))
    };
    let heading = move |row: usize| content(candidates.get(row).heading as usize).take(8);
    let in_top: FxHashSet<_> = content(candidates.sentence(top)).chain(heading(top)).collect();
    move |row| {
        if section(candidates.get(row)) == section(candidates.get(top)) {
            return [f32::from(row == top), 0.0, 0.0, 0.0, 0.0];
        }
        let own = || content(candidates.sentence(row));
        let share = |found: usize, all: usize| found as f32 / all.max(1) as f32;
        let (mut shared, mut new) = (0.0, 0.0);
        for id in own() {
            match (in_top.contains(&id), salience.in_query(id)) {
                (true, 0.0) => shared += salience.idf(id),
                (true, _) => {}
                (false, strength) => new += strength * salience.idf(id),
            }
        }
        [
            0.0,
            share(heading(row).filter(|id| in_top.contains(id)).count(), heading(row).count()),
            share(heading(top).filter(|&id| own().any(|other| other == id)).count(), heading(top).count()),
            (1.0 + shared).ln(),
            (1.0 + new).ln(),
        ]
    }
}
