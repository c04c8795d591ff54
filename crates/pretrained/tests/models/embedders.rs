//! Tests pooling and prompts against outputs recorded from sentence-transformers.

use std::fs;
use std::process::Command;

use gistr_pretrained::*;
use gistr_sync::LazyLock;
use serde_json::{Value, from_value, json};

use crate::support::*;

const MODEL_CONFIG: &str = "config_sentence_transformers.json";

static EMBEDDERS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/embedders.json")).unwrap());

fn load(model: &str, hardware: Hardware) -> Result<Embedder, Error> {
    Embedder::load(&Checkpoint::open(model, NO_PROGRESS)?, &runtime(hardware))
}

/// Loads a tiny BERT with extra `files`, from a folder called `name`.
fn load_tiny(name: &str, files: &Value) -> Result<Embedder, Error> {
    let parent = tempfile::tempdir().unwrap();
    copy_fixture("bert-vectors", &parent.path().join(name), files);
    load(parent.path().join(name).to_str().unwrap(), F32)
}

fn passages(model: &Embedder, texts: &[String]) -> Vec<f32> {
    let mut all = Vec::new();
    model.embed(texts, NO_PROGRESS, &mut |_, vector| all.extend(vector)).unwrap();
    all
}

fn paired_outputs(model: &Embedder, recorded: &Value) -> Vec<(f32, f32)> {
    let mut actual = passages(model, &from_value::<Vec<String>>(recorded["texts"].clone()).unwrap());
    actual.extend(model.embed_query(RECORDED["query"].as_str().unwrap(), NO_PROGRESS).unwrap().unwrap());
    let expected =
        ["vectors", "query_vector"].map(|key| from_value::<Vec<f32>>(recorded[key].clone()).unwrap());
    assert_eq!(actual.len(), expected.concat().len());
    actual.into_iter().zip(expected.concat()).collect()
}

fn assert_agrees(name: &str, model: &Embedder, recorded: &Value) {
    for (actual, expected) in paired_outputs(model, recorded) {
        assert!((actual - expected).abs() <= TOLERANCE, "{name}: {actual}, not {expected}");
    }
}

#[test]
fn every_pooling_mode_and_setting_agrees() {
    let tiny = EMBEDDERS["tiny"].as_object().unwrap();
    assert_eq!(tiny.len(), 11);
    for (name, recorded) in tiny {
        assert_agrees(name, &load_tiny("model", &recorded["files"]).unwrap(), recorded);
    }
}

