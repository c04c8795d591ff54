//! Rules for what bothers a reader but not ROUGE: boilerplate, fragments, and an opening with a dangling reference.

use gistr_sync::LazyLock;
use gistr_text::{Kind, ends_sentence, fold};
use rustc_hash::FxHashMap;

use super::Salience;
use crate::input::Input;

const LISTS: &str = include_str!("../../data/readability.txt");

/// A reason to discount a sentence's score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flaw {
    /// Not a whole sentence, or one that says next to nothing.
    Fragment,
    /// A menu entry, a bare address, or a turn that only says "yeah".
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

/// Whether a word names no topic, though it is no stop word. In Japanese, hiragana spells the endings and particles.
pub(super) fn is_filler_word(word: &str) -> bool {
    word.chars().all(|c| ('ぁ'..='ゖ').contains(&c)) || classes(&[&fold(word)]).any(|class| class == "filler")
}

/// Whether a line has a word such as "report" or "handbook".
pub(crate) fn names_document(line: &str) -> bool {
    words_of(&fold(line)).chunks(1).flat_map(classes).any(|class| class == "document")
}

/// Whether a text's last word leaves it hanging, as "the" and "for" do.
pub(crate) fn ends_unfinished(text: &str) -> bool {
    let last = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    classes(&[&fold(last)]).any(|class| class == "opener")
}

fn words_of(folded: &str) -> Vec<&str> {
    folded.split(|c: char| !c.is_alphanumeric() && c != '©').filter(|word| !word.is_empty()).collect()
}

/// Whether a sentence opens with a "He" or "However" that needs the sentence before it.
pub(crate) fn depends_on_previous(input: &Input<'_>, index: usize) -> bool {
    let sentence = &input.sentences[index];
    let text = input.document_of(sentence).slice(sentence.span);
    let has_previous = input.sentences[..index]
        .last()
        .is_some_and(|other| other.source == sentence.source && other.kind.is_body());
    has_previous
        && sentence.kind == Kind::Prose
        && classes(&words_of(&fold(&text[..text.floor_char_boundary(32)]))).any(|class| class == "leaning")
}

/// How many of a sentence's content words are the query's.
fn query_words(salience: &Salience<'_>, index: usize) -> usize {
    let terms = salience.features.terms;
    terms
        .of_sentence(index)
        .iter()
        .filter(|&&id| !terms.is_stop_word(id) && salience.in_query(id) > 0.0)
        .count()
}

/// Returns the flaw that a sentence's shape shows, if any. In a text with hardly any full sentences, nothing counts as
/// one.
pub(crate) fn flaw_of(salience: &Salience<'_>, index: usize) -> Option<Flaw> {
    const MAX_JUNK_TOKENS: u32 = 8;
    const MAX_LABEL_TOKENS: u32 = 4;
    let features = &salience.features;
    let (input, sentence, stats) =
        (features.input, &features.input.sentences[index], &features.sentence_stats[index]);
    let text = input.document_of(sentence).slice(input.span_without_speaker(sentence));
    let spoken = || {
        text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric) && !word.starts_with('{'))
    };
    let is_form_field = memchr::memchr(b'_', text.as_bytes()).is_some() && text.contains("____");
    let is_alone = || input.dependencies.is_independent(input.units_of(index as u32).start);
    let flaw = match sentence.kind {
        _ if features.terminated < 3 => return None,
        Kind::Turn if features.terminated > 40 && spoken().nth(2).is_none() => Flaw::Junk,
        // Chats often leave their full stops out, and then a missing one says nothing.
        Kind::Turn if !stats.is_terminated && 2 * features.terminated > input.sentences.len() => {
            Flaw::Fragment
        }
        Kind::Prose | Kind::ListItem if input.context.query.is_none() && is_pointer(text) => Flaw::Junk,
        Kind::Prose | Kind::ListItem if is_form_field => Flaw::Fragment,
        Kind::ListItem if !stats.is_terminated && stats.tokens <= MAX_LABEL_TOKENS && is_alone() => {
            Flaw::Fragment
        }
        Kind::ListItem if !text.contains(char::is_alphabetic) => Flaw::Junk,
        // The speaker broke off and began again.
        Kind::Turn if text.contains('…') => Flaw::Fragment,
        // An entry of a table of contents.
        Kind::ListItem
            if !stats.is_terminated && stats.capitals + stats.numbers >= stats.tokens && is_alone() =>
        {
            Flaw::Fragment
        }
        // Chinese and Japanese have full stops, so a line without one is a byline or a label.
        Kind::Prose
            if !ends_sentence(text)
                && matches!(input.document_of(sentence).language().code(), "zh" | "ja") =>
        {
            Flaw::Fragment
        }
        Kind::Prose
            if !stats.is_terminated
                && (stats.tokens <= MAX_JUNK_TOKENS
                    || stats.stop_words == 0 && stats.capitals * 2 > stats.tokens) =>
        {
            Flaw::Junk
        }
        Kind::Prose if stats.numbers == stats.tokens || text.starts_with("http") && !text.contains(' ') => {
            Flaw::Junk
        }
        Kind::Prose if !stats.is_terminated || stats.tokens - stats.stop_words < 2 => Flaw::Fragment,
        _ => return None,
    };
    Some(if flaw == Flaw::Junk && query_words(salience, index) > 0 { Flaw::Fragment } else { flaw })
}

/// Whether a sentence is little more than a link, as "Read more [here](…)" is.
fn is_pointer(text: &str) -> bool {
    const MAX_WORDS: usize = 7;
    let is_definition = || text.contains(" is a ") || text.contains(" is an ");
    memchr::memchr2(b']', b'/', text.as_bytes()).is_some()
        && (text.contains("](") || text.contains("://"))
        && text.split_whitespace().nth(MAX_WORDS).is_none()
        && !is_definition()
}

/// Whether a sentence's wording shows it to be a web page's notice or a credit, and the query does not ask about it.
pub(crate) fn is_notice(salience: &Salience<'_>, index: usize) -> bool {
    const MAX_TOKENS: u32 = 70;
    let (input, tokens) = (salience.features.input, salience.features.sentence_stats[index].tokens);
    let sentence = &input.sentences[index];
    if sentence.kind != Kind::Prose || tokens > MAX_TOKENS {
        return false;
    }
    let folded = fold(input.document_of(sentence).slice(sentence.span));
    let words = words_of(&folded);
    let weight = |class: &str| match class {
        "credit" => 3,
        "notice" => 1,
        _ => 0,
    };
    let evidence: u32 = (0..words.len()).flat_map(|at| classes(&words[at..])).map(weight).sum();
    // A text about cookies or subscriptions does not address its reader about them.
    let addresses_reader =
        || words.iter().any(|word| matches!(*word, "you" | "your" | "our" | "us" | "please" | "©"));
    let has_credit = || (0..words.len()).flat_map(|at| classes(&words[at..])).any(|class| class == "credit");
    evidence >= 2 && (has_credit() || addresses_reader() || tokens <= 8) && query_words(salience, index) == 0
}
