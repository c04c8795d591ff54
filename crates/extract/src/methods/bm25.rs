//! Okapi BM25 (Robertson et al. 1994, "Okapi at TREC-3"), with k1 = 1.2, b = 0.75 and the idf that is
//! never negative. Each unit, with its heading, is a document. With no query or title, the input's ten
//! most frequent content words are the query.

use crate::select::{Selection, ranking};
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let query = terms.query_terms(input).unwrap_or_else(|| {
        let counts = SparseMatrix::content_term_frequencies(input).column_sums();
        ranking(&counts).into_iter().filter(|&id| counts[id as usize] > 0.0).take(10).collect()
    });
    let lengths: Vec<f32> = input.body.iter().map(|&unit| terms.of_unit(input, unit).len() as f32).collect();
    let term_frequencies = SparseMatrix::query_term_frequencies(input, &query);
    let idf: Vec<f32> = term_frequencies
        .document_frequencies()
        .iter()
        .map(|&document_frequency| idf(term_frequencies.len() as f32, document_frequency as f32))
        .collect();
    let mean_length = (lengths.iter().sum::<f32>() / lengths.len() as f32).max(1.0);
    let score = |(row, length): (&[(u32, f32)], &f32)| {
        row.iter()
            .map(|&(id, count)| idf[id as usize] * saturated_tf(count, length / mean_length))
            .fold(0.0, |sum, part| sum + part)
    };
    selection.take_by_score(&term_frequencies.rows().zip(&lengths).map(score).collect::<Vec<_>>());
}

pub(crate) fn idf(documents: f32, document_frequency: f32) -> f32 {
    (1.0 + (documents - document_frequency + 0.5) / (document_frequency + 0.5)).ln()
}

/// BM25's saturating term-frequency weight, in a document `relative_length` times as long as the mean.
pub(crate) fn saturated_tf(count: f32, relative_length: f32) -> f32 {
    const K1: f32 = 1.2;
    const B: f32 = 0.75;
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn term_frequency_saturates_and_length_is_penalized() {
        // Lengths 2, 4 and 3, so the mean is 3. Two of three have "dam": idf = ln(1 + 1.5 / 2.5).
        let ranked = ranked_for("bm25", "Dams leak. Dams need new dams. Roads are shut.", "dam");
        let idf = 1.6f32.ln();
        assert_starts(
            &ranked,
            &[
                ("Dams need new dams.", idf * 4.4 / 3.5),
                ("Dams leak.", idf * 2.2 / 1.9),
                ("Roads are shut.", 0.0),
            ],
        );
    }

    #[test]
    fn a_heading_matches_for_the_units_under_it() {
        assert_eq!(
            ranked_for("bm25", "# Ferry\n\nSeats cost ten.\n\n# Train\n\nSeats cost six.", "train")[0].0,
            "Seats cost six."
        );
    }
}
