//! ROUGE-N and ROUGE-SU4: how many units two token sequences share.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The maximum number of tokens between the two tokens of a skip bigram.
const MAX_SKIP: usize = 4;

/// The units that two texts share, those of the candidate, and those of the reference.
pub(crate) type Counts = [usize; 3];

pub(crate) fn ngram_counts(candidate: &[u32], reference: &[u32], n: usize) -> Counts {
    if n == 0 {
        return Counts::default();
    }
    clipped_counts(candidate.windows(n), reference.windows(n))
}

pub(crate) fn skip_bigrams_and_unigrams(candidate: &[u32], reference: &[u32]) -> Counts {
    clipped_counts(skip_units(candidate), skip_units(reference))
}

pub(crate) fn skip_units(tokens: &[u32]) -> impl Iterator<Item = (u32, Option<u32>)> {
    tokens.iter().enumerate().flat_map(|(index, &first)| {
        let followers = tokens[index + 1..].iter().take(MAX_SKIP + 1);
        followers.map(move |&second| (first, Some(second))).chain([(first, None)])
    })
}

/// A unit counts as often as it occurs in the text that has fewer of it.
pub(crate) fn clipped_counts<T: Hash + Eq>(
    candidate: impl Iterator<Item = T>,
    reference: impl Iterator<Item = T>,
) -> Counts {
    let mut unmatched: FxHashMap<T, usize> = FxHashMap::default();
    let (mut hits, mut candidate_units, mut reference_units) = (0, 0, 0);
    for unit in reference {
        reference_units += 1;
        *unmatched.entry(unit).or_default() += 1;
    }
    for unit in candidate {
        candidate_units += 1;
        if let Some(count @ 1..) = unmatched.get_mut(&unit) {
            *count -= 1;
            hits += 1;
        }
    }
    [hits, candidate_units, reference_units]
}
