//! `gistr label`, and training on what it writes.

use serde_json::json;

use crate::reports::{report, scratch};
use crate::support::*;

#[test]
fn a_row_gets_sentence_labels_a_summary_in_its_own_words_and_hidden_names() {
    let text = "Rain fell all night. Engineer Ida Voss said the dam held. The dam held, Voss told crews. Two roads closed.";
    let row = json!({"id": "a", "text": text, "summary": "Voss said the dam held.\nA road is closing."});
    let label =
        |flags: &str| json_lines(&pipe(&format!("label - {flags}"), &format!("{row}\n")).ok()).remove(0);
    let by_oracle = label("");
    assert_eq!(by_oracle["sentences"][3], "Two roads closed.");
    assert_eq!(by_oracle["labels"], json!([0, 1, 0, 1]));
    assert_eq!(by_oracle["word_summary"], "Voss said the dam held.\nroads closed.");
    assert!(by_oracle["id"] == "a" && by_oracle["swapped"] == 2 && by_oracle["dropped"] == 2);

    let by_rules = label("--by rules --anonymize");
    assert_eq!(by_rules["labels"], json!([0, 1, 1, 1]));
    let (hidden, name) = by_rules["anonymized"]["entities"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(name, "Engineer Ida Voss");
    assert_eq!(by_rules["anonymized"]["sentences"][2], format!("the dam held , {hidden} told crews ."));
}

#[test]
fn labelled_rows_train_the_same_model_as_the_rows_that_they_are_from() {
    let scratch = scratch();
    scratch.run("label train.jsonl -o labelled.jsonl.gz").ok();
    for architecture in ["nn-se", "nn-we"] {
        let losses = ["train.jsonl", "labelled.jsonl.gz"].map(|data| {
            scratch
                .run(&format!(
                    "train {architecture} --data {data} --preset tiny --steps 5 --out model --overwrite"
                ))
                .ok();
            json_lines(&scratch.read("model/metrics.jsonl"))
                .iter()
                .map(|record| record["train_loss"].clone())
                .collect::<Vec<_>>()
        });
        assert_eq!(losses[0], losses[1]);
    }
    assert_eq!(
        scratch.run("eval labelled.jsonl.gz -m oracle -n 1 -f json").json()["methods"][0]["rouge1"]["mean"],
        1.0
    );
}

#[test]
fn a_users_own_labels_are_enough_for_an_extractor() {
    let scratch = scratch();
    let row = |n| {
        let sentences: Vec<String> =
            report(n).0.split_inclusive('.').map(|text| text.trim().to_owned()).collect();
        format!("{}\n", json!({"labels": Vec::from_iter((0..7).map(|at| at == 6)), "sentences": sentences}))
    };
    scratch.write("own.jsonl", (0..40).map(row).collect::<String>());
    scratch.run("train lreg --data own.jsonl --preset tiny --out model").ok();
    assert!(report(101).0.ends_with(scratch.run("new.txt -n 1 --model model").ok().trim_end()));
    scratch.run("train nn-abs --data own.jsonl --preset tiny --out other").fails(1, "it has no summary");
}

#[test]
fn a_bad_row_has_an_error_row_in_its_place() {
    let outcome = pipe(
        "label -",
        "{\"id\": 7, \"text\": \"No summary.\"}\n{\"text\": \"A dam.\", \"summary\": \"Dam.\"}\n",
    );
    let rows = json_lines(&outcome.fails(1, "row 7: it has no summary").out);
    assert!(rows[0]["error"] == "it has no summary" && rows[1]["labels"] == json!([1]));
    pipe("label - -o out.csv", "").fails(2, "JSONL");
}
