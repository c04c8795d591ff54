//! `gistr prepare sentences` and `paragraphs`: any corpus in the form of Komatsuzaki 2018.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use gistr_corpus::ReadOptions;
use gistr_text::stable_hash;
use gistr_train::cache::{CACHE_FOLDER, Cache, Pass, Table};
use gistr_train::data::lines;
use gistr_train::data::texts::{self, Text};
use gistr_train::files::StagedFile;
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::architectures::language::MAX_LINE_WORDS;
use gistr_trainable::text::UNKNOWN_WORD;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

const FILES: [&str; 4] = ["train.txt", "valid.txt", "test.txt", "vocabulary.txt"];
/// The default sizes of valid and test, as `(n, max)`: one line in `n`, and at most `max` lines.
const DEFAULT_HELD_OUT: [(usize, usize); 2] = [(30, 5000), (15, 10_000)];

/// The maximum number of sentences in a paragraph. The longest paragraph sets the size of every plan.
const MAX_SENTENCES: usize = 8;

/// The settings for preparing a corpus of sentences or paragraphs.
#[derive(Clone, Debug)]
pub struct Preparation {
    /// Files of rows, documents, and folders of either.
    pub inputs: Vec<PathBuf>,
    /// The options for reading rows.
    pub read_options: ReadOptions,
    /// The folder to make.
    pub out: PathBuf,
    /// Whether a line is several sentences.
    pub paragraphs: bool,
    /// Whether each line of a text file is a sentence already.
    pub is_split: bool,
    /// The allowed numbers of tokens in a line.
    pub lengths: RangeInclusive<usize>,
    /// The vocabulary size. Rarer words become the unknown token.
    pub vocabulary: usize,
    /// The numbers of lines for valid and for test, or `None` for the default.
    pub held_out: [Option<usize>; 2],
    /// The random seed of the splits.
    pub seed: u64,
    /// Whether existing files may be replaced.
    pub overwrite: bool,
    /// The number of threads.
    pub threads: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Reading {
    /// The number of sentences in all files so far, and at the start of this one.
    sentences: usize,
    before_file: usize,
    /// The paragraph that the next chunk of lines may continue.
    open: String,
}

impl Preparation {
    /// Writes the folder, and reports its statistics to `on_event`.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<(), Error> {
        self.check()?;
        let settings = format!(
            "{:?}",
            (&self.read_options, self.paragraphs, self.is_split, &self.lengths, self.held_out, self.seed)
        );
        crate::paths::with_cache(&self.out, &self.inputs, &settings, self.threads, |cache| {
            self.write(cache, on_event)
        })
    }

    fn write(&self, cache: &Cache, on_event: OnEvent<'_>) -> Result<(), Error> {
        let (found, Reading { sentences, .. }) = cache.table("lines", on_event, |pass| self.read(pass))?;
        on_event(Event::Status("shuffling"));
        let splits = self.split(&found, sentences)?;
        let train =
            splits[0].iter().map(|&index| found.get(index as usize).map(|line: String| (line.len(), line)));
        let counts = lines::counts(cache, train.map(|line| line.map(|(size, line)| (line, size))), on_event)?;
        let words = Vec::from_iter(counts.most_frequent(self.vocabulary)?.into_iter().map(|(word, _)| word));
        let known = FxHashSet::from_iter(words.iter().map(String::as_str));

        let (mut staged, mut seen, mut sizes) = (Vec::new(), Seen::default(), [0; 3]);
        let (mut tokens, mut unknown) = (0.0, 0.0);
        for (split, indices) in (0..).zip(splits) {
            on_event(Event::Status(&format!("writing {}", FILES[usize::from(split)])));
            staged.push(StagedFile::with(&self.out, FILES[usize::from(split)], |file| {
                for index in indices {
                    let line = replace_unknown(&found.get(index as usize).map_err(io::Error::other)?, &known);
                    if seen.admits(&line, split) {
                        sizes[usize::from(split)] += 1;
                        for token in line.split_whitespace().filter(|_| split == 0) {
                            (tokens, unknown) = (tokens + 1.0, unknown + f64::from(token == UNKNOWN_WORD));
                        }
                        writeln!(file, "{line}")?;
                    }
                }
                Ok(())
            })?);
        }
        staged.push(StagedFile::with(&self.out, FILES[3], |file| {
            words.iter().try_for_each(|word| writeln!(file, "{word}"))
        })?);
        staged.into_iter().try_for_each(StagedFile::commit)?;
        let [train, valid, test]: [usize; 3] = sizes;
        on_event(Event::Note(&format!(
            "{sentences} sentences gave {train} train, {valid} valid and {test} test lines, with {} words; a train line has {:.1} tokens, {:.1}% of them {UNKNOWN_WORD}",
            words.len(),
            tokens / train as f64,
            100.0 * unknown / tokens
        )));
        Ok(())
    }

