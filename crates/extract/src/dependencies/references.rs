//! Links a sentence to the one that it cannot be read without: the head of a sentence that was parted, or what its
//! opening pronoun points at.

use gistr_sync::parallel;
use gistr_text::{Kind, ends_sentence};

use super::phrases::Opening;
use super::{Links, Reason};
use crate::input::{Input, SENTENCES_PER_THREAD, Sentence};

/// In a longer run of sentences that each point back, the later ones point at the run's start. That bounds the time that
/// a unit's cost takes.
const MAX_CHAIN: usize = 6;
const OPENING_BYTES: usize = 64;

/// The last sentence that a pronoun could point at.
#[derive(Clone, Copy)]
struct Previous {
    index: u32,
    /// The hash of its own opening pronoun, with the sentence that that points at.
    pronoun: Option<(u64, u32)>,
    /// How many sentences it needs in turn, and the first of them.
    chain: (usize, u32),
}

/// What a sentence's first words say about it.
#[derive(Clone, Copy)]
struct Start {
    /// The result of [`opening_pronoun`].
    pronoun: Option<u64>,
    names_its_subject: bool,
    is_limiting: bool,
    is_short_answer: bool,
    is_filler: bool,
}

impl Start {
    fn of(input: &Input<'_>, sentence: &Sentence) -> Self {
        let text = input.speech_of(sentence);
        let opening = Opening::new(text, OPENING_BYTES, input.document_of(sentence).language());
        Self {
            pronoun: opening_pronoun(&opening, text),
            names_its_subject: names_its_subject(&opening),
            is_limiting: opening.has_at(0, "limiting"),
            is_short_answer: opening.has_at(0, "answer") && opening.words().nth(2).is_none(),
            is_filler: super::scraps::is_filler(text, &opening),
        }
    }
}

pub(super) fn link(input: &Input<'_>, links: &mut Links) {
    let starts = parallel::map_indices(input.sentences.len(), SENTENCES_PER_THREAD, |index| {
        Some(&input.sentences[index])
            .filter(|sentence| sentence.kind.is_body())
            .map(|sentence| Start::of(input, sentence))
    });
    let (mut previous, mut head): (Option<Previous>, u32) = (None, 0);
    for (index, sentence) in (0..).zip(&input.sentences) {
        let before = input.sentences[..index as usize].last();
        previous = previous.filter(|_| before.is_some_and(|before| before.source == sentence.source));
        let mut own = Previous { index, pronoun: None, chain: (0, index) };
        let Some(start) = starts[index as usize] else {
            // "She is…" under a heading points at the heading, and no pronoun points past one.
            previous = if sentence.kind == Kind::Heading { Some(own) } else { previous };
            continue;
        };
        let is_part = previous
            .is_some_and(|previous| is_parted(input, &input.sentences[previous.index as usize], sentence));
        if before
            .filter(|before| before.source == sentence.source)
            .is_some_and(|before| is_broken(input, before, sentence))
        {
            links.needs.extend([(index, index - 1, Reason::Governor), (index - 1, index, Reason::Governor)]);
            previous = Some(own);
            continue;
        }
        if is_part {
            links.needs.push((index, head, Reason::Governor));
            if start.is_limiting {
                links.needs.push((head, index, Reason::Governor));
            }
            previous = Some(own);
            continue;
        }
        head = index;
        let is_prose = matches!(sentence.kind, Kind::Prose | Kind::ListItem | Kind::Turn);
        if let Some(previous) = previous.filter(|_| is_prose) {
            let answers = || {
                start.is_short_answer
                    && input.speech_of(&input.sentences[previous.index as usize]).ends_with('?')
            };
            if let Some(pronoun) = start.pronoun.or_else(|| answers().then_some(0)) {
                // "Ann sails. She is quick. She won." has two pronouns for one person.
                let shared = previous.pronoun.filter(|&(other, _)| other == pronoun && pronoun != 0);
                let (target, length) = match shared {
                    _ if previous.chain.0 >= MAX_CHAIN => (previous.chain.1, previous.chain.0),
                    Some((_, target)) => (target, previous.chain.0),
                    None => (previous.index, previous.chain.0 + 1),
                };
                let reason =
                    if start.names_its_subject { Reason::NamedAntecedent } else { Reason::Antecedent };
                links.needs.push((index, target, reason));
                // A question that lost its "No" would take the next one's answer.
                links.needs.extend(answers().then_some((previous.index, index, Reason::Antecedent)));
                (own.pronoun, own.chain) = (Some((pronoun, target)), (length, previous.chain.1));
            }
        }
        if own.pronoun.is_some() || !start.is_filler {
            previous = Some(own);
        }
    }
}

/// Whether two sentences in a row are parts of one, which was split at a semicolon or around an image.
fn is_parted(input: &Input<'_>, first: &Sentence, second: &Sentence) -> bool {
    let text = input.speech_of(first);
    first.block == second.block
        && first.kind == second.kind
        && input.document_of(first).language().code() != "el"
        && (text.ends_with(';')
            || text.ends_with(char::is_alphanumeric)
                && !text.ends_with(gistr_text::is_unspaced)
                && !ends_sentence(text))
}

