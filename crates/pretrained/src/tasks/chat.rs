//! A chat model's way to frame one message, from its Jinja template.

use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::checkpoint::read_text;
use crate::{Checkpoint, Error, Result};

/// Stands for the message while the template runs, so that a user's text never passes through it.
const MESSAGE: &str = "\u{E000}message\u{E000}";
/// The most steps that a template may take.
const FUEL: u64 = 100_000;

pub(super) struct Chat {
    before: String,
    after: String,
    /// This one reads the template's special tokens as such.
    tokenizer: Tokenizer,
    specials: Vec<String>,
}

impl Chat {
    /// None if the model has no template.
    pub fn load(checkpoint: &Checkpoint<'_>, tokenizer: &Tokenizer) -> Result<Option<Self>> {
        let config = checkpoint.optional_json("tokenizer_config.json")?;
        let given = &config["chat_template"];
        let named = given.as_array().and_then(|all| all.iter().find(|one| one["name"] == "default"));
        let template = match named.map_or(given, |named| &named["template"]).as_str() {
            Some(template) => template.to_owned(),
            None => match checkpoint.optional_file("chat_template.jinja")? {
                Some(path) => read_text(&path)?,
                None => return Ok(None),
            },
        };
        let failed =
            |cause: &dyn std::fmt::Display| Error::Unsupported(format!("its chat template fails: {cause}"));
        let rendered = render(&template, &config).map_err(|error| failed(&error))?;
        let (before, after) =
            rendered.split_once(MESSAGE).ok_or_else(|| failed(&"it leaves the message out"))?;
        let mut tokenizer = tokenizer.clone();
        tokenizer.set_encode_special_tokens(false);
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let mut specials: Vec<_> = added.filter(|token| token.special).map(|token| token.content).collect();
        specials.sort();
        Ok(Some(Self { before: before.to_owned(), after: after.to_owned(), tokenizer, specials }))
    }

    /// The tokens of a user's turn that says `message`, and of the start of the answer.
    pub fn frame(&self, message: &str) -> Result<Vec<u32>> {
        // A space inside it keeps a document's "<|im_end|>" from ending the turn.
        let defuse = |text: String, special: &String| {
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
        let message = self.specials.iter().fold(message.to_owned(), defuse);
        Ok(self
            .tokenizer
            .encode_fast(format!("{}{message}{}", self.before, self.after), false)?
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
    let messages = vec![context! { role => "user", content => MESSAGE }];
    let variables = context! { messages, add_generation_prompt => true, bos_token => token("bos_token"), eos_token => token("eos_token") };
    environment.render_str(template, variables)
}