    fn check(&self) -> Result<(), Error> {
        let (min, max) = (self.lengths.start(), self.lengths.end());
        if min > max || *max > MAX_LINE_WORDS {
            return Err(Error::usage(format!(
                "--min-words is {min} and --max-words {max}; the second must be from the first to {MAX_LINE_WORDS}"
            )));
        }
        crate::paths::check_paths(&self.inputs, &self.out, &FILES, self.overwrite)
    }

    /// Stores the lines of an allowed length.
    fn read(&self, pass: &mut Pass<'_, String, Reading>) -> Result<(), Error> {
        let outputs = [&FILES[..], &[CACHE_FOLDER]]
            .concat()
            .into_iter()
            .flat_map(|name| self.out.join(name).canonicalize());
        let outputs = Vec::from_iter(outputs);
        let is_output = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|path| outputs.iter().any(|output| path.starts_with(output)))
        };
        let files = self.inputs.iter().flat_map(|input| -> Box<dyn Iterator<Item = _>> {
            if !input.is_dir() {
                return Box::new(std::iter::once((Ok(input.clone()), false)));
            }
            let files = gistr_corpus::files_under(input).filter(|path| !path.as_ref().is_ok_and(is_output));
            Box::new(files.map(|path| (path.map_err(Error::from), true)))
        });
        pass.each_file(files, |pass, (path, is_in_folder)| {
            match path.and_then(|path| self.read_file(pass, &path)) {
                Err(error) if is_in_folder && !matches!(error, Error::Write { .. }) => {
                    pass.report(Event::BadRow(&error.to_string()));
                    Ok(())
                }
                result => result,
            }
        })
    }

    fn read_file(&self, pass: &mut Pass<'_, String, Reading>, path: &Path) -> Result<(), Error> {
        let items = texts::open(path, &self.read_options, self.is_split.then_some(usize::MAX))?;
        let is_lines = self.is_split && !gistr_corpus::has_rows_extension(path);
        pass.consume(&format!("reading {}", path.display()), items, |pass, chunk| {
            let mut texts = Vec::new();
            for read in texts::tokenize_all(chunk, path) {
                read.map_or_else(|cause| pass.report(Event::BadRow(&cause)), |read| texts.extend(read));
            }
            // Lines that follow each other are one text, so that they can be joined into paragraphs.
            for text in if is_lines { vec![texts.concat()] } else { texts } {
                pass.state.sentences += text.iter().map(Vec::len).sum::<usize>();
                let mut lines = match self.paragraphs {
                    true => runs(std::mem::take(&mut pass.state.open), text, &self.lengths),
                    false => text.concat(),
                };
                if self.paragraphs && is_lines {
                    pass.state.open = lines.pop().unwrap_or_default();
                }
                lines.iter().try_for_each(|line| self.keep(pass, line))?;
            }
            Ok(true)
        })?;
        let last = std::mem::take(&mut pass.state.open);
        self.keep(pass, &last)?;
        if std::mem::replace(&mut pass.state.before_file, pass.state.sentences) == pass.state.sentences
            && is_lines
        {
            return Err(Error::file(path, "it has no line that can be used"));
        }
        Ok(())
    }

    fn keep(&self, pass: &mut Pass<'_, String, Reading>, line: &String) -> Result<(), Error> {
        let is_wanted = self.lengths.contains(&lines::length(line)) && line.contains('\t') == self.paragraphs;
        if is_wanted { pass.push(line, 0) } else { Ok(()) }
    }

    /// Shuffles the distinct lines, and returns the indices of train, valid and test.
    fn split(&self, found: &Table<String>, sentences: usize) -> Result<[Vec<u32>; 3], Error> {
        let key = |line: String| {
            (stable_hash(self.seed.to_le_bytes().into_iter().chain(line.bytes())), line.len() as u32)
        };
        let mut keys = found.scan(|lines| {
            Vec::from_iter(lines.map(key).zip(0u32..).map(|((hash, size), at)| (hash, size, at)))
        })?;
        keys.sort_unstable();
        keys.dedup_by_key(|(hash, size, _)| (*hash, *size));
        let mut train = Vec::from_iter(keys.iter().map(|(.., index)| *index));
        let sizes = [0, 1].map(|index| {
            self.held_out[index]
                .unwrap_or((train.len() / DEFAULT_HELD_OUT[index].0).clamp(1, DEFAULT_HELD_OUT[index].1))
        });
        if train.len() <= sizes[0].saturating_add(sizes[1]) {
            let cause = format!(
                "{sentences} sentences gave {} different lines of {} to {} tokens, and valid and test take {} and {}; give more text, or change --min-words and --max-words",
                train.len(),
                self.lengths.start(),
                self.lengths.end(),
                sizes[0],
                sizes[1]
            );
            return Err(Error::file(&self.inputs[0], cause));
        }
        let [valid, test] = sizes.map(|size| train.split_off(train.len() - size));
        Ok([train, valid, test])
    }
}

