//! `gistr eval --blind` and `--judged`. The ratings here are made up.

use serde_json::{Value, json};

use crate::support::*;

const BLIND: &str = "eval rows.jsonl -m lead,oracle -n 1 --with-reference --blind sheet.csv";

fn scratch() -> Scratch {
    let row = |n| {
        let text = format!("Rain fell on day {n}. The ferry sank at pier {n}. Nobody was hurt.");
        format!(
            "{}\n",
            json!({ "id": format!("r{n}"), "text": text, "summary": format!("A ferry sank\nat pier {n}.") })
        )
    };
    let scratch = Scratch::new();
    scratch.write("rows.jsonl", String::from_iter((0..30).map(row)));
    scratch
}

/// The sheet, with `rate`'s seven cells at the end of each line. It gets the item, and 0 for `lead`, 1 for `oracle` or
/// 2 for the reference, which it tells by the text.
fn filled(scratch: &Scratch, rate: impl Fn(usize, usize) -> String) -> String {
    let sheet = scratch.read("sheet.csv");
    let (head, lines) = sheet.split_once('\n').unwrap();
    let line = |line: &str| {
        let cells = Vec::from_iter(line.split(','));
        let system = ["Rain", "The ferry", "A ferry sank at"]
            .iter()
            .position(|start| cells[4].starts_with(start))
            .unwrap();
        format!("{},{}\n", cells[..5].join(","), rate(cells[1].parse().unwrap(), system))
    };
    format!("{head}\n{}", String::from_iter(lines.lines().map(line)))
}

