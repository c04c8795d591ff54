//! Long and hostile input, under a cap on memory and CPU time. The caps are far above what the
//! work needs, so they catch a quadratic pass or a bomb and not a slow machine.

#![cfg(target_os = "linux")]

use std::io::Write;

use crate::support::*;

const CAPS: &str = "ulimit -v 2000000; ulimit -t 60";

#[test]
fn every_method_ends_on_100_000_sentences_or_names_one_that_can() {
    let scratch = Scratch::new();
    scratch.write("long.txt", sentences(100_000));
    for method in gistr::methods().iter().filter(|method| !method.needs_reference && !method.needs_model) {
        let outcome = scratch.run_under(CAPS, &format!("long.txt -n 5 -m {}", method.name));
        match method.max_units {
            Some(_) => _ = outcome.fails(1, "use auto"),
            None => assert_eq!(outcome.ok().lines().count(), 5, "{}", method.name),
        }
    }
}

#[test]
#[cfg(feature = "models")]
fn models_read_a_long_text_in_bounded_memory() {
    let scratch = Scratch::new();
    scratch.write("long.txt", sentences(10_000));
    for (method, model) in TINY {
        let line = format!("long.txt -n 5 --threads 2 --title dam --model {}", fixture(model));
        assert_eq!(scratch.run_under(CAPS, &line).ok().lines().count(), 5, "{method}");
    }
}

#[test]
fn an_unclosed_bracket_before_many_numbers_is_one_pass() {
    let text = format!("Seen.[{}", "305 ".repeat(400_000));
    let scratch = Scratch::new();
    assert_eq!(
        scratch.write("a.txt", &text).run_under(CAPS, "split a.txt").ok(),
        format!("{}\n", text.trim_end())
    );
    assert_eq!(scratch.run_under(CAPS, "a.txt -w 3").ok(), "Seen.[305 305 305\n");
}

#[test]
fn a_gzip_bomb_is_refused_at_the_size_limit() {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    member.write_all(&b"The dam held. ".repeat(1 << 20)).unwrap();
    let scratch = Scratch::new();
    scratch
        .write("bomb.txt.gz", member.finish().unwrap().repeat(300))
        .run_under(CAPS, "bomb.txt.gz")
        .fails(1, "256 MiB");
    scratch.write("a.txt", SAMPLE).run_under(CAPS, "a.txt --max-size 1k").fails(1, "--max-size");
}

#[test]
fn deep_nesting_is_refused_or_read_but_never_a_crash() {
    let scratch = Scratch::new();
    scratch
        .write("deep.html", format!("<html><body>{}The dam held.", "<div>".repeat(200_000)))
        .run_under(CAPS, "deep.html")
        .fails(1, "nest");
    let row = format!(
        "{{\"document\": \"A.\"}}\n{{\"document\": \"B.\", \"x\": {}{}}}\n",
        "[".repeat(200_000),
        "]".repeat(200_000)
    );
    scratch.write("deep.jsonl", row).run_under(CAPS, "batch deep.jsonl").fails(1, "128");
    let markdown = format!("{} The dam held.\n", ">".repeat(200_000));
    assert!(scratch.write("deep.md", markdown).run_under(CAPS, "deep.md").ok().ends_with("The dam held.\n"));
}

#[test]
fn an_overlong_row_is_an_error_row() {
    let rows = format!(
        "{{\"document\": \"A.\"}}\n{{\"document\": \"{}\"}}\n{{\"document\": \"C.\"}}\n",
        "word ".repeat(5000)
    );
    let outcome = Scratch::new()
        .write("rows.jsonl", rows)
        .run_under(CAPS, "batch rows.jsonl --max-row-size 4k")
        .fails(1, "--max-row-size");
    assert_eq!(
        json_lines(&outcome.out).iter().map(|row| row["text"].as_str()).collect::<Vec<_>>(),
        [Some("A."), None, Some("C.")]
    );
}
