//! Each architecture of `gistr train`, from rows to use.

use serde_json::{Value, json};

use crate::reports::{report, scratch};
use crate::support::*;

fn train(scratch: &Scratch, architecture: &str, flags: &str) -> Vec<f64> {
    let from =
        if architecture == "encoder" { format!("--from {}", fixture("bert-vectors")) } else { String::new() };
    let data = "--data train.jsonl --valid valid.jsonl";
    scratch
        .run(&format!("train {architecture} {data} --preset tiny --out {architecture} {from} {flags}"))
        .ok();
    let records = json_lines(&scratch.read(&format!("{architecture}/metrics.jsonl")));
    records.iter().map(|record| record["train_loss"].as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_falls(losses: &[f64]) {
    assert!(losses.len() == 40 && losses[39] < 0.7 * losses[0], "{losses:?}");
}

#[test]
fn a_tiny_extractor_learns_what_its_rows_summaries_keep() {
    let scratch = scratch();
    for architecture in ["lreg", "nn-se", "encoder"] {
        assert_falls(&train(&scratch, architecture, ""));
        let summary = scratch.run(&format!("new.txt -n 1 --model {architecture} -f json")).json();
        assert!(summary["text"] == report(101).1 && summary["method"] == architecture, "{summary}");
        scratch.run(&format!("write new.txt --model {architecture}")).fails(2, "--extract-model");
        scratch.run(&format!("perplexity valid.jsonl --model {architecture}")).fails(2, "predicts no words");
        scratch.run(&format!("new.txt -m {architecture}")).fails(2, &format!("gistr train {architecture}"));
        scratch
            .run(&format!("new.txt -m lm --model {architecture}"))
            .fails(2, &format!("for the method {architecture}"));
        scratch.run(&format!("new.txt --model {architecture} --precision int8")).fails(2, "f32");
    }
    let table = scratch.run("eval valid.jsonl -m lead,nn-se --model nn-se -n 1 -f json").json();
    assert_eq!(table["methods"][1]["rouge2"]["mean"], 1.0);
}

#[test]
fn the_page_shades_each_sentence_by_the_extractors_weight() {
    let (scratch, model) = (scratch(), fixture("trained-v1/lreg"));
    let spans = scratch.run(&format!("new.txt -r 1 --model {model} -f json")).json()["spans"].take();
    let page = scratch.run(&format!("new.txt -n 1 --model {model} -f html")).ok();
    let weights: Vec<f64> =
        spans.as_array().unwrap().iter().map(|span| span["score"].as_f64().unwrap()).collect();
    assert!(
        weights.len() == 7
            && weights.iter().all(|weight| page.contains(&format!("title=\"weight {weight:.3}\""))),
        "{page}"
    );
    assert_eq!(page.matches("--weight:1.00").count(), 1);
}

#[test]
fn a_tiny_writer_learns_and_keeps_to_the_budget() {
    let scratch = scratch();
    for architecture in ["nn-we", "nn-abs"] {
        assert_falls(&train(&scratch, architecture, ""));
        let log_ppl = || {
            scratch.run(&format!("perplexity valid.jsonl --model {architecture} -f json")).json()["log_ppl"]
                .as_f64()
        };
        let before = log_ppl().unwrap();
        train(&scratch, architecture, "--steps 300 --overwrite");
        assert!(log_ppl().unwrap() < before);
        let write = |flags: &str| {
            scratch.run(&format!("write new.txt --model {architecture} {flags}")).ok().to_lowercase()
        };
        // Only the word extractor can write a word that was in no training row.
        let vessel = if architecture == "nn-we" { "v101 as" } else { "" };
        assert!(
            write("").starts_with(&format!("inspectors therefore rate vessel {vessel}")),
            "{}",
            write("")
        );
        assert_eq!(write("-w 3"), "inspectors therefore rate\n");
        assert_eq!(write("--top-k 3 --seed 1"), write("--top-k 3 --seed 1 --threads 1"));
        assert_eq!(pipe(&format!("write --model {}", scratch.path(architecture).display()), "").ok(), "");
        scratch.run(&format!("new.txt --model {architecture}")).fails(2, "gistr write");
        scratch.run(&format!("write new.txt --model {architecture} --prompt Hm")).fails(2, "--prompt");
    }
}

#[test]
fn the_word_extractor_writes_only_the_documents_words_and_restores_its_names() {
    let scratch = scratch();
    let row = |name: &str| json!({"text": format!("Rain fell. Crews met {name} at noon."), "summary": format!("{name} met crews.")});
    let names = (0..60u8).map(|n| format!("Ida V{}{}", char::from(b'a' + n % 26), char::from(b'a' + n / 26)));
    let rows: String = names.map(|name| format!("{}\n", row(&name))).collect();
    scratch.write("train.jsonl", &rows).write("valid.jsonl", rows);
    train(&scratch, "nn-we", "--set anonymize=true --steps 150");
    assert!(
        scratch.read("nn-we/vocabulary.json").contains("entity")
            && !scratch.read("nn-we/vocabulary.json").contains("ida")
    );
    let write = |text: &str| scratch.write("new.txt", text).run("write new.txt --model nn-we").ok();
    assert_eq!(write("Rain fell. Crews met Åsa Lind at noon."), "Åsa Lind met Crews.\n");
    let (text, foreign) = ("žába skáče přes potok", write("žába skáče přes potok"));
    assert!(!foreign.is_empty() && foreign.split_whitespace().all(|word| text.contains(word)), "{foreign}");
}

#[test]
fn embeddings_start_from_a_file() {
    let scratch = scratch();
    scratch.write("vectors.txt", "2 3\nHarbour 0.25 -7.5 3\nunheard 1 2 3\n");
    train(&scratch, "nn-se", "--embeddings vectors.txt --steps 1 --rate 1e-12");
    let wanted: Vec<u8> = [0.25f32, -7.5, 3.0].into_iter().flat_map(f32::to_le_bytes).collect();
    assert!(
        std::fs::read(scratch.path("nn-se/model.safetensors"))
            .unwrap()
            .windows(12)
            .any(|bytes| bytes == wanted)
    );
    let line = "train nn-se --data train.jsonl --out other --embeddings";
    scratch.run(&format!("{line} vectors.txt --set word_size=4")).fails(2, "word_size is 4");
    scratch.run(&format!("{line} new.txt")).fails(1, "line 1");
}

#[test]
fn a_folder_that_cannot_be_used_says_why() {
    let scratch = scratch();
    train(&scratch, "nn-se", "--steps 1");
    let config: Value = serde_json::from_str(&scratch.read("nn-se/config.json")).unwrap();
    for (pointer, value, message) in [
        ("/format_version", json!(2), "upgrade"),
        ("/architecture", json!("nn-next"), "upgrade"),
        ("/model/word_size", json!(0), "word_size is 0"),
        ("/model/document_size", json!(4096), "encoder.input is F32 [48, 8]"),
    ] {
        let mut changed = config.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        scratch
            .write("nn-se/config.json", changed.to_string())
            .run("new.txt --model nn-se")
            .fails(1, message);
    }
    scratch.write("nn-se/config.json", config.to_string());
    scratch
        .write("nn-se/vocabulary.json", "[]")
        .run("new.txt --model nn-se")
        .fails(1, "vocabulary.json is damaged");
    scratch
        .write("nn-se/model.safetensors", "short")
        .run("new.txt --model nn-se")
        .fails(1, "model.safetensors is damaged");
}

/// The fixtures were written by the first release and must never be made again.
#[test]
fn format_version_1_still_opens() {
    let scratch = scratch();
    let old = |name: &str| std::fs::read(fixture(&format!("trained-v1/{name}")).replace('·', " ")).unwrap();
    let recorded: Value = serde_json::from_slice(&old("recorded.json")).unwrap();
    for (architecture, expected) in recorded.as_object().unwrap() {
        let model = fixture(&format!("trained-v1/{architecture}"));
        let found = match architecture.as_str() {
            "nn-we" | "nn-abs" => {
                scratch.run(&format!("perplexity valid.jsonl --model {model} -f json")).json()["log_ppl"]
                    .take()
            }
            _ => scratch.run(&format!("new.txt -n 1 --model {model} -f json")).json()["spans"][0]["score"]
                .take(),
        };
        assert!(
            (found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-3,
            "{architecture}: {found}"
        );
    }
    assert_eq!(recorded.as_object().unwrap().len(), 5);

    scratch
        .write("stopped/checkpoint.safetensors", old("checkpoint.safetensors"))
        .write("stopped.toml", old("checkpoint.toml"));
    let log = scratch
        .run(
            "train nn-se --data train.jsonl --valid valid.jsonl --config stopped.toml --out stopped --resume",
        )
        .err;
    assert!(!log.contains("step 100:") && log.contains("step 1000:"), "{log}");
    assert_eq!(scratch.run("new.txt -n 1 --model stopped").ok().trim_end(), report(101).1);

    scratch.write("labelled.jsonl", old("labelled.jsonl"));
    assert!(
        scratch
            .run("train nn-we --data labelled.jsonl --preset tiny --out labelled")
            .err
            .contains("on 2 examples")
    );
}

#[test]
#[ignore = "downloads a model"]
fn downloads_minilm_and_fine_tunes_it() {
    let scratch = scratch();
    scratch.run("train encoder --data train.jsonl --preset tiny --steps 15 --out model").ok();
    assert_eq!(scratch.run("new.txt -n 1 --model model").ok().trim_end(), report(101).1);
}

#[test]
fn lreg_reranks_an_nn_se_from_its_own_copy() {
    let (scratch, data) = (scratch(), "--data train.jsonl --preset tiny");
    scratch.run(&format!("train nn-se {data} --embeddings builtin --out scorer")).ok();
    scratch.run(&format!("train lreg {data} --scorer scorer --out reranker")).ok();
    std::fs::remove_dir_all(scratch.path("scorer")).unwrap();
    assert!(scratch.run("new.txt -n 1 --model reranker").ok().contains("seaworthy"));
    scratch.run(&format!("train lreg {data} --scorer reranker --out other")).fails(2, "`gistr train nn-se`");
    std::fs::remove_dir_all(scratch.path("reranker/scorer")).unwrap();
    scratch.run("new.txt -n 1 --model reranker").fails(1, "reranker");
}
