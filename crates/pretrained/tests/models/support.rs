use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use gistr_pretrained::*;
use gistr_sync::LazyLock;
use serde_json::Value;

pub const NO_PROGRESS: OnProgress<'static> = &|_, _, _| ControlFlow::Continue(());
pub const F32: Hardware = Hardware::Cpu(Precision::F32);
pub const INT8: Hardware = Hardware::Cpu(Precision::Int8);

pub static RECORDED: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/recorded.json")).unwrap());

pub static ENCODERS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/encoders.json")).unwrap());

/// The maximum absolute error, in f32, of a loss, a logit, a probability or an element of an embedding.
pub const TOLERANCE: f32 = 1e-3;

/// Asserts that the total error of `pairs`, each an actual and an expected value, is at most `max_share` of
/// the total of the expected magnitudes.
pub fn assert_close_in_int8(model: &str, pairs: &[(f32, f32)], max_share: f32) {
    let error: f32 = pairs.iter().map(|(actual, expected)| (actual - expected).abs()).sum();
    let magnitude: f32 = pairs.iter().map(|(_, expected)| expected.abs()).sum();
    assert!(error <= max_share * magnitude, "{model} is off by {} of its size", error / magnitude);
}

/// Copies a fixture to `folder`, and writes `files` there, an object with each file's path and JSON.
pub fn copy_fixture(name: &str, folder: &Path, files: &Value) {
    fs::create_dir_all(folder).unwrap();
    for file in fs::read_dir(fixture(name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }
    for (file, content) in files.as_object().unwrap() {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), content.to_string()).unwrap();
    }
}

pub fn fixture_config(name: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("{}/config.json", fixture(name))).unwrap()).unwrap()
}

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn runtime(hardware: Hardware) -> Runtime {
    Runtime::new(hardware, None).unwrap()
}

pub fn token_scorer(model: &str, hardware: Hardware) -> Result<TokenScorer, Error> {
    let checkpoint = Checkpoint::open(model, NO_PROGRESS)?;
    TokenScorer::load(&checkpoint, checkpoint.task(), &runtime(hardware))
}

pub fn scored(
    scorer: &TokenScorer,
    texts: &[String],
    query: Option<&str>,
) -> Result<Vec<ScoredToken>, Error> {
    let mut tokens = Vec::new();
    scorer.score(texts, query, NO_PROGRESS, &mut |token| tokens.push(token))?;
    Ok(tokens)
}
