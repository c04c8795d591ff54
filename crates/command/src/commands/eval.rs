//! `gistr eval`

use std::path::{Path, PathBuf};

use gistr_api::parallel;
use gistr_corpus::Reader;
use gistr_eval::judging::{self, Sheet, SheetOptions};
use gistr_eval::{Evaluation, Event, Lineup};

use crate::args::{PlainFormat, PlainOutputArgs, RowArgs, RunArgs, ScoringArgs, SelectArgs, values};
use crate::corpus::{self, FailedRows};
use crate::failure::Failure;
use crate::output::Output;
use crate::progress::ModelBar;
use crate::terminal;

/// The arguments of `gistr eval`.
#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.action(clap::ArgAction::Append).help("A Hugging Face id or a model's folder, for its method; repeat it to compare several")))]
pub struct Args {
    /// Rows with `summary`, `summaries` or `answers`, in any format that `gistr batch` reads
    #[arg(required_unless_present = "judged")]
    data: Option<PathBuf>,
    /// The methods; each is tested against the first [default: auto,lead, or none with --writer]
    #[arg(short, long, alias = "methods", value_name = "M1,M2", value_delimiter = ',')]
    method: Vec<String>,
    /// Also evaluate this model's output, as from `gistr write --model`; repeatable
    #[arg(long, value_name = "ID|DIR")]
    writer: Vec<String>,
    /// Score only N rows, sampled with --seed
    #[arg(long, value_name = "N", value_parser = values::count)]
    sample: Option<usize>,
    #[command(flatten)]
    judging: HumanEvalArgs,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Human evaluation")]
#[command(group(clap::ArgGroup::new("sheet").args(["blind", "judged"])))]
struct HumanEvalArgs {
    /// Write the outputs, shuffled and unlabelled, for people to rate; rows then need no reference
    #[arg(long, value_name = "SHEET.csv")]
    blind: Option<PathBuf>,
    /// Include each row's reference among the outputs
    #[arg(long, requires = "blind")]
    with_reference: bool,
    /// Replace an existing sheet and key
    #[arg(long, requires = "blind")]
    overwrite: bool,
    /// Read filled sheets, one for each rater, into ranks, preferences and scores
    #[arg(long, value_name = "SHEET.csv", num_args = 1.., conflicts_with_all = ["data", "method", "writer", "sample"])]
    judged: Vec<PathBuf>,
    /// The key that maps outputs to systems [default: SHEET.key.json]
    #[arg(long, value_name = "FILE", requires = "sheet")]
    key: Option<PathBuf>,
}

/// Runs `gistr eval`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let seed = args.select.options(None, &args.run).seed;
    match &args.data {
        Some(data) => compare(args, data, seed),
        None => report_ratings(args, seed),
    }
}

fn report_ratings(args: &Args, seed: u64) -> Result<(), Failure> {
    let sheets = &args.judging.judged;
    let key = judging::key_path(sheets, args.judging.key.as_deref());
    let output = Output::new(args.out.output.as_deref(), &[sheets, std::slice::from_ref(&key)].concat())?;
    let verdict = judging::read_verdict(sheets, &key, seed)?;
    match args.out.format {
        PlainFormat::Text => output.lines(verdict.lines()),
        PlainFormat::Json => output.json(&verdict),
    }
}

fn compare(args: &Args, data: &Path, seed: u64) -> Result<(), Failure> {
    let (quiet, output) = (args.run.quiet, Output::new(args.out.output.as_deref(), &[data.to_owned()])?);
    let other_files = Vec::from_iter([data].into_iter().chain(output.path()));
    let HumanEvalArgs { ref blind, ref key, with_reference, overwrite, .. } = args.judging;
    let sheet = blind.clone().map(|path| SheetOptions { path, key: key.clone(), with_reference, overwrite });
    let sheet = sheet.map(|options| Sheet::new(&options, &other_files, seed)).transpose()?;
    let lineup = Lineup {
        options: args.select.options(None, &args.run),
        methods: args.method.clone(),
        models: args.select.models().to_vec(),
        writers: args.writer.clone(),
        scorer: None,
    };
    let downloads = ModelBar::for_downloads(quiet);
    let evaluation = Evaluation {
        systems: lineup.load(|| downloads.callback())?,
        rouge: args.scoring.config(),
        sample: args.sample,
        sheet,
        seed,
        threads: parallel::thread_count(args.run.threads),
    };
    let reader = Reader::open(data, &args.rows.options(true, None))?;
    let (bar, mut failed) = (corpus::bar_for(&reader, quiet), FailedRows { count: 0, quiet });
    let report = evaluation.run(reader, &data.display().to_string(), |event| {
        match event {
            Event::FailedRow(error) => failed.add(&error.to_string(), &bar),
            Event::Progress(progress) => corpus::show_progress(&bar, progress),
            Event::WroteSheet(_) if quiet => {}
            Event::WroteSheet(note) => bar.suspend(|| terminal::say(note)),
        }
        Ok(())
    });
    bar.finish_and_clear();
    match args.out.format {
        PlainFormat::Text => output.lines(report?.lines())?,
        PlainFormat::Json => output.json(&report?)?,
    }
    failed.outcome("is left out for every method")
}
