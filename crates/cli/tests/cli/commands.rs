//! Each command's output.

use serde_json::json;

use crate::support::*;

#[test]
fn json_has_the_documented_shape() {
    let mut summary = Scratch::new()
        .write("notice.md", "# Ferry\n\nThe ferry leaves\nat noon.\n")
        .run("notice.md -n 1 -f json")
        .json();
    assert!(summary["spans"][0]["score"].take().is_number());
    let expected = json!({
        "text": "The ferry leaves at noon.",
        "spans": [{"source": 0, "start": 9, "end": 34, "text": "The ferry leaves\nat noon.", "score": null, "rank": 0,
            "section": ["Ferry"], "line": 3}],
        "sources": [{"name": "notice.md", "format": "markdown", "language": "en"}],
        "input": {"sentences": 2, "words": 7, "chars": 35},
        "output": {"sentences": 1, "words": 5, "chars": 25},
        "method": "auto",
    });
    assert_eq!(summary, expected);
}

#[test]
fn text_prints_a_utf8_file_byte_for_byte() {
    let text = "\u{FEFF}# Caf\u{E9}\r\n\r\nNo final newline";
    assert_eq!(Scratch::new().write("a.md", text).run("text a.md").ok(), text);
}

#[test]
fn split_takes_each_unit() {
    let text = "Mara: Go now. Pay 40 euros.\nTom: No.";
    assert_eq!(pipe("split", text).ok(), "Mara: Go now.\nPay 40 euros.\nTom: No.\n");
    assert_eq!(pipe("split -u paragraph", text).ok(), format!("{text}\n"));
    assert_eq!(pipe("split -u word", text).ok(), "Mara:\nGo\nnow.\nPay\n40 euros.\nTom:\nNo.\n");
}

#[test]
fn a_folder_is_read_in_order_without_ignored_files_and_a_bad_file_is_named() {
    let scratch = Scratch::new();
    scratch
        .write("notes/b.txt", "Second.")
        .write("notes/a/z.md", "First.")
        .write("notes/draft.txt", "Ignored.")
        .write("notes/.gitignore", "draft.*");
    assert_eq!(
        scratch.run("notes -r 1 --cite").ok().replace('\\', "/"),
        "First. [notes/a/z.md]\nSecond. [notes/b.txt]\n"
    );
    let outcome =
        scratch.write("notes/c.bin", [0u8, 1, 2, 3, 0, 0, 255, 0, 7]).run("notes -r 1").fails(1, "c.bin");
    assert_eq!(outcome.out, "First.\nSecond.\n");
}

#[test]
fn an_output_inside_the_folder_is_written_once_and_never_read_back() {
    let scratch = Scratch::new();
    scratch.write("notes/a.txt", "First.").run("notes -r 1 -o notes/out.txt").ok();
    scratch.write("notes/b.txt", "Second.").run("notes -r 1 -o notes/out.txt").fails(2, "delete it first");
    assert_eq!(scratch.read("notes/out.txt"), "First.\n");
}

#[test]
fn eval_scores_chosen_words_a_sentence_at_a_time() {
    // The sentences are in the other order in the reference, which costs ROUGE-L half and ROUGE-Lsum nothing.
    let row = json!({"document": "Red fox ran. Blue owl slept.", "summary": "Blue owl slept. Red fox ran."});
    let scratch = Scratch::new();
    let report = scratch
        .write("rows.jsonl", row.to_string())
        .run("eval rows.jsonl -m lead -u word -r 1 -f json")
        .json();
    let scores = &report["methods"][0];
    assert_eq!((&scores["rougeL"]["mean"], &scores["rougeLsum"]["mean"]), (&json!(0.5), &json!(1.0)));
}

#[test]
fn eval_compares_methods_on_references_and_answers() {
    let row = |n: usize| json!({"document": format!("Rain fell on day {n}. The dam held. Roads shut."), "summary": "The dam held.", "answers": ["dam"]});
    let scratch = Scratch::new();
    scratch.write("rows.jsonl", (0..30).map(|n| format!("{}\n", row(n))).collect::<String>());
    let report = scratch.run("eval rows.jsonl -m lead,oracle,cheating -n 1 -f json").json();
    let [lead, oracle, cheating] = &report["methods"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(lead["rouge1"], json!({"mean": 0.0, "low": 0.0, "high": 0.0, "p": null, "rows": 30}));
    assert_eq!(
        (&oracle["rouge2"]["mean"], &cheating["answers"]["mean"], &lead["answers"]["mean"]),
        (&json!(1.0), &json!(1.0), &json!(0.0))
    );
    assert!(
        oracle["rouge1"]["p"].as_f64().unwrap() < 0.01 && oracle["rows_per_second"].as_f64().unwrap() > 0.0
    );
    assert!(scratch.run("eval rows.jsonl -m lead,oracle -n 1").ok().contains("oracle  100.00 (100.0-100.0)"));
    // "The dam" is two of the reference's three words.
    let limited = scratch.run("eval rows.jsonl -m oracle -n 1 --limit-words 2 -f json").json();
    assert!((limited["methods"][0]["rouge1"]["mean"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-9);
    scratch
        .write("bare.jsonl", "{\"document\": \"No reference.\"}")
        .run("eval bare.jsonl")
        .fails(1, "--summary-field");
}

#[test]
fn methods_help_and_completions_name_what_there_is() {
    let listed = pipe("methods", "").ok();
    assert!(gistr::methods().iter().all(|method| {
        listed.lines().any(|line| line.starts_with(method.name) && line.contains(method.paper))
    }));
    assert!(pipe("--help", "").ok().contains("Examples:"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(pipe(&format!("completions {shell}"), "").ok().contains("tokenizer"));
    }
}
