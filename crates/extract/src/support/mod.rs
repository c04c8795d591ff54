//! Attribution of a generated sentence to the sources. It uses lexical overlap, so it shows where to look and
//! does not judge what is true.

mod mentions;

use std::ops::Range;

use gistr_text::{Span, Term, list_marker_length};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Input;
use crate::input::NONE;
use crate::terms::{Phrase, TermId};

const MAX_SPANS: usize = 3;
/// The minimum share of the generated sentence that a span must cover beyond the spans before it.
const MIN_SHARE: f32 = 0.15;
/// The weight of a matching bigram. A matching word is weighted by its idf.
const BIGRAM_WEIGHT: f32 = 0.5;

/// The evidence that the sources hold for a generated sentence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Support {
    /// Supporting sentences, best first: the source's index, the span, and the share of the generated
    /// sentence that it covers.
    pub spans: Vec<(usize, Span, f32)>,
    /// The byte range of each name in the generated sentence that no source contains.
    pub new_names: Vec<Range<usize>>,
    /// The byte range of each number in the generated sentence that no source contains.
    pub new_numbers: Vec<Range<usize>>,
}

/// The sources, ready to be searched.
pub struct Evidence<'a> {
    input: &'a Input<'a>,
    /// Each term's document frequency, where a sentence counts as a document.
    document_frequencies: Vec<u32>,
    /// The numbers in the sources, each stored both with and without its magnitude.
    numbers: FxHashSet<(String, Option<char>)>,
    titles: Vec<Phrase>,
}

impl<'a> Evidence<'a> {
    /// Indexes the sources. Titles count as part of them.
    pub fn new(input: &'a Input<'a>) -> Self {
        let terms = input.terms();
        let (mut document_frequencies, mut last_seen) = (vec![0; terms.len()], vec![usize::MAX; terms.len()]);
        for sentence in 0..input.sentences.len() {
            for &id in terms.of_sentence(sentence) {
                document_frequencies[id as usize] +=
                    u32::from(std::mem::replace(&mut last_seen[id as usize], sentence) != sentence);
            }
        }
        let titles = input.context.source_titles.iter().chain([&input.context.title]).flatten().copied();
        let texts = input.documents.iter().map(|document| document.text()).chain(titles.clone());
        let numbers = texts.flat_map(mentions::numbers);
        let numbers = numbers
            .flat_map(|number| [(number.value.clone(), None), (number.value, number.magnitude)])
            .collect();
        Self {
            input,
            document_frequencies,
            numbers,
            titles: titles.map(|title| terms.phrase(title)).collect(),
        }
    }

    /// Finds the support for `sentence`. `is_common` says whether a word is capitalized only because it comes
    /// first.
    pub fn support(&self, sentence: &str, is_common: &dyn Fn(&str) -> bool) -> Support {
        let (terms, start) = (self.input.terms(), list_marker_length(sentence).unwrap_or(0));
        let sentence = &sentence[start..];
        let phrase = terms.phrase(sentence);
        let names = mentions::names(sentence, &phrase.terms, terms.language, is_common);
        let names = names.into_iter().filter(|name| !self.has_name(name));
        let numbers = mentions::numbers(sentence);
        let numbers =
            numbers.filter(|number| !self.numbers.contains(&(number.value.clone(), number.magnitude)));
        Support {
            spans: self.spans(&phrase),
            new_names: names
                .map(|name| start + name[0].range.start..start + name[name.len() - 1].range.end)
                .collect(),
            new_numbers: numbers.map(|number| start + number.range.start..start + number.range.end).collect(),
        }
    }

    /// Whether a single sentence or title has all of a name's words, so that parts of two names cannot
    /// support a third.
    fn has_name(&self, name: &[Term]) -> bool {
        let terms = self.input.terms();
        let is_in = |sentence: usize, word: &Term| {
            terms.of_sentence(sentence).iter().any(|&id| terms.info[id as usize].key == word.key)
        };
        let has = |title: &Phrase, word: &Term| title.terms.iter().any(|term| term.key == word.key);
        self.titles.iter().any(|title| name.iter().all(|word| has(title, word)))
            || (0..self.input.sentences.len()).any(|sentence| name.iter().all(|word| is_in(sentence, word)))
    }