/// Groups sentences into lines. A line ends where the next sentence would not fit, or at the end of a paragraph once it
/// is long enough, so the one-sentence paragraphs of news are joined. The first line continues `open`.
fn runs(open: String, text: Text, lengths: &RangeInclusive<usize>) -> Vec<String> {
    let mut runs = vec![open];
    for paragraph in text {
        for (index, sentence) in paragraph.into_iter().enumerate() {
            let current = runs.pop().unwrap_or_default();
            let (length, added) = (lines::length(&current), 1 + lines::length(&sentence));
            let is_done = index == 0 && current.contains('\t') && length >= *lengths.start();
            if current.is_empty()
                || is_done
                || length + added > *lengths.end()
                || current.split('\t').count() == MAX_SENTENCES
            {
                runs.extend([current, sentence]);
            } else {
                runs.push(current + "\t" + &sentence);
            }
        }
    }
    runs
}

fn replace_unknown(line: &str, known: &FxHashSet<&str>) -> String {
    let replace_in = |text: &str| {
        Vec::from_iter(text.split(' ').map(|word| if known.contains(word) { word } else { UNKNOWN_WORD }))
            .join(" ")
    };
    Vec::from_iter(line.split('\t').map(replace_in)).join("\t")
}

/// The hashes of what has been written. Closing the vocabulary makes lines equal that were not, so this comes after it.
#[derive(Default)]
struct Seen {
    /// The split of each sentence.
    owners: FxHashMap<u64, u8>,
    /// The lines of several sentences.
    paragraphs: FxHashSet<u64>,
}

impl Seen {
    /// Whether `line` repeats no other line, and has no sentence of an earlier split.
    fn admits(&mut self, line: &str, split: u8) -> bool {
        let sentences = line.split('\t').map(|sentence| stable_hash(sentence.bytes()));
        if sentences.clone().any(|sentence| self.owners.get(&sentence).is_some_and(|&owner| owner != split)) {
            return false;
        }
        if !line.contains('\t') {
            return self.owners.insert(stable_hash(line.bytes()), split).is_none();
        }
        self.owners.extend(sentences.map(|sentence| (sentence, split)));
        self.paragraphs.insert(stable_hash(line.bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paragraphs(text: Text, lengths: &RangeInclusive<usize>) -> Vec<String> {
        runs(String::new(), text, lengths).into_iter().filter(|run| run.contains('\t')).collect()
    }

    #[test]
    fn short_paragraphs_are_joined_and_long_ones_cut() {
        let text = ["a b", "c d", "e f|g h|i j|k l|m n", "o p q r s t u v w"]
            .map(|text| text.split('|').map(str::to_owned).collect());
        assert_eq!(paragraphs(text.into(), &(4..=8)), ["a b\tc d", "e f\tg h\ti j", "k l\tm n"]);
    }

    #[test]
    fn a_paragraph_of_many_short_sentences_is_cut() {
        let runs = paragraphs(vec![vec!["no".to_owned(); 11]], &(1..=100));
        assert!(runs.iter().map(|run| run.split('\t').count()).eq([8, 3]));
    }

    #[test]
    fn no_sentence_stays_in_two_splits() {
        let (mut seen, given) =
            (Seen::default(), [&["a\tb", "a\tb", "b\tc"][..], &["c\td", "e\tf"], &["f", "d", "d"]]);
        let splits = [0, 1, 2].map(|split| {
            Vec::from_iter(given[usize::from(split)].iter().copied().filter(|line| seen.admits(line, split)))
        });
        assert_eq!(splits, [&["a\tb", "b\tc"][..], &["e\tf"], &["d"]]);
    }
}
