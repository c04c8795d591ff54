//! `gistr perplexity`

use std::path::PathBuf;

use crate::args::{PlainFormat, PlainOutputArgs, RowArgs, RunArgs};
use crate::failure::Failure;
use crate::output::Output;
use crate::parallel;
use crate::training::Watcher;

#[derive(clap::Args)]
pub struct Args {
    /// Rows with summaries, in any format that `gistr batch` reads
    file: PathBuf,
    /// A folder that `gistr train nn-we` or `nn-abs` made
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let output = Output::new(args.out.output.as_deref(), std::slice::from_ref(&args.file))?;
    output.check_folder()?;
    let (mut watcher, threads) = (Watcher::new(args.run.quiet), parallel::thread_count(args.run.threads));
    let reading = args.rows.options(true, None);
    let result = gistr_train::perplexity(&args.model, &args.file, &reading, threads, &mut |event| {
        watcher.hear(event)
    })?;
    let outcome = watcher.failed.outcome("is left out");
    drop(watcher);
    match args.out.format {
        PlainFormat::Json => output.json(&result)?,
        PlainFormat::Text => output.lines([format!(
            "log-perplexity {:.4} (perplexity {:.2}), over {} tokens of {} rows",
            result.log_ppl, result.ppl, result.tokens, result.rows
        )])?,
    }
    outcome
}
