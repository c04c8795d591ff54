//! Buffers a model's output, and streams it a sentence at a time while it fits the budget.

use std::ops::{ControlFlow, Range};

use gistr_extract::{Budget, unwrap_lines};
use gistr_message::{Message, message};
use gistr_pretrained::PromptStyle;
use gistr_text::{Document, Language, Layout, Span, count_words, word_groups};

use crate::Error;

/// Whether a full stop ends a sentence shows only in the words after it.
const LOOKAHEAD_WORDS: usize = 2;
/// A model that has repeated this many sentences is stuck in a loop.
const MAX_REPEATS: usize = 3;

/// A sentence of the text.
pub(super) struct Line {
    pub range: Range<usize>,
    pub is_cut: bool,
}

pub(super) struct Draft<'a> {
    budget: Budget<'a>,
    language: Option<Language>,
    style: PromptStyle,
    stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    /// Everything that the model has written. Its first `consumed` bytes have been processed.
    raw: String,
    consumed: usize,
    text: String,
    lines: Vec<Line>,
    repeats: usize,
    is_closed: bool,
    /// Whether the model was stopped with the budget not yet full.
    is_truncated: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        budget: Budget<'a>,
        language: Option<Language>,
        style: PromptStyle,
        stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Self {
        let (raw, consumed, text, lines, repeats, is_closed, is_truncated) = Default::default();
        Self { budget, language, style, stream, raw, consumed, text, lines, repeats, is_closed, is_truncated }
    }

    /// Takes everything that the model has written so far, and returns whether it should continue.
    pub fn update(&mut self, raw: String) -> Result<bool, Error> {
        self.raw = if self.style == PromptStyle::Chat { without_reasoning(raw) } else { raw };
        self.consume(|pending, span| count_words(&pending.text()[span.end as usize..]) >= LOOKAHEAD_WORDS)?;
        if let Some((pending, partial)) = self.partial_sentence()?
            && !self.has_room_for(pending.slice(partial))?
        {
            self.close(&pending, partial)?;
        }
        Ok(!self.is_closed)
    }

    /// Processes the remaining text. If the model did not end it, an unfinished sentence is kept only if there is no
    /// other.
    pub fn finish(&mut self, is_ended: bool) -> Result<(), Error> {
        self.consume(|pending, span| {
            is_ended || pending.sentences().last().is_some_and(|last| last.span != span)
        })?;
        self.is_truncated = !is_ended && !self.is_closed;
        self.partial_sentence()?.map_or(Ok(()), |(pending, partial)| self.close(&pending, partial))
    }

    /// Prepares for another text from the model, which continues this one. Returns whether one is wanted.
    pub fn start_pass(&mut self) -> bool {
        (self.raw, self.consumed) = Default::default();
        !self.is_closed && !self.is_truncated
    }

    /// Returns the sentences that are final so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the model has written no text at all, as opposed to none that fits.
    pub fn is_blank(&self) -> bool {
        self.lines.is_empty() && (!self.is_closed || self.raw.trim().is_empty())
    }

    /// Whether the budget has room for `sentence`.
    pub fn has_room_for(&self, sentence: &str) -> Result<bool, Error> {
        self.fits(if self.lines.is_empty() { "" } else { "\n" }, sentence)
    }

    pub fn warning(&self) -> Option<Message> {
        match self.lines.first() {
            _ if self.is_truncated => Some("the model ran out of room before it ended its text".into()),
            Some(first) => {
                first.is_cut.then(|| "the model's first sentence was cut to fit the budget".into())
            }
            None if self.is_closed => Some("the model's first word does not fit the budget; raise it".into()),
            None => Some(message!(
                "the model wrote nothing; try another " [model] ", or for a pretrained one another " [prompt]
            )),
        }
    }

    pub fn into_parts(self) -> (String, Vec<Line>) {
        (self.text, self.lines)
    }

    fn pending(&self) -> Result<Document, Error> {
        let text = self.raw.get(self.consumed..).unwrap_or_default().to_owned();
        Document::new(text, &Layout::Plain, self.language)
            .map_err(|error| Error::input("the written text", Message::from_error(error)))
    }

    /// Returns the sentence in progress, without its last word, which may be incomplete.
    fn partial_sentence(&self) -> Result<Option<(Document, Span)>, Error> {
        let pending = self.pending()?;
        let first = pending.sentences().first().map(|sentence| sentence.span).filter(|_| !self.is_closed);
        let whole = |span: Span| {
            Some(Span { end: word_groups(&pending, span).groups.iter().nth_back(1)?.span.end, ..span })
        };
        Ok(first.and_then(whole).map(|span| (pending, span)))
    }

    /// Processes the pending sentences, up to the first that is incomplete.
    fn consume(&mut self, is_complete: impl Fn(&Document, Span) -> bool) -> Result<(), Error> {
        let (pending, mut end) = (self.pending()?, 0);
        for span in pending.sentences().iter().map(|sentence| sentence.span) {
            if self.is_closed || !is_complete(&pending, span) {
                break;
            }
            let (sentence, is_first) = (pending.slice(span), self.lines.is_empty());
            let is_new_paragraph =
                !is_first && pending.text()[end..span.start as usize].matches('\n').count() > 1;
            let separator = if is_new_paragraph {
                "\n\n"
            } else if is_first {
                ""
            } else {
                "\n"
            };
            end = span.end as usize;
            let is_skipped = is_first && self.style == PromptStyle::Chat && is_preamble(sentence);
            if is_new_paragraph && self.style == PromptStyle::Continuation {
                // A base language model never ends its text, and changes the subject after a blank line.
                self.is_closed = true;
            } else if self.contains(sentence) {
                self.repeats += 1;
                self.is_closed = self.repeats >= MAX_REPEATS;
            } else if !is_skipped && !self.add(separator, sentence, false)? {
                self.close(&pending, span)?;
            }
        }
        self.consumed += end;
        Ok(())
    }

    fn contains(&self, sentence: &str) -> bool {
        let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
        self.lines.iter().any(|line| words(&self.text[line.range.clone()]) == words(sentence))
    }

    /// Ends the text. If it is empty, it gets as many of the words of `span` as fit.
    fn close(&mut self, pending: &Document, span: Span) -> Result<(), Error> {
        self.is_closed = true;
        for group in word_groups(pending, span).groups.iter().rev() {
            if !self.lines.is_empty() {
                break;
            }
            self.add("", pending.slice(Span { end: group.span.end, ..span }), true)?;
        }
        Ok(())
    }

    fn fits(&self, separator: &str, sentence: &str) -> Result<bool, Error> {
        let mut text = self.text.clone() + separator;
        unwrap_lines(sentence, &mut text);
        self.budget.fits(&text).map_err(Error::from_extract)
    }

    /// Adds `sentence` if it fits, and returns whether it did.
    fn add(&mut self, separator: &str, sentence: &str, is_cut: bool) -> Result<bool, Error> {
        let (fits, before) = (self.fits(separator, sentence)?, self.text.len());
        if fits {
            self.text.push_str(separator);
            unwrap_lines(sentence, &mut self.text);
            self.lines.push(Line { range: before + separator.len()..self.text.len(), is_cut });
            self.is_closed |= (self.stream)(&self.text[before..]).is_break();
        }
        Ok(fits)
    }
}

