//! Lets an encoder-decoder use its budget, by writing in several passes.
//!
//! A model such as BART learned to write about 50 words, mostly from the start of what it reads. So each pass reads only
//! the best of the extract's units that the text does not cover yet.

use std::collections::HashSet;

use gistr_extract::CountTokens;
use gistr_text::{Language, scan_terms};

use crate::{Error, Span};

/// A pass reads about this many tokens.
const PASS_TOKENS: usize = 200;
/// A unit is covered once the text has this share of its terms.
const COVERED: f32 = 0.5;

/// The units of an extract that are still to be written about.
pub(super) struct Passes<'a> {
    /// The best comes first.
    remaining: Vec<&'a Span>,
    language: Language,
}

impl<'a> Passes<'a> {
    pub fn new(spans: &'a [Span], language: Language) -> Self {
        let mut remaining = Vec::from_iter(spans);
        remaining.sort_by_key(|span| span.rank);
        Self { remaining, language }
    }

    /// Drops the units that `written` covers, and returns the best of the rest, in the order of the sources,
    /// with their text.
    pub fn next(
        &mut self,
        written: &str,
        counter: &dyn CountTokens,
    ) -> Result<(Vec<&'a Span>, String), Error> {
        let (said, language) = (terms(written, self.language), self.language);
        self.remaining.retain(|span| {
            let own = terms(&span.text, language);
            written.is_empty() || (own.intersection(&said).count() as f32) < COVERED * own.len() as f32
        });
        let (mut read, mut tokens) = (Vec::new(), 0);
        for &span in &self.remaining {
            tokens += counter
                .count(&span.text)
                .map_err(|cause| Error::from_extract(gistr_extract::Error::Tokenizer(cause)))?;
            if tokens > PASS_TOKENS && !read.is_empty() {
                break;
            }
            read.push(span);
        }
        read.sort_by_key(|span| (span.source, span.start));
        let text = Vec::from_iter(read.iter().map(|span| &*span.text)).join("\n");
        Ok((read, text))
    }
}

fn terms(text: &str, language: Language) -> HashSet<u64> {
    let mut keys = HashSet::new();
    scan_terms(text, language, |term| keys.extend((!term.is_stop_word).then_some(term.key)));
    keys
}
