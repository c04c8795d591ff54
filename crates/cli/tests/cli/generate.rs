//! `gistr prepare` and `gistr generate`

use std::collections::HashSet;

use serde_json::json;

use crate::notices::*;
use crate::support::*;

fn plain(number: usize) -> String {
    notice(number).replace(" .", ".").replacen("the", "The", 1)
}

#[test]
fn sentences_get_a_closed_vocabulary_length_limits_and_one_split_each() {
    let scratch = Scratch::new();
    let row = |number| {
        format!("{}\n", json!({"text": format!("{} Too short. {}", plain(number), plain(number + 1))}))
    };
    scratch.write("corpus/rows.jsonl", String::from_iter((0..300).map(row)));
    scratch.write("corpus/page.md", format!("# {}\n\n{}\n\n{}.", plain(400), plain(401), "Long ".repeat(20)));
    let line = "prepare sentences corpus -o out --min-words 5 --max-words 13";
    assert!(
        scratch.run(&format!("{line} --valid 20 --test 30")).err.contains("252 train, 20 valid and 30 test")
    );
    let lines = || {
        Vec::from_iter(
            ["train", "valid", "test"]
                .map(|name| scratch.read(&format!("out/{name}.txt")))
                .concat()
                .lines()
                .map(str::to_owned),
        )
    };
    let first = lines();
    assert_eq!(
        HashSet::<String>::from_iter(first.clone()),
        HashSet::from_iter((0..=300).chain([401]).map(notice))
    );

    scratch.run(line).fails(2, "--overwrite");
    scratch.run(&format!("{line} --valid 20 --test 30 --overwrite --threads 1")).ok();
    assert_eq!(lines(), first);
    scratch.run(&format!("{line} --vocabulary 27 --seed 1 --overwrite")).ok();
    let (closed, vocabulary) = (lines(), scratch.read("out/vocabulary.txt"));
    let words = HashSet::<&str>::from_iter(closed.iter().flat_map(|line| line.split(' ')));
    assert!(words.len() == 28 && words == vocabulary.lines().chain(["<unk>"]).collect());
    assert!(closed.len() < first.len() && HashSet::<&String>::from_iter(&closed).len() == closed.len());

    scratch.run("prepare sentences corpus -o other --min-words 30").fails(1, "0 different lines");
    scratch
        .run("prepare sentences corpus -o other --min-words 20 --max-words 9")
        .fails(2, "--min-words is 20");
    scratch.run("prepare sentences absent -o other").fails(1, "absent");
    scratch.run("prepare sentences out/train.txt -o out --overwrite").fails(2, "is an input");
    assert!(!scratch.path("other").exists());
    scratch.write("bare.txt", String::from_iter((0..40).map(|number| notice(number).replace(" .", "\n"))));
    assert!(
        scratch
            .run("prepare sentences bare.txt --lines -o other --max-words 12")
            .err
            .contains("40 sentences gave 37")
    );
}

