//! `gistr batch`

use std::io::Write;

use serde_json::json;

use crate::support::*;

fn rows(count: usize) -> String {
    (0..count)
        .map(|n| {
            if n % 97 == 50 {
                "{broken\n".to_owned()
            } else {
                format!("{}\n", json!({"id": n, "document": sentences(3 + n % 9)}))
            }
        })
        .collect()
}

#[test]
fn a_rows_own_fields_win_and_come_back() {
    let text = "Dogs travel free. Die Fähre fährt um zwölf. The ramp is shut.";
    let rows = [
        json!({"id": "a", "document": text}),
        json!({"id": 2, "documents": [{"text": text, "id": "d1", "title": "Notice"}], "query": "ramp", "lang": "de"}),
        json!({"id": "c"}),
    ];
    let outcome = pipe("batch - -n 1 -q dogs --lang en", &rows.map(|row| format!("{row}\n")).concat())
        .fails(1, "1 row failed");
    let [first, second, third] = &json_lines(&outcome.out)[..] else { panic!("{}", outcome.out) };
    assert_eq!(
        (&first["id"], &first["text"], &second["text"]),
        (&json!("a"), &json!("Dogs travel free."), &json!("The ramp is shut."))
    );
    assert_eq!(
        second["sources"],
        json!([{"name": "d1", "format": "text", "language": "de", "id": "d1", "title": "Notice"}])
    );
    assert_eq!(third.as_object().unwrap().keys().collect::<Vec<_>>(), ["id", "error"]);
}

#[test]
fn the_bytes_are_the_same_at_any_thread_count_and_gzipped() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(rows(400).as_bytes()).unwrap();
    let scratch = Scratch::new();
    let single =
        scratch.write("rows", rows(400)).run("batch rows -w 20 --threads 1").fails(1, "4 rows failed").out;
    assert_eq!(single.lines().count(), 400);
    assert_eq!(scratch.run("batch rows -w 20 --threads 7").out, single);
    assert_eq!(scratch.write("rows", gzip.finish().unwrap()).run("batch rows -w 20 --threads 2").out, single);
}

#[test]
fn a_spreadsheet_goes_in_and_out_without_formulas() {
    let scratch = Scratch::new();
    scratch
        .write("in.csv", "\u{FEFF}Notices\r\n\r\nID;Article\r\nn1;=1+1 is two.\r\n;\r\nn2;The dam held.\r\n")
        .run("batch in.csv -o out.csv")
        .ok();
    let cells: Vec<String> = scratch
        .read("out.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').take(2).collect::<Vec<_>>().join(","))
        .collect();
    assert_eq!(cells, ["n1,'=1+1 is two.", "n2,The dam held."]);
    scratch.run("batch in.csv -o in.csv").fails(2, "in.csv");
    scratch.write("two.csv", "text,article\nA.,B.\n").run("batch two.csv").fails(2, "article");
    assert_eq!(json_lines(&scratch.run("batch two.csv --text-field article").ok())[0]["text"], "B.");
}

#[test]
fn a_folder_is_a_file_a_row_and_parquet_can_be_read_back() {
    let scratch = Scratch::new();
    scratch
        .write("in/b.html", "<html><body><p>Roads shut.</p></body></html>")
        .write("in/a.md", "The dam held.")
        .run("batch in -o out.parquet")
        .ok();
    let again = json_lines(&scratch.run("batch out.parquet").ok());
    assert_eq!(
        again.iter().map(|row| format!("{} {}", row["id"], row["text"])).collect::<Vec<_>>(),
        [r#""a.md" "The dam held.""#, r#""b.html" "Roads shut.""#]
    );
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_or_out_of_space_resumes_to_the_same_bytes() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", rows(1500));
    for name in ["out.jsonl", "out.csv", "out.parquet"] {
        let line = format!("batch in.jsonl -w 30 -o {name}");
        scratch.run(&line).fails(1, "15 rows failed");
        let unbroken = std::fs::read(scratch.path(name)).unwrap();
        std::fs::remove_file(scratch.path(name)).unwrap();

        // Past the limit on a file's size, the first run is killed by a signal and the second's writes fail.
        assert_eq!(scratch.run_under("ulimit -c 0; ulimit -f 80", &line).code, None);
        scratch.run_under("trap '' XFSZ; ulimit -f 160", &format!("{line} --resume")).fails(1, "--resume");
        assert!(!scratch.path(name).exists());
        scratch.run(&format!("{line} --resume -m lead")).fails(2, "options");
        scratch.run(&format!("{line} --resume --threads 3")).fails(1, "15 rows failed");
        assert!(std::fs::read(scratch.path(name)).unwrap() == unbroken, "{name}");
    }
}
