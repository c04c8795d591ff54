//! `gistr write`

use std::ops::ControlFlow;
use std::path::PathBuf;

use gistr::{Options, Request, Writer};

use crate::args::{ExtractArgs, PlainFormat, PlainOutputArgs, RunArgs, values};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::progress::ModelBar;
use crate::terminal;

/// The arguments of `gistr write`.
#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.help("The model that writes: a Hugging Face id or a folder [default: facebook/bart-large-cnn]")))]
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
    /// The extractor's model
    #[arg(long, value_name = "ID|DIR", help_heading = "Selection")]
    extract_model: Option<String>,
    /// At most N of the model's tokens for it to read [default: its window, up to 2048]
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Selection")]
    input_tokens: Option<usize>,
    #[command(flatten)]
    decoding: DecodingArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Writing (the defaults are the model's own)")]
struct DecodingArgs {
    /// The prompt, with {text} for the extract
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The width of the beam search; 1 is greedy
    #[arg(long, alias = "beam", value_name = "N", value_parser = values::count)]
    beams: Option<usize>,
    /// Higher makes beam search prefer longer text
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
    /// Forbid repeating any N-gram of tokens; 0 allows all
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,
    /// Sample each token from the K most probable, with --seed
    #[arg(long, value_name = "K", value_parser = values::count)]
    top_k: Option<usize>,
    /// Sample from the smallest set of tokens whose total probability is P
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    top_p: Option<f64>,
    /// Sample from the tokens with at least P times the top token's probability
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    min_p: Option<f64>,
}

impl Args {
    fn options(&self) -> Options {
        let (mut options, decoding) = (self.extract.options(&self.run), &self.decoding);
        (options.extractor, options.extract_model) = (self.extractor.clone(), self.extract_model.clone());
        (options.input_tokens, options.prompt) = (self.input_tokens, decoding.prompt.clone());
        (options.beams, options.length_penalty) = (decoding.beams, decoding.length_penalty);
        (options.no_repeat_ngram, options.top_k) = (decoding.no_repeat_ngram, decoding.top_k);
        [options.top_p, options.min_p] = [decoding.top_p, decoding.min_p].map(|p| p.map(|p| p as f32));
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