#[test]
fn prompts_are_chosen_by_name_then_by_default_then_for_e5() {
    const TEXT: &str = "north quay";
    let cases = [
        ("model", json!({}), ["", ""]),
        ("model", json!({"prompts": {"query": "a ", "document": "", "passage": "b "}}), ["a ", "b "]),
        ("model", json!({"prompts": {"corpus": "c "}}), ["", "c "]),
        (
            "model",
            json!({"prompts": {"query": "a ", "other": "d "}, "default_prompt_name": "other"}),
            ["a ", "d "],
        ),
        (
            "model",
            json!({"prompts": {"query": "a ", "document": ""}, "default_prompt_name": "query"}),
            ["a ", ""],
        ),
        ("e5-small", json!({"prompts": {"query": "", "document": null}}), ["query: ", "passage: "]),
        ("e5-small", json!({"prompts": {"query": "a "}}), ["a ", ""]),
    ];
    let plain = load(&fixture("bert-vectors"), F32).unwrap();
    for (name, config, prompts) in cases {
        let model = load_tiny(name, &json!({MODEL_CONFIG: config})).unwrap();
        let actual =
            [model.embed_query(TEXT, NO_PROGRESS).unwrap().unwrap(), passages(&model, &[TEXT.to_owned()])];
        let expected = passages(&plain, &prompts.map(|prompt| format!("{prompt}{TEXT}")));
        assert!(actual.concat().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{config}");
    }
}

#[test]
fn a_prompt_leaves_an_empty_text_skipped_and_a_long_one_whole() {
    let model = load_tiny("model", &EMBEDDERS["tiny"]["prompts-left-out"]["files"]).unwrap();
    assert_eq!(model.embed_query("", NO_PROGRESS).unwrap(), None);
    assert!(passages(&model, &[String::new()]).is_empty());
    let long = |end| passages(&model, &[format!("{} {end}", RECORDED["article"].as_str().unwrap())]);
    assert_ne!(long("storm"), long("island"));
}

#[test]
fn a_module_or_mode_that_cannot_run_is_an_error() {
    let module =
        |class: &str, path| json!({"type": format!("sentence_transformers.models.{class}"), "path": path});
    let (transformer, pooling) = (module("Transformer", ""), module("Pooling", "pooling"));
    let cases = [
        ("modules.json", json!([transformer, pooling, module("Dense", "2_Dense")]), "models.Dense"),
        ("modules.json", json!([transformer, {"type": "custom.Pooling"}]), "custom.Pooling"),
        ("modules.json", json!([transformer]), "then Pooling"),
        ("modules.json", json!([transformer, module("Pooling", "..")]), "subfolder"),
        ("modules.json", json!([transformer, module("Pooling", "gone")]), "gone/config.json: it is missing"),
        ("modules.json", json!({}), "modules.json: invalid type"),
        ("pooling/config.json", json!({"pooling_mode": ["mean", "median"]}), "\"median\", and gistr has cls"),
        ("pooling/config.json", json!({"pooling_mode_median_tokens": true}), "pooling_mode_median_tokens"),
        (MODEL_CONFIG, json!({"default_prompt_name": "other"}), "not among its prompts"),
    ];
    for (file, content, expected) in cases {
        let mut files = EMBEDDERS["tiny"]["mean"]["files"].clone();
        files[file] = content;
        let error = load_tiny("model", &files).err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_masked_lm_with_a_pooling_module_is_a_sentence_encoder() {
    let folder = tempfile::tempdir().unwrap();
    copy_fixture("mpnet-masked", folder.path(), &EMBEDDERS["tiny"]["mean"]["files"]);
    let checkpoint = Checkpoint::open(folder.path().to_str().unwrap(), NO_PROGRESS).unwrap();
    assert_eq!(checkpoint.task(), Task::FeatureExtraction);
}

/// The Hub's settings come from the environment, so this test runs itself again in a child process.
#[test]
fn a_model_cached_without_its_modules_loads_without_the_hub() {
    const IS_CHILD: &str = "GISTR_TEST_IS_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return assert_agrees("cached", &load("owner/model", F32).unwrap(), &EMBEDDERS["tiny"]["cls"]);
    }
    let cache = tempfile::tempdir().unwrap();
    let repository = cache.path().join("models--owner--model");
    let files = json!({"1_Pooling/config.json": {"pooling_mode_cls_token": true}});
    copy_fixture("bert-vectors", &repository.join("snapshots/0a1b"), &files);
    fs::create_dir(repository.join("refs")).unwrap();
    fs::write(repository.join("refs/main"), "0a1b").unwrap();
    let broken_hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", broken_hub.local_addr().unwrap());
    std::thread::spawn(move || broken_hub.incoming().for_each(drop));
    for offline in ["1", "0"] {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("a_model_cached_without_its_modules_loads_without_the_hub")
            .envs([
                (IS_CHILD, "1"),
                ("HF_HUB_OFFLINE", offline),
                ("HF_ENDPOINT", &endpoint),
                ("NO_PROXY", "127.0.0.1"),
            ])
            .env("HF_HUB_CACHE", cache.path())
            .env("HF_HOME", cache.path())
            .env_remove("HF_TOKEN")
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(stdout.contains("1 passed"), "{stdout}");
    }
}

#[test]
#[ignore = "needs the network"]
fn downloads_sentence_encoders_which_agree_and_stay_close_in_int8() {
    let pretrained = EMBEDDERS["pretrained"].as_object().unwrap();
    assert_eq!(pretrained.len(), 3);
    for (id, recorded) in pretrained {
        assert_eq!(Checkpoint::open(id, NO_PROGRESS).unwrap().task(), Task::FeatureExtraction, "{id}");
        assert_agrees(id, &load(id, F32).unwrap(), recorded);
        assert_close_in_int8(id, &paired_outputs(&load(id, INT8).unwrap(), recorded), 0.06);
    }
}
