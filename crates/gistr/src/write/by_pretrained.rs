//! Writing with a pretrained model.

use std::collections::HashSet;
use std::ops::ControlFlow;

use gistr_message::message;
use gistr_pretrained::{FinishReason, GenerationConfig, Generator, PromptStyle, Search};

use super::draft::Draft;
use super::passes::Passes;
use super::prompt::{ExtractCounter, Prompt};
use super::{DEFAULT_INPUT_TOKENS, WriteTask, Writer, settings};
use crate::pretrained::model_error;
use crate::{Error, Summary, Unit, Warning, WarningKind};

impl Writer {
    /// Writes into `draft`, and returns the extract that the model read.
    pub(super) fn write_with_pretrained(
        &self,
        generator: &Generator,
        task: WriteTask<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        let mut decoding = settings::decoding(
            &self.options,
            generator.generation_config().clone(),
            generator.max_output_tokens(),
            &task.budget,
        );
        let (query, title) = self.extractor.query_and_title(task.documents, task.request);
        let prompt =
            Prompt::new(generator.prompt_style(), self.options.prompt.as_deref(), query, title, &task.budget);
        let (mut extract, ids) = self.extract(generator, task, &prompt, &decoding)?;
        // The draft stops the model once the budget is full, so the token estimate can be loose. Beam search keeps the
        // tight one, because its beams can disagree, and so emit no text, until the very end.
        if !matches!(decoding.search, Search::Beams(2..)) {
            decoding.max_new_tokens =
                (decoding.max_new_tokens * 4).min(generator.max_output_tokens_after(ids.len()));
        }
        if !extract.text.is_empty() {
            self.input_warnings(generator, &extract, &ids, query)?
                .into_iter()
                .for_each(|warning| extract.warn(warning));
            if self.writes_in_passes(generator, &extract) {
                self.generate_in_passes(generator, task, &prompt, &decoding, &mut extract, draft)?;
            } else {
                self.generate(generator, &ids, &decoding, draft)?;
            }
        }
        Ok(extract)
    }

    /// Passes need an extract of whole units that are ranked by importance, and none that the model must read.
    fn writes_in_passes(&self, generator: &Generator, extract: &Summary) -> bool {
        matches!(generator.prompt_style(), PromptStyle::TextToText(_))
            && self.options.input_tokens.is_none()
            && self.options.keep.is_empty()
            && self.options.unit != Some(Unit::Word)
            && extract.spans.len() > 1
    }

    /// Has the model write from a few units of `extract` at a time, and leaves in it only those that were read.
    fn generate_in_passes(
        &self,
        generator: &Generator,
        task: WriteTask<'_>,
        prompt: &Prompt,
        decoding: &GenerationConfig,
        extract: &mut Summary,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let (counter, mut read) = (ExtractCounter { generator, prompt }, HashSet::new());
        let mut passes = Passes::new(&extract.spans, task.documents[0].segmented.language());
        // One whole document is what such a model learned from, so it reads all of that first.
        let mut whole = (task.documents.len() == 1 && extract.output.words >= extract.input.words)
            .then(|| (Vec::from_iter(&extract.spans), extract.text.clone()));
        while draft.start_pass() {
            let (units, text) = whole.take().map_or_else(|| passes.next(draft.text(), &counter), Ok)?;
            let written = draft.text().len();
            // The model mostly copies, so it would add nothing that fits if none of its input does.
            let fitting = units.iter().map(|span| draft.has_room_for(&span.text));
            if written > 0 && !fitting.collect::<Result<Vec<_>, _>>()?.contains(&true) {
                break;
            }
            let ids =
                generator.encode(&prompt.around(&text)).map_err(|error| model_error(&self.name, error))?;
            // A model that must write more than it has read makes things up.
            let mut decoding = decoding.clone();
            decoding.min_new_tokens = decoding.min_new_tokens.min(ids.len() / 2);
            self.generate(generator, &ids, &decoding, draft)?;
            read.extend(units.iter().map(|span| (span.source, span.start)));
            if draft.text().len() == written {
                break;
            }
        }
        extract.spans.retain(|span| read.contains(&(span.source, span.start)));
        Ok(())
    }

