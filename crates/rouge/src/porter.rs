//! Porter's stemmer (1980), with the extensions of NLTK's default mode, which `rouge-score` uses.

/// A suffix and what replaces it.
type Rule = (&'static str, &'static str);

#[rustfmt::skip]
const IRREGULAR: &[Rule] = &[
    ("skies", "sky"), ("dying", "die"), ("lying", "lie"), ("tying", "tie"), ("news", "news"),
    ("innings", "inning"), ("inning", "inning"), ("outings", "outing"), ("outing", "outing"),
    ("cannings", "canning"), ("canning", "canning"), ("howe", "howe"),
    ("proceed", "proceed"), ("exceed", "exceed"), ("succeed", "succeed"),
];

#[rustfmt::skip]
const DOUBLE_SUFFIXES: &[Rule] = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"),
    ("bli", "ble"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"), ("ization", "ize"), ("ation", "ate"),
    ("ator", "ate"), ("alism", "al"), ("iveness", "ive"), ("fulness", "ful"), ("ousness", "ous"),
    ("aliti", "al"), ("iviti", "ive"), ("biliti", "ble"), ("fulli", "ful"),
];

const SINGLE_SUFFIXES: &[Rule] = &[
    ("icate", "ic"),
    ("ative", ""),
    ("alize", "al"),
    ("iciti", "ic"),
    ("ical", "ic"),
    ("ful", ""),
    ("ness", ""),
];

#[rustfmt::skip]
const LAST_SUFFIXES: &[&str] = &[
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou", "ism",
    "ate", "iti", "ous", "ive", "ize",
];

/// Stems a lower-case ASCII word of more than three characters.
pub(crate) fn stem(word: &mut String) {
    if let Some((_, stem)) = IRREGULAR.iter().find(|(form, _)| form == word) {
        (*stem).clone_into(word);
        return;
    }
    strip_plural(word);
    strip_participle(word);
    if word.strip_suffix('y').is_some_and(|stem| stem.len() > 1 && ends_in_consonant(stem)) {
        replace_end(word, 1, "i");
    }
    shorten_double_suffix(word);
    apply_first_match(word, SINGLE_SUFFIXES);
    strip_last_suffix(word);
    tidy_ending(word);
}

/// Step 1a.
fn strip_plural(word: &mut String) {
    if word.ends_with("sses") || (word.ends_with("ies") && word.len() > 4) {
        replace_end(word, 2, "");
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
}

/// Step 1b.
fn strip_participle(word: &mut String) {
    if word.ends_with("ied") {
        return replace_end(word, 3, if word.len() == 4 { "ie" } else { "i" });
    }
    if word.ends_with("eed") {
        return apply_first_match(word, &[("eed", "ee")]);
    }
    let stem = word.strip_suffix("ed").or_else(|| word.strip_suffix("ing"));
    let Some(stem) = stem.filter(|stem| consonants(stem).any(|consonant| !consonant)) else { return };
    word.truncate(stem.len());
    if ["at", "bl", "iz"].iter().any(|end| word.ends_with(end)) {
        word.push('e');
    } else if matches!(word.as_bytes(), [.., a, b] if a == b) && ends_in_consonant(word) {
        if !word.ends_with(['l', 's', 'z']) {
            word.pop();
        }
    } else if measure(word) == 1 && ends_in_short_syllable(word) {
        word.push('e');
    }
}

/// Step 2.
fn shorten_double_suffix(word: &mut String) {
    apply_first_match(word, &[("alli", "al")]);
    if word.ends_with("logi") {
        // The "l" counts as part of the stem, so that "geology" goes the way of "archaeology".
        apply_first_match(word, &[("ogi", "og")]);
    } else {
        apply_first_match(word, DOUBLE_SUFFIXES);
    }
}

/// Step 4.
fn strip_last_suffix(word: &mut String) {
    let Some(stem) = LAST_SUFFIXES.iter().find_map(|suffix| word.strip_suffix(suffix)) else { return };
    if measure(stem) > 1 && (!word.ends_with("ion") || stem.ends_with(['s', 't'])) {
        word.truncate(stem.len());
    }
}

/// Step 5.
fn tidy_ending(word: &mut String) {
    if let Some(stem) = word.strip_suffix('e')
        && measure(stem) > usize::from(ends_in_short_syllable(stem))
    {
        word.pop();
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

/// Only the first suffix that matches is tried, and it must leave a stem of at least one syllable.
fn apply_first_match(word: &mut String, rules: &[Rule]) {
    if let Some((suffix, replacement)) = rules.iter().find(|(suffix, _)| word.ends_with(suffix))
        && measure(&word[..word.len() - suffix.len()]) > 0
    {
        replace_end(word, suffix.len(), replacement);
    }
}

fn replace_end(word: &mut String, length: usize, replacement: &str) {
    word.replace_range(word.len() - length.., replacement);
}

/// For each letter, whether it is a consonant. "y" is one unless it follows one.
fn consonants(word: &str) -> impl Iterator<Item = bool> {
    word.bytes().scan(false, |consonant, letter| {
        *consonant = if letter == b'y' { !*consonant } else { !b"aeiou".contains(&letter) };
        Some(*consonant)
    })
}

/// Porter's m: how often a consonant follows a vowel.
fn measure(word: &str) -> usize {
    consonants(word).zip(consonants(word).skip(1)).filter(|&pair| pair == (false, true)).count()
}

fn ends_in_consonant(word: &str) -> bool {
    consonants(word).last() == Some(true)
}

fn ends_in_short_syllable(word: &str) -> bool {
    match word.len() {
        0 | 1 => false,
        2 => consonants(word).eq([false, true]),
        length => {
            consonants(word).skip(length - 3).eq([true, false, true]) && !word.ends_with(['w', 'x', 'y'])
        }
    }
}
