//! `gistr [FILE]...`

use std::path::PathBuf;

use clap::{CommandFactory, ValueEnum};
use gistr::{Request, Summarizer};
use gistr_api::html;

use crate::args::{Cli, RunArgs, SelectArgs};
use crate::failure::Failure;
use crate::highlight::highlight;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::progress::ModelBar;
use crate::terminal;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Highlight,
    Html,
}

/// The arguments of `gistr summarize`.
#[derive(clap::Args)]
#[group(id = "summarize")]
pub struct Args {
    /// Files, folders or http(s) addresses; - or none is standard input
    #[arg(value_name = "FILE|DIR|URL")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    select: SelectArgs,
    /// One of `gistr methods` [default: auto]
    #[arg(short, long, value_name = "M", help_heading = "Selection")]
    method: Option<String>,
    /// The output format; highlight is the source with the kept parts highlighted, and html is that as a page with a slider
    #[arg(short, long, value_name = "F", value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Write to FILE atomically
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr summarize`.
pub fn run(args: &Args) -> Result<(), Failure> {
    refuse_misplaced_command(&args.inputs)?;
    let options = args.select.options(args.method.as_deref(), &args.run);
    let bar = ModelBar::new(args.run.quiet);
    let summarizer = Summarizer::with_progress(options, bar.callback())?;
    let method = summarizer.method();
    if method.needs_reference {
        return Err(Failure::Usage(format!(
            "{} needs a reference summary; use it in `gistr eval` or `gistr batch`",
            method.name
        )));
    }
    let output = Output::new(args.output.as_deref(), &args.inputs)?;
    let inputs = Inputs::read(
        &args.inputs,
        |source| summarizer.read(source),
        summarizer.options(),
        &output,
        &args.run,
    )?;
    let summary = summarizer.summarize_documents(&inputs.documents, &Request::default());
    bar.clear();
    let summary = summary?;
    summary.warnings.iter().for_each(|warning| terminal::warn(args.run.quiet, warning));
    match args.format {
        Format::Text => output.lines(Some(&summary.text).filter(|text| !text.is_empty()))?,
        Format::Json => output.json(&summary)?,
        Format::Highlight => {
            // The older console of Windows prints escape codes as text until it is asked not to.
            _ = anstyle_query::windows::enable_ansi_colors();
            output.raw(&highlight(&inputs.documents, &summary))?;
        }
        Format::Html => {
            output.raw(&html::report(&summarizer, &inputs.documents, &Request::default(), &summary)?)?;
        }
    }
    inputs.outcome()
}

/// A mistyped command, or one that follows an option, would be taken for a missing file.
fn refuse_misplaced_command(inputs: &[PathBuf]) -> Result<(), Failure> {
    let Some(word) = inputs.first().filter(|path| !path.exists()).and_then(|path| path.to_str()) else {
        return Ok(());
    };
    let is_near =
        |name: &&str| word.len() > 3 && !word.contains('.') && strsim::damerau_levenshtein(name, word) <= 1;
    match Cli::command().get_subcommands().map(clap::Command::get_name).find(is_near) {
        Some(name) => {
            Err(Failure::Usage(format!("{word}: no such file; for the command, start with `gistr {name}`")))
        }
        None => Ok(()),
    }
}
