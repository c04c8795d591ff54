//! Formats a single user message with a chat model's Jinja template.

use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::checkpoint::read_text;
use crate::{Checkpoint, Error, Result};

/// Takes the place of the message while the template renders, so that user text never passes through Jinja.
const PLACEHOLDER: &str = "\u{E000}message\u{E000}";
/// The maximum number of instructions that a template may execute.
const FUEL: u64 = 100_000;

pub(super) struct ChatTemplate {
    prefix: String,
    suffix: String,
    /// A copy of the model's tokenizer that recognizes special tokens, because the template contains them.
    tokenizer: Tokenizer,
    special_tokens: Vec<String>,
}

impl ChatTemplate {
    /// Loads and renders the model's chat template. Returns `None` if it has none.
    pub fn load(checkpoint: &Checkpoint<'_>, tokenizer: &Tokenizer) -> Result<Option<Self>> {
        let config = checkpoint.optional_json("tokenizer_config.json")?;
        let configured = &config["chat_template"];
        let named =
            configured.as_array().and_then(|entries| entries.iter().find(|entry| entry["name"] == "default"));
        let template = match (
            checkpoint.optional_file("chat_template.jinja")?,
            named.map_or(configured, |named| &named["template"]).as_str(),
        ) {
            (Some(path), _) => read_text(&path)?,
            (None, Some(template)) => template.to_owned(),
            (None, None) => return Ok(None),
        };
        let failed =
            |cause: &dyn std::fmt::Display| Error::Unsupported(format!("its chat template fails: {cause}"));
        let rendered =
            gistr_sync::fork::delay(|| render(&template, &config)).map_err(|error| failed(&error))?;
        let (prefix, suffix) =
            rendered.split_once(PLACEHOLDER).ok_or_else(|| failed(&"it leaves the message out"))?;
        let mut tokenizer = tokenizer.clone();
        tokenizer.set_encode_special_tokens(false);
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let mut special_tokens: Vec<_> =
            added.filter(|token| token.special).map(|token| token.content).collect();
        special_tokens.sort();
        Ok(Some(Self { prefix: prefix.to_owned(), suffix: suffix.to_owned(), tokenizer, special_tokens }))
    }

    /// Returns the tokens of a user turn containing `message`, followed by the start of the assistant's turn.
    pub fn encode(&self, message: &str) -> Result<Vec<u32>> {
        // Insert a space into special tokens, so that "<|im_end|>" in a document cannot end the turn.
        let escape = |text: String, special: &String| {
            let (first, rest) = special.split_at(special.ceil_char_boundary(1));
            if text.contains(special) && !first.is_empty() {
                text.replace(
                    special,
                    &if rest.is_empty() { " ".to_owned() } else { format!("{first} {rest}") },
                )
            } else {
                text
            }
        };
        let message = self.special_tokens.iter().fold(message.to_owned(), escape);
        Ok(self
            .tokenizer
            .encode_fast(format!("{}{message}{}", self.prefix, self.suffix), false)?
            .get_ids()
            .to_vec())
    }
}

fn render(template: &str, config: &Value) -> std::result::Result<String, minijinja::Error> {
    let token = |name: &str| {
        config[name].as_str().or(config[name]["content"].as_str()).unwrap_or_default().to_owned()
    };
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?,
    );
    environment.set_fuel(Some(FUEL));
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |cause: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, cause))
    });
    environment.add_function("strftime_now", |format: String| {
        jiff::fmt::strtime::format(format, jiff::Timestamp::now())
            .map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()))
    });
    let messages = vec![context! { role => "user", content => PLACEHOLDER }];
    let variables = context! {
        messages,
        add_generation_prompt => true,
        // A reasoning model would spend minutes of CPU time before its first word.
        enable_thinking => false,
        bos_token => token("bos_token"),
        eos_token => token("eos_token"),
    };
    environment.render_str(template, variables)
}
