//! The commands, one a file.

pub mod batch;
pub mod eval;
#[cfg(feature = "train")]
pub mod generate;
pub mod keywords;
#[cfg(feature = "train")]
pub mod label;
#[cfg(feature = "server")]
pub mod mcp;
pub mod methods;
#[cfg(feature = "train")]
pub mod perplexity;
#[cfg(feature = "train")]
pub mod prepare;
#[cfg(feature = "train")]
pub mod reproduce;
pub mod rouge;
#[cfg(feature = "server")]
pub mod serve;
pub mod split;
pub mod summarize;
pub mod text;
#[cfg(feature = "train")]
pub mod train;
#[cfg(feature = "models")]
pub mod write;

use clap::CommandFactory;

use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::output::Output;

/// Runs the chosen command, or `summarize` if none is named.
pub fn run(cli: Cli) -> Result<(), Failure> {
    match cli.command.unwrap_or(Command::Summarize(cli.summarize)) {
        Command::Summarize(args) => summarize::run(&args),
        Command::Text(args) => text::run(&args),
        Command::Split(args) => split::run(&args),
        Command::Keywords(args) => keywords::run(&args),
        Command::Batch(args) => batch::run(&args),
        Command::Rouge(args) => rouge::run(&args),
        Command::Eval(args) => eval::run(&args),
        #[cfg(feature = "train")]
        Command::Label(args) => label::run(&args),
        #[cfg(feature = "train")]
        Command::Prepare(args) => prepare::run(&args),
        #[cfg(feature = "train")]
        Command::Generate(args) => generate::run(&args),
        #[cfg(feature = "train")]
        Command::Train(args) => train::run(&args),
        #[cfg(feature = "train")]
        Command::Perplexity(args) => perplexity::run(&args),
        #[cfg(feature = "train")]
        Command::Reproduce(args) => reproduce::run(&args),
        #[cfg(feature = "models")]
        Command::Write(args) => write::run(&args),
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run(args),
        #[cfg(feature = "server")]
        Command::Mcp(args) => mcp::run(&args),
        Command::Methods(args) => methods::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "gistr", &mut script);
            Output::stdout().raw(&String::from_utf8_lossy(&script))
        }
    }
}
