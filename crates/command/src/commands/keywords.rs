//! `gistr keywords`

use std::collections::BTreeMap;
use std::path::PathBuf;

use gistr::Summarizer;

use crate::args::{FocusArgs, PlainFormat, PlainOutputArgs, ReadArgs, RunArgs, values};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::output::Output;

/// The arguments of `gistr keywords`.
#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or http(s) addresses; - or none is standard input
    #[arg(value_name = "FILE|DIR|URL")]
    inputs: Vec<PathBuf>,
    /// At most N phrases
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10, value_parser = values::count, allow_negative_numbers = true)]
    count: usize,
    #[command(flatten)]
    focus: FocusArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr keywords`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let mut options = args.read.options(&args.run);
    args.focus.apply(&mut options);
    let summarizer = Summarizer::new(options)?;
    let output = Output::new(args.out.output.as_deref(), &args.inputs)?;
    let inputs = Inputs::read(
        &args.inputs,
        |source| summarizer.read(source),
        summarizer.options(),
        &output,
        &args.run,
    )?;
    inputs.print_warnings(&args.run);
    let keywords = summarizer.keywords(&inputs.documents, args.count)?;
    match args.out.format {
        PlainFormat::Text => output.lines(keywords.iter().map(|keyword| &keyword.text))?,
        PlainFormat::Json => output.json(&BTreeMap::from([("keywords", keywords)]))?,
    }
    inputs.outcome()
}
