//! The `gistr` command, as a library so that the Python package can hold it too. Internal to gistr.

mod args;
mod commands;
mod corpus;
mod failure;
mod highlight;
mod inputs;
mod output;
mod progress;
mod terminal;
#[cfg(feature = "train")]
mod training;
mod wildcards;

use std::ffi::OsString;

use clap::Parser;

use crate::failure::Failure;
pub use crate::progress::ModelBar;
#[cfg(feature = "train")]
pub use crate::training::TrainingProgress;

/// Runs a command line, whose first word is the program, as the whole of a process. Returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // A panic is caught and reported as the error of its file or row, so the hook stays short.
    std::panic::set_hook(Box::new(|panic| terminal::say(format_args!("internal error: {panic}"))));
    let arguments = Vec::from_iter(arguments);
    let arguments = if cfg!(windows) { wildcards::expand(arguments) } else { arguments };
    match commands::run(args::Cli::parse_from(arguments)) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::Failed(message)) => {
            terminal::say(message);
            1
        }
        #[cfg(feature = "train")]
        Err(Failure::Stopped(message)) => {
            terminal::say(message);
            Failure::STOPPED
        }
        Err(Failure::Reported) => 1,
        Err(Failure::Usage(message)) => {
            terminal::say(message);
            2
        }
    }
}
