//! `gistr batch`

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use gistr::{Options, Summarizer, Summary, WarningKind};
use gistr_api::rows::ParsedRow;
use gistr_corpus::{OutputFormat, Reader, ResultWriter};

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
    #[arg(short, long, value_name = "M", help_heading = "Selection")]
    method: Option<String>,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr batch`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let options = args.select.options(args.method.as_deref(), &args.run);
    let summarizer =
        Summarizer::with_progress(options.clone(), ModelBar::for_downloads(args.run.quiet).callback())?;
    let output = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let read_options = args.rows.options(summarizer.method().needs_reference, output);
    let reader = Reader::open(&args.input, &read_options)?;
    let format = output.map_or(OutputFormat::Jsonl, OutputFormat::from_path);
    let mut writer =
        ResultWriter::create(output, &args.input, format, &fingerprint(options, &read_options), args.resume)?;
    let mut failed = FailedRows { count: writer.rows_failed(), quiet: args.run.quiet };
    let mut unmatched = 0;

    let summarize = |parsed: ParsedRow| {
        let (id, result): (_, Result<Summary, String>) = match parsed {
            Ok(mut row) => {
                let result = gistr_api::catch_panic(|| {
                    let (documents, request) =
                        gistr_api::rows::read_row(&mut row, |source| summarizer.read(source))?;
                    Ok(summarizer.summarize_documents(&documents, &request)?)
                });
                (row.id, result.map_err(|error: gistr_api::ApiError| error.to_string()))
            }
            Err((id, error)) => (id, Err(error.to_string())),
        };
        let is_unmatched = result.as_ref().is_ok_and(|summary| {
            summary.typed_warnings().iter().any(|warning| warning.kind() == WarningKind::NoMatch)
        });
        (
            is_unmatched,
            format.encode(&id, result.as_ref().map_err(String::as_str)),
            result.err().map(|cause| format!("row {}: {cause}", id.as_json())),
        )
    };
    corpus::each_row(
        reader,
        writer.rows_done(),
        summarizer.method().needs_model,
        &args.run,
        summarize,
        |results, bar| {
            for (is_unmatched, encoded, error) in results {
                unmatched += u64::from(is_unmatched);
                writer.write(encoded)?;
                error.iter().for_each(|message| failed.add(message, bar));
            }
            Ok(writer.flush()?)
        },
    )?;
    writer.finish()?;
    // A table has no column for warnings.
    if unmatched > 0 {
        let rows = if unmatched == 1 { "row" } else { "rows" };
        terminal::warn(
            args.run.quiet,
            format_args!("in {unmatched} {rows}, nothing seems to match the query"),
        );
    }
    let may_skip = summarizer.options().skip_unreadable && args.input.is_dir();
    failed.outcome("has an error row in its place").or_else(|failure| may_skip.then_some(()).ok_or(failure))
}

/// Identifies everything that affects a row's result: the options, the files that they name, and the release.
/// `--resume` refuses to continue output that has another fingerprint.
fn fingerprint(mut options: Options, read_options: &gistr_corpus::ReadOptions) -> String {
    options.threads = None;
    let mut named_files = DefaultHasher::new();
    let named = [
        options.model.as_deref().map(Path::new),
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