    /// Greedily chooses the few sentences that together cover most of the phrase's unigrams and bigrams.
    fn spans(&self, phrase: &Phrase) -> Vec<(usize, Span, f32)> {
        let (terms, count) = (self.input.terms(), self.input.sentences.len());
        let mut weights: FxHashMap<[TermId; 2], f32> = FxHashMap::default();
        let mut total = 0.0;
        for (position, (&id, term)) in phrase.ids.iter().zip(&phrase.terms).enumerate() {
            let frequency =
                self.document_frequencies.get(id as usize).map_or(1.0, |&frequency| frequency as f32);
            let word = (!term.is_stop_word).then(|| ([id, NONE], (1.0 + count as f32 / frequency).ln()));
            let pair = position.checked_sub(1).map(|before| ([id, phrase.ids[before]], BIGRAM_WEIGHT));
            for (is_pair, (key, weight)) in
                word.map(|word| (false, word)).into_iter().chain(pair.map(|pair| (true, pair)))
            {
                total += weight;
                if id != NONE && !(is_pair && key[1] == NONE) {
                    *weights.entry(key).or_default() += weight;
                }
            }
        }
        let shared = |sentence: usize| {
            let ids = terms.of_sentence(sentence);
            let keys = ids.iter().map(|&id| [id, NONE]).chain(ids.windows(2).map(|pair| [pair[1], pair[0]]));
            let mut keys: Vec<_> = keys.filter(|key| weights.contains_key(key)).collect();
            keys.sort_unstable();
            keys.dedup();
            keys
        };
        let share = |keys: &[[TermId; 2]], covered: &[[TermId; 2]]| {
            keys.iter().filter(|key| !covered.contains(key)).map(|key| weights[key]).sum::<f32>() / total
        };
        let mut candidates: Vec<_> = (0..count).map(|sentence| (sentence, shared(sentence))).collect();
        candidates.retain(|(_, keys)| share(keys, &[]) >= MIN_SHARE);
        let (mut spans, mut covered) = (Vec::new(), Vec::new());
        while spans.len() < MAX_SPANS {
            let gains = candidates.iter().rev().map(|candidate| (share(&candidate.1, &covered), candidate));
            let best = gains.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(gain, _)| *gain >= MIN_SHARE);
            let Some((_, (index, keys))) = best else { break };
            let sentence = &self.input.sentences[*index];
            spans.push((sentence.source as usize, sentence.span, share(keys, &[]).min(1.0)));
            covered.extend(keys);
        }
        spans
    }
}

#[cfg(test)]
mod tests {
    use gistr_text::{Document, Language, Layout};

    use super::*;
    use crate::{Context, Granularity};

    const SOURCE: &str = "Mara Voss runs the ferry. The wall cost 2,400 euros and took 3 weeks. \
        Tom Reed said that lorries must wait. Gulls nest on the quay. Its 21 stones weigh 1.5m grams.";

    fn look_up(sentence: &str) -> (Vec<String>, Vec<String>) {
        let document = Document::new(SOURCE.to_owned(), &Layout::Plain, Some(Language::ENGLISH)).unwrap();
        let documents = [&document];
        let context = Context { title: Some("Skerry in 2031"), ..Context::default() };
        let input = Input::new(&documents, Granularity::Sentence, context).unwrap();
        let support = Evidence::new(&input).support(sentence, &|word| word == "Workers");
        let spans = support.spans.iter().map(|(_, span, _)| document.slice(*span).to_owned());
        let new = support.new_names.into_iter().chain(support.new_numbers);
        (spans.collect(), new.map(|range| sentence[range].to_owned()).collect())
    }

    #[test]
    fn a_sentence_is_linked_to_each_source_sentence_that_it_uses() {
        let (spans, unsupported) = look_up("Lorries must wait, said Tom Reed, and Voss runs the ferry.");
        assert_eq!(spans, ["Tom Reed said that lorries must wait.", "Mara Voss runs the ferry."]);
        assert!(unsupported.is_empty());
        assert!(look_up("It snowed in the mountains.").0.is_empty());
        assert_eq!(look_up("…"), (vec![], vec![]));
    }

    #[test]
    fn new_names_and_numbers_are_flagged_and_other_spellings_are_not() {
        assert!(look_up("Workers at Skerry spent 2400.00 euros in three weeks of 2031.").1.is_empty());
        assert!(look_up("7. Workers in the U.S. laid twenty-one stones of 1.5 million grams.").1.is_empty());
        assert_eq!(look_up("James and the WHO paid Mara Reed.").1, ["James", "WHO", "Mara Reed"]);
        assert_eq!(
            look_up("It was 2.4 or 400, fifty, or 1.5 billion.").1,
            ["2.4", "400", "fifty", "1.5 billion"]
        );
    }
}
