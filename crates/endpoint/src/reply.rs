//! Reads a reply: server-sent events, or one JSON object from a server that does not stream.

use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;

use serde_json::Value;

use crate::Error;
use crate::error::{is_overflow, message_of};

/// A server that sends more than this is stuck. Each token takes a few hundred bytes of JSON.
const MAX_BYTES: u64 = 64 << 20;

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model ended its text.
    Finished,
    /// The server's limit on the length ended it.
    Length,
    /// The caller wanted no more.
    Cancelled,
}

/// Takes each piece of the text. A piece is empty if the server sent something else, such as the model's reasoning.
pub(crate) type OnText<'a> = &'a mut dyn FnMut(&str) -> ControlFlow<()>;

pub(crate) struct Reply<'a> {
    on_text: OnText<'a>,
    /// Makes the server's own words fit for a message.
    quote: &'a dyn Fn(&str) -> String,
    refusal: String,
    ending: Option<Ending>,
    has_begun: bool,
}

impl<'a> Reply<'a> {
    pub fn new(on_text: OnText<'a>, quote: &'a dyn Fn(&str) -> String) -> Self {
        Self { on_text, quote, refusal: String::new(), ending: None, has_begun: false }
    }

    pub fn read_json(mut self, body: impl Read) -> Result<Ending, Error> {
        let completion = serde_json::from_reader(BufReader::new(body.take(MAX_BYTES))).map_err(|error| {
            if error.is_syntax() { Error::Malformed } else { Error::CutOff(error.to_string()) }
        })?;
        self.take(&completion, "message")?;
        self.finish(true)
    }

    pub fn read_events(mut self, body: impl Read) -> Result<Ending, Error> {
        for line in BufReader::new(body.take(MAX_BYTES)).lines() {
            let line = line.map_err(|error| Error::CutOff(error.to_string()))?;
            // Older versions of llama.cpp send an error in a field of its own.
            let Some((field @ ("data" | "error"), data)) = line.split_once(':') else { continue };
            if data.trim() == "[DONE]" {
                return self.finish(true);
            }
            // Only the last line of a cut stream is incomplete, and that stream then lacks its ending.
            let Ok(event) = serde_json::from_str::<Value>(data) else { continue };
            self.take(
                &if field == "error" { serde_json::json!({ "error": event }) } else { event },
                "delta",
            )?;
            if self.ending.is_some() {
                break;
            }
        }
        self.finish(false)
    }

    /// Takes one completion or chunk, whose text is under `key`.
    fn take(&mut self, event: &Value, key: &str) -> Result<(), Error> {
        if !event["error"].is_null() {
            let message = (self.quote)(message_of(event).unwrap_or("it sent an error"));
            return Err(if is_overflow(&event.to_string()) {
                Error::ContextOverflow(message)
            } else {
                Error::CutOff(message)
            });
        }
        let choice = &event["choices"][0];
        self.has_begun |= choice.is_object();
        self.refusal.extend(choice[key]["refusal"].as_str());
        self.ending = match choice["finish_reason"].as_str() {
            None | Some("") => None,
            Some("content_filter") => {
                return Err(Error::Refused("the server's content filter stopped it".to_owned()));
            }
            Some("refusal") => return Err(Error::Refused("it gave no reason".to_owned())),
            Some(reason @ ("error" | "abort")) => {
                return Err(Error::CutOff(format!("it ended in an {reason}")));
            }
            Some("length") => Some(Ending::Length),
            Some(_) => Some(Ending::Finished),
        };
        if (self.on_text)(choice[key]["content"].as_str().unwrap_or_default()).is_break() {
            self.ending = Some(Ending::Cancelled);
        }
        Ok(())
    }

    fn finish(self, is_complete: bool) -> Result<Ending, Error> {
        match self.ending {
            _ if !self.refusal.trim().is_empty() => Err(Error::Refused((self.quote)(&self.refusal))),
            Some(ending) => Ok(ending),
            None if is_complete && self.has_begun => Ok(Ending::Finished),
            None if is_complete => Err(Error::Malformed),
            None => Err(Error::CutOff("the connection closed before the text ended".to_owned())),
        }
    }
}
