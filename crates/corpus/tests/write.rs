//! Outputs, and resuming them.

mod common;

use std::fs;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use common::*;
use gistr_corpus::{EncodedRow, Error, Id, OutputFormat, ResultWriter};
use serde::Serialize;
use serde_json::json;

/// A struct, so that the order of its keys does not depend on `serde_json`'s features.
#[derive(Serialize)]
struct Summary {
    text: String,
    spans: serde_json::Value,
    input: serde_json::Value,
    output: serde_json::Value,
    method: &'static str,
}

/// Every third row is an error.
fn row(format: OutputFormat, number: u64) -> EncodedRow {
    let summary = Summary {
        text: format!("Ferry {number} leaves, \"they\" say.\nBe early."),
        spans: json!([{"start": 0}]),
        input: json!({"words": 80}),
        output: json!({"words": 7}),
        method: "auto",
    };
    format.encode(&number.into(), if number % 3 == 2 { Err("no text") } else { Ok(&summary) })
}

struct Run {
    dir: tempfile::TempDir,
    input: PathBuf,
    output: PathBuf,
}

impl Run {
    fn new(output: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (input, output) = (dir.path().join("in.jsonl"), dir.path().join(output));
        fs::write(&input, "the input").unwrap();
        Self { dir, input, output }
    }

    fn create(&self, options: &str, resume: bool) -> Result<ResultWriter, Error> {
        ResultWriter::create(
            Some(&self.output),
            &self.input,
            OutputFormat::from_path(&self.output),
            options,
            resume,
        )
    }

    fn write(&self, writer: &mut ResultWriter, numbers: Range<u64>) {
        numbers.for_each(|number| writer.write(row(OutputFormat::from_path(&self.output), number)).unwrap());
    }

    /// Leaves work files with a checkpoint after each of `rows` rows.
    fn interrupt_after(&self, rows: u64) {
        let mut writer = self.create("", false).unwrap();
        for number in 0..rows {
            self.write(&mut writer, number..number + 1);
            writer.flush().unwrap();
        }
    }

    /// The rows that were taken over, and the output.
    fn resume_to(&self, rows: u64) -> (u64, Vec<u8>) {
        let mut writer = self.create("", true).unwrap();
        let done = writer.rows_done();
        assert_eq!(writer.rows_failed(), done / 3);
        self.write(&mut writer, done..rows);
        writer.finish().unwrap();
        (done, fs::read(&self.output).unwrap())
    }

    fn work_file(&self, kind: &str) -> PathBuf {
        self.output.with_added_extension(format!("gistr-{kind}"))
    }

    fn files(&self) -> usize {
        fs::read_dir(self.dir.path()).unwrap().count()
    }
}

#[test]
fn version_1_rows_are_as_frozen() {
    for name in ["v1.jsonl", "v1.csv", "v1.tsv"] {
        assert_eq!(Run::new(name).resume_to(4).1, fs::read(fixture(name)).unwrap(), "{name}");
    }
}

#[cfg(feature = "parquet")]
#[test]
fn version_1_parquet_has_the_frozen_columns_and_values() {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let table = |path: &Path| {
        let reader = SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap();
        let rows: Vec<_> = reader.get_row_iter(None).unwrap().map(Result::unwrap).collect();
        (reader.metadata().file_metadata().schema().clone(), rows)
    };
    let run = Run::new("v1.parquet");
    run.resume_to(4);
    assert_eq!(table(&run.output), table(&fixture("v1.parquet")));
}