#[test]
fn a_text_is_written_from_drawn_or_given_keywords_as_its_seed_decides() {
    let scratch = scratch();
    scratch.run(&training("model", "latent --factor 5 --steps 300")).ok();
    scratch.run(&training("flat", "lstm-lm --steps 150")).ok();
    let generate = |flags: &str| scratch.run(&format!("generate --model model {flags}"));
    let texts = generate("-n 70 --min-p 0.1 --plan").ok();
    for (plan, text) in texts.lines().map(|line| line.split_once('\t').unwrap()) {
        let [place, cause, day] = Vec::from_iter(plan.split(' '))[..] else { panic!("{plan}") };
        assert_eq!(text, format!("the office says that the old {place} had {cause} trouble at {day}."));
    }
    assert!(HashSet::<&str>::from_iter(texts.lines()).len() > 50);
    assert!(texts.starts_with(&generate("-n 9 --min-p 0.1 --plan --threads 1").ok()));
    assert_ne!(generate("-n 5").ok(), generate("-n 5 --seed 1").ok());
    assert_eq!(generate("-n 5").ok(), generate("-n 5 --top-k 10").ok());
    assert_eq!(generate("-n 2 --top-k 1").ok(), generate("--top-p 0.01 --seed 1").ok().repeat(2));
    assert_eq!(generate("-w 3").ok(), "the office says\n");

    assert_eq!(
        generate("--keywords Coast,·storm,noon").ok(),
        "the office says that the old coast had storm trouble at noon.\n"
    );
    scratch.write(
        "chant.txt",
        String::from_iter((0..64).map(|n| {
            format!("{} {} {} .\n", ["we we we", "the", "they they they"][n % 3], PLACES[n % 8], DAYS[n / 8])
        })),
    );
    scratch.run("train latent --data chant.txt --factor 3 --preset tiny --out chant").ok();
    for plan in scratch.run("generate --model chant -n 30 -f json").json()["samples"].as_array().unwrap() {
        let words =
            Vec::from_iter(plan["keywords"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        assert!(
            words.iter().all(|word| PLACES.contains(word) || DAYS.contains(word))
                && words.get(1) != words.first(),
            "{plan}"
        );
    }
    let completed = generate("--keywords reef -f json").json();
    assert!(
        completed["samples"][0]["keywords"].as_array().unwrap().len() == 3
            && completed["text"].as_str().unwrap().contains("reef")
    );
    let unknown = generate("--keywords reef!·3,000 --plan");
    assert!(unknown.err.contains("does not know 3,000;") && unknown.ok().starts_with("reef 3,000 "));

    let measures = generate(&format!("--compare flat -n 100 --judge {} -f json", fixture("gpt2"))).json();
    let number = |row: usize, name: &str| measures["measures"][row][name].as_f64().unwrap();
    assert!(
        number(0, "coverage") > 0.95 && number(1, "coverage") < 0.3 && number(1, "judge_ppl") > 1.0,
        "{measures}"
    );
    assert_eq!(generate("--compare flat -n 3 --judge none").ok().lines().count(), 4);

    scratch.run(&training("both", "bi-lm")).ok();
    scratch.run(&training("bare", "latent --set prior=false")).ok();
    for (flags, message) in [
        ("flat --keywords storm", "does not write from words"),
        ("both", "cannot generate"),
        ("bare", "give --keywords"),
        ("absent", "not a folder"),
        ("model --keywords ,", "has 0 words"),
        ("model -o model/config.json", "is an input"),
        ("model --top-p 1.5", "up to 1"),
        ("model --top-k 0", "at least 1"),
    ] {
        scratch.run(&format!("generate --model {flags}")).fails(2, message);
    }
}

#[test]
fn a_paragraph_is_written_from_its_key_sentence() {
    let scratch = Scratch::new();
    let reply = |number: usize| {
        format!("Crews reach the {} by {}.", notice(number).split(' ').nth(6).unwrap(), DAYS[number / 64])
    };
    scratch.write(
        "notes.txt",
        String::from_iter((0..512).map(|number| format!("{} {}\n\n", plain(number), reply(number)))),
    );
    scratch.run("prepare paragraphs notes.txt -o . --min-words 10").ok();
    assert!(scratch.read("train.txt").lines().all(|line| line.matches('\t').count() == 1));
    // Every reply is in train, and no sentence may be in two splits.
    assert_eq!(scratch.read("valid.txt"), "");
    for latent in ["tfidf", "auto", "random", "bi-lm", "lead"] {
        let steps = if latent == "lead" { 400 } else { 4 };
        scratch.run(&format!("train latent --latent {latent} -u sentence --data train.txt --preset tiny --steps {steps} --out {latent}")).ok();
    }
    let given = plain(7).replace(' ', "·");
    let written = scratch.run(&format!("generate --model lead --top-k 1 --keywords {given}")).ok();
    assert!(written.starts_with(&format!("{} crews reach the ", plain(7).to_lowercase())), "{written}");
    let drawn = &scratch.run("generate --model lead --min-p 0.1 -f json").json()["samples"][0];
    let plan = drawn["keywords"][0].as_str().unwrap();
    assert!(plan.ends_with('.') && drawn["text"].as_str().unwrap().starts_with(plan), "{drawn}");
}