/// Whether a chat model only announces its text, as in "Here is a summary:". "The council rejected this:" is part of it.
fn is_preamble(sentence: &str) -> bool {
    const OPENINGS: [&str; 9] =
        ["here", "sure", "okay", "certainly", "below", "voici", "hier ", "aquí", "ecco"];
    const NAMES: &str = "summar|answer|key points|main points|takeaway|overview|condens|in brief|version|tl;dr|the text|\
                         the article|the document|résumé|zusammenfassung|resum";
    let text = sentence.trim_matches(['*', '#', ' ']).to_lowercase();
    text.ends_with(':')
        && (OPENINGS.iter().any(|word| text.starts_with(word))
            || NAMES.split('|').any(|word| text.contains(word)))
}

/// A reasoning model starts with its thoughts, between tags.
fn without_reasoning(raw: String) -> String {
    const TAGS: [&str; 2] = ["<think>", "</think>"];
    match raw.trim_start() {
        start if TAGS[0].starts_with(start) => String::new(),
        start if start.starts_with(TAGS[0]) => {
            start.split_once(TAGS[1]).map(|(_, text)| text.to_owned()).unwrap_or_default()
        }
        _ => raw,
    }
}

#[cfg(test)]
mod tests {
    use gistr_extract::Measure::{self, *};

