//! A folder as a corpus.

mod common;

use std::fs;
use std::path::Path;

use common::*;
use gistr_corpus::{Error, Id, OutputFormat, ReadOptions, Reader, ResultWriter, files_under};

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(dir.path().join(name).parent().unwrap()).unwrap();
        fs::write(dir.path().join(name), text).unwrap();
    }
    dir
}

fn rows(dir: &Path, output: Option<&Path>) -> Vec<String> {
    let options = ReadOptions { output: output.map(Path::to_owned), ..ReadOptions::default() };
    outline(&Reader::open(dir, &options).unwrap().map(|record| record.unwrap().parse()).collect::<Vec<_>>())
}

fn start(output: &Path, dir: &Path, resume: bool) -> Result<ResultWriter, Error> {
    let mut writer = ResultWriter::create(Some(output), dir, OutputFormat::Jsonl, "", resume)?;
    writer.write(OutputFormat::Jsonl.encode(&Id::from("a.txt"), Err::<&(), _>("no")))?;
    writer.flush().map(|()| writer)
}

#[test]
fn files_are_sorted_and_ignore_files_apply_outside_a_repository() {
    let dir = folder(&[
        ("z.txt", "Z"),
        ("a/b.md", "B"),
        ("a/x.log", ""),
        (".gitignore", "*.log"),
        (".hidden", ""),
        ("~$z.docx", ""),
    ]);
    assert_eq!(rows(dir.path(), None), ["a/b.md=B", "z.txt=Z"]);
    assert_eq!(files_under(dir.path()).count(), 2);
}

#[test]
fn a_missing_folder_is_named() {
    let error = files_under("no-such-folder").next().unwrap().unwrap_err();
    assert!(error.to_string().starts_with("cannot read no-such-folder"), "{error}");
}

#[test]
fn an_output_inside_the_folder_is_not_a_row() {
    let dir = folder(&[("a.txt", "A")]);
    let output = dir.path().join("out.jsonl");
    for _ in 0..2 {
        drop(start(&output, dir.path(), false).unwrap());
        let writer = start(&output, dir.path(), true).unwrap();
        assert_eq!(writer.rows_done(), 1);
        assert_eq!(rows(dir.path(), Some(&output)), ["a.txt=A"]);
        writer.finish().unwrap();
    }
}

#[test]
fn a_document_of_the_folder_is_never_the_output() {
    let dir = folder(&[("a.txt", "A")]);
    assert!(matches!(start(&dir.path().join("a.txt"), dir.path(), false), Err(Error::OutputIsInput { .. })));
}

#[test]
fn an_edited_file_stops_a_resume() {
    let dir = folder(&[("in/a.txt", "A")]);
    let (input, output) = (dir.path().join("in"), dir.path().join("out.jsonl"));
    drop(start(&output, &input, false).unwrap());
    fs::write(input.join("a.txt"), "B").unwrap();
    assert!(matches!(start(&output, &input, true), Err(Error::CannotResume { .. })));
}
