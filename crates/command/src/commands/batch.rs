//! `gistr batch`

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use gistr::{Document, Error, Options, Request, Source, Summarizer, Summary, Warning, WarningKind};
use gistr_api::rows::ParsedRow;
use gistr_corpus::{EncodedRow, Id, OutputFormat, Reader, ResultWriter};
use serde::Serialize;

use crate::args::{RowArgs, RunArgs, SelectArgs};
use crate::corpus::{self, FailedRows};
use crate::failure::Failure;
use crate::progress::ModelBar;
use crate::terminal;

/// The arguments of `gistr batch`.
#[derive(clap::Args)]
pub struct Args {
    /// JSONL, a JSON array, CSV, TSV or Parquet, gzipped or not, or a folder; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// JSONL, or by its extension CSV, TSV or Parquet; .gz compresses [default: JSONL on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Resume an interrupted run
    #[arg(long, requires = "output")]
    resume: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    select: SelectArgs,
    /// One of `gistr methods` [default: auto]
    #[arg(short, long, alias = "extractor", value_name = "M", help_heading = "Selection")]
    method: Option<String>,
    /// Have a model write each row's summary, as `gistr write` does
    #[cfg(feature = "models")]
    #[arg(long, help_heading = "Writing (the defaults are the model's own)")]
    write: bool,
    #[cfg(feature = "models")]
    #[command(flatten)]
    writing: crate::args::WritingArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// What makes a row's result.
trait Worker: Sync {
    type Output: Serialize;

    fn encode(format: OutputFormat, id: &Id, result: Result<&Self::Output, &str>) -> EncodedRow {
        format.encode(id, result)
    }

    fn read(&self, source: Source) -> Result<Document, Error>;

    /// Returns the result, and its warnings.
    fn run(&self, documents: &[Document], request: &Request) -> Result<(Self::Output, Vec<Warning>), Error>;

    /// Whether the cause of `error` would fail the later rows too.
    fn is_fatal(&self, _error: &Error) -> bool {
        false
    }
}

impl Worker for Summarizer {
    type Output = Summary;

    fn encode(format: OutputFormat, id: &Id, result: Result<&Summary, &str>) -> EncodedRow {
        gistr_api::rows::encode_summary(format, id, result)
    }

    fn read(&self, source: Source) -> Result<Document, Error> {
        self.read(source)
    }

    fn run(&self, documents: &[Document], request: &Request) -> Result<(Summary, Vec<Warning>), Error> {
        let summary = self.summarize_documents(documents, request)?;
        let warnings = summary.typed_warnings();
        Ok((summary, warnings))
    }
}

#[cfg(feature = "models")]
struct RowWriter {
    writer: gistr::Writer,
    /// The writer's server, if it has one, to test whether that works.
    endpoint: Option<gistr_endpoint::Endpoint>,
}

#[cfg(feature = "models")]
impl Worker for RowWriter {
    type Output = gistr::Written;

    fn read(&self, source: Source) -> Result<Document, Error> {
        self.writer.read(source)
    }

    fn run(
        &self,
        documents: &[Document],
        request: &Request,
    ) -> Result<(gistr::Written, Vec<Warning>), Error> {
        let write =
            || self.writer.write_documents(documents, request, |_| std::ops::ControlFlow::Continue(()));
        // A failure may pass, so a row gets a second try if the server works.
        let written = write().or_else(|error| {
            let may_pass = error.kind() == gistr::ErrorKind::Unavailable && !self.is_fatal(&error);
            if may_pass { write() } else { Err(error) }
        })?;
        let warnings = written.typed_warnings();
        Ok((written, warnings))
    }

