//! Writing with a pretrained model.

use std::ops::ControlFlow;

use gistr_message::message;
use gistr_pretrained::{FinishReason, GenerationConfig, Generator, PromptStyle, Search};

use super::draft::Draft;
use super::prompt::{ExtractCounter, Prompt};
use super::{WriteTask, Writer, settings};
use crate::pretrained::model_error;
use crate::{Error, Summary, Warning, WarningKind};

/// The default for `input_tokens`. Time grows with the square of the input, and some context windows hold a book.
const DEFAULT_INPUT_TOKENS: usize = 2048;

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
            self.generate(generator, &ids, &decoding, draft)?;
        }
        Ok(extract)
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
