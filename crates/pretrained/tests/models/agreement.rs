//! Tests every architecture against outputs recorded from transformers.

use std::ops::ControlFlow;

use gistr_pretrained::*;
use serde_json::{Value, from_value, json};

use crate::support::*;

/// Returns each of gistr's outputs for the recorded texts, paired with the output of transformers.
fn paired_outputs(model: &str, recorded: &Value, hardware: Hardware) -> Vec<(f32, f32)> {
    let texts: Vec<String> = from_value(recorded.get("texts").unwrap_or(&RECORDED["texts"]).clone()).unwrap();
    let (checkpoint, runtime) = (Checkpoint::open(model, NO_PROGRESS).unwrap(), runtime(hardware));
    let scores = || {
        scored(&token_scorer(model, hardware).unwrap(), &texts, None)
            .unwrap()
            .iter()
            .map(|token| token.score)
            .collect()
    };
    let (key, actual): (_, Vec<f32>) = match checkpoint.task() {
        Task::CausalLm => ("causal", scores()),
        Task::MaskedLm => ("masked", scores()),
        Task::TokenClassification => ("keep", scores()),
        Task::SequenceClassification => {
            let model = CrossEncoder::load(&checkpoint, &runtime).unwrap();
            ("pairs", model.score(RECORDED["query"].as_str().unwrap(), &texts, NO_PROGRESS).unwrap())
        }
        Task::FeatureExtraction => {
            let (model, mut all) = (Embedder::load(&checkpoint, &runtime).unwrap(), Vec::new());
            model.embed(&texts, NO_PROGRESS, &mut |_, vector| all.extend(vector)).unwrap();
            ("vectors", all)
        }
        Task::Seq2SeqLm => return Vec::new(),
    };
    let expected: Vec<f32> = from_value(recorded[key].clone()).unwrap();
    assert_eq!(actual.len(), expected.len(), "{model}");
    actual.into_iter().zip(expected).collect()
}

fn assert_agrees(model: &str, recorded: &Value, hardware: Hardware) {
    for (actual, expected) in paired_outputs(model, recorded, hardware) {
        assert!((actual - expected).abs() <= TOLERANCE, "{model} on {hardware:?}: {actual}, not {expected}");
    }
    let Some(generated) = recorded.get("written") else { return };
    let generator =
        Generator::load(&Checkpoint::open(model, NO_PROGRESS).unwrap(), &runtime(hardware)).unwrap();
    let prompt = generator.encode(generated["prompt"].as_str().unwrap()).unwrap();
    assert_eq!(Value::from(prompt.clone()), generated["prompt_ids"], "{model}");
    for (name, beams) in [("greedy", 1), ("beams", 3)] {
        let (mut config, mut ids) = (generator.generation_config().clone(), Vec::new());
        (config.search, config.min_new_tokens, config.max_new_tokens) = (Search::Beams(beams), 12, 40);
        let mut on_token = |token| {
            ids.push(token);
            ControlFlow::Continue(())
        };
        generator.generate(&prompt, &config, NO_PROGRESS, &mut on_token).unwrap();
        assert_eq!(Value::from(ids), generated[name], "{model} on {hardware:?}, {name}");
    }
}

#[test]
fn tiny_models_agree_on_the_fused_and_reference_backends() {
    let tiny = RECORDED["tiny"].as_object().unwrap();
    assert_eq!(tiny.len(), 12);
    for (name, recorded) in tiny {
        assert_agrees(&fixture(name), recorded, F32);
        assert_agrees(&fixture(name), recorded, Hardware::ReferenceCpu);
    }
}

/// These have a repetition penalty, and a chat template in both places, of which only the file works.
#[test]
fn tiny_qwen2_and_qwen3_agree_on_the_fused_and_reference_backends() {
    let recorded: Value = serde_json::from_str(include_str!("../fixtures/qwen.json")).unwrap();
    for name in ["qwen2", "qwen3"] {
        assert_agrees(&fixture(name), &recorded["tiny"][name], F32);
        assert_agrees(&fixture(name), &recorded["tiny"][name], Hardware::ReferenceCpu);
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
    let scorers = pretrained.map(|(id, recorded)| (id, paired_outputs(id, recorded, INT8)));
    let scorers: Vec<_> = scorers.filter(|(_, pairs)| !pairs.is_empty()).collect();
    assert_eq!(scorers.len(), 5);
    for (id, pairs) in scorers {
        assert_close_in_int8(id, &pairs, 0.06);
    }
}

#[test]
fn tiny_modernbert_and_mpnet_agree_on_every_backend() {
    let tiny = ENCODERS["tiny"].as_object().unwrap();
    assert_eq!(tiny.len(), 9);
    for (name, recorded) in tiny {
        assert_agrees(&fixture(name), recorded, F32);
        assert_agrees(&fixture(name), recorded, Hardware::ReferenceCpu);
        // A random classifier's logits are near 0, so a small error is a large share of them.
        assert_close_in_int8(name, &paired_outputs(&fixture(name), recorded, INT8), 0.2);
    }
}

#[test]
fn modernbert_agrees_with_the_config_keys_of_transformers_4() {
    const NAME: &str = "modernbert-masked";
    let (mut config, folder) = (fixture_config(NAME), tempfile::tempdir().unwrap());
    config["global_rope_theta"] = config["rope_parameters"]["full_attention"]["rope_theta"].clone();
    config["local_rope_theta"] = config["rope_parameters"]["sliding_attention"]["rope_theta"].clone();
    config["global_attn_every_n_layers"] = json!(3);
    config.as_object_mut().unwrap().retain(|key, _| key != "rope_parameters" && key != "layer_types");
    copy_fixture(NAME, folder.path(), &json!({"config.json": config}));
    assert_agrees(folder.path().to_str().unwrap(), &ENCODERS["tiny"][NAME], F32);
}

#[test]
#[ignore = "needs the network"]
fn downloads_modernbert_and_llmlingua_which_agree_and_stay_close_in_int8() {
    let pretrained = ENCODERS["pretrained"].as_object().unwrap();
    assert_eq!(pretrained.len(), 2);
    for (id, recorded) in pretrained {
        assert_close_in_int8(id, &paired_outputs(id, recorded, INT8), 0.1);
        assert_agrees(id, recorded, F32);
    }
}
