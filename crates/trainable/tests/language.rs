//! The models of lines: none sees the word that it predicts, and every weight gets the right gradient.

use gistr_autograd::{Parameters, Tape, Var, gradient_faults};
use gistr_trainable::architectures::bi_lm::BiLm;
use gistr_trainable::architectures::cot::Cot;
use gistr_trainable::architectures::language::{Config, Line, Predictor};
use gistr_trainable::architectures::latent::{self, Latent};
use gistr_trainable::architectures::lstm_lm::LstmLm;
use gistr_trainable::architectures::transformer_lm::TransformerLm;
use gistr_trainable::{Builder, Error, Objective};
use serde::Deserialize;
use serde_json::{Value, json};

const WORDS: usize = 12;

fn settings(latent: &str) -> Value {
    json!({
        "vocabulary": 100, "width": 8, "inner": 10, "layers": 2, "heads": 2, "dropout": 0.05, "longest": 6,
        "latent": latent, "unit": "word", "factor": 4, "symbols": 2, "language": "en", "prior": true,
        "bits": 3, "whiteness": 0.1, "code_size": 3, "controller_size": 4, "turn": 2,
    })
}

fn build<M>(new: fn(&Config, usize, &mut Builder<'_>) -> Result<M, Error>) -> (M, Parameters) {
    let mut builder = Builder::fresh(0);
    (new(&Config::deserialize(settings("none")).unwrap(), WORDS, &mut builder).unwrap(), builder.parameters)
}

fn latent(kind: &str) -> (Latent, Parameters) {
    let mut builder = Builder::fresh(0);
    (
        Latent::new(latent::Config::deserialize(settings(kind)).unwrap(), WORDS, &mut builder).unwrap(),
        builder.parameters,
    )
}

fn lines(plans: [&[u32]; 2]) -> [Line; 2] {
    [(&[4, 5, 6, 7, 8, 5][..], plans[0]), (&[9, 10, 4], plans[1])]
        .map(|(words, plan)| Line { plan: plan.to_vec(), ..Line::ended(words) })
}

/// Changes each id in turn. `sees` says if the row at the first place may depend on the id at the second, of one line;
/// one that may must.
#[track_caller]
fn assert_sight((model, parameters): (impl Predictor, Parameters), sees: fn(usize, usize) -> bool) {
    let (tape, lines) = (Tape::reading(&parameters), lines([&[6, 8], &[10]]));
    let places = Vec::from_iter((0..2).flat_map(|line| (0..lines[line].ids.len()).map(move |at| (line, at))));
    let before = model.states(&tape, &lines.each_ref());
    for &(line, changed) in &places {
        let mut others = lines.clone();
        others[line].ids[changed] = 11;
        let after = model.states(&tape, &others.each_ref());
        for (row, &(own, at)) in places.iter().enumerate() {
            assert_eq!(
                before.row(row) != after.row(row),
                own == line && sees(at, changed),
                "{own}: {at}, of {line}: {changed}"
            );
        }
    }
}

#[test]
fn no_model_sees_the_word_that_it_predicts_or_another_line() {
    let the_past = |at, changed| changed < at;
    assert_sight(build(LstmLm::new), the_past);
    assert_sight(build(TransformerLm::new), the_past);
    assert_sight(build(Cot::new), the_past);
    assert_sight(build(BiLm::new), |at, changed| changed != at);
    for kind in ["none", "tfidf", "rl", "vq-vae", "semhash"] {
        assert_sight(latent(kind), the_past);
    }
}

#[test]
fn a_learned_latent_passes_on_nothing_but_its_symbols() {
    for kind in ["rl", "vq-vae", "semhash"] {
        let ((model, parameters), bare) = (latent(kind), lines([&[], &[]]));
        let tape = Tape::reading(&parameters);
        let plans = model.plans(&tape, &bare.each_ref());
        assert!(plans.iter().all(|plan| plan.len() == 2), "{kind}");
        let losses = |lines: [Line; 2]| model.losses(&tape, &lines.each_ref());
        assert_eq!(losses(bare), losses(lines([&plans[0], &plans[1]])), "{kind}");
        assert_ne!(losses(lines([&[4, 5], &[4, 5]])), losses(lines([&[4, 9], &[4, 5]])), "{kind}");
    }
}

/// The first parts of the names of the weights that get no gradient. A wrong one fails.
#[track_caller]
fn untouched(parameters: &mut Parameters, loss: impl Fn(&Tape<'_>) -> Var) -> Vec<String> {
    let faults = gradient_faults(parameters, loss);
    assert!(faults.iter().all(|fault| fault.ends_with("no gradient")), "{faults:?}");
    let mut parts = Vec::from_iter(faults.iter().map(|fault| fault.split('.').next().unwrap().to_owned()));
    parts.dedup();
    parts
}

#[test]
fn every_weight_gets_the_right_gradient() {
    fn check((model, mut parameters): (impl Objective<Example = Line>, Parameters)) {
        assert_eq!(
            gradient_faults(&mut parameters, |tape| model.loss(tape, &lines([&[], &[]]).each_ref(), 0.0)),
            [""; 0]
        );
    }
    check(build(LstmLm::new));
    check(build(TransformerLm::new));
    check(build(BiLm::new));
    for (kind, left) in [
        ("tfidf", &[][..]),
        ("rl", &["controller"]),
        ("vq-vae", &["compressor"]),
        ("semhash", &["compressor"]),
    ] {
        let ((model, mut parameters), lines) = (latent(kind), lines([&[6, 8], &[10, 4]]));
        assert_eq!(
            untouched(&mut parameters, |tape| model.own_and_total_loss(tape, &lines.each_ref())[1].clone()),
            left
        );
    }
}

#[test]
fn each_side_of_cot_moves_only_its_own_weights() {
    let ((model, mut parameters), [real, generated]) = (build(Cot::new), lines([&[], &[]]));
    let generated = [generated];
    assert_eq!(
        untouched(&mut parameters, |tape| model.mediator_loss(tape, &[&real], &generated)),
        ["generator"]
    );
    assert_eq!(untouched(&mut parameters, |tape| model.generator_loss(tape, &generated)), ["mediator"]);
}
