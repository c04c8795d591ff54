//! `gistr train` and `gistr perplexity` for language models and latents.

use serde_json::{Value, json};

use crate::notices::*;
use crate::support::*;

#[test]
fn each_language_model_learns_all_but_what_cannot_be_guessed_and_serves_its_method() {
    let scratch = scratch();
    scratch.write("new.txt", "The office says that the old reef had ice trouble at dusk.");
    for (name, method, flags) in [
        ("lstm-lm", "lm", "--steps 300"),
        ("transformer-lm", "lm", "--steps 150"),
        ("cot", "lm", "--steps 1500 --rate 0.005 --batch 16"),
        ("bi-lm", "bi-lm", "--steps 150"),
    ] {
        scratch.run(&training(name, &format!("{name} {flags}"))).ok();
        let floor = if name == "bi-lm" { ENTROPY * 14.0 / 13.0 } else { ENTROPY };
        let loss = log_ppl(&scratch, name);
        assert!(loss > 0.97 * floor && loss < floor + 0.1, "{name}: {loss}");
        let summary = scratch.run(&format!("new.txt --model {name} -u word -w 3 -f json")).json();
        assert_eq!(
            (&summary["method"], &summary["text"]),
            (&json!(method), &json!("reef ice dusk.")),
            "{name}"
        );
    }
    let ranked = pipe(
        &format!("--model {} -u word -w 1", scratch.path("lstm-lm").display()),
        "The office says that the old marina",
    );
    assert_eq!(ranked.ok(), "marina\n");
    scratch.run("new.txt -m lm --model bi-lm").fails(2, "is for the method bi-lm");
    scratch.run("write new.txt --model cot").fails(2, "gistr generate");

    scratch.run(&training("none", "latent --latent none --steps 150")).ok();
    assert_eq!(log_ppl(&scratch, "none"), log_ppl(&scratch, "transformer-lm"));
}

#[test]
fn a_latent_lowers_the_loss_by_its_information_and_the_metrics_agree() {
    let scratch = scratch();
    scratch.run(&training("flat", "transformer-lm --steps 150")).ok();
    let measure = |name: &str, flags: &str| {
        scratch.run(&training(name, &format!("latent --latent {name} --factor 5 --steps 300 {flags}"))).ok();
        scratch.run(&format!("perplexity test.txt --model {name} --baseline flat -f json")).json()
    };
    let number = |result: &Value, pointer: &str| result.pointer(pointer).unwrap().as_f64().unwrap();
    for (name, flags) in [("lm", "--scorer flat"), ("bi-lm", ""), ("rl", "--steps 1000 --rate 0.01")] {
        let result = measure(name, flags);
        assert!(number(&result, "/log_ppl") < 0.4 * ENTROPY, "{name}: {result}");
    }
    assert!(number(&measure("lead", ""), "/log_ppl") > 0.97 * ENTROPY);
    for name in ["random", "auto"] {
        assert_eq!(measure(name, "")["latent"]["symbols"], 3.0);
    }
    scratch.write("rare.txt", "the <unk> <unk> reef had <unk> ice <unk> at dusk .");
    assert_eq!(scratch.run("perplexity rare.txt --model auto -f json").json()["latent"]["used"], 3);
    assert!(scratch.path("bi-lm/scorer/config.json").exists() && !scratch.path("bi-lm/scorer.part").exists());
    assert!(
        !scratch
            .run(&training("bi-lm", "latent --latent bi-lm --factor 5 --steps 300 --resume"))
            .err
            .contains("training")
    );

    let result = measure("tfidf", "");
    let (loss, baseline) = (number(&result, "/log_ppl"), log_ppl(&scratch, "flat"));
    let gain = (baseline - loss) / number(&result, "/latent/size").ln();
    assert!(
        loss < 0.1 * ENTROPY && result["tokens"] == 62 * 14 && result["latent"]["used"] == 24,
        "{result}"
    );
    for (pointer, expected, within) in [
        ("/dsae/padded", 5.0 * gain, 1e-9),
        ("/dsae/true_length", 14.0 / 3.0 * gain, 1e-9),
        ("/lead/bound", baseline * 11.0 / 14.0, 1e-9),
        ("/lead/estimate", baseline, 0.01),
        ("/latent/prior_log_ppl", ENTROPY, 0.05),
    ] {
        assert!((number(&result, pointer) - expected).abs() < within, "{pointer}: {result}");
    }
    scratch.write("short.txt", "\u{FEFF}The office says that the old Bay.\r\n\r\nThe office!\r\n");
    let short = scratch.run("perplexity short.txt --model flat -f json").json();
    assert!(
        short["tokens"] == 13 && short["rows_by_position"][4] == 1 && number(&short, "/by_position/6") > 1.5
    );
    assert!((number(&short, "/unadjusted_log_ppl") * 28.0 - number(&short, "/log_ppl") * 13.0).abs() < 1e-6);
    let printed = scratch.run("perplexity test.txt --model tfidf --baseline flat --by-position").ok();
    assert!(
        ["unadjusted", "DSAE", "LEAD bound", "\n14\t"].iter().all(|part| printed.contains(part)),
        "{printed}"
    );

    scratch.run(&training("other", "transformer-lm --set vocabulary=9")).ok();
    for (line, message) in [
        ("perplexity test.txt --model tfidf --baseline other", "vocabulary"),
        ("perplexity test.txt --model tfidf --baseline lead", "no latent"),
        ("perplexity test.txt --model flat --baseline flat", "has none"),
        ("test.txt --model tfidf", "gistr generate"),
        (&training("refused", "latent --latent bi-lm --scorer flat"), "gistr train bi-lm"),
        (&training("refused", "latent --scorer flat"), "not for tfidf"),
        (&training("flat", "latent --latent lm --scorer flat --overwrite"), "would replace"),
        (&training("refused", "cot --factor 4"), "--factor is for"),
        (&training("refused", "latent --latent rl --unit sentence"), "cannot keep sentences"),
        (&training("refused", "latent --factor 999"), "factor is 999"),
    ] {
        scratch.run(line).fails(2, message);
    }
    assert!(!scratch.path("refused").exists());
}

