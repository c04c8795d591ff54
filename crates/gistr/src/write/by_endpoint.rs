//! Writing with a model on an OpenAI-compatible server.

use std::ops::ControlFlow;

use gistr_endpoint::{Ending, Endpoint, KEY_VARIABLES, Sampling};
use gistr_message::{Message, message};

use super::draft::Draft;
use super::prompt::Prompt;
use super::{DEFAULT_INPUT_TOKENS, WriteTask, Writer};
use crate::{Error, ErrorKind, Options, Summary, tokenizer};

/// Checks the options that concern the server. It does not connect yet.
pub(super) fn open(url: &str, options: &Options) -> Result<Endpoint, Error> {
    let Some(model) = &options.model else {
        return Err(Error::usage(
            message!([endpoint] " needs " [model] ", with the name that the server has for its model"),
        ));
    };
    let local_only = [
        ("beams", options.beams.is_some_and(|beams| beams > 1)),
        ("length_penalty", options.length_penalty.is_some()),
        ("no_repeat_ngram", options.no_repeat_ngram.is_some()),
    ];
    if let Some((key, _)) = local_only.into_iter().find(|(_, is_set)| *is_set) {
        return Err(Error::usage(
            message!((Message::option(key)) " is for a local model; leave it out with " [endpoint]),
        ));
    }
    Endpoint::new(url, model).map_err(|error| Error::usage(message!([endpoint] ": {error}")))
}

fn to_error(endpoint: &Endpoint, error: &gistr_endpoint::Error) -> Error {
    use gistr_endpoint::Error::*;
    let (kind, remedy) = match error {
        Stopped => return Error::from_extract(gistr_extract::Error::Stopped),
        Unreachable(_) => (ErrorKind::Unavailable, message!("; check that the server is running")),
        Unauthorized(_) => (ErrorKind::Unavailable, message!("; put a valid key in "(KEY_VARIABLES[0]))),
        NotFound(_) | Malformed => (ErrorKind::Unavailable, message!("; check " [endpoint] " and " [model])),
        Busy(_) | Limited(_) | CutOff(_) => (ErrorKind::Unavailable, message!("; try again later")),
        ContextOverflow(_) => {
            (ErrorKind::TooLong, message!("; lower " [input_tokens] ", or raise the server's context size"))
        }
        Refused(_) => (ErrorKind::Model, message!("; try another " [model] " or " [prompt])),
        Rejected(_) | Setting(_) => (ErrorKind::Model, message!("")),
    };
    Error::new(kind, message!((endpoint.name()) ": {error}" (remedy)).with_source(error.clone()))
}

/// Whether `text` opens as a model's thoughts do. Where the chat template has the opening tag, only the closing one shows
/// that they were thoughts, so such a text waits for that tag or for its own end.
fn may_be_reasoning(text: &str) -> bool {
    const OPENINGS: &str = "Okay,|Ok,|Alright,|Hmm|The user wants|The user asks|The user is asking|We need to summ|\
                            We need to write|We need to produce|We are given|We are asked|I need to summ|Let me |Thinking Process";
    OPENINGS.split('|').any(|opening| text.trim_start().starts_with(opening))
}

impl Writer {
    /// Writes into `draft`, and returns the extract that the model read.
    pub(super) fn write_with_endpoint(
        &self,
        endpoint: &Endpoint,
        task: WriteTask<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Summary, Error> {
        // The model's own tokenizer is not known, unless the user names it.
        let counter = self.extractor.tokenizer().unwrap_or_else(|| tokenizer::default());
        let extract =
            self.extract_within(task, counter, self.options.input_tokens.unwrap_or(DEFAULT_INPUT_TOKENS))?;
        if extract.text.is_empty() {
            return Ok(extract);
        }
        let (query, title) = self.extractor.query_and_title(task.documents, task.request);
        let prompt = Prompt::for_endpoint(self.options.prompt.as_deref(), query, title, &task.budget)
            .around(&extract.text);
        let Options { top_k, top_p, min_p, seed, .. } = self.options;
        let (progress, mut raw, mut pieces, mut outcome) =
            (self.progress.for_model(&self.name), String::new(), 0, Ok(true));
        let ending = endpoint.complete(&prompt, Sampling { top_k, top_p, min_p, seed }, &mut |piece| {
            pieces += u64::from(!piece.is_empty());
            if progress("writing", pieces, None).is_break() {
                outcome = Err(to_error(endpoint, &gistr_endpoint::Error::Stopped));
            } else if !piece.is_empty() {
                raw.push_str(piece);
                outcome = match raw.split_once("</think>") {
                    None if may_be_reasoning(&raw) => Ok(true),
                    Some((thoughts, text)) if may_be_reasoning(thoughts) => draft.update(text.to_owned()),
                    Some((thoughts, _)) if !thoughts.contains("<think>") => {
                        let cause = "its model's reasoning came as part of the text; turn on the server's reasoning parser";
                        Err(Error::new(ErrorKind::Model, message!((endpoint.name()) ": {cause}")))
                    }
                    _ => draft.update(raw.clone()),
                };
            }
            if outcome == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        outcome?;
        let ending = ending.map_err(|error| to_error(endpoint, &error))?;
        if may_be_reasoning(&raw) && !raw.contains("</think>") && ending == Ending::Finished {
            draft.update(raw)?;
        }
        draft.finish(ending == Ending::Finished)?;
        if draft.is_blank() {
            let cause = match ending {
                Ending::Length => message!(
                    "reached the server's limit on length before it wrote any text; raise that limit"
                ),
                _ => message!("wrote nothing; try another " [model] " or " [prompt]),
            };
            return Err(Error::new(ErrorKind::Model, message!((endpoint.name()) ": its model " (cause))));
        }
        Ok(extract)
    }
}
