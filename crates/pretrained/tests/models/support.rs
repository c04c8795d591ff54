use std::ops::ControlFlow;
use std::sync::LazyLock;

use gistr_pretrained::*;
use serde_json::Value;

pub const NO_PROGRESS: OnProgress<'static> = &|_, _, _| ControlFlow::Continue(());
pub const F32: Hardware = Hardware::Cpu(Precision::F32);

pub static RECORDED: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/recorded.json")).unwrap());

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
