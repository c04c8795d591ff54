//! `gistr prepare wikisum`: articles and their sources, as the rows of Liu et al. 2018.

mod cluster;
mod statistics;
mod topic;

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use gistr_corpus::{ReadOptions, Reader, Record};
use gistr_text::{fold, stable_hash};
use gistr_train::files::{StagedFile, lock};
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, Event, OnEvent};
use rayon::prelude::*;

use self::cluster::Cluster;
use self::statistics::Statistics;
use self::topic::Topic;

const FILES: [&str; 3] = ["test.jsonl", "valid.jsonl", "train.jsonl"];
/// Test and valid each get one title in this many.
const HELD_OUT_DIVISOR: usize = 10;
/// Articles are read this many at a time.
const CHUNK_SIZE: usize = 32;

/// The settings for preparing a WikiSum-style corpus.
#[derive(Clone, Debug)]
pub struct WikisumPreparation {
    /// Folders that have an article each, folders of those, and files of rows.
    pub inputs: Vec<PathBuf>,
    /// The options for reading rows.
    pub read_options: ReadOptions,
    /// The folder to make.
    pub out: PathBuf,
    /// Whether the target is the whole article, and not its lead.
    pub whole_article: bool,
    /// The random seed of the splits.
    pub seed: u64,
    /// Whether existing files may be replaced.
    pub overwrite: bool,
    /// The number of threads.
    pub threads: usize,
}

enum RawTopic {
    Folder(PathBuf),
    Row(Record),
}

impl WikisumPreparation {
    /// Writes the folder, and returns its statistics as Markdown.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        crate::paths::check_paths(&self.inputs, &self.out, &FILES, self.overwrite)?;
        let (existed, _lock) = (self.out.exists(), lock(&self.out)?);
        with_thread_pool(self.threads, || self.write(on_event)).inspect_err(|_| {
            if !existed {
                _ = std::fs::remove_dir(&self.out);
            }
        })
    }

    fn write(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        // The rows go to a temporary file, since the splits are known only once all titles are.
        let (mut statistics, mut hashes, mut outcome) = (Statistics::default(), Vec::new(), Ok(()));
        let all = StagedFile::with(&self.out, "rows.jsonl", |file| {
            outcome = self.each_cluster(on_event, &mut |cluster| {
                let title = Vec::from_iter(
                    fold(&cluster.title).replace('_', " ").split_whitespace().map(str::to_owned),
                );
                hashes.push(stable_hash(
                    self.seed.to_le_bytes().into_iter().chain(title.join(" ").into_bytes()),
                ));
                statistics.add(&cluster);
                let written = serde_json::to_writer(&mut *file, &cluster).map_err(io::Error::from);
                written
                    .and_then(|()| file.write_all(b"\n"))
                    .map_err(|source| Error::Write { path: self.out.clone(), source })
            });
            Ok(())
        });
        let all = outcome.and(all)?;
        if hashes.is_empty() {
            return Err(Error::file(
                &self.inputs[0],
                format_args!("no article could be used; {}", topic::LAYOUT_HINT),
            ));
        }
        let splits = splits(&hashes);
        let stage = |(split, name): (usize, &str)| {
            StagedFile::with(&self.out, name, |file: &mut dyn Write| {
                let mut lines = BufReader::new(all.open()?)
                    .lines()
                    .zip(&splits)
                    .filter(|(line, assigned)| line.is_err() || **assigned == split);
                lines.try_for_each(|(line, _)| writeln!(file, "{}", line?))
            })
        };
        let staged: Result<Vec<_>, _> = FILES.into_iter().enumerate().map(stage).collect();
        staged?.into_iter().try_for_each(StagedFile::commit)?;
        let sizes = [2, 1, 0].map(|split| splits.iter().filter(|&&assigned| assigned == split).count());
        if sizes.contains(&0) {
            on_event(Event::Note("with fewer than three titles, all go to train"));
        }
        if statistics.guessed > 0 {
            let count = statistics.guessed;
            on_event(Event::Note(&format!(
                "articles that mark no heading, where a short line alone was taken for one: {count}"
            )));
        }
        Ok(statistics.markdown(sizes, self.whole_article))
    }

    fn each_cluster(
        &self,
        on_event: OnEvent<'_>,
        take: &mut dyn FnMut(Cluster) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut seen = HashSet::from_iter(self.out.canonicalize());
        for input in &self.inputs {
            let mut unread = self.open(input, &mut seen)?;
            let read = |unread| {
                let (mut skipped, name) = (Vec::new(), input.display());
                let topic = match unread {
                    RawTopic::Folder(folder) => Topic::from_folder(&folder, &self.out, &mut skipped),
                    RawTopic::Row(record) => record
                        .parse()
                        .map_err(|error| error.to_string())
                        .and_then(|row| Topic::from_row(row, &name.to_string())),
                };
                (topic.and_then(|topic| Cluster::new(topic, self.whole_article)), skipped)
            };
            for done in (0..).step_by(CHUNK_SIZE) {
                let chunk = unread.by_ref().take(CHUNK_SIZE).collect::<Result<Vec<_>, _>>()?;
                if chunk.is_empty() {
                    break;
                }
                on_event(Event::Status(&format!("reading {}: {done} articles", input.display())));
                for (cluster, skipped) in chunk.into_par_iter().map(read).collect::<Vec<_>>() {
                    skipped
                        .iter()
                        .for_each(|cause| on_event(Event::Note(&format!("a source is left out: {cause}"))));
                    match cluster {
                        Ok(cluster) => take(cluster)?,
                        Err(cause) => on_event(Event::BadRow(&cause)),
                    }
                }
            }
        }
        Ok(())
    }

    /// Lists the articles of `input` that are not yet `seen`, so that inputs may overlap.
    fn open(
        &self,
        input: &Path,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<Box<dyn Iterator<Item = Result<RawTopic, Error>>>, Error> {
        let mut is_new = |path: &Path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        if input.is_dir() {
            let mut folders = topic::folders_in(input)?;
            folders.retain(|folder| is_new(folder));
            Ok(Box::new(folders.into_iter().map(|folder| Ok(RawTopic::Folder(folder)))))
        } else if is_new(input) {
            Ok(Box::new(Reader::open(input, &self.read_options)?.map(|record| Ok(RawTopic::Row(record?)))))
        } else {
            Ok(Box::new(std::iter::empty()))
        }
    }
}

