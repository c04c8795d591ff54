//! Warnings that a program can act on.

use std::fmt;

use gistr_message::{Message, message};

use crate::Error;

/// The category of a [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// Part of a source could not be read, or may have been read wrongly.
    Reading,
    /// An option or a query had no effect, or less than was asked.
    UnusedOption,
    /// A pattern of `keep` matched nothing.
    UnmatchedKeep,
    /// The input has text, and none of it fits the budget.
    NothingFits,
    /// Nothing in the input seems to answer the query, nothing reaches `min_relevance`, or no heading matches `section`.
    NoMatch,
    /// A model was given input unlike what it was trained on, such as text in another language.
    UnsuitedModel,
    /// A model's text was cut short, or it wrote none.
    Truncated,
    /// The kind is not known, as for a result that was read back from JSON.
    Other,
    /// The likeliest answer to the query does not fit the budget, so the summary has other lines in its place.
    AnswerLeftOut,
}

impl WarningKind {
    /// Returns the kind in snake case, as Python names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reading => "reading",
            Self::UnusedOption => "unused_option",
            Self::UnmatchedKeep => "unmatched_keep",
            Self::NothingFits => "nothing_fits",
            Self::NoMatch => "no_match",
            Self::UnsuitedModel => "unsuited_model",
            Self::Truncated => "truncated",
            Self::Other => "other",
            Self::AnswerLeftOut => "answer_left_out",
        }
    }
}

/// Something that a user should know about a result. `Display` gives its string in the result's `warnings`.
///
/// ```
/// use gistr::{Options, Source, Summarizer, WarningKind};
///
/// let summarizer = Summarizer::new(Options::builder().keep("zeppelin").build())?;
/// let warnings = summarizer.summarize(&[Source::text("The ferry leaves at noon.")])?.typed_warnings();
/// assert_eq!(warnings[0].kind(), WarningKind::UnmatchedKeep);
/// assert_eq!(warnings[0].message_with(str::to_owned), "keep 'zeppelin' matches nothing");
/// # Ok::<(), gistr::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    message: Message,
}

impl Warning {
    /// Returns the category of this warning.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// Returns the options that the message names, by their field names in [`Options`](crate::Options).
    pub fn options(&self) -> Vec<&'static str> {
        self.message.options().collect()
    }

    /// Returns the message, with each option that it names formatted by `spell`, which gets the option's field name.
    pub fn message_with(&self, spell: impl Fn(&str) -> String) -> String {
        self.message.spelled(spell)
    }

    /// For gistr's own interfaces. It is not part of the public API.
    #[doc(hidden)]
    pub fn into_message(self) -> Message {
        self.message
    }

    /// Says which sources were left out for these `errors`. Those that are not text get one warning together, since a
    /// folder may have thousands. For gistr's own interfaces. It is not part of the public API.
    #[doc(hidden)]
    pub fn for_skipped(errors: Vec<Error>) -> Vec<Self> {
        let (binaries, others): (Vec<_>, Vec<_>) = errors.into_iter().partition(Error::is_for_binary);
        let count = binaries.len();
        let first = binaries.into_iter().next().map(|first| match count {
            1 => first.into_message(),
            _ => message!("{count} files that are not text, such as "(first.into_message())),
        });
        let causes = others.into_iter().map(Error::into_message).chain(first);
        causes.map(|cause| Self::new(WarningKind::Reading, message!("skipped "(cause)))).collect()
    }

    pub(crate) fn new(kind: WarningKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn from_extract(warning: gistr_extract::Warning) -> Self {
        match warning {
            gistr_extract::Warning::UnmatchedPin(pattern) => {
                Self::new(WarningKind::UnmatchedKeep, message!([keep] " '{pattern}' matches nothing"))
            }
            gistr_extract::Warning::NoMatch => {
                Self::new(WarningKind::NoMatch, "nothing in the text seems to match the query")
            }
            gistr_extract::Warning::AnswerLeftOut => Self::new(
                WarningKind::AnswerLeftOut,
                "the likeliest answer is left out, since with what it depends on it does not fit the budget; raise it",
            ),
            gistr_extract::Warning::NothingRelevant(best) => Self::new(
                WarningKind::NoMatch,
                message!("nothing reaches " [min_relevance] "; the best has a relevance of {best:.2}"),
            ),
            gistr_extract::Warning::NothingFits => Self::new(
                WarningKind::NothingFits,
                "nothing fits the budget without cutting a word, code block, table row or JSON value, or dropping a negation, a condition or what a line depends on; raise it",
            ),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

/// The typed forms of a result's warnings. The strings are the source of truth, because callers may edit them and JSON
/// has only them.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypedWarnings(Vec<Warning>);

impl TypedWarnings {
    /// Adds `warning` here and to `strings`.
    pub fn push(&mut self, strings: &mut Vec<String>, warning: Warning) {
        strings.push(warning.to_string());
        self.0.push(warning);
    }

    /// Returns the typed form of each of `strings`. An unknown string gets the kind `Other`.
    pub fn for_strings(&self, strings: &[String]) -> Vec<Warning> {
        let known: std::collections::HashMap<_, _> =
            self.0.iter().map(|warning| (warning.to_string(), warning)).collect();
        let typed = |text: &String| {
            known.get(text).map_or_else(|| Warning::new(WarningKind::Other, &**text), |&known| known.clone())
        };
        strings.iter().map(typed).collect()
    }
}

/// Always equal, so that a result equals itself after a round trip through JSON.
impl PartialEq for TypedWarnings {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
