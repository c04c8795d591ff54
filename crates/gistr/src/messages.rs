//! Fits a chat history to a budget, in OpenAI's or Anthropic's form.

use std::ops::Range;

use gistr_extract::Measure;
use gistr_message::{Message, message};
use serde_json::Value;

use crate::{Budget, Counts, Error, ErrorKind, Request, Source, Summarizer};

/// What a chat template adds to each message for its role, in tokens.
const MESSAGE_TOKENS: usize = 4;
/// A tool's output is not shortened below this many tokens or words. An older turn is dropped instead.
const MIN_OUTPUT: usize = 40;
const CHARS_PER_TOKEN: usize = 4;

/// A message, measured.
struct Entry {
    role: Role,
    /// The size of all but its tool output.
    fixed: usize,
    /// The JSON pointer and the size of each text that a tool returned.
    outputs: Vec<(String, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    System,
    User,
    /// It answers the calls of the message before it.
    Result,
    /// A call that is a message by itself, as in OpenAI's Responses API.
    Call,
    Other,
}

impl Entry {
    fn size(&self, cap: usize) -> usize {
        self.fixed + self.outputs.iter().map(|(_, size)| cap.min(*size)).sum::<usize>()
    }
}

impl Summarizer {
    /// Returns a chat history cut to the budget, in the form that it came in: OpenAI's messages or Anthropic's.
    ///
    /// System messages, the last user message and the last exchange stay whole. Older tool output is shortened by its own
    /// format, and then the oldest turns are dropped. A tool call is never parted from its result. The query is the last
    /// user message, unless [`Options::query`](crate::Options::query) is set.
    ///
    /// ```
    /// # use gistr::{Options, Summarizer};
    /// let say = |role: &str, content: &str| serde_json::json!({"role": role, "content": content});
    /// let history = [say("user", "Tell me about tides."), say("assistant", "The moon pulls the sea."), say("user", "Why?")];
    /// let fitted = Summarizer::new(Options::builder().tokens(10).build())?.fit_messages(&history)?;
    /// assert_eq!(fitted, [say("user", "Why?")]);
    /// # Ok::<(), gistr::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Usage`](ErrorKind::Usage) unless the options have one budget, in tokens, words, characters or as a
    /// ratio; with [`Input`](ErrorKind::Input) if a message is not one; and with [`Budget`](ErrorKind::Budget) if what must
    /// stay does not fit.
    pub fn fit_messages(&self, messages: &[Value]) -> Result<Vec<Value>, Error> {
        let options = self.options();
        let (measure, limit) = match (
            options.tokens,
            options.words,
            options.chars,
            options.ratio,
            options.sentences.or(options.paragraphs),
        ) {
            (limit @ Some(_), None, None, None, None) | (limit @ None, None, None, Some(_), None) => {
                (Measure::Tokens, limit)
            }
            (None, limit @ Some(_), None, None, None) => (Measure::Words, limit),
            (None, None, limit @ Some(_), None, None) => (Measure::Chars, limit),
            _ => {
                return Err(Error::usage(
                    message!("messages take one budget: " [tokens] ", " [words] ", " [chars] " or " [ratio]),
                ));
            }
        };
        let entries = messages.iter().enumerate().map(|(index, message)| self.entry(index, message, measure));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let total: usize = entries.iter().map(|entry| entry.size(usize::MAX)).sum();
        let limit = limit.unwrap_or((options.ratio.unwrap_or(1.0) * total as f64 + 1e-9) as usize);
        if total <= limit {
            return Ok(messages.to_vec());
        }
        let minimum = MIN_OUTPUT * if measure == Measure::Chars { CHARS_PER_TOKEN } else { 1 };
        let (kept, whole_from) = plan(&entries, limit, minimum).map_err(|needed| {
            let cause = format!("the system prompt and the last turn take {needed} {measure}, and the budget is {limit}; raise it");
            Error::new(ErrorKind::Budget, cause)
        })?;

        // The shortest outputs go first, so that the room they leave goes to the longer ones.
        let mut fitted = Vec::from_iter(kept.iter().map(|&index| messages[index].clone()));
        let shortened = kept.iter().enumerate().filter(|&(_, &index)| index < whole_from);
        let mut outputs = Vec::from_iter(shortened.flat_map(|(at, &index)| {
            entries[index].outputs.iter().map(move |(pointer, size)| (*size, at, pointer))
        }));
        outputs.sort();
        let mut room = limit
            - kept
                .iter()
                .map(|&index| entries[index].size(if index < whole_from { 0 } else { usize::MAX }))
                .sum::<usize>();
        let asked = entries
            .iter()
            .rposition(|entry| entry.role == Role::User)
            .map(|index| texts_of(&messages[index]["content"], "", false));
        let asked = Vec::from_iter(asked.into_iter().flatten().map(|(_, text, _)| text)).join("\n");
        for (done, &(size, at, pointer)) in outputs.iter().enumerate() {
            let share = room / (outputs.len() - done);
            if let Some(Value::String(text)) = fitted[at].pointer_mut(pointer).filter(|_| size > share) {
                *text = self.shorten(text, options.query.as_deref().unwrap_or(&asked), measure, share)?;
                room -= self.size_of(text, measure)?.min(share);
            } else {
                room -= size;
            }
        }
        Ok(fitted)
    }

    fn size_of(&self, text: &str, measure: Measure) -> Result<usize, Error> {
        match measure {
            Measure::Words => Ok(gistr_text::count_words(text)),
            Measure::Chars => Ok(text.chars().count()),
            _ => self.count_tokens(text),
        }
    }

