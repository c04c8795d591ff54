//! Error and warning messages that name options by key.
//!
//! The command calls an option `--max-size`, and Python calls it `max_size`. A [`Message`] keeps its options apart from
//! its text, so each interface can spell them its own way, and a user's text is never mistaken for one.

use std::error::Error;
use std::fmt::{self, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// Builds a [`Message`] from format strings, `[key]`s of options, and `(expression)`s that give other messages.
///
/// ```
/// use gistr_message::message;
///
/// let name = "--help.txt";
/// let message = message!("{name} is too large; raise " [max_size]);
/// assert_eq!(message.to_string(), "--help.txt is too large; raise --max-size");
/// assert_eq!(message.with_keys(), "--help.txt is too large; raise `max_size`");
/// ```
#[macro_export]
macro_rules! message {
    (@part $text:literal) => { $crate::Message::text(format_args!($text)) };
    (@part [$key:ident]) => { $crate::Message::option(stringify!($key)) };
    (@part ($other:expr)) => { $crate::Message::from($other) };
    ($($part:tt)+) => { $crate::Message::default()$(.then($crate::message!(@part $part)))+ };
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Option(&'static str),
}

/// Text that may name options, and the error that caused it, if any. `Display` spells options as the command's flags.
#[derive(Clone, Debug, Default)]
pub struct Message {
    parts: Vec<Part>,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl Message {
    /// Plain text, which names no option whatever it contains.
    pub fn text(text: impl Display) -> Self {
        Self { parts: vec![Part::Text(text.to_string())], source: None }
    }

    /// The name of the option `key`.
    pub fn option(key: &'static str) -> Self {
        Self { parts: vec![Part::Option(key)], source: None }
    }

    /// The text of `error`, with `error` as the source.
    pub fn from_error(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let error = error.into();
        Self::text(&error).with_source(error)
    }

    /// Appends `other`. If both have a source, the first is kept.
    #[must_use]
    pub fn then(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self.source = self.source.or(other.source);
        self
    }

    /// Sets the error that [`Error::source`] returns.
    #[must_use]
    pub fn with_source(self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: Some(source.into().into()), ..self }
    }

    /// The keys of the options that it names, in order.
    pub fn options(&self) -> impl Iterator<Item = &'static str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Option(key) => Some(*key),
        })
    }

    /// The text, with each option as `spell` writes its key.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        let spelled = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Option(key) => spell(key),
        };
        self.parts.iter().map(spelled).collect()
    }

    /// The text for Python, HTTP and MCP, which give options as keys.
    pub fn with_keys(&self) -> String {
        self.spelled(|key| format!("`{key}`"))
    }
}

/// A key that ends in `_` would otherwise be a keyword of Python.
fn flag(key: &str) -> String {
    match key {
        "input_format" => "--from".to_owned(),
        _ => format!("--{}", key.trim_end_matches('_').replace('_', "-")),
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(flag))
    }
}

impl Error for Message {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// Sources cannot be compared, and the text includes theirs.
impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for Message {}

// The source is only ever read, and the public error that holds a message is promised to be unwind safe.
impl UnwindSafe for Message {}
impl RefUnwindSafe for Message {}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { parts: vec![Part::Text(text)], source: None }
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        Self::text(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_message_keeps_its_options_and_its_source() {
        let cause = Message::from_error(std::io::Error::other("disk full"));
        let inner = message!((cause) "; use " [input_format] " or " [from_]);
        let outer = message!("a --words.txt: "(inner));
        assert_eq!(outer.to_string(), "a --words.txt: disk full; use --from or --from");
        assert_eq!(outer.with_keys(), "a --words.txt: disk full; use `input_format` or `from_`");
        assert_eq!(Vec::from_iter(outer.options()), ["input_format", "from_"]);
        assert!(outer.source().unwrap().is::<std::io::Error>());
    }
}