#[test]
fn version_1_work_files_resume_and_other_versions_do_not() {
    let run = Run::new("v1.csv");
    let state = fs::read_to_string(fixture("v1.csv.gistr-resume")).unwrap();
    fs::copy(fixture("v1.csv.gistr-partial"), run.work_file("partial")).unwrap();
    fs::write(run.work_file("resume"), state.replace(r#""version":1"#, r#""version":2"#)).unwrap();
    assert!(run.create("", true).err().unwrap().to_string().contains("another version"));

    fs::write(run.work_file("resume"), state).unwrap();
    assert_eq!(run.resume_to(4), (3, fs::read(fixture("v1.csv")).unwrap()));
}

#[test]
fn a_name_that_ends_in_gz_is_gzipped() {
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&Run::new("out.CSV.gz").resume_to(4).1[..]).read_to_end(&mut text).unwrap();
    assert_eq!(text, fs::read(fixture("v1.csv")).unwrap());
}

#[test]
fn csv_cells_cannot_become_formulas() {
    let run = Run::new("out.csv");
    let mut writer = run.create("", false).unwrap();
    for (id, text) in [(Id::from("=1+1"), "@SUM(A1)"), (json!(-5).into(), " -2, +3"), (Id::from("-"), "\tA")]
    {
        writer.write(OutputFormat::Csv.encode(&id, Ok(&json!({"text": text})))).unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(read(fs::read(&run.output).unwrap()), ["'=1+1='@SUM(A1)", "-5=' -2, +3", "'-='\tA"]);
}

#[test]
fn a_result_that_is_not_an_object_is_an_error_row() {
    assert!(OutputFormat::Jsonl.encode(&1.into(), Ok(&"text")).is_error());
    assert!(!OutputFormat::Csv.encode(&1.into(), Ok(&json!({}))).is_error());
}

#[test]
fn resuming_gives_identical_bytes_wherever_the_work_files_were_truncated() {
    let parquet = cfg!(feature = "parquet").then_some("out.parquet");
    for name in ["out.jsonl", "out.csv", "out.jsonl.gz"].into_iter().chain(parquet) {
        let uninterrupted = Run::new(name).resume_to(9).1;
        for (kind, percent_kept) in
            [("partial", 100), ("partial", 70), ("partial", 0), ("resume", 80), ("resume", 3)]
        {
            let run = Run::new(name);
            run.interrupt_after(6);
            assert!(!run.output.exists());
            let mut bytes = fs::read(run.work_file(kind)).unwrap();
            let length = bytes.len();
            // A power cut can leave zeros where the last writes should be.
            bytes.truncate(length * percent_kept / 100);
            bytes.resize(length + 5000, 0);
            fs::write(run.work_file(kind), bytes).unwrap();

            let (done, output) = run.resume_to(9);
            assert_eq!(
                (done > 0, done == 6),
                (percent_kept > 50, percent_kept == 100),
                "{name} {kind} {percent_kept}"
            );
            assert_eq!(output, uninterrupted, "{name} {kind} {percent_kept}");
            assert_eq!(run.files(), 2);
        }
    }
}

#[test]
fn resuming_refuses_other_input_or_options_and_keeps_the_work() {
    let run = Run::new("out.jsonl");
    run.interrupt_after(2);
    let error = run.create("-w 20", true).err().unwrap();
    assert!(error.is_usage() && error.to_string().contains("options differ"));
    fs::write(&run.input, "the Input").unwrap();
    assert!(run.create("", true).err().unwrap().to_string().contains("input has changed"));
    fs::write(&run.input, "the input").unwrap();
    assert_eq!(run.resume_to(3).0, 2);
}

#[test]
fn without_resume_a_run_starts_again_and_the_old_output_stays_until_the_end() {
    let run = Run::new("out.jsonl");
    fs::write(&run.output, "old").unwrap();
    run.interrupt_after(2);
    assert_eq!(run.create("other", false).unwrap().rows_done(), 0);
    assert_eq!((fs::read_to_string(&run.output).unwrap(), run.files()), ("old".to_owned(), 2));
}

#[test]
fn a_second_run_on_one_output_is_refused() {
    let run = Run::new("v1.jsonl");
    let mut first = run.create("", false).unwrap();
    run.write(&mut first, 0..4);
    first.flush().unwrap();
    for resume in [false, true] {
        assert!(matches!(run.create("", resume), Err(Error::OutputInUse(_))));
    }
    first.finish().unwrap();
    assert_eq!(fs::read(&run.output).unwrap(), fs::read(fixture("v1.jsonl")).unwrap());
}

#[test]
fn the_input_and_folders_are_refused_as_outputs() {
    let run = Run::new("hard.jsonl");
    fs::hard_link(&run.input, &run.output).unwrap();
    let refused = |output: &Path| {
        ResultWriter::create(Some(output), &run.input, OutputFormat::Jsonl, "", false).err().unwrap()
    };
    for output in [&*run.input, &run.output, run.dir.path()] {
        assert!(refused(output).is_usage());
    }
}

#[cfg(unix)]
mod unix {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_is_written_through_unless_it_leads_to_the_input() {
        let run = Run::new("link.jsonl");
        symlink("in.jsonl", &run.output).unwrap();
        assert!(matches!(run.create("", false), Err(Error::OutputIsInput { .. })));

        let run = Run::new("link.jsonl");
        symlink("target.jsonl", &run.output).unwrap();
        run.resume_to(1);
        assert!(run.output.is_symlink() && run.dir.path().join("target.jsonl").is_file());
    }

    #[test]
    fn a_private_output_stays_private() {
        let run = Run::new("out.jsonl.gz");
        fs::write(&run.output, "").unwrap();
        fs::set_permissions(&run.output, fs::Permissions::from_mode(0o600)).unwrap();
        run.resume_to(1);
        assert_eq!(run.output.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn an_open_descriptor_is_written_and_not_replaced() {
        let mut run = Run::new("log");
        let log = run.output.clone();
        fs::write(&log, "before\n").unwrap();
        let file = fs::File::options().append(true).open(&log).unwrap();
        run.output = format!("/dev/fd/{}", file.as_raw_fd()).into();
        run.create("", false)
            .and_then(|mut writer| writer.write(row(OutputFormat::Jsonl, 2)).and(writer.finish()))
            .unwrap();
        assert_eq!(fs::read_to_string(log).unwrap(), "before\n{\"id\":2,\"error\":\"no text\"}\n");
    }

    #[test]
    fn a_closed_pipe_is_recognized() {
        let parquet = cfg!(feature = "parquet").then_some(OutputFormat::Parquet);
        for format in [OutputFormat::Jsonl].into_iter().chain(parquet) {
            let (reader, pipe) = std::io::pipe().unwrap();
            let output = PathBuf::from(format!("/dev/fd/{}", pipe.as_raw_fd()));
            let mut writer = ResultWriter::create(Some(&output), Path::new("in"), format, "", false).unwrap();
            drop(reader);
            writer.write(row(format, 0)).unwrap();
            assert!(writer.finish().unwrap_err().is_broken_pipe());
        }
    }
}
