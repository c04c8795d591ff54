//! Reads the tokenized lines that language models train on. A line is a sentence, or a paragraph with tabs between its
//! sentences.

use std::path::Path;

use gistr_corpus::ReadOptions;
use gistr_formats::Format;
use gistr_text::stable_hash;
use gistr_trainable::architectures::language::MAX_LINE_WORDS;
use gistr_trainable::text::{UNKNOWN_WORD, Vocabulary, words};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::data::texts;
use crate::{Error, Event, OnEvent};

/// The number of lines that are sampled to detect how a file was tokenized.
const SAMPLE_LINES: usize = 2000;
/// The maximum size of a file in bytes, after decompression.
const MAX_FILE_BYTES: usize = u32::MAX as usize;

/// Reads the first `limit` lines of each file, with spaces between the tokens. A file of rows gives its sentences.
pub fn read(
    paths: &[impl AsRef<Path>],
    read_options: &ReadOptions,
    limit: usize,
    on_event: OnEvent<'_>,
) -> Result<Vec<String>, Error> {
    let mut all = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        on_event(Event::Status(&format!("reading {}", path.display())));
        let before = all.len();
        for (number, line) in numbered_lines(path, read_options, limit, on_event)? {
            match length(&line) {
                0 => {}
                1..=MAX_LINE_WORDS => all.push(line),
                count => on_event(Event::BadRow(&format!(
                    "{}, line {number}: it has {count} tokens, and the most is {MAX_LINE_WORDS}; `gistr prepare` cuts text into lines",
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

fn numbered_lines(
    path: &Path,
    read_options: &ReadOptions,
    limit: usize,
    on_event: OnEvent<'_>,
) -> Result<Vec<(usize, String)>, Error> {
    if gistr_corpus::has_rows_extension(path) {
        let mut sentences = Vec::new();
        texts::read(path, read_options, on_event, &mut |text| {
            sentences.extend(text.into_iter().flatten());
            sentences.len() < limit
        })?;
        return Ok((1..).zip(sentences).take(limit).collect());
    }
    if path.is_dir() {
        return Err(Error::file(
            path,
            "it is a folder; name a file of sentences in it, or make one with `gistr prepare sentences`",
        ));
    }
    let options = gistr_formats::ReadOptions {
        format: Some(Format::Text),
        max_bytes: MAX_FILE_BYTES,
        ..Default::default()
    };
    let text = match path.as_os_str() == "-" {
        true => gistr_formats::read_stream(std::io::stdin().lock(), None, &options),
        false => gistr_formats::read_file(path, &options),
    };
    let text = text.map_err(|error| Error::file(path, error))?.text.replace("\r\n", "\n");
    let lines = (1..).zip(text.trim_start_matches('\u{FEFF}').split(['\n', '\r']));
    let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !line.trim().is_empty()).take(limit).collect();
    let normalize = normalizer(&Vec::from_iter(lines.iter().take(SAMPLE_LINES).map(|(_, line)| *line)));
    let normalized = |(number, line): (usize, &str)| {
        (
            number,
            Vec::from_iter(line.split('\t').map(normalize).filter(|sentence| !sentence.is_empty()))
                .join("\t"),
        )
    };
    Ok(lines.into_par_iter().map(normalized).collect())
}

/// Chooses how to normalize a file, from a sample of its lines. Text that is already tokenized keeps its tokens, so
/// that token counts match the published ones.
fn normalizer(lines: &[&str]) -> fn(&str) -> String {
    let has_attached_marks = |line: &&&str| {
        let last =
            line.split_whitespace().next_back().filter(|&last| last != UNKNOWN_WORD).unwrap_or_default();
        let ends_with_mark =
            |token: &str| token.contains(char::is_alphanumeric) && token.ends_with([',', ';', ':', '!', '?']);
        last.contains(char::is_alphanumeric) && words(last).len() > 1
            || line.split_whitespace().any(ends_with_mark)
    };
    let has_separate_marks =
        |line: &&&str| line.split_whitespace().any(|token| [",", ".", "。"].contains(&token));
    let count = |token: &str| lines.iter().filter(|line| line.contains(token)).count();
    if lines.iter().filter(has_attached_marks).count() > lines.iter().filter(has_separate_marks).count() {
        tokenize
    } else if count(" ' s ") > 10 * count(" 's ") {
        rejoin
    } else {
        |sentence| Vec::from_iter(sentence.split_whitespace()).join(" ").to_lowercase()
    }
}

/// Lowercases and tokenizes a sentence. Each punctuation mark and each clitic such as `n't` becomes a token.
pub fn tokenize(sentence: &str) -> String {
    let keys = |part| Vec::from_iter(words(part).into_iter().map(|word| word.key)).join(" ");
    let tokens = Vec::from_iter(sentence.split(UNKNOWN_WORD).map(keys)).join(&format!(" {UNKNOWN_WORD} "));
    Vec::from_iter(tokens.split_whitespace()).join(" ")
}

/// Rejoins text that was split at every punctuation mark, as in `didn ' t`, `U . S .` and `1 , 600`.
fn rejoin(sentence: &str) -> String {
    let lower = sentence.to_lowercase();
    let (tokens, mut rejoined) = (Vec::from_iter(lower.split_whitespace()), Vec::<String>::new());
    let is_letter = |token: &str| token.len() == 1 && token.starts_with(char::is_alphabetic);
    let is_digit = |c: char| c.is_ascii_digit();
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let follows_number = rejoined.last().is_some_and(|last| last.ends_with(is_digit));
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
                (2, rejoined.pop().unwrap_or_default() + mark + digits)
            }
            _ => (1, tokenize(first)),
        };
        rejoined.extend((!joined.is_empty()).then_some(joined));
        rest = &rest[used..];
    }
    rejoined.join(" ")
}

/// Returns the number of tokens in a line. A break between sentences counts as one.
pub fn length(line: &str) -> usize {
    line.split_whitespace().count() + line.matches('\t').count()
}

/// Counts each token, except for the unknown-word token.
pub fn counts<'a>(lines: impl IntoIterator<Item = &'a String>) -> FxHashMap<&'a str, u64> {
    let mut counts = FxHashMap::default();
    lines
        .into_iter()
        .flat_map(|line| line.split_whitespace())
        .for_each(|token| *counts.entry(token).or_default() += 1);
    counts.remove(UNKNOWN_WORD);
    counts
}

/// Builds a vocabulary of the `limit` most frequent tokens.
pub(crate) fn vocabulary(lines: &[String], limit: usize) -> Vocabulary {
    Vocabulary::from_counts(counts(lines).into_iter().map(|(token, count)| (token.to_owned(), count)), limit)
}

/// A hash of the lines. Checkpoints store it, so its definition must not change.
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
    fn raw_and_oversplit_text_is_retokenized_and_tokenized_text_is_not() {
        let normalized = |line| normalizer(&[line])(line);
        let expected = "voss 's <unk> did n't sail , \" she said .";
        assert_eq!(normalized("Voss’s <unk> didn't sail,\" she said."), expected);
        assert_eq!(normalized("Voss ' s <unk> didn ' t sail ,\" she said ."), expected);
        assert_eq!(normalized("U . S . fleet ' s 1 , 600 , 2 . 5 ."), "u.s. fleet 's 1,600 , 2.5 .");
        assert_eq!(normalized("Road shut, ferry late"), "road shut , ferry late");
        assert_eq!(normalized("The  u.s. fleet -- or <unk>"), "the u.s. fleet -- or <unk>");
    }
}
