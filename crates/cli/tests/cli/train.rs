//! `gistr train salience`, and the model folders that it writes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::reports::{report, scratch};
use crate::support::*;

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

#[test]
fn a_killed_run_resumes_to_the_same_weights_at_any_thread_count() {
    let scratch = scratch();
    scratch.run(&format!("{TRAIN} --steps 300 --out whole --threads 1")).ok();
    let line = format!("{TRAIN} --steps 300 --out broken --threads 3");
    let mut child = scratch.command(&line).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        scratch.path("broken/checkpoint.safetensors").exists()
            && !scratch.path("broken/config.json").exists()
    );

    scratch.run(&format!("{line} --resume --seed 9")).fails(2, "changed");
    scratch.run(&format!("{line} --resume")).ok();
    let weights = |folder: &str| std::fs::read(scratch.path(folder).join("model.safetensors")).unwrap();
    assert!(weights("broken") == weights("whole"));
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
    let log = scratch.run(&format!("{TRAIN} --steps 300 --out stopped --resume")).err;
    assert!(log.starts_with("gistr: step 60:") && log.contains("step 300:"), "{log}");
    assert_eq!(scratch.run("new.txt -n 1 --model stopped").ok().trim_end(), report(101).1);
}
