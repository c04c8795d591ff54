//! Edmundson 1969, "New Methods in Automatic Extracting": the sum of four features, each scaled here so
//! that its largest is 1, with equal weights.
//!
//! - Cue: bonus words minus stigma words. The paper drew its lists from a corpus; ours are the two lines
//!   of `data/cues.txt`, in English only.
//! - Key: the summed frequencies in the input of the unit's content words that occur more than once.
//! - Title: content words of the title and headings.
//! - Location: one each for the first or last paragraph, a paragraph's first or last sentence, and
//!   standing right under a heading.

use gistr_sync::LazyLock;
use gistr_text::{Kind, Language, scan_terms};
use rustc_hash::FxHashMap;

use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

static CUES: LazyLock<FxHashMap<u64, f32>> = LazyLock::new(|| {
    let mut cues = FxHashMap::default();
    for (words, weight) in include_str!("../../data/cues.txt").lines().zip([1.0, -1.0]) {
        scan_terms(words, Language::ENGLISH, |term| _ = cues.insert(term.key, weight));
    }
    cues
});

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let (terms, term_frequencies) = (input.terms(), SparseMatrix::content_term_frequencies(input));
    let cue: Vec<f32> = terms.info.iter().map(|info| CUES.get(&info.key).copied().unwrap_or(0.0)).collect();
    let key: Vec<f32> = term_frequencies
        .column_sums()
        .into_iter()
        .map(|count| if count > 1.0 { count } else { 0.0 })
        .collect();
    let mut title = vec![0.0; terms.len()];
    let headings = (0..input.sentences.len()).filter(|&index| input.sentences[index].kind == Kind::Heading);
    let given = input.context.title.map(|title| terms.phrase(title).content_terms()).unwrap_or_default();
    headings
        .flat_map(|index| terms.of_sentence(index))
        .chain(&given)
        .for_each(|&id| title[id as usize] = 1.0);

    let mut scores = vec![0.0; term_frequencies.len()];
    for feature in [
        term_frequencies.mul_vector(&cue),
        term_frequencies.mul_vector(&key),
        term_frequencies.mul_vector(&title),
        locations(input),
    ] {
        let largest = feature.iter().fold(1.0f32, |largest, value| largest.max(value.abs()));
        scores.iter_mut().zip(feature).for_each(|(score, value)| *score += value / largest);
    }
    selection.take_by_score(&scores);
}

fn locations(input: &Input<'_>) -> Vec<f32> {
    let sentence_of = |unit: &u32| input.units[*unit as usize].sentence as usize;
    let paragraph = |sentence: usize| input.sentences.get(sentence).map(|sentence| sentence.paragraph);
    let ends = [input.body.first(), input.body.last()]
        .map(|unit| unit.and_then(|unit| paragraph(sentence_of(unit))));
    let location = |index: usize| {
        let is_at_edge =
            paragraph(index.wrapping_sub(1)) != paragraph(index) || paragraph(index + 1) != paragraph(index);
        let is_under_heading = input.sentences[index].heading as usize + 1 == index;
        f32::from(ends.contains(&paragraph(index))) + f32::from(is_at_edge) + f32::from(is_under_heading)
    };
    input.body.iter().map(sentence_of).map(location).collect()
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn the_four_features_add_up() {
        // Cue 0, 1, -1. Key 2, 2, 0. Title 1, 1, 0. Location 3, 1, 2.
        let ranked = ranked("edmundson", "# Dams\n\nDams leak. Dams are important. Perhaps roads shut.");
        let expected =
            [("Dams are important.", 10.0 / 3.0), ("Dams leak.", 3.0), ("Perhaps roads shut.", -1.0 / 3.0)];
        assert_starts(&ranked, &expected);
    }
}