fn ranks(ranks: [&'static str; 3]) -> impl Fn(usize, usize) -> String {
    move |_, system| format!("{},,,,,,", ranks[system])
}

fn means(verdict: &Value, name: &str) -> Vec<f64> {
    verdict["systems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|system| system[name]["mean"].as_f64().unwrap())
        .collect()
}

#[test]
fn a_sheet_is_shuffled_names_no_system_and_is_not_overwritten() {
    let scratch = scratch();
    assert!(scratch.run(BLIND).ok().contains("oracle"));
    let sheet = scratch.read("sheet.csv");
    assert!(
        sheet.lines().count() == 91
            && !["lead", "oracle", "reference"].iter().any(|name| sheet.contains(name))
    );
    let firsts = Vec::from_iter(sheet.lines().skip(1).step_by(3).map(|line| line.split(',').nth(4).unwrap()));
    for start in ["Rain", "The", "A "] {
        assert!(
            (4..=18).contains(&firsts.iter().filter(|text| text.starts_with(start)).count()),
            "{firsts:?}"
        );
    }
    scratch.run(BLIND).fails(2, "--overwrite");
    scratch.run(&format!("{BLIND} --overwrite --threads 1")).ok();
    assert_eq!(scratch.read("sheet.csv"), sheet);
    for flags in
        ["--blind a.csv --key rows.jsonl", "--blind a.csv --key a.csv", "--blind a.csv -o a.csv", "--blind -"]
    {
        scratch.run(&format!("eval rows.jsonl --overwrite {flags}")).fails(2, "of their own");
    }
    scratch.run("eval rows.jsonl --blind a.xlsx").fails(2, "is CSV");
    scratch.run("eval rows.jsonl --blind absent/a.csv").fails(1, "no such folder");

    let drawn = |seed| {
        assert_eq!(
            scratch.run(&format!("{BLIND} --overwrite --sample 5 --seed {seed} -f json")).json()["rows"],
            5
        );
        let key: Value = serde_json::from_str(&scratch.read("sheet.key.json")).unwrap();
        Vec::from_iter(
            key["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item["id"].as_str().unwrap()[1..].parse::<u32>().unwrap()),
        )
    };
    assert!(drawn(1).is_sorted() && drawn(1) == drawn(1) && drawn(1) != drawn(2));
}

#[test]
fn rows_need_no_reference_and_their_text_stays_text() {
    let scratch = Scratch::new();
    let text = format!("=SUM(A1, \"B2\") is what he typed. {}", sentences(1000));
    scratch.write("rows.jsonl", json!({ "title": "@home", "text": text }).to_string());
    scratch.run("eval rows.jsonl -m lead -n 1 --blind sheet.csv").ok();
    let sheet = scratch.read("sheet.csv");
    assert!(sheet.contains(",'@home,\"'=SUM(A1, \"\"B2\"\")") && sheet.matches("\"'=SUM").count() == 2);
    assert!(sheet.len() < 32_767 && sheet.contains("[…]"));
    scratch.write("sheet.csv", sheet.trim_end().to_owned() + "4");
    assert_eq!(
        means(&scratch.run("eval --judged sheet.csv -f json").json(), "structure_and_coherence"),
        [4.0]
    );
}

#[test]
fn ranks_marks_and_scores_come_back_to_their_systems() {
    let scratch = scratch();
    scratch.run(BLIND).ok();
    scratch.write("a.csv", filled(&scratch, ranks(["3", "2", "1"])));
    // Sorted, and saved with semicolons in UTF-16. A tie shares its places.
    let second = filled(&scratch, |item, system| {
        ranks(if item <= 15 { ["1", "1", "2"] } else { [""; 3] })(item, system)
    });
    let mut lines = Vec::from_iter(second.lines());
    lines[1..].reverse();
    scratch.write(
        "b.csv",
        Vec::from_iter(lines.join("\r\n").replace(',', ";").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let verdict = scratch.run("eval --judged a.csv b.csv --key sheet.key.json -f json").json();
    assert_eq!(means(&verdict, "rank"), [2.625, 1.875, 1.5]);
    let lead = &verdict["systems"][0];
    assert!(
        lead["system"] == "lead"
            && lead["places"] == json!([0.125, 0.125, 0.75])
            && lead.get("focus").is_none()
    );
    assert!((2.4..2.6).contains(&lead["rank"]["low"].as_f64().unwrap()) && lead["rank"]["items"] == 30);
    assert_eq!(verdict["preferences"][0]["mean"], 0.125);

    let mark = |item: usize, system| if system == usize::from(item > 6) { "x" } else { "0.0" };
    scratch.write(
        "sheet.csv",
        filled(&scratch, |item, system| format!(",{},{},,,,\"4,5\"", mark(item, system), system + 1))
            .replace("focus", "Focus (1-5)"),
    );
    let verdict = scratch.run("eval --judged sheet.csv -f json").json();
    assert!(
        means(&verdict, "focus") == [1.0, 2.0, 3.0] && means(&verdict, "structure_and_coherence") == [4.5; 3]
    );
    let pair = &verdict["preferences"][0];
    assert!(
        pair["system"] == "lead"
            && pair["over"] == "oracle"
            && pair["mean"] == 0.2
            && pair["p"].as_f64().unwrap() < 0.01
    );
    let printed = scratch.run("eval --judged sheet.csv").ok();
    assert!(
        printed.contains("3.00 (3.00-3.00)") && printed.contains("20 (") && !printed.contains("grammar"),
        "{printed}"
    );
}

#[test]
fn a_sheet_that_cannot_be_counted_is_refused_with_the_cause() {
    let scratch = scratch();
    scratch.run(BLIND).ok();
    let good = filled(&scratch, ranks(["3", "2", "1"]));
    let cases = [
        (scratch.read("sheet.csv"), "nothing is filled in"),
        (filled(&scratch, ranks(["1", "2", ""])), "has no rank"),
        (filled(&scratch, ranks(["1", "2", "4"])), "from 1 to 3"),
        (filled(&scratch, |_, _| ",,good,,,,".to_owned()), "focus is \"good\""),
        (filled(&scratch, |_, _| ",nein,,,,,".to_owned()), "preferred is \"nein\""),
        (good.replace("grammar", "Rank"), "two columns named rank"),
        (good.replace("\n1.1-", "\n1.1-x"), "this sheet's key"),
        (good.clone() + good.lines().nth(1).unwrap(), "comes twice"),
        (scratch.read("rows.jsonl"), "not a sheet"),
    ];
    for (sheet, message) in cases {
        scratch.write("a.csv", sheet).run("eval --judged a.csv --key sheet.key.json").fails(1, message);
    }
    scratch.write("a.csv", good).run("eval --judged a.csv").fails(1, "--key");
    scratch.run("eval --judged a.csv ./a.csv --key sheet.key.json").fails(2, "twice");
    scratch.write("a.key.json", r#"{"format_version": 2}"#).run("eval --judged a.csv").fails(1, "upgrade");
}

#[test]
fn a_format_version_1_sheet_and_key_give_their_recorded_results() {
    let scratch = Scratch::new();
    scratch.write("sheet.csv", include_str!("../fixtures/sheet-v1.csv"));
    scratch.write("sheet.key.json", include_str!("../fixtures/sheet-v1.key.json"));
    let verdict = scratch.run("eval --judged sheet.csv -f json").json();
    assert!(means(&verdict, "rank") == [1.75, 1.25] && means(&verdict, "grammar") == [4.5, 4.0]);
}
