//! Messages and progress on standard error.

use std::fmt::Display;
use std::io::Write;

use gistr_api::escape_controls;
use indicatif::{ProgressBar, ProgressStyle};

/// Prints a message. A closed standard error is no reason to stop.
pub fn say(message: impl Display) {
    _ = writeln!(std::io::stderr(), "gistr: {}", escape_controls(&message.to_string()));
}

/// Prints a warning, unless `quiet` is set.
pub fn warn(quiet: bool, message: impl Display) {
    if !quiet {
        say(format_args!("warning: {message}"));
    }
}

/// Makes a bar that shows only on a terminal. Without a `total`, it is a spinner.
pub fn progress_bar(quiet: bool, total: Option<u64>) -> ProgressBar {
    if quiet {
        return ProgressBar::hidden();
    }
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {percent:>3}%  {msg}  {eta} left"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg}  {elapsed}"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
