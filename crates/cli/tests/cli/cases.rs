//! Kinds of input that have broken other tools. Unclosed brackets by the thousand are in `limits`.

use crate::support::*;

#[test]
fn hard_sentence_boundaries() {
    for (options, text, expected) in [
        (
            "",
            "Pack fruit (e.g. \"Gala\" apples) first. Then go.",
            "Pack fruit (e.g. \"Gala\" apples) first.\nThen go.\n",
        ),
        (
            "",
            "It is late.Nobody knows why.The office is shut.",
            "It is late.\nNobody knows why.\nThe office is shut.\n",
        ),
        (
            "",
            "Open the file.Name field, then call items.Any() on it.",
            "Open the file.Name field, then call items.Any() on it.\n",
        ),
        ("", "1.) Untie the line.\n2.) Start the engine.", "1.) Untie the line.\n2.) Start the engine.\n"),
        (
            "",
            "She said \"a ruin [...]\" (Marsh 12). Few agreed.",
            "She said \"a ruin [...]\" (Marsh 12).\nFew agreed.\n",
        ),
        ("--lang de", "»Wir gehen.« Es sind ca. 40 Meter.", "»Wir gehen.«\nEs sind ca. 40 Meter.\n"),
        ("", "水温是21.5度。明天下雨。", "水温是21.5度。\n明天下雨。\n"),
        ("", "The ferry leaves\nat noon. Be early.", "The ferry leaves at noon.\nBe early.\n"),
    ] {
        assert_eq!(pipe(&format!("split {options}"), text).ok(), expected);
    }
}

#[test]
fn unbalanced_brackets_lose_no_text() {
    let text = "Two maps (Ash, 1987) (Oak, 2001(Elm agree.";
    assert_eq!(
        pipe("split -f json", text).json()["spans"],
        serde_json::json!([{"source": 0, "start": 0, "end": 42, "text": text, "kind": "prose"}])
    );
}

#[test]
fn empty_input_gives_empty_output() {
    let outcome = pipe("-t 50", "");
    assert_eq!((outcome.code, outcome.out.as_str(), outcome.err.as_str()), (Some(0), "", ""));
}

#[test]
fn one_word_is_its_own_summary() {
    assert_eq!(pipe("-w 20", "Lighthouse").ok(), "Lighthouse\n");
}

#[test]
fn every_method_copes_with_only_function_words() {
    for method in methods() {
        let summary = pipe(&format!("-n 1 -m {method} -f json"), "It is. So it was. And so on.").json();
        assert_eq!(summary["spans"].as_array().unwrap().len(), 1, "{method}");
        assert!(summary["spans"][0]["score"].is_number(), "{method}");
    }
}

#[test]
fn repeats_get_no_budget() {
    for method in methods().into_iter().filter(|method| method != "identity") {
        let text = "The dam held. ".repeat(5) + "Roads shut.";
        assert_eq!(
            pipe(&format!("-n 2 -m {method}"), &text).ok(),
            "The dam held.\nRoads shut.\n",
            "{method}"
        );
    }
}

#[test]
fn tied_keywords_come_out_the_same_every_time() {
    let run = || pipe("keywords -n 3", "Red kite. Blue kite. Red boat. Blue boat.").ok();
    let first = run();
    assert_eq!(first.lines().count(), 3, "{first}");
    assert!((1..20).all(|_| run() == first));
}

#[test]
fn a_ratio_of_tokens_is_met_and_used() {
    for text in [sentences(4), sentences(480)] {
        let summary = pipe("-u word -r 0.5 --tokenizer cl100k_base -f json", &text).json();
        let count = |text: &str| tiktoken::get_encoding("cl100k_base").unwrap().count(text);
        let (half, kept) = (count(&text) / 2, count(summary["text"].as_str().unwrap()));
        assert!(kept <= half && kept + 1 >= half, "{kept} of {half}");
        assert_eq!(summary["output"]["tokens"], kept);
    }
}

#[test]
fn words_and_numbers_are_whole_or_absent() {
    let kept = pipe("-u word -r 0.5", "Reimbursement totals 12,480.75 euros.").ok();
    assert!(["Reimbursement totals\n", "12,480.75 euros.\n"].contains(&kept.as_str()), "{kept}");
}

#[test]
fn a_negation_is_never_left_behind() {
    for method in ["auto", "tfidf", "lead", "random"] {
        for words in 1..=8 {
            let line = format!("-u word -w {words} -m {method} --quiet");
            let kept = pipe(&line, "Do not open the valve above 40 bar.").ok();
            // The least that keeps the rule is "not open above 40 bar".
            assert!(
                kept.is_empty() == (words < 5)
                    && ["open", "valve", "40"]
                        .iter()
                        .all(|word| !kept.contains(word) || kept.contains("not")),
                "{method}: {kept}"
            );
        }
    }
}

#[test]
fn characters_are_not_cut_and_no_space_is_added() {
    let text = "鳄鱼在沼泽里晒太阳🐊。";
    let kept = pipe("-u word -t 6", text).ok();
    assert!(!kept.trim().is_empty() && kept.trim_end().chars().all(|c| text.contains(c)), "{kept}");
}

#[test]
fn pinned_words_are_there_verbatim() {
    let kept = pipe(
        r"-u word -w 12 --keep Reply·in·French\.",
        &format!("{} Reply in French. {}", sentences(20), sentences(3)),
    )
    .ok();
    assert!(
        kept.contains("Reply in French.") && (10..=12).contains(&kept.split_whitespace().count()),
        "{kept}"
    );
}

#[test]
fn table_rows_are_whole() {
    let table = "| part | price |\n|---|---|\n| brass bolt | 4.20 |\n| oak plank | 31.00 |\n| mooring rope | 12.50 |\n";
    let kept = pipe("--from markdown -u word -r 0.5", table).ok();
    assert!(
        kept.lines().count() == 2 && kept.lines().all(|line| table.lines().any(|row| row == line)),
        "{kept}"
    );
}

#[test]
fn rouge_l_minds_the_order_of_lines_and_lsum_does_not() {
    let scores = Scratch::new()
        .write("a", "red fox ran\nblue owl slept")
        .write("b", "blue owl slept\nred fox ran")
        .run("rouge a b -f json")
        .json();
    assert_eq!((scores["rougeL"]["f1"].as_f64(), scores["rougeLsum"]["f1"].as_f64()), (Some(0.5), Some(1.0)));
}

#[test]
fn rouge_reads_greek_unless_told_to_drop_it() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("a", "Η γάτα κοιμάται").run("rouge a a -f json").json()["rouge2"]["f1"], 1.0);
    assert_eq!(scratch.run("rouge a a --ascii -f json").json()["rouge2"]["f1"], 0.0);
}
