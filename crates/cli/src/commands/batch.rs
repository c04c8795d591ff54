//! `gistr batch`

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use gistr::{Options, Summarizer, Summary};
use gistr_corpus::{OutputFormat, Reader, Writer};

use crate::args::{RowArgs, RunArgs, SelectArgs};
use crate::corpus::{self, FailedRows, Parsed};
use crate::failure::Failure;
use crate::progress::ModelBar;

#[derive(clap::Args)]
pub struct Args {
    /// JSONL, a JSON array, CSV, TSV or Parquet, gzipped or not, or a folder; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// JSONL, or by its extension CSV, TSV or Parquet; .gz compresses [default: JSONL on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Go on from where a broken run stopped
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

pub fn run(args: &Args) -> Result<(), Failure> {
    let options = args.select.options(args.method.as_deref(), &args.run);
    let summarizer =
        Summarizer::with_progress(options.clone(), ModelBar::for_downloads(args.run.quiet).callback())?;
    let output = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let reading = args.rows.options(summarizer.method().needs_reference, output);
    let reader = Reader::open(&args.input, &reading)?;
    let format = output.map_or(OutputFormat::Jsonl, OutputFormat::from_path);
    let mut writer =
        Writer::create(output, &args.input, format, &fingerprint(options, &reading), args.resume)?;
    let mut failed = FailedRows { count: writer.rows_failed(), quiet: args.run.quiet };

    let summarize = |parsed: Parsed| {
        let (id, result): (_, Result<Summary, String>) = match parsed {
            Ok(mut row) => {
                let result = gistr_api::guarded(|| {
                    let (documents, request) =
                        gistr_api::read_row(&mut row, |source| summarizer.read(source))?;
                    summarizer.summarize_documents(&documents, &request).map_err(|error| error.to_string())
                });
                (row.id, result)
            }
            Err((id, message)) => (id, Err(message)),
        };
        (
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
            for (encoded, error) in results {
                writer.write(encoded)?;
                error.iter().for_each(|message| failed.add(message, bar));
            }
            Ok(writer.flush()?)
        },
    )?;
    writer.finish()?;
    failed.outcome("has an error row in its place")
}

/// Differs whenever a row's result could: by an option, a file that one names, or the release.
fn fingerprint(mut options: Options, reading: &gistr_corpus::ReadOptions) -> String {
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
            let mut part = Vec::new();
            while file.by_ref().take(1 << 20).read_to_end(&mut part).is_ok_and(|read| read > 0) {
                named_files.write(&part);
                part.clear();
            }
        }
    }
    let fields = (&reading.text_field, &reading.id_field, &reading.summary_field, reading.max_row_bytes);
    format!("{} {options:?} {fields:?} {:x}", env!("CARGO_PKG_VERSION"), named_files.finish())
}