    use super::*;

    const RAW: &str = " Dr. Voss runs the ferry. It leaves at noon.\n\nDogs travel free";

    /// The pieces that are streamed when `RAW` comes a character at a time, and how many characters were wanted.
    fn pieces(
        measure: Measure,
        limit: usize,
        is_ended: bool,
        ends_at_blank_line: bool,
    ) -> (Vec<String>, usize) {
        let mut pieces = Vec::new();
        let mut stream = |piece: &str| {
            pieces.push(piece.to_owned());
            ControlFlow::Continue(())
        };
        let mut draft = Draft::new(
            Budget::default().with(measure, limit),
            None,
            if ends_at_blank_line { PromptStyle::Continuation } else { PromptStyle::Chat },
            &mut stream,
        );
        let wanted = (1..=RAW.len()).take_while(|&end| draft.update(RAW[..end].to_owned()).unwrap()).count();
        draft.finish(is_ended).unwrap();
        let (text, _) = draft.into_parts();
        assert_eq!(text, pieces.concat());
        (pieces, wanted)
    }

    #[test]
    fn the_text_ends_with_the_last_sentence_that_fits() {
        let all = ["Dr. Voss runs the ferry.", "\nIt leaves at noon.", "\n\nDogs travel free"];
        assert_eq!(pieces(Words, 12, true, false).0, all);
        for (measure, limit) in [(Words, 11), (Sentences, 2), (Paragraphs, 1), (Chars, 43)] {
            assert_eq!(pieces(measure, limit, true, false).0, all[..2], "{measure}");
        }
        assert_eq!(pieces(Chars, 42, true, false).0, all[..1]);
        assert_eq!(pieces(Words, 99, false, false).0, all[..2]);
        assert_eq!(pieces(Words, 99, true, true).0, all[..2]);
    }

    /// Whether more is wanted after `raw`, and the text and warning if the model is stopped there.
    fn stopped_after(raw: &str) -> (bool, String, Option<String>) {
        let mut stream = |_: &str| ControlFlow::Continue(());
        let mut draft = Draft::new(Budget::default(), None, PromptStyle::Chat, &mut stream);
        let is_wanted = draft.update(raw.to_owned()).unwrap();
        draft.finish(false).unwrap();
        let warning = draft.warning().map(|warning| warning.to_string());
        (is_wanted, draft.into_parts().0, warning)
    }

    #[test]
    fn a_preamble_and_a_repeat_are_skipped_and_a_loop_ends_the_text() {
        let (is_wanted, text, _) =
            stopped_after("Here it is:\n\nRoads shut. Roads SHUT. Rain fell. And so on");
        assert_eq!((is_wanted, text.as_str()), (true, "Roads shut.\nRain fell."));
        assert_eq!(stopped_after(&"Roads shut. ".repeat(6)), (false, "Roads shut.".to_owned(), None));
    }

    #[test]
    fn a_lead_in_that_says_something_is_no_preamble() {
        let text = stopped_after("The council rejected this:\n\nDogs travel free. And so on").1;
        assert_eq!(text, "The council rejected this:\n\nDogs travel free.");
    }

    #[test]
    fn a_model_that_runs_out_of_room_leaves_no_part_of_a_word() {
        let (_, text, warning) = stopped_after("The wall needs repai");
        assert!(text == "The wall needs" && warning.unwrap().contains("ran out"));
        // A bare number goes together with the word before it.
        assert_eq!(stopped_after("The wall cost 2,50").1, "The wall");
    }

    #[test]
    fn a_first_sentence_that_is_too_long_is_cut_at_a_word_and_the_model_is_stopped() {
        let (cut, wanted) = pieces(Chars, 15, false, false);
        assert!(cut == ["Dr. Voss runs"] && wanted < RAW.find("at noon").unwrap());
        assert!(pieces(Chars, 2, true, false).0.is_empty());
    }
}
