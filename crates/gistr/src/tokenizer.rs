//! Token counters: two built in, and any tokenizer.json.

use gistr_extract::CountTokens;
use gistr_message::{Message, message};
use gistr_tokens::{ENCODINGS, Encoding};

use crate::progress::ProgressCallback;
use crate::{Error, ErrorKind};

pub(crate) const DEFAULT: &str = "o200k_base";

pub(crate) fn default() -> &'static dyn CountTokens {
    static COUNTER: BuiltIn = BuiltIn(&ENCODINGS[0]);
    &COUNTER
}

pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
    ENCODINGS.iter().map(|encoding| encoding.name)
}

pub(crate) fn built_in(name: &str) -> Option<Box<dyn CountTokens>> {
    ENCODINGS.iter().find(|encoding| encoding.name == name).map(|encoding| Box::new(BuiltIn(encoding)) as _)
}

pub(crate) fn load(name: &str, progress: &ProgressCallback) -> Result<Box<dyn CountTokens>, Error> {
    if let Some(counter) = built_in(name) {
        return Ok(counter);
    }
    // A typo in a built-in name must not turn into a download.
    let is_near = |known: &&str| {
        name.len() > 3 && known.starts_with(name) || strsim::levenshtein(known, &name.to_lowercase()) <= 2
    };
    if let Some(suggestion) = built_in_names().find(is_near).filter(|_| !std::path::Path::new(name).exists())
    {
        return Err(Error::usage(format_args!("unknown tokenizer {name:?}; did you mean {suggestion}?")));
    }
    from_file_or_hub(name, progress)
}

fn tokenizer_error(name: &str, cause: Message) -> Error {
    Error::new(ErrorKind::Model, message!("tokenizer {name}: "(cause)))
}

struct BuiltIn(&'static Encoding);

impl CountTokens for BuiltIn {
    fn count(&self, text: &str) -> Result<usize, Message> {
        Ok(self.0.count(text))
    }

    fn is_parallel(&self) -> bool {
        true
    }
}

#[cfg(not(feature = "huggingface"))]
fn from_file_or_hub(name: &str, _: &ProgressCallback) -> Result<Box<dyn CountTokens>, Error> {
    Err(tokenizer_error(
        name,
        format!("this slim build has only o200k_base and cl100k_base; {}", crate::pretrained::REMEDY).into(),
    ))
}

#[cfg(feature = "huggingface")]
fn from_file_or_hub(name: &str, progress: &ProgressCallback) -> Result<Box<dyn CountTokens>, Error> {
    const FILE: &str = "tokenizer.json";
    let path = std::path::Path::new(name);
    let path = if path.is_dir() {
        path.join(FILE)
    } else if path.exists() || !gistr_hub::is_repo_id(name) {
        path.to_owned()
    } else {
        let fetched =
            gistr_hub::Repository::new(name).and_then(|hub| hub.get(FILE, &progress.for_model(name)));
        fetched.map_err(|error| match error {
            gistr_hub::Error::Stopped => Error::from_extract(gistr_extract::Error::Stopped),
            error => tokenizer_error(name, Message::from_error(error)),
        })?
    };
    let remedy = "give o200k_base, cl100k_base, the path of a tokenizer.json, or a Hugging Face id";
    let mut tokenizer = std::fs::read_to_string(&path)
        .map_err(tokenizers::Error::from)
        .and_then(|json| json.parse::<tokenizers::Tokenizer>())
        .map_err(|error| tokenizer_error(name, message!((Message::from_error(error)) "; {remedy}")))?;
    // Some files turn these on, and either would falsify a count.
    tokenizer
        .with_padding(None)
        .with_truncation(None)
        .map_err(|error| tokenizer_error(name, Message::from_error(error)))?;
    // The first text initializes the library's lazy statics.
    gistr_sync::fork::delay(|| _ = tokenizer.encode_fast("A text.", false));
    Ok(Box::new(HuggingFace(tokenizer)))
}

#[cfg(feature = "huggingface")]
struct HuggingFace(tokenizers::Tokenizer);

#[cfg(feature = "huggingface")]
impl CountTokens for HuggingFace {
    /// The special tokens that a model puts around its whole input are not the text's, so they do not count.
    fn count(&self, text: &str) -> Result<usize, Message> {
        self.0.encode_fast(text, false).map(|encoding| encoding.len()).map_err(Message::from_error)
    }
}
