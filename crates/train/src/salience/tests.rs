//! The training forward pass against inference, and its gradient against finite differences.

use gistr_autograd::{Tape, gradcheck};
use gistr_extract::Idf;
use gistr_extract::salience::{Example, Model};
use gistr_text::{Document, Language, Layout};
use gistr_trainable::Objective;

use super::loss::Sample;
use super::weights::Network;
use crate::data::rows::Row;

const TEXT: &str = "The old dam at Ashby, built in 1921, held through the storm on Monday, officials said. \
    Two roads were shut.\n\n# What comes next\n\nCrews will inspect the dam today. The storm cut power to 400 homes.";
/// Its first line shortens the first sentence, and it uses "the" four times.
const SUMMARY: &str = "The dam at Ashby held through the storm.\nThe roads, the crews.";

/// With a query, so that inference keeps every pair.
fn row(text: &str) -> Row {
    let documents = vec![Document::new(text.to_owned(), &Layout::Markdown, None).unwrap()];
    Row { documents, query: Some("How many homes lost power?".to_owned()), ..Row::default() }
}

fn sample(text: &str, model: &Model, summary: Option<&str>) -> Sample {
    let example = row(text)
        .with_input(true, |input| Example::new(input, model, summary, &["400".to_owned()], || false));
    Sample { example: example.flatten().unwrap(), embedding_grad_scale: 1.0 }
}

/// A model with random embeddings, which knows only some of the text's words.
fn random_model() -> Model {
    let mut idf = Idf::default();
    idf.add(&TEXT[20..], Language::ENGLISH);
    let mut model = Model::untrained(&Vec::from_iter(idf.counts().map(|(key, _)| (key, 3.0))), 1);
    let mut random = fastrand::Rng::with_seed(2);
    model.parameters_mut().1[2 * gistr_extract::salience::EMBEDDING_DIM..].fill_with(|| random.f32() - 0.5);
    model
}

#[test]
fn the_training_forward_pass_agrees_with_inference() {
    for model in [Model::built_in(), &random_model()] {
        let ((network, parameters), sample) = (Network::new(model), sample(TEXT, model, Some(SUMMARY)));
        let found = network.forward(&Tape::inference(&parameters), &sample);
        let expected = row(TEXT).with_input(true, |input| model.outputs(input)).flatten().unwrap();
        let is_body = &sample.example.is_body;
        assert!(is_body.contains(&false));
        let in_body = |values: &[f32]| {
            let rows = values.chunks(values.len() / is_body.len()).zip(is_body);
            Vec::from_iter(rows.filter(|(_, is_body)| **is_body).map(|(row, _)| row[0]))
        };
        for (name, found, expected) in [
            ("sentences", &in_body(&found.sentence_logits)[..], &in_body(&expected.sentences)[..]),
            ("terms", &found.terms[..], &expected.terms[..]),
            ("pairs", &found.pair_logits.unwrap()[..], &expected.pairs[..]),
            ("words", &found.word_logits.unwrap()[..], &expected.words[sample.example.sentences[0].clone()]),
        ] {
            assert_eq!(found.len(), expected.len(), "{name}");
            // Inference approximates the logarithm in the pools.
            assert!(
                found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3),
                "{name}: {found:?} {expected:?}"
            );
        }
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    let mut model = random_model();
    // Finite differences are wrong across the kink of a ReLU, so put each hidden unit firmly on or off.
    for layers in gistr_extract::salience::MLPS.map(|mlp| mlp.layers()) {
        for (hidden, next) in layers.iter().zip(&layers[1..]) {
            let biases = model.dense[hidden.biases.clone()].iter_mut();
            biases.zip([3.0, 3.0, -3.0].into_iter().cycle()).for_each(|(bias, value)| *bias = value);
            model.dense[next.weights.clone()].iter_mut().for_each(|weight| *weight *= 0.3);
        }
    }
    for summary in [Some(SUMMARY), None] {
        let ((network, mut parameters), sample) = (Network::new(&model), sample(TEXT, &model, summary));
        // Answers give the word network nothing to learn from.
        for tensor in parameters
            .tensors
            .iter_mut()
            .filter(|tensor| summary.is_none() && tensor.name.starts_with("word."))
        {
            tensor.lr_scale = 0.0;
        }
        assert_eq!(gradcheck(&mut parameters, |tape| network.loss(tape, &[&sample], 1.0)), [""; 0]);
    }
}

#[test]
fn a_text_of_one_unknown_word_has_a_finite_loss_and_gradient() {
    let model = Model::untrained(&[], 0);
    let ((network, parameters), sample) = (Network::new(&model), sample("Dam", &model, Some("Dam")));
    let (tape, mut gradient) = (Tape::training(&parameters, 0), gistr_autograd::Gradient::new(&parameters));
    let loss = network.loss(&tape, &[&sample], 1.0);
    tape.backward(&loss, &mut gradient);
    assert!(loss[0].is_finite() && gradient.norm().is_finite() && gradient.norm() > 0.0);
}

#[test]
fn weights_survive_the_conversion_to_tensors_and_back() {
    let (mut model, mut copy) = (random_model(), random_model());
    copy.dense.fill(0.0);
    copy.parameters_mut().1.fill(0.0);
    let (network, parameters) = Network::new(&model);
    network.export(&parameters, &mut copy);
    assert!(copy.parameters_mut() == model.parameters_mut());
}
