//! `gistr eval`

use std::path::PathBuf;
use std::time::Instant;

use gistr::Summarizer;
use gistr_rouge::Scorer;
use gistr_rows::{Reader, Row};

use crate::args::{PlainFormat, PlainOutputArgs, RowArgs, RunArgs, ScoringArgs, SelectArgs};
use crate::corpus::{self, FailedRows, Parsed};
use crate::failure::Failure;
use crate::output::Output;
use crate::progress::ModelBar;
use crate::render::comparison::{Comparison, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Rows with `summary`, `summaries` or `answers`, in any format that `gistr batch` reads
    data: PathBuf,
    /// The methods; each is tested against the first
    #[arg(
        short,
        long,
        alias = "methods",
        value_name = "M1,M2",
        value_delimiter = ',',
        default_value = "auto,lead"
    )]
    method: Vec<String>,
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

pub fn run(args: &Args) -> Result<(), Failure> {
    let summarizers = summarizers(args)?;
    let output = Output::new(args.out.output.as_deref(), std::slice::from_ref(&args.data))?;
    let config = args.scoring.config();
    // The papers that limit a summary's length report recall.
    let by_recall = config.limit.is_some();
    let scorer = Scorer::new(config);
    let mut comparison =
        Comparison::new(summarizers.iter().map(|summarizer| summarizer.method().name), &scorer, by_recall);
    let mut failed = FailedRows { count: 0, quiet: args.run.quiet };

    let judge = |parsed: Parsed| {
        let mut row = parsed.map_err(|(_, message)| message)?;
        let outcomes = corpus::guarded(|| judge_row(&mut row, &summarizers, &scorer, by_recall));
        outcomes.map_err(|cause| format!("row {}: {cause}", row.id.as_json()))
    };
    corpus::each_row(
        Reader::open(&args.data, &args.rows.options(true, None))?,
        0,
        summarizers.iter().any(|summarizer| summarizer.method().needs_model),
        &args.run,
        judge,
        |results, bar| {
            for result in results {
                result.map_or_else(|message| failed.add(&message, bar), |outcomes| comparison.add(outcomes));
            }
            Ok(())
        },
    )?;
    if comparison.is_empty() {
        let remedy =
            "give rows with `summary`, `summaries` or `answers`, or name the field with --summary-field";
        return Err(Failure::Failed(format!("{}: no row could be scored; {remedy}", args.data.display())));
    }
    let report = comparison.report(args.select.options(None, &args.run).seed);
    match args.out.format {
        PlainFormat::Text => output.lines(report.lines())?,
        PlainFormat::Json => output.json(&report)?,
    }
    failed.outcome("is left out for every method")
}

/// `--model` and `--idf` are for the one method of the list that takes them.
fn summarizers(args: &Args) -> Result<Vec<Summarizer>, Failure> {
    let bar = ModelBar::for_downloads(args.run.quiet);
    let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let is_listed = |name: &str| args.method.iter().any(|listed| plain(listed) == plain(name));
    let mut given = args.select.options(None, &args.run);
    let idf = given.idf.take();
    let takers = gistr::methods().into_iter().filter(|method| method.needs_model || method.name == "auto");
    let takers: Vec<_> = takers.map(|method| method.name).filter(|name| is_listed(name)).collect();
    let owner = match (&given.model, &takers[..]) {
        (None, _) => None,
        (Some(_), [only]) => Some(*only),
        (Some(_), _) => Some(Summarizer::with_progress(given.clone(), bar.callback())?.method().name),
    };
    for (option, owner) in [("model", owner), ("idf", idf.as_ref().map(|_| "tfidf"))] {
        if let Some(owner) = owner.filter(|owner| !is_listed(owner)) {
            return Err(Failure::Usage(format!("this --{option} is for {owner}; add that to --method")));
        }
    }
    let summarizer = |name: &String| {
        let mut options = args.select.options(Some(name), &args.run);
        options.model.take_if(|_| owner.map(plain) != Some(plain(name)));
        options.idf.take_if(|_| plain(name) != "tfidf");
        Ok(Summarizer::with_progress(options, bar.callback())?)
    };
    args.method.iter().map(summarizer).collect()
}

fn judge_row(
    row: &mut Row,
    summarizers: &[Summarizer],
    scorer: &Scorer,
    by_recall: bool,
) -> Result<Vec<Outcome>, String> {
    if row.summaries.is_empty() && row.answers.is_empty() {
        return Err("it has no reference summary and no answer".to_owned());
    }
    let started = Instant::now();
    let (documents, mut request) = corpus::read_row(row, &summarizers[0])?;
    let reading = started.elapsed();
    let references = request.references.clone();
    if references.is_empty() {
        request.references.clone_from(&row.answers);
    }
    let plain = |text: &str| text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let judge = |summarizer: &Summarizer| {
        let started = Instant::now();
        let summary =
            summarizer.summarize_documents(&documents, &request).map_err(|error| error.to_string())?;
        let seconds = (started.elapsed() + reading).as_secs_f64();
        let scores =
            if references.is_empty() { Vec::new() } else { scorer.score(&summary.text, &references) };
        let kept = plain(&summary.text);
        Ok(Outcome {
            rouge: scores.iter().map(|score| if by_recall { score.recall } else { score.f1 }).collect(),
            has_answer: (!row.answers.is_empty())
                .then(|| row.answers.iter().any(|answer| kept.contains(&plain(answer)))),
            words: summary.output.words,
            seconds,
        })
    };
    summarizers.iter().map(judge).collect()
}
