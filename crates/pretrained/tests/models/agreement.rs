//! Every architecture against transformers.

use std::ops::ControlFlow;

use gistr_pretrained::*;
use serde_json::{Value, from_value};

use crate::support::*;

/// The most that a loss, logit, chance or element of a unit vector may differ by in f32.
const TOLERANCE: f32 = 1e-3;

/// What gistr gives for the recorded texts, beside what transformers gave.
fn numbers(model: &str, recorded: &Value, hardware: Hardware) -> Vec<(f32, f32)> {
    let texts: Vec<String> = from_value(RECORDED["texts"].clone()).unwrap();
    let (checkpoint, runtime) = (Checkpoint::open(model, QUIET).unwrap(), runtime(hardware));
    let scores = || {
        scored(&token_scorer(model, hardware).unwrap(), &texts, None)
            .unwrap()
            .iter()
            .map(|token| token.score)
            .collect()
    };
    let (key, ours): (_, Vec<f32>) = match checkpoint.role() {
        Role::Causal => ("causal", scores()),
        Role::Masked => ("masked", scores()),
        Role::TokenLabels => ("keep", scores()),
        Role::PairScore => {
            let model = CrossEncoder::load(&checkpoint, &runtime).unwrap();
            ("pairs", model.score(RECORDED["query"].as_str().unwrap(), &texts, QUIET).unwrap())
        }
        Role::Vectors => {
            let (model, mut all) = (Embedder::load(&checkpoint, &runtime).unwrap(), Vec::new());
            model.embed(&texts, QUIET, &mut |_, vector| all.extend(vector)).unwrap();
            ("vectors", all)
        }
        Role::TextToText => return Vec::new(),
    };
    let theirs: Vec<f32> = from_value(recorded[key].clone()).unwrap();
    assert_eq!(ours.len(), theirs.len(), "{model}");
    ours.into_iter().zip(theirs).collect()
}

fn assert_agrees(model: &str, recorded: &Value, hardware: Hardware) {
    for (ours, theirs) in numbers(model, recorded, hardware) {
        assert!((ours - theirs).abs() <= TOLERANCE, "{model} on {hardware:?}: {ours}, not {theirs}");
    }
    let Some(written) = recorded.get("written") else { return };
    let generator = Generator::load(&Checkpoint::open(model, QUIET).unwrap(), &runtime(hardware)).unwrap();
    let prompt = generator.encode(written["prompt"].as_str().unwrap()).unwrap();
    assert_eq!(Value::from(prompt.clone()), written["prompt_ids"], "{model}");
    for (name, beams) in [("greedy", 1), ("beams", 3)] {
        let (mut decoding, mut ids) = (generator.decoding().clone(), Vec::new());
        (decoding.search, decoding.least_tokens, decoding.most_tokens) = (Search::Beams(beams), 12, 40);
        let mut take = |token| {
            ids.push(token);
            ControlFlow::Continue(())
        };
        generator.generate(&prompt, &decoding, QUIET, &mut take).unwrap();
        assert_eq!(Value::from(ids), written[name], "{model} on {hardware:?}, {name}");
    }
}

#[test]
fn tiny_models_agree_in_the_fused_form_and_in_the_one_that_gpus_run() {
    let tiny = RECORDED["tiny"].as_object().unwrap();
    assert_eq!(tiny.len(), 12);
    for (name, recorded) in tiny {
        assert_agrees(&fixture(name), recorded, F32);
        assert_agrees(&fixture(name), recorded, Hardware::PlainCpu);
    }
}

#[test]
#[ignore = "needs the network"]
fn downloads_pretrained_models_which_agree() {
    let pretrained = RECORDED["pretrained"].as_object().unwrap();
    assert_eq!(pretrained.len(), 8);
    pretrained.iter().for_each(|(id, recorded)| assert_agrees(id, recorded, F32));
}

#[test]
#[ignore = "needs the network"]
fn downloads_pretrained_models_which_stay_close_in_int8() {
    let pretrained = RECORDED["pretrained"].as_object().unwrap().iter();
    let scorers =
        pretrained.map(|(id, recorded)| (id, numbers(id, recorded, Hardware::Cpu(Precision::Int8))));
    let scorers: Vec<_> = scorers.filter(|(_, pairs)| !pairs.is_empty()).collect();
    assert_eq!(scorers.len(), 5);
    for (id, pairs) in scorers {
        let error: f32 = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).sum();
        let size: f32 = pairs.iter().map(|(_, theirs)| theirs.abs()).sum();
        assert!(error <= 0.06 * size, "{id} is off by {} of its size", error / size);
    }
}
