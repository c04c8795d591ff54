//! An integer program over phrases (Woodsend & Lapata 2010, "Automatic Generation of Story Highlights"). It maximizes
//! their salience inside the budget, with 8 to 28 words from a sentence that is used, a phrase only with the one that it
//! depends on, and the top tf-idf words covered.
//!
//! They had a parser and a trained salience. Here, with `--unit word`, clauses cut at punctuation and English conjunctions
//! stand in for phrases, and each depends on its sentence's main clause; otherwise a phrase is a whole unit. Salience is
//! tf-idf, falling with position. Covering a top word is a large reward and not a rule, so that any budget has a
//! solution. Any budget left over is filled by salience: with whole clauses, and then with the start of one.

use std::ops::Range;

use gistr_text::count_words;

use crate::integer_program::{IntegerProgram, candidates};
use crate::select::{Selection, ranking};
use crate::sparse::SparseMatrix;
use crate::{Granularity, Input, Settings};

const MIN_WORDS: usize = 8;
const MAX_WORDS: usize = 28;
const TOP_WORDS: usize = 3;
/// The main clause is the first with this many words.
const MIN_MAIN_CLAUSE_WORDS: usize = 4;
/// Undoing a clause that did not fit takes time, so the search stops after this many failures.
const MAX_MISSES: usize = 64;
const CONJUNCTIONS: [&str; 12] = [
    "after", "although", "because", "before", "but", "despite", "since", "when", "where", "which", "while",
    "who",
];

struct Phrase {
    /// Its range of indices into the body units.
    rows: Range<usize>,
    words: usize,
    sentence: u32,
}

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let (phrases, terms) = (phrases(input), input.terms());
    let units = |phrase: &Phrase| &input.body[phrase.rows.clone()];
    let tokens = |phrase| units(phrase).iter().flat_map(|&unit| terms.of_unit(input, unit)).copied();
    let vectors = SparseMatrix::from_terms(
        terms.len(),
        phrases.iter().map(|phrase| tokens(phrase).filter(|&id| !terms.is_stop_word(id))),
    );
    let weights: Vec<f32> = vectors
        .column_sums()
        .iter()
        .zip(vectors.idf())
        .map(|(count, idf)| count.ln_1p() * (1.0 + idf))
        .collect();
    let vectors = vectors.map(|_, _| 1.0);
    let prior =
        |phrase: &Phrase| (1.0 + input.position_in_source(phrase.sentence as usize) as f32).powf(-0.5);
    let mut saliences: Vec<f32> =
        vectors.mul_vector(&weights).iter().zip(&phrases).map(|(sum, phrase)| sum * prior(phrase)).collect();
    let max_salience = saliences.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    saliences.iter_mut().for_each(|salience| *salience /= max_salience);

    let open: Vec<usize> = {
        let mut is_new = selection.candidate_filter();
        (0..phrases.len()).filter(|&index| is_new(input.body[phrases[index].rows.start])).collect()
    };
    let sentences: Vec<&[usize]> =
        open.chunk_by(|&a, &b| phrases[a].sentence == phrases[b].sentence).collect();
    let totals: Vec<f32> =
        sentences.iter().map(|clauses| clauses.iter().map(|&index| saliences[index]).sum()).collect();
    let (mut program, mut choices) = (IntegerProgram::new(), Vec::new());
    for clauses in candidates(&totals).into_iter().map(|index| sentences[index]) {
        let main = main_clause(clauses, &phrases);
        let choice = |(nth, &index): (usize, &usize)| {
            program.add_choice(saliences[index], units(&phrases[index]), nth == main, selection)
        };
        let variables: Vec<_> = clauses.iter().enumerate().map(choice).collect();
        if clauses.len() > 1 {
            let (lengths, is_used) =
                (clauses.iter().map(|&index| phrases[index].words as f64), variables[main]);
            // The number of words kept from the sentence, minus `limit` if the sentence is used.
            let excess = |limit: f64| {
                variables.iter().zip(lengths.clone()).map(move |(&variable, words)| {
                    (variable, words - if variable == is_used { limit } else { 0.0 })
                })
            };
            program.require_non_negative(excess(lengths.clone().sum::<f64>().min(MIN_WORDS as f64)));
            program.require_non_negative(
                excess(MAX_WORDS.max(phrases[clauses[main]].words) as f64)
                    .map(|(variable, words)| (variable, -words)),
            );
            for &dependent in variables.iter().filter(|&&variable| variable != is_used) {
                program.require_non_negative([(is_used, 1.0), (dependent, -1.0)]);
            }
        }
        choices.extend(clauses.iter().copied().zip(variables));
    }
    for term in ranking(&weights).into_iter().take(TOP_WORDS) {
        let covering =
            choices.iter().filter(|(index, _)| vectors.row(*index).iter().any(|(other, _)| *other == term));
        program.reward_any(1.0, covering.map(|(_, choice)| *choice));
    }

    let is_selected = program.solve(selection);
    choices
        .into_iter()
        .filter(|(_, choice)| is_selected(*choice))
        .for_each(|(index, _)| saliences[index] += 1.0);
    let order: Vec<usize> = ranking(&saliences).into_iter().map(|index| index as usize).collect();
    let mut main_clauses = vec![None; phrases.len()];
    for clauses in sentences.iter().filter(|_| input.granularity == Granularity::Word) {
        let main = clauses[main_clause(clauses, &phrases)];
        clauses.iter().for_each(|&index| main_clauses[index] = Some(main));
    }
    let fails_to_fit = |&(main, index): &(usize, usize)| {
        let before = selection.snapshot();
        let mut offers = [main, index].into_iter().flat_map(|index| units(&phrases[index]));
        let fits = offers.all(|&unit| selection.is_kept(unit) || selection.offer(unit, saliences[index]));
        if !fits {
            selection.rewind(before);
        }
        !fits
    };
    order
        .iter()
        .filter_map(|&index| Some((main_clauses[index]?, index)))
        .filter(fails_to_fit)
        .take(MAX_MISSES)
        .for_each(drop);
    for index in order {
        units(&phrases[index]).iter().for_each(|&unit| _ = selection.offer(unit, saliences[index]));
    }
}

