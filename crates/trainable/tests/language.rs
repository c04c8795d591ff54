//! The language models: none can see the word that it predicts, and every parameter gets the right gradient.

use gistr_autograd::{Parameters, Tape, Var, gradcheck};
use gistr_trainable::architectures::bi_lm::BiLm;
use gistr_trainable::architectures::cot::Cot;
use gistr_trainable::architectures::language::{Config, LanguageModel, Line};
use gistr_trainable::architectures::latent::{self, Latent};
use gistr_trainable::architectures::lstm_lm::LstmLm;
use gistr_trainable::architectures::transformer_lm::TransformerLm;
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{Builder, Error, Objective};
use serde::Deserialize;
use serde_json::{Value, json};

const VOCAB_SIZE: usize = 12;

fn settings(latent: &str) -> Value {
    json!({
        "vocabulary": 100, "width": 8, "inner": 10, "layers": 2, "heads": 2, "dropout": 0.05, "longest": 6,
        "latent": latent, "unit": "word", "factor": 4, "symbols": 2, "language": "en", "prior": true,
        "bits": 3, "whiteness": 0.1, "code_size": 3, "controller_size": 4, "turn": 2,
    })
}

fn build<M>(new: fn(&Config, usize, &mut Builder<'_>) -> Result<M, Error>) -> (M, Parameters) {
    let mut builder = Builder::from_seed(0);
    (
        new(&Config::deserialize(settings("none")).unwrap(), VOCAB_SIZE, &mut builder).unwrap(),
        builder.parameters,
    )
}

fn latent(kind: &str) -> (Latent, Parameters) {
    let mut builder = Builder::from_seed(0);
    (
        Latent::new(latent::Config::deserialize(settings(kind)).unwrap(), VOCAB_SIZE, &mut builder).unwrap(),
        builder.parameters,
    )
}

fn lines(plans: [&[u32]; 2]) -> [Line; 2] {
    [(&[4, 5, 6, 7, 8, 5][..], plans[0]), (&[9, 10, 4], plans[1])]
        .map(|(words, plan)| Line { plan: plan.to_vec(), ..Line::with_end(words) })
}

/// Changes each token in turn, and asserts that the hidden state at `position` changes exactly when the token
/// is in the same line and `depends_on(position, changed)`.
#[track_caller]
fn assert_dependencies(
    (model, parameters): (impl LanguageModel, Parameters),
    depends_on: fn(usize, usize) -> bool,
) {
    let (tape, lines) = (Tape::inference(&parameters), lines([&[6, 8], &[10]]));
    let positions = Vec::from_iter(
        (0..2).flat_map(|line| (0..lines[line].ids.len()).map(move |position| (line, position))),
    );
    let before = model.hidden_states(&tape, &lines.each_ref());
    for &(line, changed) in &positions {
        let mut perturbed = lines.clone();
        perturbed[line].ids[changed] = 11;
        let after = model.hidden_states(&tape, &perturbed.each_ref());
        for (row, &(own_line, position)) in positions.iter().enumerate() {
            assert_eq!(
                before.row(row) != after.row(row),
                own_line == line && depends_on(position, changed),
                "{own_line}: {position}, of {line}: {changed}"
            );
        }
    }
}

#[test]
fn no_model_attends_to_its_target_or_to_another_line() {
    let causal = |position, changed| changed < position;
    assert_dependencies(build(LstmLm::new), causal);
    assert_dependencies(build(TransformerLm::new), causal);
    assert_dependencies(build(Cot::new), causal);
    assert_dependencies(build(BiLm::new), |position, changed| changed != position);
    for kind in ["none", "tfidf", "rl", "vq-vae", "semhash"] {
        assert_dependencies(latent(kind), causal);
    }
}

#[test]
fn cached_decoding_equals_the_full_forward_pass_while_lines_end() {
    #[track_caller]
    fn check((model, parameters): (impl LanguageModel, Parameters)) {
        let (tape, [long, short]) = (Tape::inference(&parameters), lines([&[6, 8], &[10, 4]]));
        let batch = [&short, &long];
        let (expected, mut step) =
            (model.hidden_states(&tape, &batch), model.start_decoding(&tape, &batch).unwrap());
        for position in 0..long.ids.len() {
            let before = |line: &Line| position.checked_sub(1).map_or(Vocabulary::START, |at| line.ids[at]);
            let long_row = expected.row(short.ids.len() + position);
            let (found, wanted) = match position.checked_sub(short.ids.len()) {
                None => (step(&[0, 1], &batch.map(before)), [expected.row(position), long_row].concat()),
                Some(since_end) => (step(&[u32::from(since_end == 0)], &[before(&long)]), long_row.to_vec()),
            };
            assert!(
                found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-5),
                "{position}"
            );
        }
    }
    check(build(LstmLm::new));
    check(build(TransformerLm::new));
    check(build(Cot::new));
    ["none", "tfidf", "rl", "vq-vae", "semhash"].map(latent).into_iter().for_each(check);
}

