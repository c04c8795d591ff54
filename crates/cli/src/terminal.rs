//! Messages and progress on standard error, and making text safe for a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

use indicatif::{ProgressBar, ProgressStyle};

/// Prints a message. A closed standard error is no reason to stop.
pub fn say(message: impl Display) {
    _ = writeln!(std::io::stderr(), "gistr: {}", harmless(&message.to_string()));
}

pub fn warn(quiet: bool, message: impl Display) {
    if !quiet {
        say(format_args!("warning: {message}"));
    }
}

/// Whether a terminal would act on `c`, or reorder the text around it, and not show it.
pub fn is_control(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each control character shown as a symbol.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let shown = |c: char| match c {
        '\r' => '\n',
        _ if !is_control(c) => c,
        '\0'..='\x1F' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{FFFD}'),
        _ => '\u{FFFD}',
    };
    text.replace("\r\n", "\n").chars().map(shown).collect::<String>().into()
}

/// A bar that shows only on a terminal. Without a `total`, it only counts.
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
