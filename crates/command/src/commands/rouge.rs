//! `gistr rouge`

use std::path::PathBuf;

use gistr::{Options, Source, Summarizer};
use gistr_rouge::Scorer;

use crate::args::{PlainFormat, PlainOutputArgs, ScoringArgs};
use crate::failure::Failure;
use crate::output::Output;

/// The arguments of `gistr rouge`.
#[derive(clap::Args)]
pub struct Args {
    /// The summary to score, a sentence a line; - is standard input
    candidate: PathBuf,
    /// One or more references; each metric takes the best
    #[arg(required = true, value_name = "REFERENCE")]
    references: Vec<PathBuf>,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
}

/// Runs `gistr rouge`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let paths = [std::slice::from_ref(&args.candidate), &args.references].concat();
    let output = Output::new(args.out.output.as_deref(), &paths)?;
    let mut options = Options::default();
    options.input_format = Some("text".to_owned());
    let reader = Summarizer::new(options)?;
    let read = |path: &PathBuf| {
        let source = if path.as_os_str() == "-" { Source::stdin() } else { Source::file(path) };
        reader.read(source).map(|document| document.text().trim_start_matches('\u{FEFF}').to_owned())
    };
    let texts = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;

    let scorer = Scorer::new(args.scoring.config());
    if args.out.format == PlainFormat::Json {
        return output.json(&gistr_api::rouge::scores(&scorer, &texts[0], &texts[1..])?);
    }
    let scores = scorer.metrics().iter().map(ToString::to_string).zip(scorer.score(&texts[0], &texts[1..]));
    let mut rows = vec![["metric", "precision", "recall", "f1"].map(str::to_owned).to_vec()];
    for (metric, score) in scores {
        rows.push(
            [metric]
                .into_iter()
                .chain([score.precision, score.recall, score.f1].map(|value| format!("{value:.4}")))
                .collect(),
        );
    }
    output.lines(gistr_eval::table::aligned(rows).into_iter().chain([scorer.signature()]))
}
