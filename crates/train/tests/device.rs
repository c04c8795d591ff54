//! Training on a device against training on the CPU. It runs on a GPU in a build with `cuda` or `metal`, and on candle's
//! CPU otherwise.

use std::path::Path;
use std::sync::atomic::Ordering;

use gistr_sync::LazyLock;
use gistr_train::device::Device;
use gistr_train::trainer::METRICS_FILE;
use gistr_train::{Error, Event, IfExists, Preset, Run, TrainRequest};
use serde_json::{Value, json};
use tempfile::TempDir;

const STEPS: usize = 20;
static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::for_tests().unwrap());

/// Makes a folder with `rows.jsonl` and `lines.txt`.
fn data() -> TempDir {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(0));
    let words = [
        "harbour", "crew", "crate", "shed", "ferry", "storm", "quay", "moved", "held", "after", "north",
        "old",
    ];
    let mut sentence =
        || Vec::from_iter((0..random.usize(4..9)).map(|_| words[random.usize(..words.len())])).join(" ");
    let row = |at: usize| {
        let sentences = Vec::from_iter((0..3 + at % 3).map(|_| format!("The {}.", sentence())));
        format!(
            "{}\n",
            json!({ "title": "Harbour", "text": sentences.join(" "), "summary": sentences[at % 3] })
        )
    };
    std::fs::write(folder.path().join("rows.jsonl"), String::from_iter((0..24).map(row))).unwrap();
    std::fs::write(folder.path().join("lines.txt"), String::from_iter((0..48).map(|_| sentence() + " .\n")))
        .unwrap();
    folder
}

/// `command` is an architecture, followed by settings.
fn request(command: &str) -> TrainRequest {
    let (architecture, settings) = command.split_once(' ').unwrap_or((command, ""));
    let mut request = TrainRequest {
        architecture: architecture.to_owned(),
        preset: Preset::Tiny,
        ..TrainRequest::default()
    };
    // With one shard, both paths draw the same dropout and noise.
    for setting in format!("steps={STEPS} shards=1 batch=4 rate=0.003 {settings}").split_whitespace() {
        let (name, value) = setting.split_once('=').unwrap();
        request.overrides.set(name, value);
    }
    let pretrained = concat!(env!("CARGO_MANIFEST_DIR"), "/../pretrained/tests/fixtures/bert-vectors");
    request.from = (architecture == "encoder").then(|| pretrained.to_owned());
    request
}

fn run(folder: &Path, file: &str, name: &str, device: Option<&Device>) -> Run {
    let data = vec![folder.join(file)];
    Run {
        valid: data.clone(),
        data,
        out: folder.join(name),
        threads: 1,
        device: device.cloned(),
        ..Run::default()
    }
}

/// Returns every training and validation loss in a run's log.
fn losses(run: &Run) -> Vec<f64> {
    let log = std::fs::read_to_string(run.out.join(METRICS_FILE)).unwrap();
    let records = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records
        .flat_map(|record| ["train_loss", "valid_loss"].map(|key| record[key].as_f64()))
        .flatten()
        .collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs());
    assert!(
        found.len() == expected.len() && found.len() > STEPS && is_close,
        "{what}: {found:?}, not {expected:?}"
    );
}

#[track_caller]
fn assert_trains_alike(file: &str, tolerance: f64, commands: &[&str]) {
    for command in commands {
        let folder = data();
        let [expected, found] = [("cpu", None), ("device", Some(&*DEVICE))].map(|(name, device)| {
            let run = run(folder.path(), file, name, device);
            request(command).run(&run, &mut |_| {}).unwrap_or_else(|error| panic!("{command}: {error}"));
            losses(&run)
        });
        assert_close(&found, &expected, tolerance, command);
    }
}

#[test]
fn the_extractors_train_alike() {
    assert_trains_alike(
        "rows.jsonl",
        1e-3,
        &["lreg", "nn-se dropout=0.1", "encoder dropout=0.1", "salience"],
    );
}

#[test]
fn the_word_decoders_train_alike() {
    assert_trains_alike("rows.jsonl", 1e-3, &["nn-we", "nn-we context=false", "nn-abs"]);
}

#[test]
fn the_article_models_train_alike() {
    let commands =
        ["seq2seq-att", "t-ed dropout=0.1", "t-d primed=false", "t-dmca block=8", "t-dmca experts=4"];
    assert_trains_alike("rows.jsonl", 1e-3, &commands);
}

#[test]
fn the_language_models_train_alike() {
    assert_trains_alike("lines.txt", 1e-3, &["lstm-lm layers=2", "transformer-lm", "bi-lm", "cot"]);
}

#[test]
fn the_latents_train_alike() {
    let commands =
        ["tfidf", "lm", "rl", "vq-vae", "semhash"].map(|name| format!("latent factor=3 latent={name}"));
    assert_trains_alike("lines.txt", 1e-3, &commands.each_ref().map(String::as_str));
}

#[test]
fn training_in_bf16_stays_close() {
    assert_trains_alike(
        "rows.jsonl",
        2e-2,
        &["t-ed bf16=true width=32", "t-dmca bf16=true width=64 block=8", "nn-se bf16=true"],
    );
}

#[test]
fn a_checkpoint_from_one_device_resumes_on_the_other_with_the_same_weights_at_the_end() {
    let (folder, request) = (data(), request("latent factor=3 latent=vq-vae"));
    let weights = |run: &Run| {
        let folder = gistr_trainable::Folder::open(&run.out).unwrap();
        let model = gistr_trainable::lines::LineModel::load(&folder).unwrap();
        let table = model.parameters.tensors.iter().find(|tensor| tensor.name == "decoder.words").unwrap();
        Vec::from_iter(table.values().iter().map(|&value| 1.0 + f64::from(value)))
    };
    let whole = run(folder.path(), "lines.txt", "whole", None);
    request.run(&whole, &mut |_| {}).unwrap();
    for (name, [first, second]) in [("up", [None, Some(&*DEVICE)]), ("down", [Some(&*DEVICE), None])] {
        let stopped = run(folder.path(), "lines.txt", name, first);
        let result = request.run(&stopped, &mut |event| {
            stopped.stop.fetch_or(matches!(event, Event::Step { done: 8, .. }), Ordering::Relaxed);
        });
        assert!(matches!(result, Err(Error::Stopped(8))), "{result:?}");
        let resumed = Run { if_exists: IfExists::Resume, ..run(folder.path(), "lines.txt", name, second) };
        request.run(&resumed, &mut |_| {}).unwrap();
        assert_close(&losses(&resumed), &losses(&whole), 1e-3, name);
        assert_close(&weights(&resumed), &weights(&whole), 1e-3, name);
    }
}

#[test]
fn a_failure_of_the_device_is_named_and_the_run_can_resume() {
    let (folder, request, device) = (data(), request("transformer-lm"), Device::reference_cpu());
    let failing = run(folder.path(), "lines.txt", "model", Some(&device));
    let result = request.run(&failing, &mut |event| {
        if let Event::Step { done: 7, .. } = event {
            device.run(|kernels| kernels.zeros([1, 1])?.narrow(0, 5, 1));
        }
    });
    assert!(result.unwrap_err().to_string().starts_with("the GPU failed: narrow"));
    assert!(!failing.out.join(".diverged").exists());
    request.run(&Run { if_exists: IfExists::Resume, ..failing }, &mut |_| {}).unwrap();
}