    /// Returns the longest extract that fits the model's window, and the token ids of the whole prompt.
    fn extract(
        &self,
        generator: &Generator,
        task: WriteTask<'_>,
        prompt: &Prompt,
        decoding: &GenerationConfig,
    ) -> Result<(Summary, Vec<u32>), Error> {
        let encode = |text: &str| {
            generator.encode(&prompt.around(text)).map_err(|error| model_error(&self.name, error))
        };
        let (max_prompt_tokens, overhead) =
            (generator.max_prompt_tokens(decoding.max_new_tokens), encode("")?.len());
        let counter = ExtractCounter { generator, prompt };
        let mut max_tokens = max_prompt_tokens
            .saturating_sub(overhead)
            .min(self.options.input_tokens.unwrap_or(DEFAULT_INPUT_TOKENS));
        while max_tokens > 0 {
            let mut extract = self.extract_within(task, &counter, max_tokens)?;
            // Only a decoder's window is shared with what it writes.
            if self.options.input_tokens.is_some_and(|requested| requested > max_prompt_tokens)
                && extract.output.words < extract.input.words
            {
                let cause = message!("the budget leaves only {max_tokens} tokens of " [input_tokens] " in the model's window");
                extract.warn(Warning::new(WarningKind::UnusedOption, cause));
            }
            let ids = encode(&extract.text)?;
            // A word may be cut into more tokens after the prompt's words than at the start of a text.
            match ids.len().saturating_sub(max_prompt_tokens) {
                0 => return Ok((extract, ids)),
                excess => max_tokens = max_tokens.saturating_sub(excess),
            }
        }
        Err(Error::usage(format_args!(
            "the prompt, query and title take {overhead} of the {max_prompt_tokens} tokens that {} can read; shorten them, or lower the budget",
            self.name
        )))
    }

    /// Returns warnings about input that had no effect: text that the model has no tokens for, or an unused query.
    fn input_warnings(
        &self,
        generator: &Generator,
        extract: &Summary,
        ids: &[u32],
        query: Option<&str>,
    ) -> Result<Vec<Warning>, Error> {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
        let decoded = generator.decode(ids).map_err(|error| model_error(&self.name, error))?;
        let is_query_in_prompt =
            self.options.prompt.is_none() && !matches!(generator.prompt_style(), PromptStyle::TextToText(_));
        let is_focused = self.extractor.method().uses_query && extract.output.words < extract.input.words;
        let mut warnings = Vec::new();
        if 2 * letters(&decoded) < letters(&extract.text) {
            let cause = "the model has no tokens for most of this text; use one that knows its script";
            warnings.push(Warning::new(WarningKind::UnsuitedModel, cause));
        }
        if query.is_some() && !is_query_in_prompt && !is_focused {
            let cause = message!(
                "the query changed nothing: it is not in the prompt, and did not narrow the text; "
                "use a chat model, or lower " [input_tokens]
            );
            warnings.push(Warning::new(WarningKind::UnusedOption, cause));
        }
        Ok(warnings)
    }

    fn generate(
        &self,
        generator: &Generator,
        prompt: &[u32],
        decoding: &GenerationConfig,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let to_error = |error| model_error(&self.name, error);
        let (mut ids, mut outcome) = (Vec::new(), Ok(true));
        let finish_reason =
            generator.generate(prompt, decoding, &self.progress.for_model(&self.name), &mut |token| {
                ids.push(token);
                outcome = generator.decode(&ids).map_err(to_error).and_then(|text| draft.update(text));
                if outcome == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        outcome?;
        draft.finish(finish_reason.map_err(to_error)? == FinishReason::Eos)
    }
}
