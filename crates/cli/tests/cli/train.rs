//! `gistr train salience`, and the model folders that it writes.

use crate::reports::{report, scratch};
use crate::support::*;
#[cfg(unix)]
use crate::trainer::{interrupt, start_run, weights};

const TRAIN: &str = "train salience --data train.jsonl --valid valid.jsonl";

#[test]
fn a_model_learns_what_its_rows_summaries_keep() {
    let scratch = scratch();
    for (start, folder) in [("", "fresh"), ("--from auto", "tuned"), ("--from fresh", "again")] {
        let log = scratch.run(&format!("{TRAIN} --preset tiny --out {folder} {start}")).err;
        let losses: Vec<f32> = log
            .lines()
            .filter_map(|line| line.split("valid loss ").nth(1)?.split(',').next()?.parse().ok())
            .collect();
        assert!(losses.len() == 10 && losses[9] < losses[0], "{log}");
        assert_eq!(
            scratch.run(&format!("new.txt -n 1 --model {folder}")).ok().trim_end(),
            report(101).1,
            "{folder}"
        );
    }
    scratch.run(&format!("{TRAIN} --preset tiny --out fresh")).fails(2, "--overwrite");
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_and_then_interrupted_resumes_to_the_same_weights_at_any_thread_count() {
    let scratch = scratch();
    scratch.run(&format!("{TRAIN} --steps 300 --out whole --threads 1")).ok();
    let line = format!("{TRAIN} --steps 300 --out broken --threads 3");
    let mut child = start_run(&scratch, &line);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        scratch.path("broken/checkpoint.safetensors").exists()
            && !scratch.path("broken/config.json").exists()
    );

    scratch.run(&format!("{line} --resume --seed 9")).fails(2, "its seed was 0, and is now 9");
    interrupt(start_run(&scratch, &format!("{line} --resume")));
    scratch.run(&format!("{line} --resume")).ok();
    assert!(weights(&scratch, "broken") == weights(&scratch, "whole"));
    assert!(scratch.run(&format!("{line} --resume")).err.contains("nothing to do"));
}

#[test]
fn it_takes_the_common_settings_and_their_aliases() {
    let scratch = scratch();
    let settings = "--steps 2 --batch 3 --set learning_rate=0.5 --set weight-decay=0.25";
    scratch.run(&format!("{TRAIN} --out model {settings}")).ok();
    let config: serde_json::Value = serde_json::from_str(&scratch.read("model/config.json")).unwrap();
    let training = &config["training"];
    assert!(training["batch"] == 3 && training["rate"] == 0.5 && training["decay"] == 0.25, "{config}");
    for (flags, message) in [
        ("--set dropout=0.1", "salience has no setting dropout"),
        ("--preset paper", "tiny or cpu"),
        ("--embeddings new.txt", "--embeddings is for"),
    ] {
        scratch.run(&format!("{TRAIN} --out refused {flags}")).fails(2, message);
    }
}

#[test]
fn a_row_that_shares_no_word_with_its_summary_is_skipped() {
    let scratch = scratch();
    let unrelated = "{\"text\": \"Gulls nest here.\", \"summary\": \"Zebras\"}\n".repeat(200);
    // Most batches of one row are then empty.
    scratch.write("train.jsonl", scratch.read("train.jsonl") + &unrelated);
    scratch.run(&format!("{TRAIN} --steps 20 --batch 1 --out model")).ok();
    assert!(json_lines(&scratch.read("model/metrics.jsonl")).iter().all(|line| line["train_loss"].is_f64()));
    scratch.write("train.jsonl", unrelated).run(&format!("{TRAIN} --out none")).fails(1, "no row has");
}

#[test]
fn bad_rows_are_named_and_the_rest_are_used() {
    let scratch = scratch();
    let rows = scratch.read("train.jsonl") + "{\"id\": \"bare\", \"text\": \"No summary.\"}\n";
    scratch.write("train.jsonl", rows).run(&format!("{TRAIN} --steps 2 --out model")).fails(1, "bare");
    assert!(scratch.path("model/config.json").exists());
}

#[test]
fn a_model_that_cannot_be_used_says_why() {
    let scratch = scratch();
    scratch.run("new.txt --model ./nowhere").fails(1, "./nowhere");
    scratch.run(&format!("{TRAIN} --steps 1 --out model")).ok();
    let weights = std::fs::read(scratch.path("model/model.safetensors")).unwrap();
    scratch
        .write("model/model.safetensors", &weights[..weights.len() / 2])
        .run("new.txt --model model")
        .fails(1, "damaged");
    scratch
        .write("model/config.json", r#"{"architecture": "salience", "format_version": 99}"#)
        .run("new.txt --model model")
        .fails(1, "upgrade");
}

/// The fixtures were written by the first release and must never be made again.
#[test]
fn format_version_1_still_opens() {
    let fixtures = repository().join("crates/cli/tests/fixtures/salience-v1");
    let scratch = scratch();
    for name in ["model/config.json", "model/model.safetensors", "stopped/checkpoint.safetensors"] {
        scratch.write(name, std::fs::read(fixtures.join(name)).unwrap());
    }
    let summary = scratch.run("new.txt -n 1 --model model -f json").json();
    assert_eq!(summary["text"], report(101).1);
    assert!(scratch.run(&format!("{TRAIN} --out model --resume")).err.contains("nothing to do"));
    scratch.run(&format!("{TRAIN} --out model --resume --rate 0.1")).fails(2, "finished model of other");
    let log = scratch.run(&format!("{TRAIN} --steps 300 --out stopped --resume")).err;
    assert!(log.starts_with("gistr: step 60:") && log.contains("step 300:"), "{log}");
    assert_eq!(scratch.run("new.txt -n 1 --model stopped").ok().trim_end(), report(101).1);
}

/// The fixture is frozen, and must never be made again.
#[test]
fn a_checkpoint_of_version_2_still_resumes() {
    let (scratch, name) = (scratch(), "stopped/checkpoint.safetensors");
    scratch.write(
        name,
        std::fs::read(repository().join("crates/cli/tests/fixtures/salience-v2").join(name)).unwrap(),
    );
    let log = scratch.run(&format!("{TRAIN} --steps 300 --out stopped --resume")).err;
    assert!(log.starts_with("gistr: step 60:") && log.contains("step 300:"), "{log}");
    assert_eq!(scratch.run("new.txt -n 1 --model stopped").ok().trim_end(), report(101).1);
}
