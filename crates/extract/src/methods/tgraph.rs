//! The topical graph (Parveen, Ramsl & Strube 2015, "Topical Coherence for Graph-based Extractive
//! Summarization"). Units and LDA topics form a bipartite graph, and HITS on it gives a unit's importance. A
//! unit's coherence is the number of topics that it shares with later units, divided by its position. An
//! integer program maximizes both, and the topics covered.
//!
//! The paper trains LDA on a corpus; here it is fitted to the input's own units, seeded by `--seed`. An
//! edge's weight is the unit's count of words of that topic, divided by the square root of its length. Each
//! of the three parts is scaled to at most 1. Any budget left over is filled by importance and coherence.

use crate::graph::power_iteration;
use crate::integer_program::{IntegerProgram, candidates};
use crate::lda::topic_counts;
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

const MAX_TOPICS: usize = 16;

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    let topics = input.body.len().isqrt().clamp(2, MAX_TOPICS);
    let counts = topic_counts(&SparseMatrix::content_term_frequencies(input), topics, settings.seed);
    let position =
        |row: usize| input.position_in_source(input.units[input.body[row] as usize].sentence as usize);
    let mut scores = unit_scores(&counts, topics, position);
    for (score, is_new) in scores.iter_mut().zip(input.body.iter().copied().map(selection.candidate_filter()))
    {
        *score *= f32::from(is_new);
    }

    let (mut program, mut choices) = (IntegerProgram::new(), Vec::new());
    for row in candidates(&scores).into_iter().filter(|&row| scores[row] > 0.0) {
        choices.push((row, program.add_choice(scores[row], &input.body[row..=row], true, selection)));
    }
    for topic in 0..topics {
        let covering = choices.iter().filter(|(row, _)| counts[row * topics + topic] > 0.0);
        program.reward_any(1.0 / topics as f32, covering.map(|(_, choice)| *choice));
    }
    let is_selected = program.solve(selection);
    choices.into_iter().filter(|(_, choice)| is_selected(*choice)).for_each(|(row, _)| scores[row] += 2.0);
    selection.take_by_score(&scores);
}

/// Each row's importance plus its coherence.
fn unit_scores(counts: &[f32], topics: usize, position: impl Fn(usize) -> usize) -> Vec<f32> {
    let normalize_by_max = |values: &mut [f32]| {
        let max = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        values.iter_mut().for_each(|value| *value /= max);
    };
    let rows = counts.chunks(topics);
    let scales: Vec<f32> = rows.clone().map(|row| row.iter().sum::<f32>().max(1.0).sqrt().recip()).collect();
    let importances = power_iteration(vec![1.0; scales.len()], 1e-4, |hubs, next| {
        let mut authorities = vec![0.0; topics];
        for ((row, hub), scale) in rows.clone().zip(hubs).zip(&scales) {
            authorities.iter_mut().zip(row).for_each(|(sum, count)| *sum += hub * scale * count);
        }
        for ((row, hub), scale) in rows.clone().zip(next.iter_mut()).zip(&scales) {
            *hub =
                scale * row.iter().zip(&authorities).map(|(count, authority)| count * authority).sum::<f32>();
        }
        normalize_by_max(next);
    });
    let (mut coherences, mut later) = (vec![0.0; scales.len()], vec![0.0; topics]);
    for (index, row) in rows.enumerate().rev() {
        for (later, _) in later.iter_mut().zip(row).filter(|(_, count)| **count > 0.0) {
            coherences[index] += *later / (position(index) + 1) as f32;
            *later += 1.0;
        }
    }
    normalize_by_max(&mut coherences);
    importances.iter().zip(coherences).map(|(importance, coherence)| importance + coherence).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn importance_and_coherence_of_a_small_graph() {
        // The two topics weigh the same and each unit has two words, so the hubs are equal. Each of the first two
        // shares one topic with a later unit.
        let unit_scores = super::unit_scores(&[2.0, 0.0, 1.0, 1.0, 0.0, 2.0], 2, |row| row);
        assert!(
            unit_scores.iter().zip([2.0, 1.5, 1.0]).all(|(found, expected)| (found - expected).abs() < 1e-3),
            "{unit_scores:?}"
        );
    }
}
