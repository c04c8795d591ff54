//! Finds named entities and anonymizes them as `entityN` (Hermann et al. 2015). Capitalization replaces the
//! paper's named-entity recognizer, so lower-case text has no entities.

use std::ops::Range;

use gistr_text::{Language, stable_hash};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Word, join};

/// A document's entities beyond this many are not anonymized.
const MAX_ENTITIES: usize = 100;
const PREFIX: &str = "entity";

fn is_capitalized(word: &Word<'_>) -> bool {
    word.text.starts_with(char::is_uppercase) && !Language::ENGLISH.is_stop_word(&word.key)
}

fn capitalized_runs(words: &[Word<'_>]) -> Vec<Range<usize>> {
    let mut end = 0;
    let runs = words.chunk_by(|a, b| is_capitalized(a) && is_capitalized(b)).filter_map(|run| {
        end += run.len();
        is_capitalized(&run[0]).then_some(end - run.len()..end)
    });
    runs.collect()
}

fn text_of(words: &[Word<'_>]) -> String {
    join(words.iter().map(|word| &*word.text))
}

/// Returns the named entities of each sentence. A sentence's first word is always capitalized, so on its own
/// it counts only if it is also capitalized in the middle of some sentence.
pub fn named_entities(sentences: &[Vec<Word<'_>>]) -> Vec<Vec<String>> {
    let mid_sentence =
        sentences.iter().flat_map(|words| words.iter().skip(1)).filter(|word| is_capitalized(word));
    let mid_sentence: FxHashSet<&str> = mid_sentence.map(|word| &*word.text).collect();
    let sentence_entities = |words: &Vec<Word<'_>>| {
        let names = capitalized_runs(words)
            .into_iter()
            .filter(|run| run.end > 1 || mid_sentence.contains(&*words[0].text));
        names.map(|run| text_of(&words[run])).collect()
    };
    sentences.iter().map(sentence_entities).collect()
}

/// A document's named entities. A hash shuffles their numbers, so that a model can learn nothing from a
/// number.
#[derive(Default)]
pub struct Entities {
    /// Each entity's `entityN` placeholder and full name.
    pub names: Vec<(String, String)>,
    /// Maps each full name, and its last word, to an index into `names`.
    by_mention: FxHashMap<String, usize>,
}

impl Entities {
    pub(super) fn find(sentences: &[Vec<Word<'_>>]) -> Self {
        let mut mentions = named_entities(sentences).concat();
        mentions.sort_by_key(|name| !name.contains(' '));
        let mut numbers: Vec<usize> = (0..MAX_ENTITIES).collect();
        numbers.sort_by_cached_key(|number| stable_hash(format!("{number} {}", mentions.concat()).bytes()));
        let mut entities = Self::default();
        for name in mentions {
            let index = entities.names.len();
            if index < MAX_ENTITIES && !entities.by_mention.contains_key(&name) {
                for mention in [&*name, name.rsplit(' ').next().unwrap_or_default()] {
                    entities.by_mention.entry(mention.to_owned()).or_insert(index);
                }
                entities.names.push((format!("{PREFIX}{}", numbers[index]), name));
            }
        }
        entities
    }

    /// Replaces each mention of one of these entities with a single word whose key is the placeholder.
    pub fn anonymize<'a>(&self, mut words: Vec<Word<'a>>) -> Vec<Word<'a>> {
        if !self.names.is_empty() {
            for run in capitalized_runs(&words).into_iter().rev() {
                let text = text_of(&words[run.clone()]);
                if let Some(&index) = self.by_mention.get(&text) {
                    words.splice(run, [Word { text: text.into(), key: self.names[index].0.clone().into() }]);
                }
            }
        }
        words
    }

    /// Returns the name that a placeholder stands for. Any other `key` is returned as it is, and a
    /// placeholder that this document does not have gives `None`.
    pub fn restore<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        if key.strip_prefix(PREFIX).is_none_or(|number| number.parse::<usize>().is_err()) {
            return Some(key);
        }
        self.names.iter().find(|(placeholder, _)| placeholder == key).map(|(_, name)| name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use crate::text::TokenizedDocument;

    #[test]
    fn a_name_and_its_last_word_are_one_entity_and_are_restored() {
        let sentences = ["Crews met Ida Voss in Ashby.".to_owned(), "Voss left. The dam held.".to_owned()];
        let document = TokenizedDocument::new(&sentences, true);
        let [(voss, _), (ashby, _)] = &document.entities.names[..] else {
            panic!("{:?}", document.entities.names)
        };
        let keys: Vec<&str> = document.sentences[0].iter().map(|word| &*word.key).collect();
        assert_eq!(keys, ["crews", "met", voss, "in", ashby, "."]);
        assert_eq!(document.tokenize_summary("Voss saw Elm.")[0][0].key, *voss);
        let restored = [voss, "entity100", "dam"].map(|key| document.entities.restore(key));
        assert_eq!(restored, [Some("Ida Voss"), None, Some("dam")]);
    }
}
