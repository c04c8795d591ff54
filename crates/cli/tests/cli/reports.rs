//! Rows to train on. The frozen checkpoints are of these, so they must not change.

use serde_json::json;

use crate::support::Scratch;

/// A report whose verdict stands at a place that changes from row to row.
pub fn report(n: usize) -> (String, String) {
    let verdict = format!("Inspectors therefore rate vessel v{n} as seaworthy until year y{}.", n % 13);
    let mut lines: Vec<String> = (0..6)
        .map(|line| format!("The harbour crew moved crate c{} to shed s{line} today.", n * 7 + line))
        .collect();
    lines.insert(2 + n % 5, verdict.clone());
    (lines.join(" "), verdict)
}

/// Makes a folder with `train.jsonl`, `valid.jsonl` and `new.txt`.
pub fn scratch() -> Scratch {
    let rows = |range: std::ops::Range<usize>| {
        range
            .map(report)
            .map(|(text, verdict)| format!("{}\n", json!({"text": text, "summary": verdict})))
            .collect::<String>()
    };
    let scratch = Scratch::new();
    scratch
        .write("train.jsonl", rows(0..60))
        .write("valid.jsonl", rows(60..70))
        .write("new.txt", report(101).0);
    scratch
}
