//! Says how likely each sentence is to make one of a text's key points.
//!
//! A small MLP reads the sentence's place in the tree of sections, its cue words, and what the
//! [`salience`](crate::salience) model makes of it. `scripts/points` trains it.

mod features;
mod outline;
mod overlap;
mod wording;

use gistr_sync::LazyLock;
use gistr_text::Span;
use safetensors::SafeTensors;

use self::features::{FEATURES, Features};
use crate::input::{Input, NONE};
use crate::salience::{Mlp, Model, Salience, sigmoids};

/// The least probability of a sentence that opens a text by saying what its subject is.
const DEFINITION: f32 = 0.7;

const MLP: Mlp = Mlp { name: "points", widths: &[FEATURES, 48, 1], offset: 0 };

static WEIGHTS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    const BROKEN: &str = "a test reads the built-in weights";
    let file = SafeTensors::deserialize(include_bytes!("../../model/points.safetensors")).expect(BROKEN);
    let tensor = file.tensor(MLP.name).expect(BROKEN);
    tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
});

/// Each sentence's probability of making a key point.
pub(crate) fn probabilities(salience: &Salience<'_>) -> Vec<f32> {
    let features = Features::new(salience);
    let count = salience.input().sentences.len();
    let mut probs = sigmoids(&MLP.forward(&WEIGHTS, count, |index, row| features.write(index, row)));
    if let Some(index) = opening_definition(salience.input()) {
        probs[index] = probs[index].max(DEFINITION);
    }
    probs
}

/// The first sentence of the body, if it says what the title's subject is, as in "Tidewatch is a tool for…".
fn opening_definition(input: &Input<'_>) -> Option<usize> {
    const MAX_SUBJECT_BYTES: usize = 120;
    let index = input.sentences.iter().position(|sentence| sentence.kind.is_body())?;
    let (sentence, terms) = (&input.sentences[index], input.terms());
    let title = terms.of_sentence(Some(sentence.heading).filter(|&heading| heading != NONE)? as usize);
    let text = input.speech_of(sentence);
    let verb = [" is a ", " is an ", " is the "].iter().filter_map(|verb| text.find(verb)).min()?;
    let mut subject = terms.of_sentence(index).iter().take(3);
    (verb <= MAX_SUBJECT_BYTES && subject.any(|&id| !terms.is_stop_word(id) && title.contains(&id)))
        .then_some(index)
}

/// For training: the source, the bytes and the features of each sentence of the body.
pub fn examples(input: &Input<'_>) -> Vec<(usize, Span, Vec<f32>)> {
    if input.sentences.is_empty() {
        return Vec::new();
    }
    let salience = Salience::new(input, Model::built_in());
    let features = Features::new(&salience);
    let body = input.sentences.iter().enumerate().filter(|(_, sentence)| sentence.kind.is_body());
    let example = |(index, sentence): (usize, &crate::input::Sentence)| {
        let mut row = vec![0.0; FEATURES];
        features.write(index, &mut row);
        (sentence.source as usize, sentence.span, row)
    };
    body.map(example).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_built_in_weights_fit_the_network() {
        assert_eq!(super::WEIGHTS.len(), super::MLP.end());
    }
}
