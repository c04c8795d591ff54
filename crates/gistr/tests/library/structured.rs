//! Logs, code, diffs, JSON and tables are cut along their own structure.

use gistr::{ErrorKind, Options, OptionsBuilder, Source, Summarizer, Summary, Unit};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const PYTHON: &str = r#"import math


class Harbour:
    """Berths and their fees.

    A berth is let by the night.
    """

    def mooring_fee(self, length):
        if length > 12:
            return 30
        else:
            return 18

    @property
    def freeBerths(self):
        return [berth for berth in self.berths if not berth.boat]


def tide_height(hour):
    """The water over the chart's datum."""
    phase = hour / 12.42
    return 2 + math.cos(2 * math.pi * phase)
"#;

const RUST: &str = "use std::fmt;\n\nimpl Crane {\n    /// Lifts a crate off the deck.\n    pub fn lift(\n        &self,\n        \
                    weight: u32,\n    ) -> bool {\n        if weight > 900 {\n            alarm(\"too heavy {\");\n            \
                    false\n        } else {\n            true\n        }\n    }\n\n    pub fn park(&mut self) {\n        \
                    self.angle = 0;\n        self.lock();\n    }\n}\n";

const DIFF: &str = "diff --git a/Cargo.lock b/Cargo.lock\n--- a/Cargo.lock\n+++ b/Cargo.lock\n@@ -1,2 +1,2 @@\n name = \"rope\"\n\
                    -version = \"1\"\n+version = \"2\"\ndiff --git a/fees.sql b/fees.sql\n--- a/fees.sql\n+++ b/fees.sql\n\
                    @@ -1,6 +1,6 @@\n select boat\n from berths\n--- by the night\n+++ by the week\n where paid\n order by boat\n limit 9\n";

fn summarize(name: &str, text: &str, options: OptionsBuilder) -> Summary {
    Summarizer::new(options.build()).unwrap().summarize(&[Source::bytes(text).with_name(name)]).unwrap()
}

fn service_log() -> String {
    let line = |at: usize| {
        match at {
        100 => "2031-03-01 10:01:40 WARN the disk is 91% full\n".to_owned(),
        300 => "2031-03-01 10:05:00 \x1b[31mERROR\x1b[0m a charge failed\njava.lang.NullPointerException: no card\n".to_owned()
            + &"\tat org.springframework.aop.Proxy.invoke(Proxy.java:1)\n".repeat(4)
            + "\tat com.tern.pay.Charge.run(Charge.java:41)\n",
        _ => format!("2031-03-01 10:{:02}:{:02} INFO handled request {:x} in {} ms\n", at / 60, at % 60, 7919 * at + 0x1_0000, at % 90),
    }
    };
    (0..900).map(line).collect::<String>() + "saving 10%\rsaving 100%\n"
}

fn json_value() -> impl Strategy<Value = Value> {
    let long = (1usize..30).prop_map(|count| {
        String::from_iter((0..count).map(|at| format!("Gull {at} said \"no\\\".\nTern {at} left. ")))
    });
    let leaf = prop_oneof![3 => any::<i16>().prop_map(Value::from), 3 => "\\PC{0,12}".prop_map(Value::from), 1 => long.prop_map(Value::from), 1 => Just(Value::Null)];
    leaf.prop_recursive(4, 60, 8, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..9).prop_map(Value::from),
            prop::collection::btree_map("[a-e]{1,4}", inner, 0..6).prop_map(|map| json!(map)),
        ]
    })
}

/// Whether `cut` has the shape of `whole`, and its marks count just what is missing.
fn is_cut_of(cut: &Value, whole: &Value) -> bool {
    let count = |mark: &str| {
        mark.strip_prefix("… ").map(|rest| rest.split(' ').next().unwrap().parse().unwrap_or(1usize))
    };
    match (cut, whole) {
        (Value::Array(cut), Value::Array(whole)) => {
            let mut rest = whole.iter();
            let is_next = |item: &Value| match item.as_str().and_then(count) {
                Some(count) => rest.nth(count - 1).is_some(),
                None => rest.next().is_some_and(|own| is_cut_of(item, own)),
            };
            cut.iter().all(is_next) && rest.next().is_none()
        }
        (Value::Object(cut), Value::Object(whole)) => {
            cut.keys().map(|key| count(key).unwrap_or(1)).sum::<usize>() == whole.len()
                && cut.iter().all(|(key, value)| count(key).is_some() || is_cut_of(value, &whole[key]))
        }
        (Value::String(cut), Value::String(whole)) => cut
            .split("[… ")
            .map(|part| part.split_once(']').filter(|_| cut.contains("[… ")).map_or(part, |(_, rest)| rest))
            .all(|part| whole.contains(part.trim())),
        _ => cut == whole,
    }
}

