//! The models of Liu et al. 2018, from rows to use.

use serde_json::{Value, json};

use crate::notices::{CAUSES, DAYS, PLACES};
use crate::support::*;

const ARCHITECTURES: [&str; 5] = ["seq2seq-att", "t-ed", "t-d", "t-dmca", "t-dmca --experts 4"];
/// The passage that names the cause, and a few tokens more.
const SHORT: &str = "--input-tokens 14";

/// Only a search result, which comes last, says what the cause was.
fn topic(number: usize) -> (String, Vec<Value>, String) {
    let (place, cause, day) = (PLACES[number % 8], CAUSES[number / 8 % 8], DAYS[number * 5 / 7 % 8]);
    let cited = format!(
        "Gulls were seen over town at {day} again. Prices of bread went up this year, and so did wages."
    );
    let found = format!("The {place} was shut by {cause} for weeks.");
    let documents =
        vec![json!({ "text": cited, "corpus": "citations" }), json!({ "text": found, "corpus": "search" })];
    (place.to_owned(), documents, format!("It is known for its {cause} trouble."))
}

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let row = |(title, documents, summary)| {
        format!("{}\n", json!({ "title": title, "documents": documents, "summary": summary }))
    };
    for (name, numbers) in [("train", 0..128), ("valid", 128..192), ("test", 192..256)] {
        let step = if name == "train" { 1 } else { 3 };
        scratch.write(&format!("{name}.jsonl"), String::from_iter(numbers.step_by(step).map(topic).map(row)));
    }
    for (name, document) in ["a.txt", "b.txt"].into_iter().zip(topic(19).1) {
        scratch.write(name, document["text"].as_str().unwrap());
    }
    scratch
}

fn training(out: &str, flags: &str) -> String {
    format!("train {flags} --data train.jsonl --valid valid.jsonl --preset tiny --out {out}")
}

fn perplexity(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("perplexity test.jsonl -f json --model {flags}")).json()
}

#[test]
fn each_learns_to_write_from_what_its_extractor_ranks_first() {
    let (scratch, mut tokens) = (scratch(), Vec::new());
    for flags in ARCHITECTURES {
        scratch
            .run(&training(
                "model",
                &format!("{flags} {SHORT} --steps 500 --set width=24 --set rate=0.006 --overwrite"),
            ))
            .ok();
        let [result, blind] = ["model", "model --corpus citations"].map(|flags| perplexity(&scratch, flags));
        // Without the source, one token of nine is one of eight.
        let log_ppl = |result: &Value| result["log_ppl"].as_f64().unwrap();
        assert!(log_ppl(&result) < 0.1 && log_ppl(&blind) > 0.2, "{flags}: {result} {blind}");
        assert_eq!(result["expert_load"].as_array().map(Vec::len), flags.contains("experts").then_some(4));
        tokens.push(result["tokens"].clone());

        let written = scratch.run("write a.txt b.txt --title ramp --model model -f json").json();
        assert!(written["text"] == topic(19).2 && written["method"] == "tfidf", "{flags}: {written}");
        assert!(written["extract"][0]["source"] == 1 && written["extract"][1]["cut"] == true, "{written}");
        let short = scratch.run("write a.txt b.txt --title ramp --model model -w 4").ok();
        assert!((1..=4).contains(&short.split_whitespace().count()), "{flags}: {short}");
    }
    assert_eq!(tokens, vec![json!(22 * 9); ARCHITECTURES.len()]);
    assert!(scratch.run("write a.txt b.txt --model model").err.contains("--title"));
    let read =
        |flags: &str| scratch.run(&format!("write a.txt b.txt --title ramp --model model -f json {flags}"));
    read("--keep Gulls").fails(1, "over the 14 tokens");
    let extract = read("--keep Gulls --input-tokens 200").json()["extract"].take();
    assert!(extract[0]["source"] == 0 && extract[1]["cut"].is_null(), "{extract}");
    let table = scratch.run("eval test.jsonl -m lead --writer model -w 10 --blind sheet.csv -f json").json();
    assert!(
        table["methods"][1]["method"] == "model"
            && table["methods"][1]["rouge2"]["mean"].as_f64().unwrap() > 0.9
    );
    assert!(scratch.read("sheet.csv").contains("It is known"));
}

#[test]
fn settings_that_cannot_work_are_refused_before_training() {
    let scratch = scratch();
    for (flags, message) in [
        ("t-ed --set extractor=lsa", "must be one of"),
        ("t-d --input-tokens 50001", "input_tokens"),
        ("t-dmca --experts 1", "experts"),
        ("seq2seq-att --experts 4", "experts"),
        ("t-d --set heads=5", "heads"),
        ("t-dmca --set stride=0", "stride"),
    ] {
        scratch.run(&training("model", flags)).fails(2, message);
    }
    scratch.write("train.jsonl", scratch.read("train.jsonl").replace("citations", "search"));
    scratch.run(&training("model", "t-ed --corpus citations")).fails(2, "prepare wikisum");
    assert!(!scratch.path("model/config.json").exists());
}

