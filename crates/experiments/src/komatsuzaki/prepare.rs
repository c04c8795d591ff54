//! `gistr prepare sentences` and `paragraphs`: any corpus in the form of Komatsuzaki 2018.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use gistr_corpus::ReadOptions;
use gistr_text::stable_hash;
use gistr_train::data::lines;
use gistr_train::data::texts::{self, Text};
use gistr_train::files::{StagedFile, lock};
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::architectures::language::MAX_LINE_WORDS;
use gistr_trainable::text::UNKNOWN_WORD;
use rustc_hash::{FxHashMap, FxHashSet};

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

impl Preparation {
    /// Writes the folder, and reports its statistics to `on_event`.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<(), Error> {
        self.check()?;
        let (found, sentences) = with_thread_pool(self.threads, || self.read(on_event))?;
        let mut splits = self.split(found, sentences)?;
        let mut counts = Vec::from_iter(lines::counts(&splits[0]));
        counts.sort_unstable_by(|a, b| (b.1, a.0).cmp(&(a.1, b.0)));
        let words = Vec::from_iter(counts.into_iter().take(self.vocabulary).map(|(word, _)| word.to_owned()));
        let known = FxHashSet::from_iter(words.iter().map(String::as_str));
        splits.iter_mut().flatten().for_each(|line| *line = replace_unknown(line, &known));
        deduplicate(&mut splits);

        let _lock = lock(&self.out)?;
        let stage = |(name, lines): (&str, &Vec<String>)| {
            StagedFile::new(
                &self.out,
                name,
                Ok::<_, Error>(String::from_iter(lines.iter().flat_map(|line| [line, "\n"]))),
            )
        };
        let staged: Result<Vec<_>, _> =
            FILES.into_iter().zip(splits.iter().chain([&words])).map(stage).collect();
        staged?.into_iter().try_for_each(StagedFile::commit)?;
        let tokens = splits[0].iter().flat_map(|line| line.split_whitespace());
        let (unknown, tokens) =
            (tokens.clone().filter(|&token| token == UNKNOWN_WORD).count() as f64, tokens.count() as f64);
        let [train, valid, test] = splits.each_ref().map(Vec::len);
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

    /// Returns the distinct lines of an allowed length, and the total number of sentences.
    fn read(&self, on_event: OnEvent<'_>) -> Result<(FxHashSet<String>, usize), Error> {
        let (mut found, mut sentences) = (FxHashSet::default(), 0);
        let mut take = |text: Text| {
            sentences += text.iter().map(Vec::len).sum::<usize>();
            let lines = if self.paragraphs { paragraphs(text, &self.lengths) } else { text.concat() };
            found.extend(lines.into_iter().filter(|line| self.lengths.contains(&lines::length(line))));
            true
        };
        let mut read = |path: &Path, on_event: OnEvent<'_>| {
            if self.is_split && !gistr_corpus::has_rows_extension(path) {
                let lines = lines::read(&[path], &self.read_options, usize::MAX, on_event)?;
                take(lines.iter().map(|line| line.split('\t').map(str::to_owned).collect()).collect());
                return Ok(());
            }
            texts::read(path, &self.read_options, on_event, &mut take)
        };
        let outputs = FILES.map(|name| self.out.join(name).canonicalize().ok());
        for input in &self.inputs {
            if !input.is_dir() {
                read(input, on_event)?;
                continue;
            }
            let is_output =
                |path: &PathBuf| path.canonicalize().is_ok_and(|path| outputs.contains(&Some(path)));
            for path in gistr_corpus::files_under(input).filter(|path| !path.as_ref().is_ok_and(is_output)) {
                if let Err(error) = path.map_err(Error::from).and_then(|path| read(&path, on_event)) {
                    on_event(Event::BadRow(&error.to_string()));
                }
            }
        }
        Ok((found, sentences))
    }

    /// Shuffles the lines, and splits them into train, valid and test.
    fn split(&self, found: FxHashSet<String>, sentences: usize) -> Result<[Vec<String>; 3], Error> {
        let mut train = Vec::from_iter(found);
        train.sort_by_cached_key(|line| {
            (stable_hash(self.seed.to_le_bytes().into_iter().chain(line.bytes())), line.len())
        });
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
/// is long enough, so the one-sentence paragraphs of news are joined.
fn paragraphs(text: Text, lengths: &RangeInclusive<usize>) -> Vec<String> {
    let mut runs = vec![String::new()];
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
    runs.retain(|run| run.contains('\t'));
    runs
}

fn replace_unknown(line: &str, known: &FxHashSet<&str>) -> String {
    let replace_in = |text: &str| {
        Vec::from_iter(text.split(' ').map(|word| if known.contains(word) { word } else { UNKNOWN_WORD }))
            .join(" ")
    };
    Vec::from_iter(line.split('\t').map(replace_in)).join("\t")
}

/// Drops each line that repeats another, or has a sentence of an earlier split. Closing the vocabulary makes new such
/// lines, so this comes after it.
fn deduplicate(splits: &mut [Vec<String>; 3]) {
    let (mut owners, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for (split, lines) in splits.iter_mut().enumerate() {
        lines.retain(|line| {
            let sentences = line.split('\t').map(|sentence| stable_hash(sentence.bytes()));
            let is_unshared =
                sentences.clone().all(|sentence| owners.get(&sentence).is_none_or(|&owner| owner == split));
            owners.extend(sentences.filter(|_| is_unshared).map(|sentence| (sentence, split)));
            is_unshared && seen.insert(stable_hash(line.bytes()))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let mut splits = [&["a\tb", "a\tb", "b\tc"][..], &["c\td", "e\tf"], &["f", "d"]]
            .map(|lines| Vec::from_iter(lines.iter().map(|&line| line.to_owned())));
        deduplicate(&mut splits);
        assert_eq!(splits, [&["a\tb", "b\tc"][..], &["e\tf"], &["d"]]);
    }
}
