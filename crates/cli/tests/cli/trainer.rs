//! What the trainer promises, whatever it trains.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use crate::reports::{report, scratch};
use crate::support::*;

const TRAIN: &str = "train nn-se --data train.jsonl --valid valid.jsonl --preset tiny";

pub fn weights(scratch: &Scratch, folder: &str) -> Vec<u8> {
    std::fs::read(scratch.path(folder).join("model.safetensors")).unwrap()
}

/// Starts a run and waits for its second check, so that the first check's checkpoint exists.
#[cfg_attr(not(unix), expect(dead_code))]
pub fn start_run(scratch: &Scratch, line: &str) -> Child {
    let mut child = scratch.command(line).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    lines.map(Result::unwrap).filter(|line| line.contains("train loss")).nth(1).unwrap();
    child
}

/// Sends Ctrl-C, and checks that the run exits 130 and says how to resume.
#[cfg_attr(not(unix), expect(dead_code))]
pub fn interrupt(child: Child) {
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let stopped = child.wait_with_output().unwrap();
    assert!(
        stopped.status.code() == Some(130) && String::from_utf8_lossy(&stopped.stderr).contains("--resume")
    );
}

fn cpu_has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_and_then_interrupted_resumes_to_the_same_weights_at_any_thread_count() {
    let scratch = scratch();
    let settings = "--set checks=23 --set patience=0 --set dropout=0.2 --set shards=3 --set bf16=true";
    let line = format!("{TRAIN} --steps 1200 {settings}");
    scratch.run(&format!("{line} --out whole --threads 1")).ok();
    let line = format!("{line} --out broken --threads 3");
    let mut child = start_run(&scratch, &line);
    scratch.run(&format!("{line} --resume")).fails(1, "another run");
    child.kill().unwrap();
    child.wait().unwrap();
    scratch.run("new.txt --model broken").fails(1, "not finished");
    scratch.run(&line).fails(2, "--resume");
    scratch.run(&format!("{line} --resume --seed 9")).fails(2, "its seed was 0, and is now 9");
    scratch.run(&format!("{line} --resume --data valid.jsonl")).fails(2, "its data was");

    interrupt(start_run(&scratch, &format!("{line} --resume")));
    scratch.run(&format!("{line} --resume")).ok();
    assert!(weights(&scratch, "broken") == weights(&scratch, "whole"));
    let losses = |folder| {
        let records = json_lines(&scratch.read(&format!("{folder}/metrics.jsonl")));
        records
            .iter()
            .map(|record| ["step", "train_loss", "valid_loss"].map(|key| record[key].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(losses("broken"), losses("whole"));
    assert!(!scratch.path("broken/checkpoint.safetensors").exists());
    assert!(!scratch.run(&format!("{line} --resume")).err.contains("step"));
}

#[test]
fn a_run_in_bf16_follows_the_one_in_f32() {
    if !cpu_has_bf16() {
        // Unlike `eprintln!`, a direct write is not captured by the test harness.
        writeln!(std::io::stderr(), "skipped a_run_in_bf16_follows_the_one_in_f32: this CPU has no bf16")
            .unwrap();
        return;
    }
    let scratch = scratch();
    for architecture in ["nn-se", "nn-abs"] {
        let [exact, rounded] = [false, true].map(|bf16| {
            let line = TRAIN.replace("nn-se", architecture);
            scratch.run(&format!("{line} --steps 8 --set bf16={bf16} --out model --overwrite")).ok();
            json_lines(&scratch.read("model/metrics.jsonl"))
        });
        assert_eq!((exact.len(), rounded.len()), (8, 8));
        assert_ne!(exact[7]["train_loss"], rounded[7]["train_loss"], "{architecture} did not use bf16");
        for (exact, rounded) in exact.iter().zip(&rounded) {
            let ratio = rounded["train_loss"].as_f64().unwrap() / exact["train_loss"].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 0.02, "{architecture}: {exact} and {rounded}");
        }
    }
}

#[test]
fn a_model_is_replaced_only_when_asked_and_only_by_a_finished_one() {
    let scratch = scratch();
    scratch.run(&format!("{TRAIN} --out model")).ok();
    let (first, log) = (weights(&scratch, "model"), scratch.read("model/metrics.jsonl"));
    scratch.run(&format!("{TRAIN} --out model --seed 1")).fails(2, "--overwrite");
    scratch.run(&format!("{TRAIN} --out model --seed 1 --resume")).fails(2, "finished model of other");
    scratch.run(&format!("{TRAIN} --out model --overwrite --rate 1e38")).fails(1, "not a number");
    assert!(weights(&scratch, "model") == first && scratch.read("model/metrics.jsonl") == log);
    scratch.run("new.txt --model model").ok();
    scratch.run(&format!("{TRAIN} --out model --seed 1 --overwrite")).ok();
    assert!(weights(&scratch, "model") != first);
    scratch.write("model/model.safetensors", first).run("new.txt --model model").fails(1, "of another run");
    std::fs::remove_file(scratch.path("model/model.safetensors")).unwrap();
    scratch.run(&format!("{TRAIN} --out model --seed 1 --resume")).fails(2, "it is missing");

    scratch.write("mine/loss.svg", "mine").run(&format!("{TRAIN} --out mine")).fails(2, "would be replaced");
    assert_eq!(scratch.read("mine/loss.svg"), "mine");
}

#[test]
fn an_edited_config_or_another_runs_vocabulary_is_refused() {
    let scratch = scratch();
    scratch.run(&format!("{TRAIN} --out model")).ok();
    let edited = |file: &str, edit: &dyn Fn(&mut serde_json::Value)| {
        let (path, original) = (format!("model/{file}"), scratch.read(&format!("model/{file}")));
        let mut json = serde_json::from_str(&original).unwrap();
        edit(&mut json);
        let outcome = scratch.write(&path, json.to_string()).run("new.txt --model model");
        scratch.write(&path, original);
        outcome
    };
    edited("config.json", &|_| {}).ok();
    edited("vocabulary.json", &|_| {}).ok();
    edited("config.json", &|json| json["model"]["anonymize"] = true.into()).fails(1, "settings were changed");
    edited("vocabulary.json", &|json| json.as_array_mut().unwrap().swap(10, 11)).fails(1, "of another run");
}

#[test]
fn overwriting_removes_the_old_architectures_files_and_no_others() {
    let scratch = scratch();
    scratch.run(&format!("{TRAIN} --out scorer")).ok();
    let lreg = TRAIN.replace("nn-se", "lreg");
    scratch.run(&format!("{lreg} --scorer scorer --out model")).ok();
    assert!(scratch.write("model/notes.txt", "mine").path("model/scorer").exists());
    scratch.run(&format!("{TRAIN} --out model --overwrite")).ok();
    assert!(!scratch.path("model/scorer").exists() && scratch.path("model/vocabulary.json").exists());
    scratch.run(&format!("{lreg} --out model --overwrite")).ok();
    assert!(!scratch.path("model/vocabulary.json").exists() && scratch.path("model/notes.txt").exists());
    scratch.run("new.txt --model model").ok();
}

#[test]
fn a_loss_that_is_not_a_number_stops_the_run_and_leaves_a_good_checkpoint() {
    let scratch = scratch();
    let line = format!("{TRAIN} --out model --rate 1e38 --set checks=40");
    let stopped = scratch.run(&line).fails(1, "the loss is not a number at step");
    assert!(!scratch.path("model/model.safetensors").exists());
    // Only a checkpoint whose numbers are all finite is read, and it leads to the same step.
    scratch.run(&format!("{line} --resume")).fails(1, stopped.err.lines().last().unwrap());
    scratch.run("perplexity valid.jsonl --model model").fails(1, "not finished");
    scratch.run(&format!("{line} --resume --rate 0.01 --seed 1")).fails(2, "its seed was 0");
    scratch.run(&format!("{line} --resume --rate 0.01")).ok();
    scratch.run("new.txt --model model").ok();
}

#[test]
fn it_stops_early_and_keeps_the_weights_that_were_best_on_valid() {
    let scratch = scratch();
    let contrary = (60..70).map(|n| {
        format!("{}\n", serde_json::json!({"text": report(n).0, "summary": "crate shed today ".repeat(6)}))
    });
    scratch.write("valid.jsonl", contrary.collect::<String>());
    let line = "train nn-abs --data train.jsonl --valid valid.jsonl --preset tiny --out model --steps 400 --set checks=100";
    assert!(scratch.run(line).err.contains("stopped early"));
    let records = json_lines(&scratch.read("model/metrics.jsonl"));
    let losses: Vec<f64> = records.iter().filter_map(|record| record["valid_loss"].as_f64()).collect();
    let best = losses[losses.len() - 5];
    assert!(losses.len() < 100 && losses.iter().all(|&loss| loss >= best), "{losses:?}");
    let measured =
        scratch.run("perplexity valid.jsonl --model model -f json").json()["log_ppl"].as_f64().unwrap();
    assert!((measured - best).abs() < 1e-5);
    assert!(scratch.read("model/loss.svg").contains("valid"));
}

#[test]
fn a_flag_wins_over_the_file_and_a_wrong_setting_is_refused_at_once() {
    let scratch = scratch();
    scratch.write("my.toml", "\u{FEFF}steps = 3\nword-size = 5\nwidths = [2]\nclip = 1\n");
    scratch.run(&format!("{TRAIN} --out model --config my.toml --steps 2 --set labels=rules")).ok();
    let config: serde_json::Value = serde_json::from_str(&scratch.read("model/config.json")).unwrap();
    assert!(
        config["training"]["steps"] == 2
            && config["training"]["labels"] == "rules"
            && config["model"]["word_size"] == 5
    );
    for (flags, message) in [
        ("--set dropuot=0.1", "no setting dropuot; it has"),
        ("--set dropout=much", "must be a number"),
        ("--set dropout=1", "from 0 to 0.9"),
        ("--set widths=[]", "widths"),
        ("--set batch=0", "batch must be"),
        ("--set labels=mine", "oracle or rules"),
        ("--set dropout", "NAME=VALUE"),
        ("--rate 0", "rate must be over 0"),
        ("--config new.txt", "not TOML"),
        ("--from auto", "--from is for"),
    ] {
        scratch.run(&format!("train nn-se --data absent.jsonl --out refused {flags}")).fails(2, message);
    }
    assert!(!scratch.path("refused").exists());
}

#[test]
fn each_preset_of_each_architecture_is_in_range() {
    let scratch = scratch();
    // The names come from the command itself, so a new architecture cannot be left out.
    let refusal =
        scratch.run("train unknown --data absent.jsonl --out model").fails(2, "possible values: ").err;
    let names = refusal.split("possible values: ").nth(1).unwrap().split(']').next().unwrap();
    let names = Vec::from_iter(names.split(',').map(str::trim));
    assert!(names.contains(&"salience") && names.contains(&"t-dmca"), "{names:?}");
    for name in names {
        let from =
            if name == "encoder" { format!("--from {}", fixture("bert-vectors")) } else { String::new() };
        for preset in ["tiny", "cpu", "paper"] {
            let outcome = scratch
                .run(&format!("train {name} --data absent.jsonl --out model --preset {preset} {from}"));
            match (name, preset) {
                ("salience", "paper") => outcome.fails(2, "tiny or cpu"),
                _ => outcome.fails(1, "absent.jsonl"),
            };
        }
    }
}

#[test]
fn bad_rows_are_named_and_the_rest_are_used() {
    let scratch = scratch();
    let bad = r#"{"id": "bare", "text": "No summary."}
{"id": "blank", "text": " ", "summary": "No text."}
{"id": "short", "sentences": ["One.", "Two."], "labels": [1]}
{"id": "torn", "text": "#;
    scratch.write("train.jsonl", scratch.read("train.jsonl") + bad);
    let outcome = scratch.run(&format!("{TRAIN} --out model")).fails(1, "4 rows failed");
    assert!(
        ["\"bare\"", "\"blank\"", "line 63", "line 64", "on 60 examples"]
            .iter()
            .all(|part| outcome.err.contains(part.trim_matches('"'))),
        "{}",
        outcome.err
    );
    scratch.run("new.txt --model model").ok();
    scratch.write("train.jsonl", bad).run(&format!("{TRAIN} --out none")).fails(1, "no row has");
}
