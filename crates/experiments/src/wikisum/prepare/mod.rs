//! `gistr prepare wikisum`: articles and their sources, as the rows of Liu et al. 2018.

mod cluster;
mod statistics;
mod topic;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use gistr_corpus::{ReadOptions, Reader, Record};
use gistr_text::{fold, stable_hash};
use gistr_train::cache::{CACHE_FOLDER, Cache, Pass};
use gistr_train::data::rows;
use gistr_train::files::StagedFile;
use gistr_train::{Error, Event, OnEvent};
use rayon::prelude::*;

use self::cluster::Cluster;
use self::statistics::Statistics;
use self::topic::Topic;

const FILES: [&str; 3] = ["test.jsonl", "valid.jsonl", "train.jsonl"];
/// Test and valid each get one title in this many.
const HELD_OUT_DIVISOR: usize = 10;
/// An article's folder is taken to hold this many bytes, when articles are put into chunks.
const FOLDER_BYTES: usize = 64 << 10;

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

/// The hash of a row's title, and the row as JSON.
type StoredCluster = (u64, String);

/// Articles that are not read yet, each with its size in bytes.
type RawTopics = Box<dyn Iterator<Item = Result<(RawTopic, usize), Error>>>;

enum RawTopic {
    Folder(PathBuf),
    Row(Record),
}

impl WikisumPreparation {
    /// Writes the folder, and returns its statistics as Markdown.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        crate::paths::check_paths(&self.inputs, &self.out, &FILES, self.overwrite)?;
        let settings = format!("{:?}", (&self.read_options, self.whole_article, self.seed));
        crate::paths::with_cache(&self.out, &self.inputs, &settings, self.threads, |cache| {
            self.write(cache, on_event)
        })
    }

    fn write(&self, cache: &Cache, on_event: OnEvent<'_>) -> Result<String, Error> {
        // The rows go to the cache first, since the splits are known only once all titles are.
        let (all, statistics) = cache.table("articles", on_event, |pass| self.read(pass))?;
        let hashes = all.scan(|rows| Vec::from_iter(rows.map(|(hash, _)| hash)))?;
        if hashes.is_empty() {
            return Err(Error::file(
                &self.inputs[0],
                format_args!("no article could be used; {}", topic::LAYOUT_HINT),
            ));
        }
        let splits = splits(&hashes);
        let stage = |(split, name): (usize, &str)| {
            StagedFile::with(&self.out, name, |file| {
                let written = all.scan(|rows| {
                    let mut own = rows.zip(&splits).filter(|(_, assigned)| **assigned == split);
                    own.try_for_each(|((_, row), _)| writeln!(file, "{row}"))
                });
                written.map_err(io::Error::other)?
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

    fn read(&self, pass: &mut Pass<'_, StoredCluster, Statistics>) -> Result<(), Error> {
        let mut seen = HashSet::from_iter(
            [self.out.clone(), self.out.join(CACHE_FOLDER)].iter().flat_map(|own| own.canonicalize()),
        );
        // An input that is done already is still listed, so that a later one does not repeat its articles.
        let inputs = self.inputs.iter().map(|input| (input, self.open(input, &mut seen)));
        pass.each_file(inputs, |pass, (input, unread)| {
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
            pass.consume(&format!("reading {}", input.display()), unread?, |pass, chunk| {
                for (cluster, skipped) in chunk.into_par_iter().map(read).collect::<Vec<_>>() {
                    skipped.iter().for_each(|cause| {
                        pass.report(Event::Note(&format!("a source is left out: {cause}")))
                    });
                    match cluster {
                        Ok(cluster) => self.store(pass, &cluster)?,
                        Err(cause) => pass.report(Event::BadRow(&cause)),
                    }
                }
                Ok(true)
            })
        })
    }

    fn store(&self, pass: &mut Pass<'_, StoredCluster, Statistics>, cluster: &Cluster) -> Result<(), Error> {
        let title = Vec::from_iter(fold(&cluster.title).replace('_', " ").split_whitespace()).join(" ");
        let hash = stable_hash(self.seed.to_le_bytes().into_iter().chain(title.into_bytes()));
        let row = serde_json::to_string(cluster).map_err(|error| Error::file(&self.out, error))?;
        pass.state.add(cluster);
        pass.push(&(hash, row), 0)
    }

    /// Lists the articles of `input` that are not yet `seen`, so that inputs may overlap.
    fn open(&self, input: &Path, seen: &mut HashSet<PathBuf>) -> Result<RawTopics, Error> {
        let mut is_new = |path: &Path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        if input.is_dir() {
            let mut folders = topic::folders_in(input)?;
            folders.retain(|folder| is_new(folder));
            Ok(Box::new(folders.into_iter().map(|folder| Ok((RawTopic::Folder(folder), FOLDER_BYTES)))))
        } else if is_new(input) {
            Ok(Box::new(
                Reader::open(input, &self.read_options)?.map(|record| {
                    rows::with_size(record).map(|(record, size)| (RawTopic::Row(record), size))
                }),
            ))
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
