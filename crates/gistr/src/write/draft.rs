//! A model's growing text, passed on a sentence at a time while the budget holds.

use std::ops::{ControlFlow, Range};

use gistr_extract::{Budget, unwrap_lines};
use gistr_pretrained::Style;
use gistr_text::{Document, Language, Layout, Span, count_words, word_groups};

use crate::Error;

/// Whether a full stop ends a sentence shows only in the words after it.
const LOOKAHEAD_WORDS: usize = 2;
/// A model that has said this many sentences again is in a loop.
const MOST_REPEATS: usize = 3;

/// A sentence of the text.
pub(super) struct Line {
    pub range: Range<usize>,
    pub is_cut: bool,
}

pub(super) struct Draft<'a> {
    budget: Budget<'a>,
    language: Option<Language>,
    style: Style,
    stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    /// All that the model has written, and how many of its bytes are dealt with.
    raw: String,
    done: usize,
    text: String,
    lines: Vec<Line>,
    repeats: usize,
    is_closed: bool,
    /// Whether the model was stopped with the budget not yet full.
    ran_out: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        budget: Budget<'a>,
        language: Option<Language>,
        style: Style,
        stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Self {
        let (raw, done, text, lines, repeats, is_closed, ran_out) = Default::default();
        Self { budget, language, style, stream, raw, done, text, lines, repeats, is_closed, ran_out }
    }

    /// Takes all that the model has written so far, and says whether more is wanted.
    pub fn update(&mut self, raw: String) -> Result<bool, Error> {
        self.raw = raw;
        self.take(|pending, span| count_words(&pending.text()[span.end as usize..]) >= LOOKAHEAD_WORDS)?;
        if let Some((pending, begun)) = self.begun()?
            && !self.fits(if self.lines.is_empty() { "" } else { "\n" }, pending.slice(begun))?
        {
            self.close(&pending, begun)?;
        }
        Ok(!self.is_closed)
    }

    /// Takes the rest. If the model did not end it, an unfinished sentence is kept only where there is no other.
    pub fn finish(&mut self, is_ended: bool) -> Result<(), Error> {
        self.take(|pending, span| {
            is_ended || pending.sentences().last().is_some_and(|last| last.span != span)
        })?;
        self.ran_out = !is_ended && !self.is_closed;
        self.begun()?.map_or(Ok(()), |(pending, begun)| self.close(&pending, begun))
    }

    pub fn warning(&self) -> Option<&'static str> {
        match self.lines.first() {
            _ if self.ran_out => Some("the model ran out of room before it ended its text"),
            Some(first) => first.is_cut.then_some("the model's first sentence was cut to fit the budget"),
            None if self.is_closed => Some("the model's first word does not fit the budget; raise it"),
            None => {
                Some("the model wrote nothing; try another --model, or for a pretrained one another --prompt")
            }
        }
    }

    pub fn into_parts(self) -> (String, Vec<Line>) {
        (self.text, self.lines)
    }

    fn pending(&self) -> Result<Document, Error> {
        let text = self.raw.get(self.done..).unwrap_or_default().to_owned();
        Document::new(text, &Layout::Plain, self.language)
            .map_err(|error| Error::input("the written text", error))
    }

    /// The next sentence so far, without its last word, which may be only part of one.
    fn begun(&self) -> Result<Option<(Document, Span)>, Error> {
        let pending = self.pending()?;
        let first = pending.sentences().first().map(|sentence| sentence.span).filter(|_| !self.is_closed);
        let whole =
            |span: Span| Some(Span { end: word_groups(&pending, span).iter().nth_back(1)?.span.end, ..span });
        Ok(first.and_then(whole).map(|span| (pending, span)))
    }

    /// Deals with the pending sentences up to the first that is not whole.
    fn take(&mut self, is_whole: impl Fn(&Document, Span) -> bool) -> Result<(), Error> {
        let (pending, mut end) = (self.pending()?, 0);
        for span in pending.sentences().iter().map(|sentence| sentence.span) {
            if self.is_closed || !is_whole(&pending, span) {
                break;
            }
            let (sentence, is_first) = (pending.slice(span), self.lines.is_empty());
            let is_new_paragraph =
                !is_first && pending.text()[end..span.start as usize].matches('\n').count() > 1;
            let joint = if is_new_paragraph {
                "\n\n"
            } else if is_first {
                ""
            } else {
                "\n"
            };
            end = span.end as usize;
            // "Here is a summary:"
            let is_preamble = is_first && self.style == Style::Chat && sentence.ends_with(':');
            if is_new_paragraph && self.style == Style::Continuation {
                // Such a model never ends its text, and after a blank line is on to something else.
                self.is_closed = true;
            } else if self.has(sentence) {
                self.repeats += 1;
                self.is_closed = self.repeats >= MOST_REPEATS;
            } else if !is_preamble && !self.add(joint, sentence, false)? {
                self.close(&pending, span)?;
            }
        }
        self.done += end;
        Ok(())
    }

    fn has(&self, sentence: &str) -> bool {
        let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
        self.lines.iter().any(|line| words(&self.text[line.range.clone()]) == words(sentence))
    }

    /// Ends the text. If it is empty, it gets as many of the words of `span` as fit.
    fn close(&mut self, pending: &Document, span: Span) -> Result<(), Error> {
        self.is_closed = true;
        for group in word_groups(pending, span).iter().rev() {
            if !self.lines.is_empty() {
                break;
            }
            self.add("", pending.slice(Span { end: group.span.end, ..span }), true)?;
        }
        Ok(())
    }

    fn fits(&self, joint: &str, sentence: &str) -> Result<bool, Error> {
        let mut text = self.text.clone() + joint;
        unwrap_lines(sentence, &mut text);
        self.budget.holds(&text).map_err(Error::from_extract)
    }

    /// Adds `sentence` if it fits, and says whether it did.
    fn add(&mut self, joint: &str, sentence: &str, is_cut: bool) -> Result<bool, Error> {
        let (fits, before) = (self.fits(joint, sentence)?, self.text.len());
        if fits {
            self.text.push_str(joint);
            unwrap_lines(sentence, &mut self.text);
            self.lines.push(Line { range: before + joint.len()..self.text.len(), is_cut });
            self.is_closed |= (self.stream)(&self.text[before..]).is_break();
        }
        Ok(fits)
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
            if ends_at_blank_line { Style::Continuation } else { Style::Chat },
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
    fn stopped_after(raw: &str) -> (bool, String, Option<&'static str>) {
        let mut stream = |_: &str| ControlFlow::Continue(());
        let mut draft = Draft::new(Budget::default(), None, Style::Chat, &mut stream);
        let is_wanted = draft.update(raw.to_owned()).unwrap();
        draft.finish(false).unwrap();
        let warning = draft.warning();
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
    fn a_model_that_runs_out_of_room_leaves_no_part_of_a_word() {
        let (_, text, warning) = stopped_after("The wall cost 2,50");
        assert!(text == "The wall cost" && warning.unwrap().contains("ran out"));
    }

    #[test]
    fn a_first_sentence_that_is_too_long_is_cut_at_a_word_and_the_model_is_stopped() {
        let (cut, wanted) = pieces(Chars, 15, false, false);
        assert!(cut == ["Dr. Voss runs"] && wanted < RAW.find("at noon").unwrap());
        assert!(pieces(Chars, 2, true, false).0.is_empty());
    }
}
