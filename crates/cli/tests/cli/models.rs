//! The methods that run a pretrained model. Tests named `downloads_…` use real ones, and the rest tiny ones.

use serde_json::json;

use crate::support::*;

#[test]
fn a_model_implies_its_method_at_every_unit_and_on_any_threads() {
    for ((method, model), unit) in
        TINY.iter().flat_map(|tiny| ["word", "sentence", "paragraph"].map(|unit| (tiny, unit)))
    {
        let line = format!("-w 60 -u {unit} --title ferry --model {} -f json", fixture(model));
        if unit == "word" && ["nn-se", "lreg"].contains(method) {
            pipe(&line, SAMPLE).fails(2, &format!("{method} cannot choose words"));
            continue;
        }
        let summary = pipe(&format!("{line} --threads 1"), SAMPLE).json();
        assert_eq!(summary["method"], *method);
        assert!((1..=60).contains(&summary["output"]["words"].as_u64().unwrap()), "{method} {unit}");
        assert_eq!(pipe(&format!("{line} --threads 2"), SAMPLE).json(), summary, "{method} {unit}");
    }
}

#[test]
fn a_classifier_keeps_the_words_that_it_was_trained_to_past_its_window() {
    let text =
        "Engineers found that the work will go on until autumn and asked for the first crossing of the day. "
            .repeat(40)
            + "The board asked for the ferry from the fish dock.";
    for precision in ["f32", "int8"] {
        let line = format!("-u word -w 3 --precision {precision} --model {}", fixture("bert-keep"));
        assert_eq!(pipe(&line, &text).ok(), "board ferry dock.\n");
    }
}

#[test]
fn a_model_that_does_not_suit_says_why() {
    let run = |line: &str, model: &str| pipe(&format!("{line} --model {}", fixture(model)), SAMPLE);
    run("-m rerank", "bert-pairs").fails(2, "--query");
    run("-m lm", "bert-masked").fails(2, "is for the method bi-lm");
    run("-m classifier", "bert-vectors").fails(2, "is for the method embed");
    run("-m auto", "gpt2").fails(2, "is for the method lm");
    run("-m lead", "gpt2").fails(2, "takes no model");
    run("", "t5").fails(2, "gistr write");
    run("keywords", "gpt2").fails(2, "no pretrained model");
    run("--device cuda --precision int8", "gpt2").fails(2, "--device cpu");
    if cfg!(not(feature = "cuda")) {
        run("--device cuda", "gpt2").fails(2, "--features cuda");
    }
    pipe("-m nn-se", SAMPLE).fails(2, "--model");
    let scratch = Scratch::new();
    scratch.write("a.txt", SAMPLE).write("odd/config.json", r#"{"model_type": "mamba"}"#);
    scratch.run("a.txt --model odd").fails(1, "mamba");
    let mut offline = scratch.command("a.txt -m lm");
    finish(offline.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", scratch.path("cache")), b"")
        .fails(1, "HF_HUB_OFFLINE");
}

#[test]
fn corpora_take_models() {
    let rows = [
        json!({"document": SAMPLE, "query": "ferry", "answers": ["ramp"]}),
        json!({"document": SAMPLE, "answers": ["ramp"]}),
    ];
    let scratch = Scratch::new();
    scratch.write("rows.jsonl", rows.map(|row| format!("{row}\n")).concat());
    let outcome = scratch
        .run(&format!("batch rows.jsonl -n 1 --model {}", fixture("bert-pairs")))
        .fails(1, "1 row failed");
    let results = json_lines(&outcome.out);
    assert!(results[0]["method"] == "rerank" && results[1]["error"].as_str().unwrap().contains("--query"));
    let table = scratch.run(&format!("eval rows.jsonl -m auto,lm,lead --model {}", fixture("llama"))).ok();
    assert!(table.lines().any(|line| line.starts_with("lm ")), "{table}");
    scratch.run(&format!("eval rows.jsonl -m lead --model {}", fixture("llama"))).fails(2, "is for lm");
}

#[test]
fn eval_gives_each_of_several_models_the_scores_that_it_gets_alone() {
    let scratch = Scratch::new();
    scratch.write(
        "rows.jsonl",
        json!({"document": SAMPLE, "summary": "The ferries return in March."}).to_string(),
    );
    let salience = repository().join("crates/cli/tests/fixtures/salience-v1/model").display().to_string();
    let models = [fixture("trained-v1/nn-se"), fixture("trained-v1/lreg"), salience.replace(' ', "·")];
    let scores = |flags: &str| {
        let report = scratch.run(&format!("eval rows.jsonl -n 2 -f json {flags}")).json();
        let row = |row: &serde_json::Value| {
            (row["method"].as_str().unwrap().replace(' ', "·"), row["rouge1"]["mean"].as_f64().unwrap())
        };
        Vec::from_iter(report["methods"].as_array().unwrap().iter().map(row))
    };
    let together = scores(&format!("-m auto,nn-se --model {}", models.join(" --model ")));
    assert_eq!((together.len(), &together[0]), (4, &scores("-m auto")[0]));
    for (at, method) in ["nn-se", "lreg", "auto"].into_iter().enumerate() {
        let alone = scores(&format!("-m {method} --model {}", models[at]));
        assert_eq!((&*alone[0].0, &together[at + 1]), (method, &(models[at].clone(), alone[0].1)));
    }
    assert_eq!(scores(&format!("--model {}", models[1]))[2], together[2]);
    // In the other commands, the last one wins.
    assert_eq!(
        pipe(&format!("--model {} --model {} -f json", models[0], models[1]), SAMPLE).json()["method"],
        "lreg"
    );
}

#[test]
#[ignore = "needs the network"]
fn downloads_the_default_models_which_go_by_meaning() {
    for method in ["rerank", "embed"] {
        let kept = pipe(&format!("-m {method} -n 1 -q may·I·bring·my·puppy?"), SAMPLE).ok();
        assert!(kept.contains("Dogs"), "{method}: {kept}");
    }
    for method in ["lm", "bi-lm", "lm --model HuggingFaceTB/SmolLM2-135M"] {
        let kept = pipe(
            &format!("-m {method} -u word -w 1"),
            "Thank you very much for your porcupine and have a nice day.",
        )
        .ok();
        assert_eq!(kept, "porcupine\n", "{method}");
    }
}
