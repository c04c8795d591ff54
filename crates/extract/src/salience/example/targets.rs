//! The targets of the sentence, term and pair networks, from a reference summary or from answers.

use gistr_text::fold;

use crate::input::Input;
use crate::overlap::Reference;

/// Scores each sentence by its overlap with the summary. The scores sum to 1. Returns `None` if nothing overlaps.
pub(super) fn from_summary(input: &Input<'_>, reference: &mut Reference) -> Option<Vec<f32>> {
    let mut overlap = |index: usize| {
        let tokens = input.terms().of_sentence(index);
        let [words, pairs] = reference.matches(tokens);
        // The power makes the best few sentences stand out.
        ((words + 2 * pairs) as f32 / (tokens.len() + 20) as f32).powi(5)
    };
    let scores = (0..input.sentences.len())
        .map(|index| if input.sentences[index].kind.is_body() { overlap(index) } else { 0.0 });
    normalized(scores.collect())
}

/// Gives an equal share to each sentence that contains an answer. Returns `None` if none does.
pub(super) fn from_answers(input: &Input<'_>, answers: &[String]) -> Option<Vec<f32>> {
    let plain = |text: &str| fold(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let answers: Vec<String> =
        answers.iter().map(|answer| plain(answer)).filter(|answer| !answer.is_empty()).collect();
    let has_answer = input.sentences.iter().map(|sentence| {
        let text = plain(input.document_of(sentence).slice(sentence.span));
        f32::from(sentence.kind.is_body() && answers.iter().any(|answer| text.contains(answer)))
    });
    normalized(has_answer.collect())
}

fn normalized(mut values: Vec<f32>) -> Option<Vec<f32>> {
    let total: f32 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    (total > 0.0).then_some(values)
}
