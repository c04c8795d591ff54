//! Bad input gets its exit code and a message with the remedy, and nothing is lost.

use std::process::Stdio;

use crate::support::*;

#[test]
fn unreadable_input_exits_1() {
    let scratch = Scratch::new();
    scratch.run("missing.txt").fails(1, "missing.txt");
    scratch
        .write("photo.bin", [0x89, b'P', b'N', b'G', 13, 10, 26, 10, 0, 0, 0, 13])
        .run("photo.bin")
        .fails(1, "photo.bin");
    pipe("-w 2 --keep ferry", "The ferry leaves at noon.").fails(1, "raise the budget");
}

#[test]
fn wrong_usage_exits_2() {
    for (line, message) in [
        ("-w 0", "at least 1"),
        ("-n -3", "at least 1"),
        ("-w 0.2", "--ratio"),
        ("-r 20", "0.2 or 20%"),
        ("-m texrank", "the nearest is textrank"),
        ("-m oracle", "gistr eval"),
        ("-m luhn -u word", "auto, quick, lead"),
        ("sumarize a.md", "`gistr summarize`"),
        ("--threads 0", "at least 1"),
        ("--from rtf", "markdown"),
    ] {
        pipe(line, SAMPLE).fails(2, message);
    }
}

#[test]
fn a_budget_that_nothing_fits_is_a_warning() {
    let outcome = pipe("--chars 3", "Lighthouse");
    assert!(
        outcome.code == Some(0) && outcome.out.is_empty() && outcome.err.contains("nothing fits"),
        "{outcome:?}"
    );
    assert_eq!(pipe("--chars 3 --quiet", "Lighthouse").err, "");
}

#[test]
fn a_method_that_ignores_the_query_says_so() {
    assert!(pipe("-m lexrank -q ferry", SAMPLE).err.contains("no account of --query"));
}

#[test]
fn an_input_is_never_overwritten_and_a_failed_run_leaves_the_old_output() {
    let scratch = Scratch::new();
    scratch.write("a.md", SAMPLE).write("old.txt", "old").run("a.md -o ./a.md").fails(2, "overwritten");
    scratch.run("a.md -w 1 --keep ferry -o old.txt").fails(1, "--keep");
    scratch.run("a.md -o no/such/folder.txt").fails(1, "cannot write no/such/folder.txt");
    assert_eq!((scratch.read("a.md"), scratch.read("old.txt")), (SAMPLE.to_owned(), "old".to_owned()));
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let scratch = Scratch::new();
    scratch
        .write("a.txt", sentences(5000))
        .write("a.jsonl", "{\"document\": \"The dam held.\"}\n".repeat(5000));
    for line in ["split a.txt", "batch a.jsonl"] {
        let mut child = scratch.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn nothing_that_is_read_is_overwritten() {
    let scratch = Scratch::new();
    scratch.write("notes/plan.txt", "Mend the wall.").write("a.txt", "The dam held.");
    scratch.run("notes -o notes/plan.txt").fails(2, "write outside that folder");
    scratch.run("keywords notes -o notes/plan.txt").fails(2, "would be overwritten");
    scratch.run("a.txt -m tfidf --idf notes/plan.txt -o notes/plan.txt").fails(2, "would be overwritten");
    let plan = std::fs::File::open(scratch.path("notes/plan.txt")).unwrap();
    assert_eq!(scratch.command("-o notes/plan.txt").stdin(plan).output().unwrap().status.code(), Some(2));
    assert_eq!(scratch.read("notes/plan.txt"), "Mend the wall.");
}
