//! `gistr label`

use std::path::PathBuf;

use clap::ValueEnum;
use gistr_api::ApiError;
use gistr_api::rows::ParsedRow;
use gistr_corpus::{OutputFormat, Reader, ResultWriter};
use gistr_train::Vectors;
use gistr_train::labels::{LabelMethod, Labeller};

use crate::args::{RowArgs, RunArgs};
use crate::corpus::{self, FailedRows};
use crate::failure::Failure;
use crate::terminal;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum LabelMethodArg {
    /// The sentences that together have the best ROUGE, found greedily
    #[default]
    Oracle,
    /// Each sentence that matches a line of the summary, as in Cheng & Lapata 2016
    Rules,
}

/// The arguments of `gistr label`.
#[derive(clap::Args)]
pub struct Args {
    /// Rows with summaries, in any format that `gistr batch` reads
    data: PathBuf,
    /// JSONL; .gz compresses [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How sentences are labelled
    #[arg(long, short_alias = 'm', alias = "method", value_enum, default_value_t)]
    by: LabelMethodArg,
    /// A word2vec or GloVe text file, or `builtin`, to swap a summary's word for its nearest in the document
    #[arg(long, value_name = "FILE")]
    embeddings: Option<PathBuf>,
    /// Add each row as a model would see it with its names hidden as entityN
    #[arg(long)]
    anonymize: bool,
    /// Resume an interrupted run
    #[arg(long, requires = "output")]
    resume: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr label`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let output = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let format = output.map_or(OutputFormat::Jsonl, OutputFormat::from_path);
    if format != OutputFormat::Jsonl {
        return Err(Failure::Usage(
            "labelled rows hold lists, and are written as JSONL; end --output in .jsonl".to_owned(),
        ));
    }
    let read_options = args.rows.options(true, output);
    let reader = Reader::open(&args.data, &read_options)?;
    let labeller = Labeller {
        by: if matches!(args.by, LabelMethodArg::Rules) { LabelMethod::Rules } else { LabelMethod::Oracle },
        vectors: args.embeddings.as_deref().map(|path| Vectors::read(path, |_| true)).transpose()?,
        anonymize: args.anonymize,
    };
    let options = (args.by, labeller.vectors.as_ref().map(Vectors::digest), args.anonymize, &read_options);
    let fingerprint = format!("label {} {options:?}", env!("CARGO_PKG_VERSION"));
    let mut writer = ResultWriter::create(output, &args.data, format, &fingerprint, args.resume)?;
    let mut failed = FailedRows { count: writer.rows_failed(), quiet: args.run.quiet };
    let (mut sentences, mut chosen, mut swapped, mut dropped) = (0, 0, 0, 0);

    let label = |parsed: ParsedRow| {
        let (id, result) = match parsed {
            Ok(row) => {
                (row.id.clone(), gistr_api::catch_panic(|| labeller.label(row).map_err(ApiError::input)))
            }
            Err((id, error)) => (id, Err(error)),
        };
        let result = result.map_err(|error| error.to_string());
        let encoded = format.encode(&id, result.as_ref().map_err(String::as_str));
        (encoded, result.map_err(|cause| format!("row {}: {cause}", id.as_json())))
    };
    corpus::each_row(reader, writer.rows_done(), false, &args.run, label, |results, bar| {
        for (encoded, result) in results {
            writer.write(encoded)?;
            match result {
                Ok(row) => {
                    (sentences, swapped, dropped) =
                        (sentences + row.labels.len(), swapped + row.swapped, dropped + row.dropped);
                    chosen += row.labels.iter().filter(|&&label| label == 1).count();
                }
                Err(message) => failed.add(&message, bar),
            }
        }
        Ok(writer.flush()?)
    })?;
    writer.finish()?;
    if !args.run.quiet && sentences > 0 {
        let share = 100.0 * chosen as f64 / sentences as f64;
        terminal::say(format_args!(
            "{chosen} of {sentences} sentences ({share:.0}%) are labelled 1; of the summaries' words, {swapped} were swapped and {dropped} dropped"
        ));
    }
    failed.outcome("has an error row in its place")
}