fn options(max_chars: usize) -> impl Strategy<Value = OptionsBuilder> {
    let method = select(&["auto", "quick", "quick", "lead", "tfidf", "random"][..]);
    let unit = select(&[Unit::Sentence, Unit::Word, Unit::Paragraph][..]);
    (
        1..max_chars,
        method,
        unit,
        prop::option::weighted(0.3, select(&["fee", "gull 3", "park the crane"][..])),
    )
        .prop_map(|(chars, method, unit, query)| {
            query
                .into_iter()
                .fold(Options::builder().chars(chars).method(method).unit(unit), OptionsBuilder::query)
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn json_stays_valid_and_keeps_its_shape(value in json_value(), is_pretty: bool, options in options(900)) {
        let text = if is_pretty { format!("{:#}", json!([value])) } else { json!([value]).to_string() };
        let summary = summarize("a.json", &text, options.clone());
        prop_assert!(summary.text.chars().count() <= options.build().chars.unwrap());
        if !summary.text.is_empty() {
            let cut: Value = serde_json::from_str(&summary.text).map_err(|error| TestCaseError::fail(format!("{error}: {}", summary.text)))?;
            // A budget too small for any mark goes without.
            prop_assert!(!summary.text.contains('…') || is_cut_of(&cut, &json!([value])), "{}", summary.text);
        }
    }

    #[test]
    fn lines_are_verbatim_and_marks_count_the_rest((name, text) in select(&[("a.py", PYTHON), ("a.rs", RUST), ("a.diff", DIFF)][..]), options in options(500)) {
        let summary = summarize(name, text, options.clone());
        prop_assert!(summary.text.chars().count() <= options.build().chars.unwrap());
        if summary.text.contains('…') {
            let mut source = text.lines();
            for line in summary.text.lines() {
                match line.split_once("… ") {
                    Some((_, mark)) => prop_assert!(source.nth(mark.split(' ').next().unwrap().parse::<usize>().unwrap() - 1).is_some()),
                    None => prop_assert_eq!(source.next(), Some(line)),
                }
            }
            prop_assert_eq!(source.next(), None);
        }
        let has = |part: &str| summary.text.contains(part);
        prop_assert!(!has("return 18") || has("else:") && has("if length") && has("def mooring_fee") && has("class Harbour"));
        prop_assert!(!has("by the week") || has("@@ -1,6") && has("+++ b/fees.sql"));
        let code = summary.text.replace("heavy {", "");
        prop_assert_eq!(code.matches('{').count(), code.matches('}').count(), "{}", code);
    }

    #[test]
    fn any_text_in_any_format_holds_the_budget_and_is_unchanged_if_it_fits(
        pieces in prop::collection::vec(select(&["\n", "\n", "\r\n", "  ", "\t", "{", "}", "[", "]", "(", ")", "\"", "'", "\"\"\"", "/*", "*/", "#", ",", ": ", "- ", "\\", "é", "a", "def f", "else", "@@ -1 +1 @@", "--- a", "+++ b", "+", " at x", "Error: ", "&a", "*a", "1"][..]), 0..50),
        name in select(&["a.log", "a.py", "a.rs", "a.yml", "a.toml", "a.diff", "a.json", "a.csv"][..]),
        options in options(80),
    ) {
        let text = pieces.concat();
        let summary = summarize(name, &text, options.clone());
        prop_assert!(summary.text.chars().count() <= options.build().chars.unwrap());
        prop_assert!(summary.spans.iter().all(|span| text[span.start..span.end] == span.text));
        let whole = summarize(name, &text, Options::builder().ratio(1.0)).text;
        prop_assert_eq!(whole.as_str(), if text.trim().is_empty() { "" } else { text.strip_suffix('\n').unwrap_or(&text) });
    }
}

#[test]
fn a_log_keeps_its_error_its_rare_lines_and_its_end_and_folds_the_rest() {
    let text = summarize("out", &service_log(), Options::builder().tokens(260)).text;
    for part in [
        "ERROR a charge failed\njava.lang.NullPointerException",
        "Charge.run",
        "disk is 91%",
        "similar lines",
        "\nsaving 100%",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(
        !text.contains(['\x1b', '\r']) && !text.contains("10%") && text.matches("handled").count() <= 5,
        "{text}"
    );
    let asked = summarize(
        "out",
        &service_log(),
        Options::builder().query("did we run out of storage space?").sentences(1),
    );
    assert_eq!((asked.spans[0].line, asked.sources[0].format.as_str()), (Some(101), "log"));
}

#[test]
fn a_stack_trace_keeps_the_users_own_frames_before_a_librarys() {
    let frame = |path: &str, code: &str| format!("  File \"{path}\", line 7, in run\n    {code}\n");
    let library = String::from_iter(
        ["send", "open", "wrap"].map(|name| frame(&format!("/env/site-packages/net/{name}.py"), name)),
    );
    let trace = format!(
        "Traceback (most recent call last):\n{}{library}OSError: no route\n",
        frame("/srv/tide.py", "fetch(gauge)")
    );
    let text = summarize("out.txt", &trace, Options::builder().chars(130)).text;
    assert!(
        text.contains("tide.py") && text.ends_with("OSError: no route") && !text.contains("site-packages"),
        "{text}"
    );
}

#[test]
fn code_gives_an_outline_or_the_function_that_is_asked_for() {
    let outline = summarize("a.py", PYTHON, Options::builder().chars(330)).text;
    for part in ["class Harbour:", "def mooring_fee", "def freeBerths", "def tide_height", "The water over"] {
        assert!(outline.contains(part), "{part} is not in {outline}");
    }
    assert!(!outline.contains("math.cos") && !outline.contains("return 18"), "{outline}");
    let ask =
        |query: &str| summarize("a.py", PYTHON, Options::builder().query(query).chars(220).cite(true)).text;
    assert!(
        ask("free berths")
            .contains("# [a.py:16]\n    @property\n    def freeBerths(self):\n        return [berth"),
        "{}",
        ask("free berths")
    );
    assert!(ask("how high is the sea?").contains("math.cos"));
}

#[test]
fn a_diff_shows_changes_before_context_and_lock_files_last() {
    let text = summarize("out", DIFF, Options::builder().chars(150)).text;
    assert!(
        text.contains("@@\n… 2 lines\n--- by the night\n+++ by the week") && !text.contains("version"),
        "{text}"
    );
}

#[test]
fn records_go_by_the_query_then_errors_and_rare_values() {
    let record = |id: usize| json!({"id": id, "state": if id == 70 { "failed" } else { "paid" }, "port": if id == 31 { "Oslo" } else { "Hull" }, "boat": format!("b{id}")});
    let as_row = |id: usize| {
        Vec::from_iter(["id", "state", "port", "boat"].map(|key| record(id)[key].to_string())).join(",")
    };
    let lines = |line: &dyn Fn(usize) -> String| Vec::from_iter((0..200).map(line)).join("\n");
    let texts = [
        Value::from_iter((0..200).map(record)).to_string(),
        lines(&|id| record(id).to_string()),
        format!("id,state,port,boat\n{}", lines(&as_row)),
    ];
    for text in texts {
        let chars = if text.starts_with("id") { 110 } else { 180 };
        let plain = summarize("out", &text, Options::builder().chars(chars)).text;
        assert!(
            plain.contains("failed")
                && plain.contains("Oslo")
                && plain.starts_with(&text[..1]) != text.starts_with('{'),
            "{plain}"
        );
        assert!(summarize("out", &text, Options::builder().chars(100).query("b123")).text.contains("b123"));
    }
}

#[test]
fn a_long_string_in_json_is_summarized() {
    let text = json!({"id": 7, "body": include_str!("../../../../samples/harbour.md")}).to_string();
    let cut: Value =
        serde_json::from_str(&summarize("a.json", &text, Options::builder().words(25).query("lorries")).text)
            .unwrap();
    assert!(cut["body"].as_str().unwrap().contains("Lorries over 12 tonnes"), "{cut}");
}

#[test]
fn a_repository_shows_the_right_files_under_their_paths() {
    let lock = "[[package]]\nname = \"crane\"\n".repeat(30);
    let files = [
        ("Cargo.lock", lock.as_str()),
        ("README.md", "# Yard\n\nThis program runs the yard."),
        ("fees.py", PYTHON),
        ("crane.rs", RUST),
    ];
    let sources = files.map(|(name, text)| Source::bytes(text).with_name(name));
    let run =
        |options: OptionsBuilder| Summarizer::new(options.build()).unwrap().summarize(&sources).unwrap().text;
    let asked = run(Options::builder().query("park the crane").chars(170));
    assert!(
        asked.contains("==> crane.rs <==\n")
            && asked.contains("self.angle = 0;")
            && !asked.contains("package"),
        "{asked}"
    );
    let outline = run(Options::builder().chars(420));
    assert!(
        ["This program runs", "class Harbour", "impl Crane"].iter().all(|part| outline.contains(part))
            && !outline.contains("package"),
        "{outline}"
    );
}

#[test]
fn a_malformed_file_is_read_as_lines_and_a_deep_one_is_refused() {
    for (name, text) in [
        ("a.json", "{\"a\": 1,\n\"b\": oops}"),
        ("a.csv", "a,b\n1,\"never closed\n2,3"),
        ("a.diff", "no\nhunk"),
    ] {
        let summary = summarize(name, text, Options::builder());
        assert!(summary.text == text && summary.warnings[0].contains("read as lines"), "{summary:?}");
    }
    let deep = Source::bytes("[".repeat(100_000) + &"]".repeat(100_000));
    let error = Summarizer::new(Options::default()).unwrap().read(deep).unwrap_err();
    assert!(error.kind() == ErrorKind::Input && error.to_string().contains("128 levels"), "{error}");
    let articles = format!("id,text\n1,{0}\n2,{0}\n", "The dam held. ".repeat(200));
    assert!(summarize("a.csv", &articles, Options::builder()).warnings[0].contains("gistr batch"));
}

#[test]
fn a_string_is_text_unless_its_format_is_asked_for_and_prose_is_never_structured() {
    let format_of = |text: &str, options: OptionsBuilder| {
        Summarizer::new(options.build()).unwrap().summarize(&[Source::text(text)]).unwrap().sources[0]
            .format
            .clone()
    };
    assert_eq!(format_of(PYTHON, Options::builder()), "text");
    for (text, format) in [
        (PYTHON, "code"),
        (RUST, "code"),
        ("server:\n  port: 80\n  host: quay\n", "code"),
        (DIFF, "diff"),
        ("[1, 2]", "json"),
        ("[10:02:11] <ana> is the ferry late?\n[10:02:40] <ben> by an hour\n", "text"),
        ("Well, no\nYes, sir\nAnd then, home\n", "text"),
        ("Ana: hello\nBen: hi\nAna: bye\n", "text"),
        ("[1] Ash, Dams of the North.\n[2] Oak, Weirs.", "text"),
    ] {
        assert_eq!(format_of(text, Options::builder().input_format("auto")), format, "{text}");
    }
}

#[test]
fn what_is_preferred_goes_first_and_never_fails() {
    let text = "The quay is new. Dogs travel free. Cats pay half. Dogs need a lead on deck.";
    assert_eq!(
        summarize("a.txt", text, Options::builder().prefer("Dogs").words(5)).text,
        "Dogs travel free."
    );
    assert!(summarize("a.txt", text, Options::builder().prefer("zeppelin").words(5)).warnings.is_empty());
}

#[test]
fn a_trace_keeps_its_cause_before_its_frames() {
    let frames = |line: &str| String::from_iter((0..12).map(|n| line.replace('#', &"abcdefghijkl"[n..=n])));
    let go = format!(
        "listening on :80\npanic: assignment to entry in nil map of the berths that are let\n\ngoroutine 7 [running]:\n\
         main.book(0x0)\n\t/app/book.go:31 +0x1a\n{}exit status 2\n",
        frames("net/http.serve#(0x0)\n\t/usr/local/go/src/net/http/#.go:21 +0x29\n")
    );
    let java = format!(
        "Started\norg.quay.BootException: no start\n{0}Caused by: org.quay.PoolException: no pool\n{0}\t... 13 more\n\
         Caused by: java.net.UnknownHostException: tides\n{0}\t... 19 more\n",
        frames("\tat org.springframework.#.Factory.create(Factory.java:10)\n")
    );
    for tokens in (50..200).step_by(15) {
        let kept = |log: &str| summarize("run.log", log, Options::builder().tokens(tokens)).text;
        assert!(kept(&go).contains("panic: assignment"), "{tokens}: {}", kept(&go));
        assert!(
            kept(&java).contains("UnknownHost") && !kept(&java).contains("more"),
            "{tokens}: {}",
            kept(&java)
        );
    }
}

#[test]
fn tools_and_configuration_are_told_without_a_name() {
    let npm = "npm WARN deprecated rope: this module is no longer kept up by anyone\n".repeat(9)
        + "npm ERR! code ERESOLVE\n";
    let yaml = "name: CI\njobs:\n  test:\n    run: |\n      cd quay\n      make all\n      make check\n      ls -l\n";
    let toml = "[quay]\nberths = [\n  1,\n  2,\n  3,\n]\nname = \"north\"\n";
    let docker = "FROM debian\nRUN apt-get update && \\\n    apt-get install tides\nCMD [\"tides\"]\n";
    let make = "CC = cc\ntides: tides.c\n\t$(CC) -o $@ tides.c\nclean:\n\trm tides\n";
    let notes = "# Trip\n\nTo pack:\n  - rope\n  - flares\n\nWe leave at noon.\nBring lunch.\n";
    for (text, format) in [(&*npm, "log"), (yaml, "code"), (toml, "code"), (docker, "code"), (make, "code")] {
        assert_eq!(summarize("-", text, Options::builder()).sources[0].format, format, "{text}");
    }
    // Many comments and a bare `try:` do not make Python YAML.
    let python =
        format!("{}try:\n    import fcntl\nexcept OSError:\n    pass\n{PYTHON}", "# A note.\n".repeat(60));
    assert!(summarize("-", &python, Options::builder().tokens(70)).text.contains("def mooring_fee"));
    assert_ne!(summarize("-", notes, Options::builder()).sources[0].format, "code");
}

#[test]
fn a_label_or_a_case_does_not_end_its_block() {
    let body = "    total += weigh(crate_at(total));\n".repeat(8);
    let c = format!("int load(void)\n{{\n{body}fail:\n{body}}}\n\nint main(void)\n{{\n{body}}}\n");
    let go = format!(
        "func load() {{\n\tswitch tide {{\n\tcase 1:\n\t\tsail()\n\tdefault:\n{}\t}}\n}}\n",
        "\t\twait(tide)\n".repeat(20)
    );
    for (name, code) in [("a.c", &c), ("a.go", &go)] {
        for tokens in (30..120).step_by(6) {
            let kept = summarize(name, code, Options::builder().tokens(tokens)).text;
            assert_eq!(kept.matches('{').count(), kept.matches('}').count(), "{kept}");
        }
    }
}

#[test]
fn a_file_with_no_hunk_is_shown_before_another_files_many_changes() {
    let added = String::from_iter((0..30).map(|n| format!("+insert into berths values ({n});\n")));
    let diff = format!(
        "diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n@@ -0,0 +1,30 @@\n{added}\
         diff --git a/old.md b/new.md\nsimilarity index 100%\nrename from old.md\nrename to new.md\n"
    );
    assert!(summarize("a.diff", &diff, Options::builder().tokens(200)).text.contains("rename to new.md"));
}

#[test]
fn a_question_that_names_a_column_and_a_row_gets_the_row() {
    let rows = String::from_iter((0..80).map(|at| format!("Sailor{at},Quay{at},{}\n", 1000 + at)));
    let table = format!("name,city,salary\n{rows}Zelda,Oslo,9100\n");
    let text = summarize("crew.csv", &table, Options::builder().query("What is the salary of Zelda?")).text;
    assert_eq!(text, "name,city,salary\n… 80 rows\nZelda,Oslo,9100");
}
