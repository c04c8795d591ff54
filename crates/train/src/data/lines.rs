//! Lines of tokens, which language models learn from: a sentence a line, or a paragraph with tabs between its sentences.

use std::path::Path;

use gistr_corpus::ReadOptions;
use gistr_formats::Format;
use gistr_text::stable_hash;
use gistr_trainable::architectures::language::LONGEST_LINE;
use gistr_trainable::text::{UNKNOWN_WORD, Vocabulary, words};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::data::texts;
use crate::{Error, Event, Tell};

/// How a file was tokenized is told by this many lines.
const SAMPLE: usize = 2000;
/// The most bytes of a file, once it is unpacked.
const LARGEST_FILE: usize = u32::MAX as usize;

/// The first `most` lines of each file, with spaces between their tokens. A file of rows gives its sentences.
pub fn read(
    paths: &[impl AsRef<Path>],
    reading: &ReadOptions,
    most: usize,
    tell: Tell<'_>,
) -> Result<Vec<String>, Error> {
    let mut all = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        tell(Event::Doing(&format!("reading {}", path.display())));
        let before = all.len();
        for (number, line) in numbered(path, reading, most, tell)? {
            match length(&line) {
                0 => {}
                1..=LONGEST_LINE => all.push(line),
                count => tell(Event::BadRow(&format!(
                    "{}, line {number}: it has {count} tokens, and the most is {LONGEST_LINE}; `gistr prepare` cuts text into lines",
                    path.display()
                ))),
            }
        }
        if all.len() == before {
            return Err(Error::file(
                path,
                "it has no line that can be used; give a sentence a line, as `gistr prepare sentences` does",
            ));
        }
    }
    Ok(all)
}

fn numbered(
    path: &Path,
    reading: &ReadOptions,
    most: usize,
    tell: Tell<'_>,
) -> Result<Vec<(usize, String)>, Error> {
    if texts::is_rows(path) {
        let mut sentences = Vec::new();
        texts::read(path, reading, tell, &mut |text| {
            sentences.extend(text.into_iter().flatten());
            sentences.len() < most
        })?;
        return Ok((1..).zip(sentences).take(most).collect());
    }
    if path.is_dir() {
        return Err(Error::file(
            path,
            "it is a folder; name a file of sentences in it, or make one with `gistr prepare sentences`",
        ));
    }
    let options = gistr_formats::ReadOptions {
        format: Some(Format::Text),
        max_bytes: LARGEST_FILE,
        ..Default::default()
    };
    let text = match path.as_os_str() == "-" {
        true => gistr_formats::read_stream(std::io::stdin().lock(), None, &options),
        false => gistr_formats::read_file(path, &options),
    };
    let text = text.map_err(|error| Error::file(path, error))?.text.replace("\r\n", "\n");
    let lines = (1..).zip(text.trim_start_matches('\u{FEFF}').split(['\n', '\r']));
    let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !line.trim().is_empty()).take(most).collect();
    let respell = spelling(&Vec::from_iter(lines.iter().take(SAMPLE).map(|(_, line)| *line)));
    let respelled = |(number, line): (usize, &str)| {
        (
            number,
            Vec::from_iter(line.split('\t').map(respell).filter(|sentence| !sentence.is_empty())).join("\t"),
        )
    };
    Ok(lines.into_par_iter().map(respelled).collect())
}

/// Tokenized text is taken as it is, so that its counts are its makers'.
fn spelling(lines: &[&str]) -> fn(&str) -> String {
    let touches = |line: &&&str| {
        let last =
            line.split_whitespace().next_back().filter(|&last| last != UNKNOWN_WORD).unwrap_or_default();
        let is_glued =
            |token: &str| token.contains(char::is_alphanumeric) && token.ends_with([',', ';', ':', '!', '?']);
        last.contains(char::is_alphanumeric) && words(last).len() > 1 || line.split_whitespace().any(is_glued)
    };
    let stands_free = |line: &&&str| line.split_whitespace().any(|token| [",", ".", "。"].contains(&token));
    let count = |token: &str| lines.iter().filter(|line| line.contains(token)).count();
    if lines.iter().filter(touches).count() > lines.iter().filter(stands_free).count() {
        tokenize
    } else if count(" ' s ") > 10 * count(" 's ") {
        mend
    } else {
        |sentence| Vec::from_iter(sentence.split_whitespace()).join(" ").to_lowercase()
    }
}

