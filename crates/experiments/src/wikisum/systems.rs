//! The models of the tables and the plot.

use gistr_train::Preset;
use gistr_trainable::Architecture::{self, Seq2seqAtt, TD, TDmca, TEd};
use gistr_trainable::articles::{Corpus, EXTRACTORS};

pub(super) const ARCHITECTURES: [Architecture; 4] = [Seq2seqAtt, TEd, TD, TDmca];
pub(super) const DEFAULT_EXTRACTOR: &str = "tfidf";

/// A model to train.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct System {
    pub architecture: Architecture,
    pub extractor: &'static str,
    pub input_tokens: usize,
    pub corpus: Corpus,
    pub has_experts: bool,
}

/// Returns the preset's input lengths L, with that of the tables first, and its number of experts.
pub(super) fn sizes(preset: Preset) -> (&'static [usize], usize) {
    match preset {
        Preset::Tiny => (&[40, 10, 80], 4),
        Preset::Cpu => (&[500, 100, 2000], 8),
        Preset::Paper => (&[500, 100, 4000, 11_000], 128),
    }
}

impl System {
    /// Returns the model that both of the paper's tables share, and that all others are compared with.
    pub fn baseline(input_tokens: usize) -> Self {
        Self {
            architecture: TEd,
            extractor: DEFAULT_EXTRACTOR,
            input_tokens,
            corpus: Corpus::Combined,
            has_experts: false,
        }
    }

    /// Lists the models in training order: the baseline first, and the slowest last.
    pub fn all(lengths: &[usize], corpora: &[Corpus]) -> Vec<Self> {
        let baseline = Self::baseline(lengths[0]);
        let mut all = vec![baseline];
        all.extend(EXTRACTORS.map(|extractor| Self { extractor, ..baseline }));
        all.extend(corpora.iter().map(|&corpus| Self { corpus, ..baseline }));
        all.extend(ARCHITECTURES.map(|architecture| Self { architecture, ..baseline }));
        all.push(Self { architecture: TDmca, has_experts: true, ..baseline });
        for &input_tokens in &lengths[1..] {
            // As in the paper, T-DMCA is for the long inputs, and T-D does not reach the longest.
            let is_long = input_tokens > lengths[0];
            let is_longest = lengths.iter().all(|&other| other <= input_tokens);
            let wanted = [(TEd, true), (TD, !is_longest), (TDmca, is_long)]
                .into_iter()
                .filter(|(_, is_wanted)| *is_wanted);
            all.extend(wanted.map(|(architecture, _)| Self { architecture, input_tokens, ..baseline }));
        }
        (0..all.len()).filter(|&index| !all[..index].contains(&all[index])).map(|index| all[index]).collect()
    }

    pub fn name(self) -> String {
        let mut name = format!("{}-{}-{}", self.architecture.name(), self.extractor, self.input_tokens);
        if self.corpus != Corpus::Combined {
            name = format!("{name}-{}", self.corpus.name());
        }
        if self.has_experts { name + "-moe" } else { name }
    }
}