    fn entry(&self, index: usize, message: &Value, measure: Measure) -> Result<Entry, Error> {
        let has_results = || {
            message["content"]
                .as_array()
                .is_some_and(|parts| parts.iter().any(|part| part["type"] == "tool_result"))
        };
        let role = match (message["role"].as_str(), message["type"].as_str()) {
            (Some("system" | "developer"), _) => Role::System,
            (Some("tool" | "function"), _) | (_, Some("function_call_output")) => Role::Result,
            (Some("user"), _) => {
                if has_results() {
                    Role::Result
                } else {
                    Role::User
                }
            }
            (None, Some("function_call" | "reasoning")) => Role::Call,
            (None, None) => {
                return Err(Error::input(
                    format_args!("message {index}"),
                    Message::text("it is not an object with a role"),
                ));
            }
            _ => Role::Other,
        };
        let is_output = role == Role::Result && message["role"] != "user";
        let mut texts = texts_of(&message["content"], "/content", is_output);
        texts.extend(texts_of(&message["output"], "/output", is_output));
        let calls = message["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|call| &call["function"])
            .chain([&message["function_call"], message]);
        texts.extend(
            calls
                .flat_map(|call| [&call["name"], &call["arguments"]])
                .filter(|value| !value.is_null())
                .map(|value| (String::new(), as_text(value), false)),
        );
        let mut entry = Entry {
            role,
            fixed: if measure == Measure::Tokens { MESSAGE_TOKENS } else { 0 },
            outputs: Vec::new(),
        };
        for (pointer, text, is_output) in texts {
            let size = self.size_of(&text, measure)?;
            if is_output { entry.outputs.push((pointer, size)) } else { entry.fixed += size }
        }
        Ok(entry)
    }

    fn shorten(&self, text: &str, query: &str, measure: Measure, limit: usize) -> Result<String, Error> {
        let budget = match measure {
            Measure::Words => Budget::words(limit.max(1)),
            Measure::Chars => Budget::chars(limit.max(1)),
            _ => Budget::tokens(limit.max(1)),
        };
        let own = self.for_tool_output();
        // Output that cannot be parsed, such as JSON that is nested too deep, is still text.
        let document = own.read(Source::text(text)).or_else(|_| self.read(Source::text(text)))?;
        let summary =
            own.summarize_documents(&[document], &Request::default().with_query(query).with_budget(budget))?;
        let Counts { chars, .. } = summary.input;
        let candidates = [summary.text, format!("… {chars} characters"), "…".to_owned()];
        for candidate in candidates.into_iter().filter(|candidate| !candidate.is_empty()) {
            if self.size_of(&candidate, measure)? <= limit {
                return Ok(candidate);
            }
        }
        Ok(String::new())
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The texts of a message's content, which is at `pointer`: each one's own pointer, the text, and whether a tool returned it.
fn texts_of(content: &Value, pointer: &str, is_output: bool) -> Vec<(String, String, bool)> {
    let of_part = |(index, part): (usize, &Value)| match part["type"].as_str() {
        Some("tool_result") => texts_of(&part["content"], &format!("{pointer}/{index}/content"), true),
        Some("tool_use") => {
            Vec::from([&part["name"], &part["input"]].map(|value| (String::new(), as_text(value), false)))
        }
        Some("thinking") => texts_of(&part["thinking"], "", false),
        _ if part.is_string() => texts_of(part, &format!("{pointer}/{index}"), is_output),
        _ => texts_of(&part["text"], &format!("{pointer}/{index}/text"), is_output),
    };
    match content {
        Value::String(text) => vec![(pointer.to_owned(), text.clone(), is_output)],
        Value::Array(parts) => parts.iter().enumerate().flat_map(of_part).collect(),
        _ => Vec::new(),
    }
}

/// Returns the messages to keep, and the index from which their tool output stays whole. The error is the least that they
/// need.
fn plan(entries: &[Entry], limit: usize, minimum: usize) -> Result<(Vec<usize>, usize), usize> {
    let question = entries.iter().rposition(|entry| entry.role == Role::User).unwrap_or(0);
    // What goes together: an older turn, or in the last turn a message with the results of its calls.
    let starts_part = |&index: &usize| match entries[index].role {
        _ if index == 0 => true,
        Role::User => entries[index - 1].role != Role::Call,
        Role::Result => false,
        _ => index > question && (index == question + 1 || entries[index - 1].role != Role::Call),
    };
    let starts = Vec::from_iter((0..entries.len()).filter(starts_part).chain([entries.len()]));
    let parts = Vec::from_iter(starts.windows(2).map(|pair| pair[0]..pair[1]));
    let is_fixed = |index: usize| {
        entries[index].role == Role::System || index == question && entries[index].role == Role::User
    };
    let last = parts
        .iter()
        .rev()
        .find(|&part| part.clone().any(|index| entries[index].role != Role::System))
        .map_or(0, |part| part.start);
    let mut needed = 0;
    // The last tool output is shortened only if it cannot fit whole.
    for whole_from in [last, entries.len()] {
        let size = |index: usize| entries[index].size(if index < whole_from { minimum } else { usize::MAX });
        let mut is_kept = vec![true; entries.len()];
        needed = (0..entries.len()).map(size).sum();
        for part in parts.iter().take_while(|part| part.start < last) {
            for index in Range::clone(part).filter(|&index| !is_fixed(index)).take(if needed > limit {
                usize::MAX
            } else {
                0
            }) {
                (is_kept[index], needed) = (false, needed - size(index));
            }
        }
        if needed <= limit {
            return Ok(((0..entries.len()).filter(|&index| is_kept[index]).collect(), whole_from));
        }
    }
    Err(needed)
}
