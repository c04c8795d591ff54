//! `gistr prepare`

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use gistr_api::parallel;
use gistr_experiments::komatsuzaki::Preparation;
use gistr_experiments::wikisum::WikisumPreparation;

use crate::args::{RowArgs, RunArgs, values};
use crate::failure::Failure;
use crate::output::Output;
use crate::training::TrainingProgress;

/// The arguments of `gistr prepare`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Subcommand)]
enum Kind {
    /// A sentence a line, in a closed vocabulary, as train.txt, valid.txt and test.txt
    Sentences(LineArgs),
    /// Like sentences, but with several sentences a line, for `gistr train latent --unit sentence`
    Paragraphs(LineArgs),
    /// Articles and their sources, as train.jsonl, valid.jsonl and test.jsonl, for `gistr train t-dmca` and similar models
    Wikisum(ArticleArgs),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Target {
    /// The text before the first section
    Lead,
    /// All of the article, with its headings
    Article,
}

#[derive(clap::Args)]
struct ArticleArgs {
    /// A folder for each article, with article.* and the folders citations and search; folders of those; or rows whose summary is the article
    #[arg(value_name = "DIR|FILE", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder to make
    #[arg(short, long, value_name = "DIR", alias = "output")]
    out: PathBuf,
    /// What a model is to write
    #[arg(long, value_enum, default_value_t = Target::Lead)]
    target: Target,
    /// The random seed of the splits
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace the files in DIR
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
struct LineArgs {
    /// Files of rows, documents of any format, and folders of either
    #[arg(value_name = "FILE|DIR", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder to make
    #[arg(short, long, value_name = "DIR", alias = "output")]
    out: PathBuf,
    /// Take each line of a text file as a sentence, with its own tokens if it is tokenized
    #[arg(long)]
    lines: bool,
    /// The vocabulary size; rarer words become `<unk>`
    #[arg(long, value_name = "N", default_value_t = 5740, value_parser = values::count)]
    vocabulary: usize,
    /// The minimum number of words and punctuation marks in a line [default: 20, or 40 for paragraphs; less if --max-words is]
    #[arg(long, value_name = "N", value_parser = values::count)]
    min_words: Option<usize>,
    /// The maximum number of words and punctuation marks in a line [default: 50, or 100 for paragraphs]
    #[arg(long, value_name = "N", value_parser = values::count)]
    max_words: Option<usize>,
    /// The lines for valid.txt [default: 1 in 30, up to 5,000]
    #[arg(long, value_name = "N")]
    valid: Option<usize>,
    /// The lines for test.txt [default: 1 in 15, up to 10,000]
    #[arg(long, value_name = "N")]
    test: Option<usize>,
    /// The random seed of the splits
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace the files in DIR
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr prepare`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let (args, paragraphs, min_words, max_words) = match &args.kind {
        Kind::Sentences(args) => (args, false, 20, 50),
        Kind::Paragraphs(args) => (args, true, 40, 100),
        Kind::Wikisum(args) => return wikisum(args),
    };
    let max_words = args.max_words.unwrap_or(max_words);
    let mut progress = TrainingProgress::new(args.run.quiet);
    let preparation = Preparation {
        inputs: args.inputs.clone(),
        read_options: args.rows.options(false, None),
        out: args.out.clone(),
        paragraphs,
        is_split: args.lines,
        lengths: args.min_words.unwrap_or(if max_words > min_words { min_words } else { 1 })..=max_words,
        vocabulary: args.vocabulary,
        held_out: [args.valid, args.test],
        seed: args.seed,
        overwrite: args.overwrite,
        threads: parallel::thread_count(args.run.threads),
    };
    preparation.run(&mut |event| progress.show(event))?;
    progress.failed.outcome("was left out")
}

fn wikisum(args: &ArticleArgs) -> Result<(), Failure> {
    let mut progress = TrainingProgress::new(args.run.quiet);
    let preparation = WikisumPreparation {
        inputs: args.inputs.clone(),
        read_options: args.rows.options(true, None),
        out: args.out.clone(),
        whole_article: args.target == Target::Article,
        seed: args.seed,
        overwrite: args.overwrite,
        threads: parallel::thread_count(args.run.threads),
    };
    let statistics = preparation.run(&mut |event| progress.show(event))?;
    let outcome = progress.failed.outcome("was left out");
    drop(progress);
    Output::stdout().text(&statistics)?;
    outcome
}
