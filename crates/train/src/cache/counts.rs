//! Exact word counts in bounded memory.

use gistr_text::stable_hash;
use rustc_hash::FxHashMap;

use super::{Cache, Stored, Table};
use crate::{Error, OnEvent};

/// Counts go to disk once memory has about this many words.
const MAX_WORDS: usize = if cfg!(test) { 4 } else { 400_000 };

type Counts = FxHashMap<String, u64>;

/// How often each word of a corpus occurs.
pub struct WordCounts {
    /// Partial counts, in which a word may come several times.
    spilled: Table<(String, u64)>,
    rest: Counts,
}

impl WordCounts {
    /// Counts the words that `words_of` passes on for each chunk of `records`.
    pub fn new<T: Stored>(
        cache: &Cache,
        records: impl Iterator<Item = Result<(T, usize), Error>>,
        on_event: OnEvent<'_>,
        words_of: impl Fn(Vec<T>, &mut dyn FnMut(&str)),
    ) -> Result<Self, Error> {
        let (spilled, rest) = cache.table::<_, Counts>("counts", on_event, |pass| {
            pass.consume("counting words", records, |pass, chunk| {
                words_of(chunk, &mut |word| match pass.state.get_mut(word) {
                    Some(count) => *count += 1,
                    None => _ = pass.state.insert(word.to_owned(), 1),
                });
                if pass.state.len() > MAX_WORDS {
                    std::mem::take(&mut pass.state).into_iter().try_for_each(|entry| pass.push(&entry, 0))?;
                }
                Ok(true)
            })
        })?;
        Ok(Self { spilled, rest })
    }

    /// Calls `visit` with each word at least once, and each time with a part of its count.
    pub fn for_each(&self, mut visit: impl FnMut(&str, u64)) -> Result<(), Error> {
        self.rest.iter().for_each(|(word, count)| visit(word, *count));
        self.spilled.scan(|entries| entries.for_each(|(word, count)| visit(&word, count)))
    }

    /// Returns the `limit` most frequent words with their counts, in that order. A tie goes to the word that sorts first.
    pub fn most_frequent(&self, limit: usize) -> Result<Vec<(String, u64)>, Error> {
        // Each part of the words is summed in a scan of its own.
        let (parts, mut best) = ((1 + self.spilled.len() / MAX_WORDS) as u64, Vec::new());
        for part in 0..parts {
            let mut totals = Counts::default();
            self.for_each(|word, count| {
                if stable_hash(word.bytes()) % parts == part {
                    *totals.entry(word.to_owned()).or_default() += count;
                }
            })?;
            best.extend(totals);
            best.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
            best.truncate(limit);
        }
        Ok(best)
    }
}
