//! What a reader minds and ROUGE does not: page furniture, fragments, and an opening that points at nothing.

use std::sync::LazyLock;

use gistr_text::{Kind, fold};
use rustc_hash::FxHashMap;

use super::Salience;
use crate::input::Input;

const LISTS: &str = include_str!("../../data/readability.txt");

/// Why a sentence is worth less than its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// Not a whole sentence, among text that has them.
    Fragment,
    /// A menu entry, a notice, a credit, or a turn that says nothing.
    Junk,
}

/// For each first word: the class and the further words of each phrase that starts with it.
type Phrases = FxHashMap<&'static str, Vec<(&'static str, Vec<&'static str>)>>;

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let mut phrases = Phrases::default();
    for mut words in LISTS.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace) {
        let class = words.next().unwrap_or_default();
        for mut phrase in words.map(|phrase| phrase.split('_')) {
            phrases.entry(phrase.next().unwrap_or_default()).or_default().push((class, phrase.collect()));
        }
    }
    phrases
});

/// The classes of the phrases that `words` start with.
fn classes<'w>(words: &'w [&str]) -> impl Iterator<Item = &'static str> + 'w {
    let phrases = words.first().and_then(|first| PHRASES.get(*first)).into_iter().flatten();
    phrases.filter(|(_, rest)| words[1..].starts_with(rest)).map(|(class, _)| *class)
}

fn words_of(folded: &str) -> Vec<&str> {
    folded.split(|c: char| !c.is_alphanumeric() && c != '©').filter(|word| !word.is_empty()).collect()
}

/// Whether a sentence opens with a "He" or "However" that needs the sentence before it.
pub(crate) fn leans_on_previous(input: &Input<'_>, index: usize) -> bool {
    let sentence = &input.sentences[index];
    let text = input.document_of(sentence).slice(sentence.span);
    let has_previous = input.sentences[..index].last().is_some_and(|other| other.source == sentence.source && other.kind.is_body());
    has_previous && sentence.kind == Kind::Prose && classes(&words_of(&fold(&text[..text.floor_char_boundary(32)]))).any(|class| class == "leaning")
}

/// The flaw that a sentence's shape shows, and with `read_words` also those that only its wording does.
pub(crate) fn flaw_of(salience: &Salience<'_>, index: usize, read_words: bool) -> Option<Flaw> {
    let features = &salience.features;
    let (input, terms) = (features.input, features.terms);
    let (sentence, stats) = (&input.sentences[index], &features.sentence_stats[index]);
    let content = || terms.of_sentence(index).iter().filter(|&&id| !terms.is_stop_word(id));
    let asked = || content().filter(|&&id| features.focus.in_query(id as usize) > 0.0).count();
    let text = input.document_of(sentence).slice(input.speech_of(sentence));
    let is_scrap = |at: usize| {
        input.sentences.get(at).is_some_and(|other| matches!(other.kind, Kind::Prose | Kind::Heading))
            && !features.sentence_stats[at].is_finished
            && features.sentence_stats[at].tokens <= 7
    };
    match sentence.kind {
        Kind::Turn => {
            let said = || text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric) && !word.starts_with('{'));
            (features.sentence_stats.len() > 40 && said().nth(2).is_none() && asked() == 0).then_some(Flaw::Junk)
        }
        Kind::Prose if read_words && is_notice(text, stats.tokens) && asked() < 2 => Some(Flaw::Junk),
        Kind::Prose if stats.is_finished || stats.prose_in_source < 3 => None,
        Kind::Prose if is_scrap(index) && (is_scrap(index.wrapping_sub(1)) || is_scrap(index + 1) || stats.tokens <= 3) && asked() == 0 => Some(Flaw::Junk),
        Kind::Prose => Some(Flaw::Fragment),
        _ => None,
    }
}

fn is_notice(text: &str, tokens: u32) -> bool {
    const LONGEST: u32 = 70;
    if tokens > LONGEST {
        return false;
    }
    let folded = fold(text);
    let words = words_of(&folded);
    let weight = |class: &str| match class {
        "credit" => 3,
        "notice" => 1,
        _ => 0,
    };
    let signs: u32 = (0..words.len()).flat_map(|at| classes(&words[at..])).map(weight).sum();
    // A text about cookies or subscriptions does not address its reader about them.
    let addresses_reader = words.iter().any(|word| matches!(*word, "you" | "your" | "our" | "us" | "please" | "©"));
    signs >= 3 || signs == 2 && (addresses_reader || tokens <= 10)
}
