//! Names, and hiding them as `entityN` (Hermann et al. 2015). Capitals stand in for the paper's named-entity
//! recognizer, so text in lower case has none.

use std::ops::Range;

use gistr_text::{Language, stable_hash};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Word, join};

/// Any more names in one document stay as they are.
const MOST_ENTITIES: usize = 100;
const PREFIX: &str = "entity";

fn is_capitalized(word: &Word<'_>) -> bool {
    word.text.starts_with(char::is_uppercase) && !Language::ENGLISH.is_stop_word(&word.key)
}

fn runs(words: &[Word<'_>]) -> Vec<Range<usize>> {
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

/// Each sentence's names. A lone first word has a capital anyway, so it is one only if it has it elsewhere too.
pub fn names(sentences: &[Vec<Word<'_>>]) -> Vec<Vec<String>> {
    let inside = sentences.iter().flat_map(|words| words.iter().skip(1)).filter(|word| is_capitalized(word));
    let inside: FxHashSet<&str> = inside.map(|word| &*word.text).collect();
    let of_sentence = |words: &Vec<Word<'_>>| {
        let names = runs(words).into_iter().filter(|run| run.end > 1 || inside.contains(&*words[0].text));
        names.map(|run| text_of(&words[run])).collect()
    };
    sentences.iter().map(of_sentence).collect()
}

/// A document's names, numbered at random by a hash of them, so that a model can learn nothing from a number.
#[derive(Default)]
pub struct Entities {
    /// Each one's `entityN` and full name.
    pub names: Vec<(String, String)>,
    /// The index there of each full name, and of its last word.
    by_mention: FxHashMap<String, usize>,
}

impl Entities {
    pub(super) fn find(sentences: &[Vec<Word<'_>>]) -> Self {
        let mut mentions = names(sentences).concat();
        mentions.sort_by_key(|name| !name.contains(' '));
        let mut numbers: Vec<usize> = (0..MOST_ENTITIES).collect();
        numbers.sort_by_cached_key(|number| stable_hash(format!("{number} {}", mentions.concat()).bytes()));
        let mut this = Self::default();
        for name in mentions {
            let index = this.names.len();
            if index < MOST_ENTITIES && !this.by_mention.contains_key(&name) {
                for mention in [&*name, name.rsplit(' ').next().unwrap_or_default()] {
                    this.by_mention.entry(mention.to_owned()).or_insert(index);
                }
                this.names.push((format!("{PREFIX}{}", numbers[index]), name));
            }
        }
        this
    }

    /// Makes one word of each of these names in `words`.
    pub fn hide<'a>(&self, mut words: Vec<Word<'a>>) -> Vec<Word<'a>> {
        if !self.names.is_empty() {
            for run in runs(&words).into_iter().rev() {
                let text = text_of(&words[run.clone()]);
                if let Some(&index) = self.by_mention.get(&text) {
                    words.splice(run, [Word { text: text.into(), key: self.names[index].0.clone().into() }]);
                }
            }
        }
        words
    }

    /// The name that `key` stands for, or else `key`. `None` for an `entityN` that this document does not have.
    pub fn restore<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        if key.strip_prefix(PREFIX).is_none_or(|number| number.parse::<usize>().is_err()) {
            return Some(key);
        }
        self.names.iter().find(|(hidden, _)| hidden == key).map(|(_, name)| name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use crate::text::Article;

    #[test]
    fn a_name_and_its_last_word_are_one_entity_and_come_back() {
        let sentences = ["Crews met Ida Voss in Ashby.".to_owned(), "Voss left. The dam held.".to_owned()];
        let article = Article::new(&sentences, true);
        let [(voss, _), (ashby, _)] = &article.entities.names[..] else {
            panic!("{:?}", article.entities.names)
        };
        let keys: Vec<&str> = article.sentences[0].iter().map(|word| &*word.key).collect();
        assert_eq!(keys, ["crews", "met", voss, "in", ashby, "."]);
        assert_eq!(article.summary("Voss saw Elm.")[0][0].key, *voss);
        let restored = [voss, "entity100", "dam"].map(|key| article.entities.restore(key));
        assert_eq!(restored, [Some("Ida Voss"), None, Some("dam")]);
    }
}
