//! Reads the tokenized lines that language models train on. A line is a sentence, or a paragraph with tabs between its
//! sentences.

use std::path::{Path, PathBuf};

use gistr_corpus::ReadOptions;
use gistr_text::stable_hash;
use gistr_trainable::architectures::language::MAX_LINE_WORDS;
use gistr_trainable::text::UNKNOWN_WORD;

use super::texts::{self, Item};
pub use super::tokenizing::tokenize;
use crate::cache::{Cache, Table, WordCounts, next_chunk};
use crate::{Error, Event, OnEvent};

/// Reads the first `limit` lines of each file into memory, with spaces between the tokens. A file of rows gives its
/// sentences.
pub fn read(
    paths: &[impl AsRef<Path>],
    read_options: &ReadOptions,
    limit: usize,
    on_event: OnEvent<'_>,
) -> Result<Vec<String>, Error> {
    let mut all = Vec::new();
    for_each(paths, read_options, limit, on_event, |line| all.push(line))?;
    Ok(all)
}

/// Calls `visit` with each line that [`read`] would return.
pub fn for_each(
    paths: &[impl AsRef<Path>],
    read_options: &ReadOptions,
    limit: usize,
    on_event: OnEvent<'_>,
    mut visit: impl FnMut(String),
) -> Result<(), Error> {
    for path in paths.iter().map(AsRef::as_ref) {
        on_event(Event::Status(&format!("reading {}", path.display())));
        let (mut items, mut seen, mut kept) = (open(path, read_options, limit)?, 0, 0);
        while seen < limit
            && let chunk = next_chunk(&mut items)?
            && !chunk.is_empty()
        {
            for line in lines_of(chunk, path, &mut seen, limit) {
                kept += usize::from(line.is_ok());
                line.map_or_else(|cause| on_event(Event::BadRow(&cause)), &mut visit);
            }
        }
        check_not_empty(path, kept)?;
    }
    Ok(())
}

/// Like [`read`], but puts the lines into the cache.
pub(crate) fn store(
    cache: &Cache,
    paths: &[PathBuf],
    read_options: &ReadOptions,
    limit: usize,
    on_event: OnEvent<'_>,
) -> Result<Table<String>, Error> {
    let stored = cache.table::<String, usize>("lines", on_event, |pass| {
        pass.each_file(paths, |pass, path| {
            let status = format!("reading {}", path.display());
            pass.consume(&status, open(path, read_options, limit)?, |pass, chunk| {
                for line in lines_of(chunk, path, &mut pass.state, limit) {
                    match line {
                        Ok(line) => pass.push(&line, 0)?,
                        Err(cause) => pass.report(Event::BadRow(&cause)),
                    }
                }
                Ok(pass.state < limit)
            })?;
            pass.state = 0;
            check_not_empty(path, pass.records_of_file())
        })
    });
    Ok(stored?.0)
}

fn open(path: &Path, read_options: &ReadOptions, limit: usize) -> Result<texts::Items, Error> {
    if path.is_dir() {
        return Err(Error::file(
            path,
            "it is a folder; name a file of sentences in it, or make one with `gistr prepare sentences`",
        ));
    }
    texts::open(path, read_options, Some(limit))
}

fn check_not_empty(path: &Path, lines: usize) -> Result<(), Error> {
    let cause = "it has no line that can be used; give a sentence a line, as `gistr prepare sentences` does";
    if lines == 0 { Err(Error::file(path, cause)) } else { Ok(()) }
}

/// Returns each line of a chunk, or why it is left out, until `seen` has reached `limit`.
fn lines_of(chunk: Vec<Item>, path: &Path, seen: &mut usize, limit: usize) -> Vec<Result<String, String>> {
    let (numbers, mut lines) = (Vec::from_iter(chunk.iter().map(Item::line_number)), Vec::new());
    for (texts, number) in texts::tokenize_all(chunk, path).into_iter().zip(numbers) {
        let sentences = match texts {
            _ if *seen == limit => break,
            Ok(texts) => Vec::from_iter(texts.into_iter().flatten().flatten()),
            Err(cause) => {
                lines.push(Err(cause));
                continue;
            }
        };
        let own = if number.is_some() { vec![sentences.join("\t")] } else { sentences };
        for line in own.into_iter().take(limit - *seen) {
            *seen += 1;
            lines.extend((!line.is_empty()).then(|| checked(line, path, number.unwrap_or(*seen))));
        }
    }
    lines
}

/// Fails if a line is longer than a model can read.
fn checked(line: String, path: &Path, number: usize) -> Result<String, String> {
    match length(&line) {
        ..=MAX_LINE_WORDS => Ok(line),
        count => Err(format!(
            "{}, line {number}: it has {count} tokens, and the most is {MAX_LINE_WORDS}; `gistr prepare` cuts text into lines",
            path.display()
        )),
    }
}

/// Returns the number of tokens in a line. A break between sentences counts as one.
pub fn length(line: &str) -> usize {
    line.split_whitespace().count() + line.matches('\t').count()
}

/// Counts each token of `lines`, except for the unknown-word token.
pub fn counts(
    cache: &Cache,
    lines: impl Iterator<Item = Result<(String, usize), Error>>,
    on_event: OnEvent<'_>,
) -> Result<WordCounts, Error> {
    WordCounts::new(cache, lines, on_event, |lines, count| {
        lines
            .iter()
            .flat_map(|line| line.split_whitespace())
            .filter(|&token| token != UNKNOWN_WORD)
            .for_each(count);
    })
}

/// A hash of the lines. Checkpoints store it, so its definition must not change.
pub fn digest(lines: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut count = 0;
    let lines = lines.into_iter().inspect(|_| count += 1);
    let hash = stable_hash(lines.flat_map(|line| line.into().into_bytes().into_iter().chain([0xFF])));
    format!("{count} lines, hash {hash:016x}")
}
