//! The paper's Table 2, and the unigram recall of its Table 1.

use gistr_eval::table;
use gistr_text::count_words;
use gistr_trainable::articles::Corpus;
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;

const PERCENTILES: [usize; 6] = [20, 40, 50, 60, 80, 100];
const CORPORA: [(Option<Corpus>, &str); 3] = [
    (Some(Corpus::Citations), "citations"),
    (Some(Corpus::Search), "search results"),
    (None, "other sources"),
];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Statistics {
    target_words: Vec<usize>,
    /// For each of [`CORPORA`], each row's number of sources, and of their words.
    sources: [[Vec<usize>; 2]; 3],
    recall: f64,
    clones: usize,
    junk: usize,
    /// The number of articles whose headings were guessed from their shape.
    pub guessed: usize,
}

impl Statistics {
    pub fn add(&mut self, cluster: &Cluster) {
        self.target_words.push(count_words(&cluster.summary));
        for ((corpus, _), [counts, words]) in CORPORA.iter().zip(&mut self.sources) {
            let sources = cluster.documents.iter().filter(|kept| kept.corpus == *corpus);
            counts.push(sources.clone().count());
            words.push(sources.map(|kept| kept.words).sum());
        }
        self.recall += cluster.recall;
        self.clones += cluster.clones;
        self.junk += cluster.junk;
        self.guessed += usize::from(cluster.has_guessed_headings);
    }

    /// Formats the statistics. At least one row must have been added.
    pub fn markdown(self, [train, valid, test]: [usize; 3], whole_article: bool) -> String {
        let (rows, target) = (self.target_words.len(), if whole_article { "article" } else { "lead" });
        let mut lines = vec![(format!("words of the {target}"), self.target_words)];
        for ((corpus, name), [counts, words]) in CORPORA.into_iter().zip(self.sources) {
            if corpus.is_some() || counts.iter().any(|&count| count > 0) {
                lines.extend([(name.to_owned(), counts), (format!("words of the {name}"), words)]);
            }
        }
        let line = |(name, mut values): (String, Vec<usize>)| {
            values.sort_unstable();
            format!(
                "{name} | {}",
                PERCENTILES.map(|percent| values[(percent * rows).div_ceil(100) - 1].to_string()).join(" | ")
            )
        };
        format!(
            "{train} train, {valid} valid and {test} test rows. Dropped: {} clones among the search results, and {} paragraphs of junk.\n\n{}\n\
             Unigram recall of the {target} in the sources: {:.1}% (59.2% in WikiSum).\n",
            self.clones,
            self.junk,
            table::markdown(
                &format!("percentile | {}", PERCENTILES.map(|percent| percent.to_string()).join(" | ")),
                lines.into_iter().map(line)
            ),
            100.0 * self.recall / rows as f64
        )
    }
}
