//! `gistr prepare wikisum`

use serde_json::{Value, json};

use crate::support::*;

const HISTORY: &str = "Masons raised its granite tower during four stormy winters.";

fn lead(name: &str) -> String {
    format!("{name} is a lighthouse on the northern coast.\nIt guides ferries into harbour.")
}

fn add_article(scratch: &Scratch, name: &str) {
    let file = |part: &str| format!("articles/{}/{part}", name.replace(' ', "_"));
    scratch.write(
        &file("article.txt"),
        format!("{}\n\n== History ==\n{HISTORY}\n", lead(name).replace('\n', " ")),
    );
    scratch.write(
        &file("citations/log.txt"),
        format!("Home | Contact\n\nHarbours, ferries and lighthouses of the north and west\n\n{HISTORY}\n\nThe keeper of {name} retired in May."),
    );
    scratch.write(&file("search/copy.txt"), format!("All about it, for free. {HISTORY}"));
    scratch.write(
        &file("search/trip.html"),
        format!("<html><body><p>We walked to {name} with our two dogs.</p></body></html>"),
    );
}

fn rows(scratch: &Scratch, out: &str) -> [Vec<Value>; 3] {
    ["train", "valid", "test"].map(|split| json_lines(&scratch.read(&format!("{out}/{split}.jsonl"))))
}

#[test]
fn folders_become_rows_without_clones_or_junk() {
    let scratch = Scratch::new();
    (0..20).for_each(|n| add_article(&scratch, &format!("Point {n}")));
    let printed = scratch.run("prepare wikisum articles -o data").ok();
    for part in [
        "20 clones among the search results, and 40 paragraphs",
        "| words of the lead | 14 | 14 |",
        "| search results | 1 |",
        "21.4%",
    ] {
        assert!(printed.contains(part), "{part}: {printed}");
    }
    let splits = rows(&scratch, "data");
    assert!(splits.iter().all(|rows| !rows.is_empty()) && splits.concat().len() == 20);
    let row = splits.concat().into_iter().find(|row| row["title"] == "Point 7").unwrap();
    assert_eq!(row["summary"], lead("Point 7"));
    // Only a search result can be a clone.
    let cited = format!("{HISTORY}\n\nThe keeper of Point 7 retired in May.");
    assert_eq!(
        row["documents"],
        json!([
            { "id": "citations/log.txt", "corpus": "citations", "text": cited },
            { "id": "search/trip.html", "corpus": "search", "text": "We walked to Point 7 with our two dogs." },
        ])
    );

    scratch.run("prepare wikisum articles -o data").fails(2, "--overwrite");
    scratch.write("articles/Empty/search/a.txt", HISTORY);
    scratch.run("prepare wikisum articles -o data --overwrite --target article").fails(1, "Empty");
    let whole = rows(&scratch, "data");
    assert_eq!(whole[2][0]["title"], splits[2][0]["title"]);
    assert!(
        whole[2][0]["summary"]
            .as_str()
            .unwrap()
            .ends_with(&format!("harbour.\n\n== History ==\n\n{HISTORY}"))
    );
}

#[test]
fn inputs_that_overlap_are_read_once() {
    let scratch = Scratch::new();
    (0..4).for_each(|n| add_article(&scratch, &format!("Point {n}")));
    let row = json!({ "title": "Old Point", "summary": lead("Old Point"), "documents": [HISTORY] });
    scratch.write("rows.jsonl", format!("{row}\n"));
    scratch.run("prepare wikisum articles/Point_1 articles ./articles rows.jsonl ./rows.jsonl -o data").ok();
    assert_eq!(rows(&scratch, "data").concat().len(), 5);
}

#[test]
fn rows_of_one_title_go_to_one_split() {
    let scratch = Scratch::new();
    let row = |n: usize| {
        let title = if n < 30 { format!("Point {n}") } else { format!("POINT_{}", n - 30) };
        let documents = json!([{ "text": "We walked there with our two dogs.", "corpus": "search" }, { "text": HISTORY }]);
        format!(
            "{}\n",
            json!({ "title": title, "summary": format!("{}\n\n## History\n\n{HISTORY}", lead(&title)), "documents": documents })
        )
    };
    scratch.write("rows.jsonl", String::from_iter((0..60).map(row)));
    assert!(scratch.run("prepare wikisum rows.jsonl -o data").ok().contains("| other sources | 1 |"));
    for rows in rows(&scratch, "data") {
        let titles = Vec::from_iter(rows.iter().map(|row| row["title"].as_str().unwrap()[6..].to_owned()));
        assert!(!titles.is_empty() && titles[..titles.len() / 2] == titles[titles.len() / 2..], "{titles:?}");
        assert!(!rows[0]["summary"].as_str().unwrap().contains("Masons"));
    }
    scratch.write("notes/a.txt", HISTORY).run("prepare wikisum notes -o none").fails(1, "article.*");
    assert!(!scratch.path("none").exists());
}

#[test]
fn a_lead_is_whole_and_bare_however_its_article_is_marked() {
    let scratch = Scratch::new();
    let announced = "The rule is:\n\nLights on at dusk\n\nIt dates from 1905.";
    let cases = [
        (
            "md",
            "# Old **Point** #\n\nIt is a [light](http://example.org) of *note*.[^1]\n\n## History\n\nMore.",
            "It is a light of note.",
        ),
        ("txt", "= Old Point =\n    It is a light.\n== History ==\nMore.", "It is a light."),
        ("txt", &format!("Old Point\n\n{announced}\n\nHistory\n\n{HISTORY}"), announced),
    ];
    for (at, (ending, article, lead)) in cases.into_iter().enumerate() {
        scratch
            .write(&format!("{at}/article.{ending}"), article)
            .write(&format!("{at}/citations/a.txt"), HISTORY);
        let outcome = scratch
            .write(&format!("{at}/article.{ending}.bak"), article)
            .run(&format!("prepare wikisum {at} -o out{at}"));
        assert!(
            outcome.err.contains("in neither citations nor search")
                && outcome.err.contains("mark no heading") == (at == 2),
            "{outcome:?}"
        );
        let [row] = &rows(&scratch, &format!("out{at}")).concat()[..] else { panic!("not one row") };
        assert!(
            row["title"] == "Old Point" && row["summary"] == lead && row["documents"][1].is_null(),
            "{row}"
        );
    }
}