/// The index, among a sentence's `clauses`, of the one that the others depend on.
fn main_clause(clauses: &[usize], phrases: &[Phrase]) -> usize {
    clauses.iter().position(|&index| phrases[index].words >= MIN_MAIN_CLAUSE_WORDS).unwrap_or(0)
}

fn phrases(input: &Input<'_>) -> Vec<Phrase> {
    let (mut phrases, mut last) = (Vec::<Phrase>::new(), "");
    for (row, &index) in input.body.iter().enumerate() {
        let unit = &input.units[index as usize];
        let text = input.text_of(unit);
        let is_earlier_word = |&other: &u32| {
            let other_unit = &input.units[other as usize];
            other < index && other_unit.sentence == unit.sentence && !other_unit.is_speaker
        };
        let is_governed = input.dependencies.required(index).iter().any(is_earlier_word);
        let is_break = last.ends_with([',', ';', ':', '—', '–', '，', '、', '；'])
            || CONJUNCTIONS.contains(&text.split(' ').next().unwrap_or(text));
        let continues = input.granularity == Granularity::Word && (is_governed || !is_break);
        match phrases.last_mut().filter(|phrase| continues && phrase.sentence == unit.sentence) {
            Some(phrase) => (phrase.rows.end, phrase.words) = (row + 1, phrase.words + count_words(text)),
            None => {
                phrases.push(Phrase { rows: row..row + 1, words: count_words(text), sentence: unit.sentence })
            }
        }
        last = text;
    }
    phrases
}

#[cfg(test)]
mod tests {
    use crate::Granularity::{Sentence, Word};
    use crate::methods::testing::kept_in_words;

    #[test]
    fn two_that_fill_the_budget_beat_the_best_one() {
        // Seven words are worth 7, and the next two 6 / √2 + 6 / √3 = 7.7; all three top words are in the second too.
        let text = "Ash oak elm yew fir box bay. Ash oak elm fig pine lime. Plum pear teak palm larch birch.";
        assert_eq!(
            kept_in_words("ilp", Sentence, text, 12),
            "Ash oak elm fig pine lime.\nPlum pear teak palm larch birch."
        );
    }

    #[test]
    fn a_negation_stays_with_the_clause_that_it_governs() {
        let text = "Crews did not say when the Ashby spillway gates would reopen.";
        let documents =
            [gistr_text::Document::new(text.to_owned(), &gistr_text::Layout::Plain, None).unwrap()];
        let documents = [&documents[0]];
        let input = crate::Input::new(&documents, Word, crate::Context::default()).unwrap();
        assert_eq!(super::phrases(&input).len(), 1);
    }

    #[test]
    fn a_clause_is_kept_only_with_its_main_one() {
        // The last clause has the most weight, and would fit beside the second but not beside the first.
        let text =
            "It was as it had been for them, so to say, because Ashby dam engineers repaired spillway gates.";
        assert_eq!(kept_in_words("ilp", Word, text, 11), "It was as it had been for them, so to say,");
        assert_eq!(
            kept_in_words("ilp", Word, text, 15),
            "It was as it had been for them, because Ashby dam engineers repaired spillway gates."
        );
    }
}
