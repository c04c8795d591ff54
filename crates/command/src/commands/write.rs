//! `gistr write`

use std::ops::ControlFlow;
use std::path::PathBuf;

use gistr::{Options, Request, Writer};

use crate::args::{ExtractArgs, PlainFormat, PlainOutputArgs, RunArgs, WritingArgs};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::progress::ModelBar;
use crate::terminal;

/// The arguments of `gistr write`.
#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.help("The model that writes: a Hugging Face id, a folder, or a name on --endpoint [default: facebook/bart-large-cnn]")))]
#[command(mut_arg("keep", |arg| arg.help("Have the model read every unit that a match touches; repeatable")))]
#[command(mut_arg("paragraphs", |arg| arg.help("At most N paragraphs")))]
pub struct Args {
    /// Files, folders or http(s) addresses; - or none is standard input
    #[arg(value_name = "FILE|DIR|URL")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    extract: ExtractArgs,
    /// The method that chooses what the model reads [default: auto, or the one that it was trained with]
    #[arg(short = 'm', long, alias = "method", value_name = "M", help_heading = "Selection")]
    extractor: Option<String>,
    #[command(flatten)]
    writing: WritingArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn options(&self) -> Options {
        let mut options = self.extract.options(&self.run);
        options.extractor.clone_from(&self.extractor);
        self.writing.apply(&mut options);
        options
    }
}

/// Runs `gistr write`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let output = Output::new(args.out.output.as_deref(), &args.inputs)?;
    // Fail now, before a download of gigabytes and minutes of generation.
    Inputs::check_present(&args.inputs)?;
    output.check_folder()?;
    let bar = ModelBar::new(args.run.quiet);
    let writer = Writer::with_progress(args.options(), bar.callback())?;
    let inputs =
        Inputs::read(&args.inputs, |source| writer.read(source), &args.options(), &output, &args.run)?;
    // A file is written atomically, so only standard output can be streamed.
    let is_streamed = args.out.format == PlainFormat::Text && output.path().is_none();
    let (mut streamed, mut is_first) = (Ok(()), true);
    let written = writer.write_documents(&inputs.documents, &Request::default(), |piece| {
        if is_streamed {
            // Each line is ended at once for line-buffered readers, so later pieces drop their leading newline.
            let line = if std::mem::take(&mut is_first) { piece } else { &piece[1..] };
            streamed = bar.suspend(|| output.lines([line]));
        }
        if streamed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    bar.clear();
    streamed?;
    let written = written?;
    written.warnings.iter().for_each(|warning| terminal::warn(args.run.quiet, warning));
    if args.out.format == PlainFormat::Json {
        output.json(&written)?;
        return inputs.outcome();
    }
    if !is_streamed {
        output.lines(Some(&written.text).filter(|text| !text.is_empty()))?;
    }
    let unsupported: Vec<_> = written
        .sentences
        .iter()
        .flat_map(|sentence| &sentence.unsupported)
        .map(|mention| mention.text.as_str())
        .collect();
    if !unsupported.is_empty() {
        terminal::warn(args.run.quiet, format_args!("in no source: {}", unsupported.join("; ")));
    }
    inputs.outcome()
}