#[test]
fn a_learned_latent_conditions_only_on_its_symbols() {
    for kind in ["rl", "vq-vae", "semhash"] {
        let ((model, parameters), without_plans) = (latent(kind), lines([&[], &[]]));
        let tape = Tape::inference(&parameters);
        let plans = model.plans(&tape, &without_plans.each_ref());
        assert!(plans.iter().all(|plan| plan.len() == 2), "{kind}");
        let losses = |lines: [Line; 2]| model.losses(&tape, &lines.each_ref());
        assert_eq!(losses(without_plans), losses(lines([&plans[0], &plans[1]])), "{kind}");
        assert_ne!(losses(lines([&[4, 5], &[4, 5]])), losses(lines([&[4, 9], &[4, 5]])), "{kind}");
    }
}

/// Returns the top-level names of the parameters that get no gradient. Panics if any gradient is wrong.
#[track_caller]
fn modules_without_gradient(parameters: &mut Parameters, loss: impl Fn(&Tape<'_>) -> Var) -> Vec<String> {
    let faults = gradcheck(parameters, loss);
    assert!(faults.iter().all(|fault| fault.ends_with("no gradient")), "{faults:?}");
    let mut modules = Vec::from_iter(faults.iter().map(|fault| fault.split('.').next().unwrap().to_owned()));
    modules.dedup();
    modules
}

#[test]
fn every_weight_gets_the_right_gradient() {
    fn check((model, mut parameters): (impl Objective<Example = Line>, Parameters)) {
        assert_eq!(
            gradcheck(&mut parameters, |tape| model.loss(tape, &lines([&[], &[]]).each_ref(), 0.0)),
            [""; 0]
        );
    }
    check(build(LstmLm::new));
    check(build(TransformerLm::new));
    check(build(BiLm::new));
    for (kind, expected) in [
        ("tfidf", &[][..]),
        ("rl", &["controller"]),
        ("vq-vae", &["compressor"]),
        ("semhash", &["compressor"]),
    ] {
        let ((model, mut parameters), lines) = (latent(kind), lines([&[6, 8], &[10, 4]]));
        assert_eq!(
            modules_without_gradient(&mut parameters, |tape| model
                .reconstruction_and_total_loss(tape, &lines.each_ref())[1]
                .clone()),
            expected
        );
    }
}

#[test]
fn each_cot_loss_has_a_gradient_only_for_its_own_network() {
    let ((model, mut parameters), [real, generated]) = (build(Cot::new), lines([&[], &[]]));
    let generated = [generated];
    assert_eq!(
        modules_without_gradient(&mut parameters, |tape| model.mediator_loss(tape, &[&real], &generated)),
        ["generator"]
    );
    assert_eq!(
        modules_without_gradient(&mut parameters, |tape| model.generator_loss(tape, &generated)),
        ["mediator"]
    );
}
