//! Tests that a model that cannot be run gives an error that names the cause.

use std::fs;
use std::path::Path;

use gistr_pretrained::{Checkpoint, EncoderWeights, Error};
use serde_json::{Value, json};

use crate::support::*;

/// Copies a fixture, applies `damage` to the copy, and returns the error from running it.
fn error_after(name: &str, damage: impl FnOnce(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    copy_fixture(name, folder.path(), &json!({}));
    damage(folder.path());
    let run = token_scorer(folder.path().to_str().unwrap(), F32)
        .and_then(|model| scored(&model, &["The ferry".to_owned()], None));
    run.expect_err("it ran").to_string()
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_config_that_does_not_fit_names_the_cause() {
    let cases = [
        ("gpt2", "model_type", json!("mamba"), "\"mamba\", and gistr runs gpt2, llama"),
        ("gpt2", "n_embd", json!(32), "wte.weight has shape [150, 16], where [150, 32] is needed"),
        ("gpt2", "n_layer", json!(1), "2 layers under h, where 1 are needed"),
        ("gpt2", "n_layer", json!(4_000_000_000u32), "2 layers"),
        ("gpt2", "n_head", json!(0), "nonzero"),
        ("gpt2", "n_head", json!(3), "3 heads do not divide"),
        ("gpt2", "activation_function", json!("mish"), "\"mish\""),
        ("gpt2", "scale_attn_by_inverse_layer_idx", json!(true), "only with false"),
        ("llama", "rope_parameters", json!({"rope_type": "yarn"}), "\"yarn\""),
        ("bert-masked", "position_embedding_type", json!("relative_key"), "relative_key"),
        ("modernbert-masked", "layer_types", json!(["full_attention"]), "one entry for each layer"),
        ("modernbert-masked", "layer_types", json!(["linear_attention"]), "linear_attention"),
        ("modernbert-masked", "global_attn_every_n_layers", json!(0), "nonzero"),
        ("modernbert-masked", "norm_bias", json!(true), "norm.bias"),
        (
            "modernbert-masked",
            "rope_parameters",
            json!({"full_attention": {"rope_type": "yarn"}}),
            "\"yarn\"",
        ),
        ("bert-vectors", "architectures", json!(["BertForMaskedLM"]), "no tensor cls.predictions"),
    ];
    for (name, key, value, expected) in cases {
        let error = error_after(name, |folder| {
            edit(&folder.join("config.json"), |bytes| {
                let mut config: Value = serde_json::from_slice(bytes).unwrap();
                config[key] = value;
                *bytes = config.to_string().into_bytes();
            });
        });
        assert!(error.contains(expected), "{key}: {error}");
    }
}

#[test]
fn damaged_weights_name_the_cause() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, &str); 6] = [
        (|bytes| bytes.truncate(bytes.len() - 1), "it is truncated, with"),
        (|bytes| bytes.truncate(100), "truncated inside its header"),
        (|bytes| bytes[9] = b'!', "its header is damaged"),
        (|bytes| *bytes = b"<html>Sign in</html>".to_vec(), "not a safetensors file"),
        (|bytes| *bytes = b"version https://git-lfs".to_vec(), "git lfs pull"),
        (|bytes| bytes[8000..].fill(0xFF), "not numbers"),
    ];
    for (damage, expected) in cases {
        let error = error_after("gpt2", |folder| edit(&folder.join("model.safetensors"), damage));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_missing_or_truncated_file_is_named() {
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let error = error_after("gpt2", |folder| fs::remove_file(folder.join(file)).unwrap());
        assert!(error.starts_with(&format!("it has no {file}")), "{error}");
        assert!(
            error_after("gpt2", |folder| edit(&folder.join(file), |bytes| bytes.truncate(50))).contains(file)
        );
    }
}

#[test]
fn an_encoder_that_cannot_be_fine_tuned_is_refused() {
    for name in ["mpnet-vectors", "modernbert-vectors"] {
        let weights = EncoderWeights::read(&Checkpoint::open(&fixture(name), NO_PROGRESS).unwrap());
        assert!(matches!(weights, Err(Error::Unsupported(_))), "{name}");
    }
}
