//! `gistr eval`

mod systems;

use std::path::{Path, PathBuf};
use std::time::Instant;

use gistr_corpus::{Reader, Row};
use gistr_rouge::Scorer;

use self::systems::System;
use crate::args::{PlainFormat, PlainOutputArgs, RowArgs, RunArgs, ScoringArgs, SelectArgs, values};
use crate::corpus::{self, FailedRows, Parsed};
use crate::failure::Failure;
use crate::judging::{Item, Key, Ratings, Sheet, Verdict};
use crate::output::Output;
use crate::render::comparison::{Comparison, Outcome};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Rows with `summary`, `summaries` or `answers`, in any format that `gistr batch` reads
    #[arg(required_unless_present = "judged")]
    data: Option<PathBuf>,
    /// The methods; each is tested against the first [default: auto,lead, or none with --writer]
    #[arg(short, long, alias = "methods", value_name = "M1,M2", value_delimiter = ',')]
    method: Vec<String>,
    /// Also what this model writes, as by `gistr write --model`; repeatable
    #[arg(long, value_name = "ID|DIR")]
    writer: Vec<String>,
    /// Only N rows, drawn by --seed
    #[arg(long, value_name = "N", value_parser = values::count)]
    sample: Option<usize>,
    #[command(flatten)]
    by_eye: JudgingArgs,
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
#[command(next_help_heading = "Judging by eye")]
#[command(group(clap::ArgGroup::new("sheet").args(["blind", "judged"])))]
struct JudgingArgs {
    /// Write the outputs, shuffled and unlabelled, for people to rate; rows then need no reference
    #[arg(long, value_name = "SHEET.csv")]
    blind: Option<PathBuf>,
    /// Put each row's reference among them
    #[arg(long, requires = "blind")]
    with_reference: bool,
    /// Replace a sheet and a key that are there
    #[arg(long, requires = "blind")]
    overwrite: bool,
    /// Read filled sheets, one for each rater, into ranks, preferences and scores
    #[arg(long, value_name = "SHEET.csv", num_args = 1.., conflicts_with_all = ["data", "method", "writer", "sample"])]
    judged: Vec<PathBuf>,
    /// Which system wrote what [default: SHEET.key.json]
    #[arg(long, value_name = "FILE", requires = "sheet")]
    key: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let seed = args.select.options(None, &args.run).seed;
    match &args.data {
        Some(data) => compare(args, data, seed),
        None => count_ratings(args, seed),
    }
}

fn count_ratings(args: &Args, seed: u64) -> Result<(), Failure> {
    let sheets = &args.by_eye.judged;
    let key = args.by_eye.key.clone().unwrap_or_else(|| Key::beside_any(sheets));
    let output = Output::new(args.out.output.as_deref(), &[sheets, std::slice::from_ref(&key)].concat())?;
    let key = Key::read(&key)?;
    let verdict = Verdict::new(&key, &Ratings::read(sheets, &key)?, seed);
    match args.out.format {
        PlainFormat::Text => output.lines(verdict.lines()),
        PlainFormat::Json => output.json(&verdict),
    }
}

fn compare(args: &Args, data: &Path, seed: u64) -> Result<(), Failure> {
    let (by_eye, output) = (&args.by_eye, Output::new(args.out.output.as_deref(), &[data.to_owned()])?);
    let taken = Vec::from_iter([data].into_iter().chain(output.path()));
    let open = |path: &PathBuf| Sheet::new(path, by_eye.key.as_deref(), &taken, by_eye.overwrite, seed);
    let mut sheet = by_eye.blind.as_ref().map(open).transpose()?;
    let systems = System::all(args)?;
    let config = args.scoring.config();
    // The papers that limit a summary's length report recall.
    let by_recall = config.limit.is_some();
    let judge = Judge { systems: &systems, scorer: Scorer::new(config), by_recall, by_eye };
    let mut comparison = Comparison::new(systems.iter().map(System::name), &judge.scorer, by_recall);
    let mut failed = FailedRows { count: 0, quiet: args.run.quiet };

    let work = |parsed: Parsed| {
        let mut row = parsed.map_err(|(_, message)| message)?;
        gistr_api::guarded(|| judge.row(&mut row))
            .map_err(|cause| format!("row {}: {cause}", row.id.as_json()))
    };
    let mut reader = Reader::open(data, &args.rows.options(true, None))?;
    if let Some(count) = args.sample {
        reader = reader.sample(count, seed)?;
    }
    corpus::each_row(reader, 0, systems.iter().any(System::runs_model), &args.run, work, |results, bar| {
        for result in results {
            match result {
                Ok((outcomes, item)) => {
                    comparison.add(outcomes);
                    sheet.iter_mut().zip(item).for_each(|(sheet, item)| sheet.add(item));
                }
                Err(message) => failed.add(&message, bar),
            }
        }
        Ok(())
    })?;
    if comparison.is_empty() {
        let remedy =
            "give rows with `summary`, `summaries` or `answers`, or name the field with --summary-field";
        return Err(Failure::Failed(format!("{}: no row could be scored; {remedy}", data.display())));
    }
    if let Some(sheet) = sheet {
        let names =
            systems.iter().map(System::name).chain(by_eye.with_reference.then(|| "reference".to_owned()));
        let note = sheet.finish(names.collect())?;
        if !args.run.quiet {
            terminal::say(note);
        }
    }
    let report = comparison.report(seed);
    match args.out.format {
        PlainFormat::Text => output.lines(report.lines())?,
        PlainFormat::Json => output.json(&report)?,
    }
    failed.outcome("is left out for every method")
}

struct Judge<'a> {
    systems: &'a [System],
    scorer: Scorer,
    by_recall: bool,
    by_eye: &'a JudgingArgs,
}

impl Judge<'_> {
    /// How each system did, and with a sheet what goes there.
    fn row(&self, row: &mut Row) -> Result<(Vec<Outcome>, Option<Item>), String> {
        if self.by_eye.with_reference && row.summaries.is_empty() {
            return Err("it has no reference summary, which --with-reference needs".to_owned());
        }
        if row.summaries.is_empty() && row.answers.is_empty() && self.by_eye.blind.is_none() {
            return Err("it has no reference summary and no answer".to_owned());
        }
        let started = Instant::now();
        let (documents, mut request) = gistr_api::read_row(row, |source| self.systems[0].read(source))?;
        let reading = started.elapsed();
        let references = request.references.clone();
        if references.is_empty() {
            request.references.clone_from(&row.answers);
        }
        let plain = |text: &str| text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let judge = |system: &System| {
            let started = Instant::now();
            let (text, words) = system.run(&documents, &request).map_err(|error| error.to_string())?;
            let seconds = (started.elapsed() + reading).as_secs_f64();
            let scores =
                if references.is_empty() { Vec::new() } else { self.scorer.score(&text, &references) };
            let kept = plain(&text);
            let outcome = Outcome {
                rouge: scores
                    .iter()
                    .map(|score| if self.by_recall { score.recall } else { score.f1 })
                    .collect(),
                has_answer: (!row.answers.is_empty())
                    .then(|| row.answers.iter().any(|answer| kept.contains(&plain(answer)))),
                words,
                seconds,
            };
            Ok((outcome, text))
        };
        let (outcomes, mut texts): (Vec<_>, Vec<_>) =
            self.systems.iter().map(judge).collect::<Result<_, String>>()?;
        texts.extend(references.into_iter().take(usize::from(self.by_eye.with_reference)));
        Ok((outcomes, self.by_eye.blind.as_ref().map(|_| Item::new(&row.id, &request, &documents, texts))))
    }
}
