//! Chooses the prompts that go before a query and before a passage.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::MODEL_CONFIG;
use crate::{Checkpoint, Error, Result};

const QUERY_NAMES: [&str; 1] = ["query"];
const PASSAGE_NAMES: [&str; 3] = ["document", "passage", "corpus"];

#[derive(Default, Deserialize)]
pub(super) struct SavedPrompts {
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
}

/// The prompts to use. Either may be empty.
pub(crate) struct Prompts {
    pub query: String,
    pub passage: String,
}

impl SavedPrompts {
    fn get(&self, name: &str) -> Option<&str> {
        Some(self.prompts.as_ref()?.get(name)?.as_deref().unwrap_or_default())
    }

    /// Returns the first of `names` that has text, or the default prompt if none of them is saved.
    /// sentence-transformers saves an empty `document` even beside a `passage` that has text.
    fn find(&self, names: &[&str]) -> Result<String> {
        let named = names.iter().filter_map(|name| self.get(name)).min_by_key(|prompt| prompt.is_empty());
        match (named, &self.default_prompt_name) {
            (Some(prompt), _) => Ok(prompt.to_owned()),
            (None, None) => Ok(String::new()),
            (None, Some(name)) => self.get(name).map(str::to_owned).ok_or_else(|| {
                let cause = format!("its default_prompt_name is {name:?}, which is not among its prompts");
                Error::file(Path::new(MODEL_CONFIG), cause)
            }),
        }
    }
}

impl Prompts {
    pub(super) fn choose(saved: &SavedPrompts, checkpoint: &Checkpoint<'_>) -> Result<Self> {
        let (query, passage) = (saved.find(&QUERY_NAMES)?, saved.find(&PASSAGE_NAMES)?);
        if query.is_empty() && passage.is_empty() && is_e5(checkpoint) {
            return Ok(Self { query: "query: ".to_owned(), passage: "passage: ".to_owned() });
        }
        Ok(Self { query, passage })
    }
}

/// E5 (Wang et al. 2022) needs prefixes that only its model card gives, so only its name identifies it.
fn is_e5(checkpoint: &Checkpoint<'_>) -> bool {
    let folder = checkpoint.is_folder().then(|| Path::new(&checkpoint.name).canonicalize().ok()).flatten();
    let base_model = checkpoint.config["_name_or_path"].as_str().unwrap_or_default();
    is_e5_name(folder.as_deref().unwrap_or(Path::new(&checkpoint.name))) || is_e5_name(Path::new(base_model))
}

fn is_e5_name(path: &Path) -> bool {
    // In the Hub's cache, a model's files are in `models--owner--name/snapshots/<commit>`.
    let snapshots = path.parent().filter(|parent| parent.ends_with("snapshots"));
    let name = snapshots.and_then(Path::parent).unwrap_or(path).file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    // Without a size, "e5" often means the fifth epoch. The instruct models were trained on other prompts.
    words.windows(2).any(|pair| matches!(pair, ["e5", "small" | "base" | "large"]))
        && !words.contains(&"instruct")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn e5_is_known_by_its_name() {
        for (name, expected) in [
            ("intfloat/e5-small-v2", true),
            ("models/Multilingual_E5_base/", true),
            ("hub/models--intfloat--e5-large/snapshots/0a1b", true),
            ("intfloat/multilingual-e5-large-instruct", false),
            ("someone/bert-base-e5", false),
            ("e5-small/minilm", false),
            ("", false),
        ] {
            assert_eq!(is_e5_name(Path::new(name)), expected, "{name}");
        }
    }
}
