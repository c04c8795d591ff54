//! The `gistr` command.

mod args;
mod commands;
mod corpus;
mod failure;
mod inputs;
mod judging;
mod output;
mod parallel;
mod progress;
mod render;
mod terminal;
#[cfg(feature = "train")]
mod training;

use std::process::ExitCode;

use clap::Parser;

use crate::failure::Failure;

fn main() -> ExitCode {
    // A panic is caught and reported as the error of its file or row, so the hook stays short.
    std::panic::set_hook(Box::new(|panic| terminal::say(format_args!("internal error: {panic}"))));
    match commands::run(args::Cli::parse()) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Failed(message)) => {
            terminal::say(message);
            ExitCode::from(1)
        }
        #[cfg(feature = "train")]
        Err(Failure::Stopped(message)) => {
            terminal::say(message);
            ExitCode::from(Failure::STOPPED)
        }
        Err(Failure::Reported) => ExitCode::from(1),
        Err(Failure::Usage(message)) => {
            terminal::say(message);
            ExitCode::from(2)
        }
    }
}