/// In lower case, with each mark and each ending such as `n't` a token.
pub fn tokenize(sentence: &str) -> String {
    let keys = |part| Vec::from_iter(words(part).into_iter().map(|word| word.key)).join(" ");
    let tokens = Vec::from_iter(sentence.split(UNKNOWN_WORD).map(keys)).join(&format!(" {UNKNOWN_WORD} "));
    Vec::from_iter(tokens.split_whitespace()).join(" ")
}

/// For text that was cut at every mark, as in `didn ' t`, `U . S .` and `1 , 600`.
fn mend(sentence: &str) -> String {
    let lower = sentence.to_lowercase();
    let (tokens, mut mended) = (Vec::from_iter(lower.split_whitespace()), Vec::<String>::new());
    let is_letter = |token: &str| token.len() == 1 && token.starts_with(char::is_alphabetic);
    let is_digit = |c: char| c.is_ascii_digit();
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let follows_number = mended.last().is_some_and(|last| last.ends_with(is_digit));
        let (used, joined) = match *rest {
            [word, "'", "t", ..] | [word, "'", "s" | "re" | "ve" | "ll" | "d" | "m", ..]
                if word.ends_with(char::is_alphanumeric) =>
            {
                (3, tokenize(&rest[..3].concat()))
            }
            [a, ".", b, ".", ..] if is_letter(a) && is_letter(b) => (4, rest[..4].concat()),
            [mark @ ("," | "."), digits, ..]
                if follows_number && digits.starts_with(is_digit) && (mark == "." || digits.len() == 3) =>
            {
                (2, mended.pop().unwrap_or_default() + mark + digits)
            }
            _ => (1, tokenize(first)),
        };
        mended.extend((!joined.is_empty()).then_some(joined));
        rest = &rest[used..];
    }
    mended.join(" ")
}

/// Its tokens, counting the breaks between its sentences.
pub fn length(line: &str) -> usize {
    line.split_whitespace().count() + line.matches('\t').count()
}

/// Each token but the unknown one, with its count.
pub fn counts<'a>(lines: impl IntoIterator<Item = &'a String>) -> FxHashMap<&'a str, u64> {
    let mut counts = FxHashMap::default();
    lines
        .into_iter()
        .flat_map(|line| line.split_whitespace())
        .for_each(|token| *counts.entry(token).or_default() += 1);
    counts.remove(UNKNOWN_WORD);
    counts
}

pub fn vocabulary(lines: &[String], most: usize) -> Vocabulary {
    Vocabulary::of_counts(counts(lines).into_iter().map(|(token, count)| (token.to_owned(), count)), most)
}

/// Differs if the lines do. A stored checkpoint holds it, so it must not change.
pub fn digest(lines: &[String]) -> String {
    format!(
        "{} lines, hash {:016x}",
        lines.len(),
        stable_hash(lines.iter().flat_map(|line| line.bytes().chain([0xFF])))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_and_over_cut_text_are_respelled_and_tokenized_text_is_not() {
        let respelled = |line| spelling(&[line])(line);
        let expected = "voss 's <unk> did n't sail , \" she said .";
        assert_eq!(respelled("Voss’s <unk> didn't sail,\" she said."), expected);
        assert_eq!(respelled("Voss ' s <unk> didn ' t sail ,\" she said ."), expected);
        assert_eq!(respelled("U . S . fleet ' s 1 , 600 , 2 . 5 ."), "u.s. fleet 's 1,600 , 2.5 .");
        assert_eq!(respelled("Road shut, ferry late"), "road shut , ferry late");
        assert_eq!(respelled("The  u.s. fleet -- or <unk>"), "the u.s. fleet -- or <unk>");
    }
}