#[test]
fn a_learned_code_carries_part_of_a_line_and_says_how_much_of_it_is_used() {
    let scratch = scratch();
    for name in ["vq-vae", "semhash"] {
        let trained = scratch.run(&training(
            name,
            &format!("latent --latent {name} --factor 6 --steps 800 --rate 0.005 --batch 32"),
        ));
        assert!(trained.err.contains("codes used"), "{}", trained.err);
        assert!(json_lines(&scratch.read(&format!("{name}/metrics.jsonl"))).last().unwrap()["gauges"]["codes_used"].is_f64());
        let result = scratch.run(&format!("perplexity test.txt --model {name} -f json")).json();
        let (loss, latent) = (result["log_ppl"].as_f64().unwrap(), &result["latent"]);
        assert!(
            loss < 0.8 * ENTROPY && latent["size"] == 64 && latent["used"].as_u64().unwrap() > 12,
            "{name}: {result}"
        );
        let sample = &scratch.run(&format!("generate --model {name} -f json")).json()["samples"][0];
        assert!(
            sample["codes"].as_array().unwrap().len() == 3
                && sample["text"].as_str().unwrap().starts_with("the office")
        );
    }
}

#[test]
fn alternating_updates_and_moving_averages_resume_to_the_same_weights_at_any_thread_count() {
    let scratch = scratch();
    for flags in ["cot", "latent --latent rl", "latent --latent vq-vae", "latent --latent lm"] {
        let line = |out: &str| training(out, &format!("{flags} --steps 200 --set checks=20"));
        scratch.run(&format!("{} --threads 2 --overwrite", line("whole"))).ok();
        _ = std::fs::remove_dir_all(scratch.path("parts"));
        let mut child = scratch.command(&line("parts")).stderr(std::process::Stdio::piped()).spawn().unwrap();
        let mut log = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
        log.find(|line| line.as_ref().unwrap().contains("step 30:")).unwrap().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        let resumed = scratch.run(&format!("{} --threads 1 --resume", line("parts")));
        assert!(
            resumed.err.contains("step 200:")
                && resumed.err.matches("step 10:").count() == usize::from(flags.ends_with(" lm"))
        );
        let weights = |out: &str| std::fs::read(scratch.path(out).join("model.safetensors")).unwrap();
        assert!(weights("whole") == weights("parts"), "{flags}");
    }
}

#[test]
fn a_line_that_is_too_long_is_named_and_a_file_with_nothing_to_learn_is_refused() {
    let scratch = scratch();
    scratch.write("train.txt", scratch.read("train.txt") + &"word ".repeat(1025));
    scratch.run(&training("model", "lstm-lm --set rows=0")).fails(1, "line 401: it has 1025 tokens");
    assert!(log_ppl(&scratch, "model") < 2.0);
    scratch.write("train.txt", "\n \n").run(&training("none", "cot")).fails(1, "no line");
    scratch.write("train.txt", "one of each").run(&training("none", "cot")).fails(1, "no word comes twice");
    scratch
        .write("train.txt", "a a b")
        .run(&training("none", "latent --unit sentence"))
        .fails(1, "prepare paragraphs");
    scratch.run(&training("one", "latent --latent rl")).ok();
}

#[test]
fn format_version_1_models_give_their_recorded_results() {
    let scratch = scratch();
    let folder = std::path::PathBuf::from(fixture("lines-v1").replace('·', " "));
    let recorded: Value =
        serde_json::from_slice(&std::fs::read(folder.join("recorded.json")).unwrap()).unwrap();
    assert_eq!(recorded.as_object().unwrap().len(), 10);
    for (name, expected) in recorded.as_object().unwrap() {
        let result = scratch
            .run(&format!("perplexity test.txt --model {} -f json", fixture(&format!("lines-v1/{name}"))))
            .json();
        for (at, pointer) in ["/log_ppl", "/latent/prior_log_ppl"].into_iter().enumerate() {
            let [now, then] = [result.pointer(pointer), expected.get(at)]
                .map(|value| value.and_then(Value::as_f64).unwrap_or(0.0));
            assert!((now - then).abs() < 1e-3, "{name}{pointer}: {now}");
        }
    }
    for name in ["rl", "vq-vae"] {
        scratch.write(
            &format!("{name}/checkpoint.safetensors"),
            std::fs::read(folder.join(format!("{name}.checkpoint"))).unwrap(),
        );
        let flags = format!("latent --latent {name} --config {} --resume", fixture("lines-v1/settings.toml"));
        assert!(!scratch.run(&training(name, &flags)).err.contains("step 50:"));
        assert!((log_ppl(&scratch, name) - recorded[name][0].as_f64().unwrap()).abs() < 0.1, "{name}");
    }
}
