//! Writing with a pretrained model.

use std::ops::ControlFlow;

use gistr_pretrained::{Decoding, Ending, Generator, Search, Style};

use super::draft::Draft;
use super::prompt::{ExtractCounter, Prompt};
use super::{Task, Writer, settings};
use crate::pretrained::failure;
use crate::{Error, Summary};

/// Unless more is asked for. Time grows with the square of the window, and some models' is a book long.
const DEFAULT_INPUT_TOKENS: usize = 2048;

impl Writer {
    /// Fills `draft`, and returns what the model read.
    pub(super) fn write_by_pretrained(
        &self,
        generator: &Generator,
        task: Task<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let mut decoding = settings::decoding(
            &self.options,
            generator.decoding().clone(),
            generator.longest_output(),
            &task.budget,
        );
        let (query, title) = self.extractor.focus(task.documents, task.request);
        let prompt =
            Prompt::new(generator.style(), self.options.prompt.as_deref(), query, title, &task.budget);
        let (mut extract, ids) = self.extract(generator, task, &prompt, &decoding)?;
        // The draft stops the model when the budget is full, so the guess at its tokens need not. But beams can
        // disagree, and hold all of their text back, up to the very end.
        if !matches!(decoding.search, Search::Beams(2..)) {
            decoding.most_tokens = (decoding.most_tokens * 4).min(generator.room_after(ids.len()));
        }
        if !extract.text.is_empty() {
            extract.warnings.extend(self.unread(generator, &extract, &ids, query)?);
            self.generate(generator, &ids, &decoding, draft)?;
        }
        Ok(extract)
    }

    /// As much as the model has room for, and the whole prompt's tokens.
    fn extract(
        &self,
        generator: &Generator,
        task: Task<'_>,
        prompt: &Prompt,
        decoding: &Decoding,
    ) -> Result<(Summary, Vec<u32>), Error> {
        let encode =
            |text: &str| generator.encode(&prompt.around(text)).map_err(|error| failure(&self.name, error));
        let (longest, around) = (generator.longest_prompt(decoding.most_tokens), encode("")?.len());
        let counter = ExtractCounter { generator, prompt };
        let mut room =
            longest.saturating_sub(around).min(self.options.input_tokens.unwrap_or(DEFAULT_INPUT_TOKENS));
        while room > 0 {
            let mut extract = self.extract_within(task, &counter, room)?;
            // Only a decoder's window is shared with what it writes.
            if self.options.input_tokens.is_some_and(|asked| asked > longest)
                && extract.output.words < extract.input.words
            {
                extract.warnings.push(format!(
                    "the budget leaves only {room} tokens of --input-tokens in the model's window"
                ));
            }
            let ids = encode(&extract.text)?;
            // A word may be cut into more tokens after the prompt's words than at the start of a text.
            match ids.len().saturating_sub(longest) {
                0 => return Ok((extract, ids)),
                excess => room = room.saturating_sub(excess),
            }
        }
        Err(Error::usage(format_args!(
            "the prompt, query and title take {around} of the {longest} tokens that {} can read; shorten them, or lower the budget",
            self.name
        )))
    }

    /// Warnings of what was given and had no effect.
    fn unread(
        &self,
        generator: &Generator,
        extract: &Summary,
        ids: &[u32],
        query: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
        let known = generator.decode(ids).map_err(|error| failure(&self.name, error))?;
        let is_asked = self.options.prompt.is_none() && !matches!(generator.style(), Style::TextToText(_));
        let is_focused = self.extractor.method().uses_query && extract.output.words < extract.input.words;
        let faults = [
            (
                2 * letters(&known) < letters(&extract.text),
                "the model has no tokens for most of this text; use one that knows its script",
            ),
            (
                query.is_some() && !is_asked && !is_focused,
                "the query changed nothing: it is not in the prompt, and did not narrow the text; use a chat model, or lower --input-tokens",
            ),
        ];
        Ok(faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, warning)| warning.to_owned()).collect())
    }

    fn generate(
        &self,
        generator: &Generator,
        prompt: &[u32],
        decoding: &Decoding,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let failed = |error| failure(&self.name, error);
        let (mut ids, mut outcome) = (Vec::new(), Ok(true));
        let ending = generator.generate(prompt, decoding, &self.listener.about(&self.name), &mut |token| {
            ids.push(token);
            outcome = generator.decode(&ids).map_err(failed).and_then(|text| draft.update(text));
            if outcome == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        outcome?;
        draft.finish(ending.map_err(failed)? == Ending::Natural)
    }
}
