//! `gistr reproduce`

use serde_json::{Value, json};

use crate::reports::{report, scratch};
use crate::support::*;

#[test]
fn every_system_is_trained_and_scored_and_a_second_run_does_only_what_is_left() {
    let scratch = scratch();
    let line = format!(
        "reproduce cheng-lapata --data . --out results --preset tiny --from {}",
        fixture("bert-vectors")
    );
    scratch.run(&line).fails(1, "starts with test");
    for (file, bytes) in [("test.jsonl", 100), ("cut.jsonl", 75)] {
        let row = |(text, verdict)| {
            let summary = format!("{verdict} Its owners were told so by letter within a week.");
            format!("{}\n", json!({"text": text, "summary": summary[..bytes]}))
        };
        scratch.write(file, (60..70).map(report).map(row).collect::<String>());
    }
    scratch.run(&format!("{line} --only nn-es")).fails(2, "no system nn-es");
    scratch.run(&format!("{line} --only lreg --set dropout=0.1")).fails(2, "dropout");
    scratch.run(&format!("{line} --set trained_layers=0")).fails(2, "trained_layers is 0");
    assert!(!scratch.path("results").exists());
    assert_eq!(scratch.run(&format!("{line} --only nn-se")).ok().matches("| `").count(), 5);

    let second = scratch.run(&line);
    assert!(
        second.err.contains("training nn-we") && !second.err.contains("training nn-se"),
        "{}",
        second.err
    );
    let printed = second.ok();
    assert!(printed == scratch.read("results/table.md") && printed.contains("21.2 / 8.3 / 12.0"));
    let table: Value = serde_json::from_str(&scratch.read("results/table.json")).unwrap();
    let systems = table["systems"].as_array().unwrap();
    let system = |name: &str| systems.iter().find(|system| system["system"] == name).unwrap();
    assert!(
        systems.len() == 12
            && system("nn-se-reranked")["training"]["weights"] == 7
            && system("nn-se")["over_lead"]["low"].as_f64().unwrap() > 0.0
    );
    assert!(system("nn-we")["training"]["log_ppl"].is_f64() && system("lreg")["training"]["steps"] == 40);
    for (name, flags, statistic) in [
        ("lead", "test.jsonl", "f1"),
        ("nn-se", "test.jsonl --model results/nn-se --order rank --limit-bytes 75 --perl", "recall_75_bytes"),
    ] {
        let evaluated = scratch.run(&format!("eval {flags} -m {name} -n 3 --stem -f json")).json();
        let expected = 100.0 * evaluated["methods"][0]["rouge1"]["mean"].as_f64().unwrap();
        assert!((system(name)[statistic][0]["mean"].as_f64().unwrap() - expected).abs() < 1e-9, "{name}");
    }
    scratch.write("test-notes.md", "Not rows.").run(&format!("{line} --only auto")).ok();
    assert!(scratch.read("results/table.md") == printed && scratch.read("results/part.md") != printed);
    assert_eq!(scratch.run(&line).ok(), printed);
    scratch.run(&format!("{line} --seed 1")).fails(2, "--overwrite");
}

#[test]
fn komatsuzakis_models_take_equal_steps_and_a_second_run_does_only_what_is_left() {
    let scratch = crate::notices::scratch();
    let line = format!(
        "reproduce komatsuzaki --data . --out results --preset tiny --second-test valid.txt --judge {}",
        fixture("gpt2")
    );
    scratch.run(&format!("{line} --only tf-idf")).fails(2, "no system tf-idf");
    scratch.run(&format!("{line} --set factor=2")).fails(2, "the tables decide");
    scratch.run(&format!("{line} --judge ./absent")).fails(1, "absent");
    assert!(!scratch.path("results").exists());
    let line = format!("{line} --set steps=0 --set most_steps=60");
    assert_eq!(scratch.run(&format!("{line} --only bi-lm-k8")).err.matches("training ").count(), 3);

    let second = scratch.run(&line);
    assert_eq!(second.err.matches("training ").count(), 15, "{}", second.err);
    let printed = second.ok();
    assert_eq!(printed, scratch.read("results/table.md"));
    assert!(
        ["4.02 / 2.14", "| 2.32 |", "substitute corpus", "keywords first, min-p"]
            .iter()
            .all(|part| printed.contains(part))
    );
    assert!(
        scratch.read("results/factor.svg").contains("tfidf")
            && scratch.read("results/position.svg").contains("bi-lm")
    );
    let table: Value = serde_json::from_str(&scratch.read("results/table.json")).unwrap();
    let systems = table["systems"].as_array().unwrap();
    let system = |name: &str| systems.iter().find(|system| system["system"] == name).unwrap();
    assert!(
        systems.iter().all(|system| system["training"]["steps"] == 60)
            && system("transformer-lm-4x")["training"]["batch"] == 32
    );
    for (file, key) in [("test.txt", "test"), ("valid.txt", "second_test")] {
        let alone = scratch
            .run(&format!(
                "perplexity {file} --model results/bi-lm-k8 --baseline results/transformer-lm -f json"
            ))
            .json();
        let [ours, theirs] =
            [&system("bi-lm-k8")[key], &alone].map(|result| result["dsae"]["padded"].as_f64().unwrap());
        assert!((ours - theirs).abs() < 1e-9, "{file}");
    }
    let again = scratch.run(&line);
    assert!(!again.err.contains("training ") && again.ok() == printed);

    // The second model cannot be written, so the run that replaces both stops between them.
    let line = format!("{line} --only lead --seed 1");
    scratch.write("results/lead-k8/.checkpoint.safetensors.part/in-the-way", "");
    scratch.run(&format!("{line} --overwrite")).fails(1, "cannot write");
    std::fs::remove_dir_all(scratch.path("results/lead-k8/.checkpoint.safetensors.part")).unwrap();
    let resumed = scratch.run(&line);
    assert!(resumed.err.matches("training ").count() == 1 && resumed.ok().contains("`lead-k8`"));
}