/// Whether two sentences in a row are halves of one, which a stray line break or a number's full stop has split.
fn is_broken(input: &Input<'_>, first: &Sentence, second: &Sentence) -> bool {
    let (head, tail) = (input.speech_of(first), input.speech_of(second));
    if first.block == second.block {
        // As in: see “Item 7. Management's Discussion”.
        let is_number = head.strip_suffix('.').is_some_and(|head| head.ends_with(char::is_numeric));
        return is_number && head.rfind('“') > head.rfind('”');
    }
    tail.starts_with(char::is_lowercase)
        && head.ends_with(|c: char| c.is_lowercase() || c == ',')
        && !head.starts_with(char::is_lowercase)
        && matches!(first.kind, Kind::Prose | Kind::ListItem)
        && second.kind == Kind::Prose
        && ends_sentence(tail)
        && (head.contains(' ') && !head.ends_with(',') || head.len() > 40)
}

/// If a sentence opens with a pronoun that points back, returns a number that is the same for the pronouns of one
/// person or thing, or 0 for one that points at a whole sentence.
fn opening_pronoun(opening: &Opening, text: &str) -> Option<u64> {
    let at = after_connectives(opening)?;
    let mut words = opening.words().skip(at);
    let first = words.next()?;
    if opening.has_at(at, "demonstrative") {
        // "This Agreement" is a name, and "this guide" is the text itself.
        let is_name = text
            .split_whitespace()
            .skip_while(|word| !word.to_ascii_lowercase().contains(first))
            .nth(1)
            .is_some_and(|next| {
                next.trim_start_matches(['*', '_', '[', '"', '“']).starts_with(char::is_uppercase)
            });
        let is_self = (1..=3).any(|step| opening.has_at(at + step, "self")) && first != "that";
        return (!is_name && !is_self && !opening.has_at(at, "impersonal")).then_some(0);
    }
    if matches!(first, "we" | "i" | "you") && has_one_as_object(words.clone()) {
        return Some(0);
    }
    opening.has_at(at, "pronoun").then_some(())?;
    let is_judgement = || {
        let complement = words.clone().take(7).position(|word| {
            matches!(word, "to" | "that" | "whether" | "for" | "noting" | "if" | "how" | "why")
        });
        complement.is_some_and(|end| (1..=end).any(|step| opening.has_at(at + step, "judgement")))
    };
    // "Both sides agreed" names its subject, and "instead of" has its own object.
    let next = words.clone().next().unwrap_or_default();
    let is_complete = match first {
        "it" => is_judgement() || text.starts_with("IT "),
        "both" | "neither" => {
            let is_noun = !gistr_text::Language::ENGLISH.is_stop_word(next);
            is_noun || words.clone().take(5).any(|word| matches!(word, "and" | "nor"))
        }
        "instead" => next == "of",
        "rather" => next == "than",
        "if" => next == "not" && words.clone().nth(1).is_some_and(|word| word.ends_with("ed")),
        _ => false,
    };
    (!is_complete && !opening.has_at(at, "impersonal")).then_some(match first {
        "he" | "his" | "him" | "er" | "il" | "он" => 1,
        "she" | "her" | "elle" | "она" => 2,
        "they" | "their" | "them" | "ils" | "они" => 3,
        "it" | "its" => 4,
        _ => 0,
    })
}

/// Whether, in the `words` after a subject, "one" stands for an earlier noun and is not a number, as in "We bought one
/// for the office".
fn has_one_as_object<'w>(mut words: impl Iterator<Item = &'w str>) -> bool {
    matches!(
        std::array::from_fn(|_| words.next().unwrap_or_default()),
        [
            _,
            "one",
            "to" | "for" | "on" | "in" | "with" | "from" | "at",
            "the" | "a" | "an" | "each" | "our" | "my" | "your"
        ]
    )
}

/// Whether a demonstrative has a noun after it, as in "This region…" or "These old maps…", and not a verb.
fn names_its_subject(opening: &Opening) -> bool {
    let Some(at) = after_connectives(opening).filter(|&at| opening.has_at(at, "demonstrative")) else {
        return false;
    };
    let words = Vec::from_iter(opening.words().skip(at).take(3));
    let is_content = |word: &&&str| word.len() > 2 && !gistr_text::Language::ENGLISH.is_stop_word(word);
    let ends_in_s =
        |word: &str| word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end));
    let may_be_verb =
        |word: &str| word.ends_with("ed") || word.ends_with("ly") || opening.has_at(at + 1, "verb");
    match words[..] {
        [_, next, ..] if may_be_verb(next) => false,
        ["this" | "that", next, ..] => is_content(&&next) && !ends_in_s(next),
        _ => words[1..].iter().take_while(is_content).any(|word| ends_in_s(word)),
    }
}

/// The position of the first word that is not "but", "so" or the like, if it is among the first three.
fn after_connectives(opening: &Opening) -> Option<usize> {
    (0..3).find(|&at| !opening.has_at(at, "connective"))
}
