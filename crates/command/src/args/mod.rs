//! The command line. Each command's own arguments are in its file under `commands`.

#[cfg(feature = "server")]
pub mod registry;
mod shared;
#[cfg(feature = "models")]
mod writing;

use clap::{Parser, Subcommand};

pub use gistr_api::values;
pub use shared::*;
#[cfg(feature = "models")]
pub use writing::WritingArgs;

use crate::commands::{batch, eval, keywords, methods, rouge, split, summarize, text};

const EXAMPLES: &str = "\
Examples:
  gistr article.md -w 100                               the best 100 words' worth of sentences
  gistr notes/ -q \"why did the launch slip?\" -t 500     500 tokens from a folder, for a question
  gistr paper.pdf -n 5 --cite                           five sentences, each with its page
  gistr -u word -r 50% < prompt.txt                     half the words of a prompt
  gistr manual.pdf -m rerank -q \"how do I reset it?\"    by meaning, with a downloaded model
  gistr report.docx -f html -o report.html              a page with the kept parts highlighted
  gistr batch news.jsonl -o out.jsonl -n 3              one summary a row

Exit codes: 0 done, 1 an input or a row failed, 2 wrong usage.";

/// Keeps the parts of a text that matter, to a budget.
#[derive(Parser)]
#[command(name = "gistr", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, args_override_self = true, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub summarize: summarize::Args,
}

/// The subcommands.
#[derive(Subcommand)]
pub enum Command {
    /// One summary of all the inputs (the default)
    #[command(after_help = EXAMPLES)]
    Summarize(summarize::Args),
    /// Have a model write a summary from the text that a method extracts
    #[cfg(feature = "models")]
    #[command(after_help = "Example:\n  gistr write report.pdf -w 80 --model facebook/bart-large-cnn")]
    Write(crate::commands::write::Args),
    /// Print the text that gistr reads from a file; offsets refer to this text
    #[command(after_help = "Example:\n  gistr text paper.pdf --pages 3-9")]
    Text(text::Args),
    /// Print a text's units, one a line
    #[command(after_help = "Example:\n  gistr split notes.md -f json")]
    Split(split::Args),
    /// Print key phrases, best first
    #[command(after_help = "Example:\n  gistr keywords article.md -n 5")]
    Keywords(keywords::Args),
    /// Write one summary for each row of a corpus, in order
    #[command(after_help = "Example:\n  gistr batch news.csv -o out.jsonl -w 60 --resume")]
    Batch(batch::Args),
    /// Score a summary against references
    #[command(after_help = "Example:\n  gistr rouge summary.txt reference.txt --stem")]
    Rouge(rouge::Args),
    /// Compare methods on rows that have references or answers, or run a human evaluation
    #[command(after_help = "Examples:\n  gistr eval test.jsonl -m auto,lead,textrank,oracle -n 3 --stem\n  \
                            gistr eval test.jsonl -m auto,lead --sample 20 --blind sheet.csv\n  gistr eval --judged sheet.csv")]
    Eval(eval::Args),
    /// Label each row's sentences and words from its summary, for training
    #[cfg(feature = "train")]
    #[command(after_help = "Example:\n  gistr label train.jsonl -o labelled.jsonl --by rules")]
    Label(crate::commands::label::Args),
    /// Make training data from a corpus
    #[cfg(feature = "train")]
    #[command(after_help = "Example:\n  gistr prepare sentences news.jsonl --out sentences")]
    Prepare(crate::commands::prepare::Args),
    /// Train a model on rows with summaries, or on sentences, for use with --model
    #[cfg(feature = "train")]
    #[command(
        after_help = "Examples:\n  gistr train nn-se --data train.jsonl --valid valid.jsonl --out my-model\n  gistr train salience --data train.jsonl --valid valid.jsonl --from auto --out my-model\n  gistr train latent --latent tfidf --data train.txt --valid valid.txt --out my-model"
    )]
    Train(crate::commands::train::Args),
    /// Measure a trained model's perplexity on sentences or on reference summaries
    #[cfg(feature = "train")]
    #[command(
        after_help = "Examples:\n  gistr perplexity test.txt --model my-latent --baseline my-lm\n  gistr perplexity test.jsonl --model my-writer"
    )]
    Perplexity(crate::commands::perplexity::Args),
    /// Generate text with a trained model, from keywords that are sampled or given
    #[cfg(feature = "train")]
    #[command(
        after_help = "Examples:\n  gistr generate --model my-latent -n 5 --plan\n  gistr generate --model my-latent --keywords \"storm coast power\""
    )]
    Generate(crate::commands::generate::Args),
    /// Train and score a paper's systems, beside the published figures
    #[cfg(feature = "train")]
    #[command(
        after_help = "Examples:\n  gistr reproduce cheng-lapata --data cnndm --out results\n  gistr reproduce komatsuzaki --data sentences --out results"
    )]
    Reproduce(crate::commands::reproduce::Args),
    /// Serve the HTTP API and a demo page
    #[cfg(feature = "server")]
    #[command(
        after_help = "Examples:\n  gistr serve --port 8080\n  GISTR_TOKEN=secret gistr serve --host 0.0.0.0 -m rerank"
    )]
    Serve(crate::commands::serve::Args),
    /// Let a coding agent read files to a budget, by the Model Context Protocol on standard input and output
    #[cfg(feature = "server")]
    #[command(after_help = "Example:\n  gistr mcp --root . --root ~/notes")]
    Mcp(crate::commands::mcp::Args),
    /// List the methods, with their units and papers
    Methods(methods::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  gistr completions bash > ~/.local/share/bash-completion/completions/gistr"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