/// Maps each title's hash to an index into [`FILES`]. The hash alone decides, so a title keeps its split as the corpus
/// grows. If that leaves a split empty, the hash's rank decides instead.
fn splits(hashes: &[u64]) -> Vec<usize> {
    let by = |bounds: [u64; 2]| {
        Vec::from_iter(hashes.iter().map(|hash| bounds.partition_point(|bound| bound <= hash)))
    };
    let splits = by([1, 2].map(|part| u64::MAX / HELD_OUT_DIVISOR as u64 * part));
    if (0..FILES.len()).all(|split| splits.contains(&split)) {
        return splits;
    }
    let mut sorted = hashes.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let size = (sorted.len() / HELD_OUT_DIVISOR).max(1);
    by(if sorted.len() < FILES.len() { [0; 2] } else { [sorted[size], sorted[2 * size]] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_keeps_its_split_as_the_corpus_grows() {
        let hashes = Vec::from_iter((0..2000u32).map(|index| stable_hash(index.to_le_bytes())));
        let all = splits(&hashes);
        assert_eq!(splits(&hashes[..200]), all[..200]);
        assert!(
            [0, 1]
                .iter()
                .all(|split| (150..250).contains(&all.iter().filter(|&assigned| assigned == split).count()))
        );
    }

    #[test]
    fn three_titles_fill_every_split_and_fewer_are_for_training() {
        assert_eq!(splits(&[9, 5, 7, 5]), [2, 0, 1, 0]);
        assert_eq!(splits(&[9, 5]), [2, 2]);
    }
}