    fn is_fatal(&self, error: &Error) -> bool {
        use gistr_endpoint::Error::{ContextOverflow, Limited, Refused};
        match std::error::Error::source(error).and_then(|source| source.downcast_ref()) {
            None | Some(ContextOverflow(_) | Refused(_)) => false,
            // A limit on tokens may let a short prompt through.
            Some(Limited(_)) => true,
            Some(_) => self.endpoint.as_ref().is_some_and(|endpoint| !endpoint.is_working()),
        }
    }
}

/// Runs `gistr batch`.
pub fn run(args: &Args) -> Result<(), Failure> {
    #[cfg_attr(not(feature = "models"), expect(unused_mut))]
    let mut options = args.select.options(args.method.as_deref(), &args.run);
    let callback = ModelBar::for_downloads(args.run.quiet).callback();
    #[cfg(feature = "models")]
    {
        args.writing.apply(&mut options);
        if args.write {
            let writer = gistr::Writer::with_progress(options.clone(), callback)?;
            let server = options.endpoint.as_ref().zip(options.model.as_ref());
            let endpoint = server.and_then(|(url, model)| gistr_endpoint::Endpoint::new(url, model).ok());
            let needs_reference = writer.method().needs_reference;
            return run_rows(args, &RowWriter { writer, endpoint }, options, needs_reference, true);
        }
    }
    let summarizer = Summarizer::with_progress(options.clone(), callback)?;
    run_rows(args, &summarizer, options, summarizer.method().needs_reference, summarizer.method().needs_model)
}

fn run_rows<W: Worker>(
    args: &Args,
    worker: &W,
    options: Options,
    needs_reference: bool,
    is_slow: bool,
) -> Result<(), Failure> {
    let output = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let read_options = args.rows.options(needs_reference, output);
    let reader = Reader::open(&args.input, &read_options)?;
    let format = output.map_or(OutputFormat::Jsonl, OutputFormat::from_path);
    let may_skip = options.skip_unreadable && args.input.is_dir();
    let fingerprint = fingerprint(options, &read_options) + std::any::type_name::<W::Output>();
    let mut writer = ResultWriter::create(output, &args.input, format, &fingerprint, args.resume)?;
    let mut failed = FailedRows { count: writer.rows_failed(), quiet: args.run.quiet };
    let mut unmatched = 0;

    let work = |parsed: ParsedRow| {
        let mut is_fatal = false;
        let (id, result) = match parsed {
            Ok(mut row) => {
                let result = gistr_api::catch_panic(|| {
                    let (documents, request) =
                        gistr_api::rows::read_row(&mut row, |source| worker.read(source))?;
                    Ok(worker
                        .run(&documents, &request)
                        .inspect_err(|error| is_fatal = worker.is_fatal(error))?)
                });
                (row.id, result.map_err(|error: gistr_api::ApiError| error.to_string()))
            }
            Err((id, error)) => (id, Err(error.to_string())),
        };
        let error = result.as_ref().err().map(|cause| format!("row {}: {cause}", id.as_json()));
        // A server that is down would fail every later row too, and `--resume` would count those as done.
        if let Some(error) = error.as_ref().filter(|_| is_fatal) {
            let advice =
                if output.is_some() { "; the rows before it are kept, so go on with --resume" } else { "" };
            return Err(Failure::Failed(format!("{error}{advice}")));
        }
        let is_unmatched = result
            .as_ref()
            .is_ok_and(|(_, warnings)| warnings.iter().any(|warning| warning.kind() == WarningKind::NoMatch));
        Ok((
            is_unmatched,
            W::encode(format, &id, result.as_ref().map(|(output, _)| output).map_err(String::as_str)),
            error,
        ))
    };
    corpus::each_row(reader, writer.rows_done(), is_slow, &args.run, work, |results, bar| {
        for result in results {
            let (is_unmatched, encoded, error) = result?;
            unmatched += u64::from(is_unmatched);
            writer.write(encoded)?;
            error.iter().for_each(|message| failed.add(message, bar));
        }
        Ok(writer.flush()?)
    })?;
    writer.finish()?;
    // A table has no column for warnings.
    if unmatched > 0 {
        let rows = if unmatched == 1 { "row" } else { "rows" };
        terminal::warn(
            args.run.quiet,
            format_args!("in {unmatched} {rows}, nothing seems to match the query"),
        );
    }
    failed.outcome("has an error row in its place").or_else(|failure| may_skip.then_some(()).ok_or(failure))
}

/// Identifies everything that affects a row's result: the options, the files that they name, and the release.
/// `--resume` refuses to continue output that has another fingerprint.
fn fingerprint(mut options: Options, read_options: &gistr_corpus::ReadOptions) -> String {
    options.threads = None;
    let mut named_files = DefaultHasher::new();
    let named = [
        options.model.as_deref().map(Path::new),
        options.extract_model.as_deref().map(Path::new),
        options.tokenizer.as_deref().map(Path::new),
        options.idf.as_deref(),
    ];
    for path in named.into_iter().flatten() {
        let files = if path.is_dir() {
            gistr_corpus::files_under(path).flatten().collect()
        } else {
            vec![path.to_owned()]
        };
        for mut file in files.iter().filter_map(|file| File::open(file).ok()) {
            let mut chunk = Vec::new();
            while file.by_ref().take(1 << 20).read_to_end(&mut chunk).is_ok_and(|read| read > 0) {
                named_files.write(&chunk);
                chunk.clear();
            }
        }
    }
    let fields = (
        &read_options.text_field,
        &read_options.id_field,
        &read_options.summary_field,
        read_options.max_row_bytes,
    );
    format!("{} {options:?} {fields:?} {:x}", env!("CARGO_PKG_VERSION"), named_files.finish())
}
