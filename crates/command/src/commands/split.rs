//! `gistr split`

use std::collections::BTreeMap;
use std::path::PathBuf;

use gistr::{Segment, Summarizer, Unit};

use crate::args::{PlainFormat, PlainOutputArgs, ReadArgs, RunArgs, UnitArg};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::output::Output;

/// The arguments of `gistr split`.
#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or http(s) addresses; - or none is standard input
    #[arg(value_name = "FILE|DIR|URL")]
    inputs: Vec<PathBuf>,
    /// What to split into [default: sentence]
    #[arg(short, long, value_name = "U")]
    unit: Option<UnitArg>,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr split`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let mut options = args.read.options(&args.run);
    options.unit = args.unit.map(Unit::from);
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
    let segments = summarizer.split(&inputs.documents)?;
    match args.out.format {
        PlainFormat::Text => output.lines(segments.iter().map(Segment::line))?,
        PlainFormat::Json => output.json(&BTreeMap::from([("spans", segments)]))?,
    }
    inputs.outcome()
}
