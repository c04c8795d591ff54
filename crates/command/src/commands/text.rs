//! `gistr text`

use std::path::PathBuf;

use gistr::{Document, Summarizer};

use crate::args::{ReadArgs, RunArgs};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::output::Output;

/// The arguments of `gistr text`.
#[derive(clap::Args)]
pub struct Args {
    /// A file or http(s) address; - or none is standard input
    #[arg(value_name = "FILE|URL")]
    input: Option<PathBuf>,
    /// Write to FILE atomically
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr text`.
pub fn run(args: &Args) -> Result<(), Failure> {
    if let Some(folder) = args.input.as_ref().filter(|path| path.is_dir()) {
        return Err(Failure::Usage(format!("{} is a folder; `gistr text` takes one file", folder.display())));
    }
    let output = Output::new(args.output.as_deref(), args.input.as_slice())?;
    let summarizer = Summarizer::new(args.read.options(&args.run))?;
    let inputs = Inputs::read(
        args.input.as_slice(),
        |source| summarizer.read(source),
        summarizer.options(),
        &output,
        &args.run,
    )?;
    inputs.print_warnings(&args.run);
    let parts = Vec::from_iter(inputs.documents.iter().take(1).flat_map(Document::parts));
    output.text(&parts.join("\n\n"))
}