#[test]
fn a_run_with_experts_resumes_to_the_same_weights_at_any_thread_count() {
    let scratch = scratch();
    let line = |out: &str| training(out, "t-dmca --experts 4 --steps 300 --set checks=30 --set dropout=0.1");
    scratch.run(&format!("{} --threads 2", line("whole"))).ok();
    let mut child = scratch.command(&line("parts")).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut log = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    log.find(|line| line.as_ref().unwrap().contains("step 30:")).unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let resumed = scratch.run(&format!("{} --threads 1 --resume", line("parts")));
    assert!(resumed.err.contains("step 300:") && !resumed.err.contains("step 10:"), "{}", resumed.err);
    let weights = |out: &str| std::fs::read(scratch.path(out).join("model.safetensors")).unwrap();
    assert!(
        weights("whole") == weights("parts")
            && scratch.read("whole/metrics.jsonl").contains("most_load_percent")
    );
}

#[test]
fn the_reproduction_varies_extractor_corpus_and_architecture_and_does_only_what_is_left() {
    let scratch = scratch();
    let line = "reproduce wikisum --data . --out results --preset tiny --input-tokens 14,4,30 --steps 60";
    scratch.run(&format!("{line} --only t-x")).fails(2, "no system t-x");
    scratch.run(&format!("{line} --set extractor=auto")).fails(2, "the tables decide");
    let alone = scratch.run(&format!("{line} --only extraction"));
    assert!(!alone.err.contains("training ") && alone.ok().matches("| `").count() == 6);
    assert_eq!(scratch.run(&format!("{line} --only seq2seq-att")).err.matches("training ").count(), 2);

    let second = scratch.run(line);
    assert_eq!(second.err.matches("training ").count(), 14, "{}", second.err);
    let printed = second.ok();
    assert!(printed == scratch.read("results/table.md") && printed.contains("2.47 / 34.2"));
    assert!(scratch.read("results/length.svg").contains("t-dmca"));
    let table: Value = serde_json::from_str(&scratch.read("results/table.json")).unwrap();
    let systems = table["systems"].as_array().unwrap();
    for name in
        ["t-ed-tfidf-14-search", "t-ed-cheating-14", "t-dmca-tfidf-14-moe", "t-d-tfidf-4", "t-dmca-tfidf-30"]
    {
        let result = systems.iter().find(|system| system["system"] == name).unwrap();
        let [ours, alone] = [&result["test"], &perplexity(&scratch, &format!("results/{name}"))]
            .map(|result| result["log_ppl"].as_f64().unwrap());
        let baseline = systems[0]["test"]["log_ppl"].as_f64().unwrap();
        assert!(
            (ours - alone).abs() < 1e-9
                && (result["over_baseline"]["mean"].as_f64().unwrap() - (ours - baseline)).abs() < 1e-9,
            "{name}"
        );
    }
    let again = scratch.run(line);
    assert!(!again.err.contains("training ") && again.ok() == printed);

    scratch.write("test.jsonl", scratch.read("test.jsonl").replace("search", "citations"));
    let without = scratch.run(&format!("{line} --only t-ed"));
    assert!(without.err.contains("no test row has the corpus search") && !without.ok().contains("-search"));
}

#[test]
fn format_version_1_models_give_their_recorded_results() {
    let scratch = scratch();
    let folder = std::path::PathBuf::from(fixture("articles-v1").replace('·', " "));
    let recorded: Value =
        serde_json::from_slice(&std::fs::read(folder.join("recorded.json")).unwrap()).unwrap();
    assert_eq!(recorded.as_object().unwrap().len(), 4);
    let log_ppl = |model: &str| perplexity(&scratch, model)["log_ppl"].as_f64().unwrap();
    for (name, expected) in recorded.as_object().unwrap() {
        let model = fixture(&format!("articles-v1/{name}"));
        for (at, corpus) in ["combined", "citations"].into_iter().enumerate() {
            let now = log_ppl(&format!("{model} --corpus {corpus}"));
            assert!((now - expected[at].as_f64().unwrap()).abs() < 1e-3, "{name}, {corpus}: {now}");
        }
        assert!(
            scratch
                .run(&format!("write a.txt b.txt --title ramp --model {model}"))
                .ok()
                .starts_with("It is known")
        );
    }
    scratch.write("t-dmca/checkpoint.safetensors", std::fs::read(folder.join("t-dmca.checkpoint")).unwrap());
    let flags = format!("t-dmca --config {} --resume", fixture("articles-v1/t-dmca.toml"));
    assert!(!scratch.run(&training("t-dmca", &flags)).err.contains("step 50:"));
    assert!((log_ppl("t-dmca") - recorded["t-dmca"][0].as_f64().unwrap()).abs() < 0.01);
}
