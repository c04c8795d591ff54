//! A model's growing text, passed on a sentence at a time while the budget holds.

use std::ops::{ControlFlow, Range};

use gistr_extract::{Budget, unwrap_lines};
use gistr_text::{Document, Language, Layout, Span, count_words, word_groups};

use crate::Error;

/// Whether a full stop ends a sentence shows only in the words after it.
const LOOKAHEAD_WORDS: usize = 2;

/// A sentence of the text.
pub(super) struct Line {
    pub range: Range<usize>,
    pub is_cut: bool,
}

pub(super) struct Draft<'a> {
    budget: Budget<'a>,
    language: Option<Language>,
    ends_at_blank_line: bool,
    stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    /// All that the model has written, and how many of its bytes are dealt with.
    raw: String,
    done: usize,
    text: String,
    lines: Vec<Line>,
    is_closed: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        budget: Budget<'a>,
        language: Option<Language>,
        ends_at_blank_line: bool,
        stream: &'a mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Self {
        let (raw, done, text, lines, is_closed) = Default::default();
        Self { budget, language, ends_at_blank_line, stream, raw, done, text, lines, is_closed }
    }

    /// Takes all that the model has written so far, and says whether more is wanted.
    pub fn update(&mut self, raw: String) -> Result<bool, Error> {
        self.raw = raw;
        let pending = self.pending()?;
        let is_settled = |span: &Span| count_words(&pending.text()[span.end as usize..]) >= LOOKAHEAD_WORDS;
        let spans = pending.sentences().iter().map(|sentence| sentence.span);
        self.add_all(&pending, spans.take_while(is_settled), true)?;
        Ok(!self.is_closed)
    }

    /// Takes the rest. If the model did not end it, an unfinished sentence is kept only where there is no other.
    pub fn finish(&mut self, is_ended: bool) -> Result<(), Error> {
        // The last character may lack some of its bytes.
        self.raw.truncate(self.raw.trim_end_matches('\u{FFFD}').len());
        let pending = self.pending()?;
        let spans: Vec<Span> = pending.sentences().iter().map(|sentence| sentence.span).collect();
        let (whole, unfinished) = spans.split_at(spans.len().saturating_sub(usize::from(!is_ended)));
        self.add_all(&pending, whole.iter().copied(), true)?;
        self.add_all(&pending, unfinished.iter().copied().filter(|_| whole.is_empty()), false)
    }

    pub fn warning(&self) -> Option<&'static str> {
        match (self.lines.first(), self.raw.trim().is_empty()) {
            (None, true) => Some("the model wrote nothing; try another --prompt or --model"),
            (None, false) => Some("the model's first word does not fit the budget; raise it"),
            (Some(first), _) => {
                first.is_cut.then_some("the model's first sentence was cut to fit the budget")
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

    fn add_all(
        &mut self,
        pending: &Document,
        spans: impl Iterator<Item = Span>,
        are_whole: bool,
    ) -> Result<(), Error> {
        let mut end = 0;
        for span in spans {
            let is_new_paragraph = pending.text()[end..span.start as usize].matches('\n').count() > 1;
            let joint = match (self.lines.is_empty(), is_new_paragraph) {
                (true, _) => "",
                (false, true) => "\n\n",
                (false, false) => "\n",
            };
            self.is_closed |= joint == "\n\n" && self.ends_at_blank_line || self.has(pending.slice(span));
            if !self.is_closed && !(are_whole && self.add(joint, pending.slice(span), false)?) {
                self.is_closed = true;
                if self.lines.is_empty() {
                    self.add_cut(pending, span)?;
                }
            }
            end = span.end as usize;
        }
        self.done += end;
        Ok(())
    }

    /// A model that says a sentence again is in a loop.
    fn has(&self, sentence: &str) -> bool {
        let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
        self.lines.iter().any(|line| words(&self.text[line.range.clone()]) == words(sentence))
    }

    /// Adds as many of a sentence's words as fit.
    fn add_cut(&mut self, pending: &Document, span: Span) -> Result<(), Error> {
        for group in word_groups(pending, span).iter().rev() {
            if self.add("", pending.slice(Span { end: group.span.end, ..span }), true)? {
                break;
            }
        }
        Ok(())
    }

    /// Adds `sentence` if it fits, and says whether it did.
    fn add(&mut self, joint: &str, sentence: &str, is_cut: bool) -> Result<bool, Error> {
        let before = self.text.len();
        self.text.push_str(joint);
        unwrap_lines(sentence, &mut self.text);
        if !self.budget.holds(&self.text).map_err(Error::from_extract)? {
            self.text.truncate(before);
            return Ok(false);
        }
        self.lines.push(Line { range: before + joint.len()..self.text.len(), is_cut });
        self.is_closed |= (self.stream)(&self.text[before..]).is_break();
        Ok(true)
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
        let mut draft =
            Draft::new(Budget::default().with(measure, limit), None, ends_at_blank_line, &mut stream);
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

    #[test]
    fn a_repeat_ends_the_text() {
        let mut stream = |_: &str| ControlFlow::Continue(());
        let mut draft = Draft::new(Budget::default(), None, false, &mut stream);
        assert!(!draft.update("Roads shut. Rain fell. Roads SHUT. Rain fell again".to_owned()).unwrap());
        assert_eq!(draft.into_parts().0, "Roads shut.\nRain fell.");
    }

    #[test]
    fn a_first_sentence_that_is_too_long_is_cut_at_a_word_and_the_model_is_stopped() {
        let (cut, wanted) = pieces(Chars, 15, false, false);
        assert!(cut == ["Dr. Voss runs"] && wanted < RAW.find("at noon").unwrap());
        assert!(pieces(Chars, 2, true, false).0.is_empty());
    }
}
