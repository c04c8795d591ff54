//! Okapi BM25 (Robertson et al. 1994, "Okapi at TREC-3"), with k1 = 1.2, b = 0.75 and the idf that is
//! never negative. Each unit, with its heading, is a document. With no query or title, the input's ten
//! most frequent content words are the query.

use crate::bags::Bags;
use crate::select::{Selection, ranking};
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let query = terms.focus(input).unwrap_or_else(|| {
        let counts = Bags::of_content(input).column_sums();
        ranking(&counts).into_iter().filter(|&id| counts[id as usize] > 0.0).take(10).collect()
    });
    let lengths: Vec<f32> = input.body.iter().map(|&unit| terms.of_unit(input, unit).len() as f32).collect();
    let bags = Bags::of_matches(input, &query);
    let idf: Vec<f32> =
        bags.row_counts().iter().map(|&with_term| idf(bags.len() as f32, with_term as f32)).collect();
    let mean = (lengths.iter().sum::<f32>() / lengths.len() as f32).max(1.0);
    let score = |(row, length): (&[(u32, f32)], &f32)| {
        row.iter()
            .map(|&(id, count)| idf[id as usize] * saturated(count, length / mean))
            .fold(0.0, |sum, part| sum + part)
    };
    selection.take_by_score(&bags.rows().zip(&lengths).map(score).collect::<Vec<_>>());
}

pub(crate) fn idf(documents: f32, with_term: f32) -> f32 {
    (1.0 + (documents - with_term + 0.5) / (with_term + 0.5)).ln()
}

/// The weight of `count` occurrences in a document `relative_length` times as long as the mean.
pub(crate) fn saturated(count: f32, relative_length: f32) -> f32 {
    const K1: f32 = 1.2;
    const B: f32 = 0.75;
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn counts_saturate_and_length_costs() {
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
    fn a_heading_speaks_for_what_is_under_it() {
        assert_eq!(
            ranked_for("bm25", "# Ferry\n\nIt costs ten.\n\n# Train\n\nIt costs six.", "train")[0].0,
            "It costs six."
        );
    }
}
