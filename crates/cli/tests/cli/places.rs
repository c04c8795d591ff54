//! Where a line comes from: `--headings`, `--cite`, `--section`, `--each`, and a span's section and line.

use serde_json::json;

use crate::support::*;

const CHANGES: &str = "# Changes\n\n## 3.1\n\n- Added a tide chart.\n\n## 3.0\n\n### Bugs\n\n- Fixed a crash at midnight.\n\
                       - Fixed the map's scale.\n";

#[test]
fn headings_are_printed_inside_the_budget_and_are_not_sentences() {
    let run = |budget: &str| {
        pipe(&format!("--from markdown -q crash --headings {budget}"), CHANGES).ok().to_owned()
    };
    assert_eq!(run("-n 1"), "# Changes\n## 3.0\n### Bugs\n- Fixed a crash at midnight.\n");
    assert_eq!(run("-w 12"), run("-n 1"));
    assert!(run("-w 11").split_whitespace().count() <= 11);
}

#[test]
fn a_span_and_its_citation_have_the_section_and_the_line() {
    let summary = pipe("--from markdown -q crash -n 1 --cite -f json", CHANGES).json();
    assert_eq!(summary["text"], "- Fixed a crash at midnight. [stdin:11 § 3.0 > Bugs]");
    let span = &summary["spans"][0];
    assert_eq!((&span["section"], &span["line"]), (&json!(["Changes", "3.0", "Bugs"]), &json!(11)));
    let page = pipe(
        "--from html -n 1 -f json",
        "<h1>Port</h1><h2>Fees</h2><p>Mooring costs nine euros a night.</p>",
    )
    .json();
    assert_eq!(
        (&page["spans"][0]["section"], page["spans"][0].get("line")),
        (&json!(["Port", "Fees"]), None)
    );
}

#[test]
fn only_the_matching_sections_are_read() {
    let summary = pipe("--from markdown --section ^bugs -r 1 -f json", CHANGES).json();
    assert_eq!(
        summary["text"],
        "# Changes\n## 3.0\n### Bugs\n- Fixed a crash at midnight.\n- Fixed the map's scale."
    );
    assert_eq!((&summary["input"]["words"], &summary["spans"][3]["line"]), (&json!(17), &json!(11)));
    assert_eq!(
        pipe("text --from markdown --section 3.1", CHANGES).ok().trim_end(),
        "# Changes\n\n## 3.1\n\n- Added a tide chart."
    );
    let unmatched = pipe("--from markdown --section licence", CHANGES);
    assert!(
        unmatched.out.is_empty() && unmatched.err.contains("--section 'licence' matches no heading"),
        "{unmatched:?}"
    );
    pipe("--section (", CHANGES).fails(2, "--section is a regular expression");
}

#[test]
fn each_input_gets_the_whole_budget_under_its_name() {
    let row = json!({"documents": ["Dogs travel free. Cats pay half.", "", "The cafe shuts at six. Dogs wait outside."]});
    let summary = pipe("batch - --each -n 1 -q dogs --keep travel", &format!("{row}\n")).json();
    assert_eq!(summary["text"], "==> 1 <==\nDogs travel free.\n\n==> 2 <==\n\n==> 3 <==\nDogs wait outside.");
    let places = summary["spans"]
        .as_array()
        .unwrap()
        .iter()
        .map(|span| (span["source"].clone(), span["rank"].clone()));
    assert_eq!(Vec::from_iter(places), [(json!(0), json!(0)), (json!(2), json!(1))]);
    assert!(!summary.to_string().contains("matches nothing"), "{summary}");
}

#[test]
fn a_highlight_folds_what_is_long_and_left_out() {
    let filler = String::from_iter((0..200).map(|at| format!("Crate {at} went ashore. ")));
    let shown =
        pipe("-f highlight -n 1 --keep lighthouse", &format!("{filler}The lighthouse is dark. Gulls cry."))
            .ok()
            .to_owned();
    assert!(shown.len() < 800 && shown.contains("characters left out"), "{shown}");
    assert!(
        ["Crate 0 went", "Crate 199 went", "The lighthouse is dark.", "Gulls cry."]
            .iter()
            .all(|text| shown.contains(text))
    );
}

#[test]
fn prose_in_a_pre_is_read_as_prose_and_code_is_not() {
    let kinds = |inner: &str| {
        let units = pipe("split --from html -f json", &format!("<pre>{inner}</pre>")).json();
        Vec::from_iter(
            units["spans"].as_array().unwrap().iter().map(|span| span["kind"].as_str().unwrap().to_owned()),
        )
    };
    let memo = "1. Scope\n\n   This memo says how a buoy reports the height of the waves to the\n   shore. A buoy sends one report \
                each minute, and waits for the\n   shore to answer it.\n\n      send(height);\n      wait();";
    assert_eq!(kinds(memo), ["heading", "prose", "prose", "code"]);
    let code = "# This function says how a buoy reports the height of the waves to the shore.\n# A buoy sends one report each \
                minute, and waits for an answer.\n\ndef send(height):\n    return height";
    assert_eq!(kinds(code), ["code"]);
}

#[test]
fn a_speaker_in_lower_case_keeps_their_own_words() {
    let cues = "WEBVTT\n\n00:01.000 --> 00:02.000\nAna Lind: Who has news?\n\n00:02.000 --> 00:03.000\npk77: The crane is sold.\n";
    assert_eq!(pipe("--from vtt -q crane -n 1", cues).ok(), "pk77: The crane is sold.\n");
}

#[test]
fn binary_files_in_a_folder_get_one_note_and_can_be_let_pass() {
    let scratch = Scratch::new();
    scratch
        .write("repo/a.txt", "The dam held.")
        .write("repo/b.bin", [0u8; 64])
        .write("repo/c.bin", [0u8; 64]);
    let outcome = scratch.run("repo").fails(1, "skipped 2 files that are not text");
    assert_eq!((outcome.out.as_str(), outcome.err.lines().count()), ("The dam held.\n", 1));
    assert_eq!(scratch.run("repo --skip-unreadable --quiet").ok(), "The dam held.\n");
}
