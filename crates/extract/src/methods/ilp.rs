//! An integer program over phrases (Woodsend & Lapata 2010, "Automatic Generation of Story Highlights"). It maximizes
//! their salience inside the budget, with 8 to 28 words from a sentence that is used, a phrase only with the one that it
//! depends on, and the top tf-idf words covered.
//!
//! They had a parser and a trained salience. Here, with `--unit word`, clauses cut at punctuation and English conjunctions
//! stand in for phrases, and each depends on its sentence's main clause; otherwise a phrase is a whole unit. Salience is
//! tf-idf, falling with position. Covering a top word is a large reward and not a rule, so that any budget has a
//! solution. What room the solution leaves is filled by salience: with whole clauses, and then with the start of one.

use std::ops::Range;

use gistr_text::count_words;

use crate::bags::Bags;
use crate::input::NONE;
use crate::program::{Program, candidates};
use crate::select::{Selection, ranking};
use crate::{Granularity, Input, Settings};

const FEWEST_WORDS: usize = 8;
const MOST_WORDS: usize = 28;
const TOP_WORDS: usize = 3;
/// The main clause is the first with this many words.
const MAIN_CLAUSE: usize = 4;
/// Undoing a clause that did not fit takes time, so only this many are tried in vain.
const MOST_MISSES: usize = 64;
const CONJUNCTIONS: [&str; 12] = [
    "after", "although", "because", "before", "but", "despite", "since", "when", "where", "which", "while",
    "who",
];

struct Phrase {
    /// Of the body.
    rows: Range<usize>,
    words: usize,
    sentence: u32,
}

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let (phrases, terms) = (phrases(input), input.terms());
    let units = |phrase: &Phrase| &input.body[phrase.rows.clone()];
    let tokens = |phrase| units(phrase).iter().flat_map(|&unit| terms.of_unit(input, unit)).copied();
    let bags = Bags::count(
        terms.len(),
        phrases.iter().map(|phrase| tokens(phrase).filter(|&id| !terms.is_stop_word(id))),
    );
    let weights: Vec<f32> =
        bags.column_sums().iter().zip(bags.idf()).map(|(count, idf)| count.ln_1p() * (1.0 + idf)).collect();
    let bags = bags.map(|_, _| 1.0);
    let prior = |phrase: &Phrase| (1.0 + input.place_in_source(phrase.sentence as usize) as f32).powf(-0.5);
    let mut saliences: Vec<f32> =
        bags.times(&weights).iter().zip(&phrases).map(|(sum, phrase)| sum * prior(phrase)).collect();
    let most = saliences.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    saliences.iter_mut().for_each(|salience| *salience /= most);

    let open: Vec<usize> = {
        let mut is_new = selection.is_new();
        (0..phrases.len()).filter(|&at| is_new(input.body[phrases[at].rows.start])).collect()
    };
    let sentences: Vec<&[usize]> =
        open.chunk_by(|&a, &b| phrases[a].sentence == phrases[b].sentence).collect();
    let totals: Vec<f32> = sentences.iter().map(|own| own.iter().map(|&at| saliences[at]).sum()).collect();
    let (mut program, mut choices) = (Program::new(), Vec::new());
    for own in candidates(&totals).into_iter().map(|at| sentences[at]) {
        let main = main_clause(own, &phrases);
        let choice = |(nth, &at): (usize, &usize)| {
            program.choice(saliences[at], units(&phrases[at]), nth == main, selection)
        };
        let variables: Vec<_> = own.iter().enumerate().map(choice).collect();
        if own.len() > 1 {
            let (lengths, is_used) = (own.iter().map(|&at| phrases[at].words as f64), variables[main]);
            // The words that are kept of the sentence, less `limit` if it is used.
            let over = |limit: f64| {
                variables
                    .iter()
                    .zip(lengths.clone())
                    .map(move |(&one, words)| (one, words - if one == is_used { limit } else { 0.0 }))
            };
            program.at_least_zero(over(lengths.clone().sum::<f64>().min(FEWEST_WORDS as f64)));
            program.at_least_zero(
                over(MOST_WORDS.max(phrases[own[main]].words) as f64).map(|(one, words)| (one, -words)),
            );
            for &dependent in variables.iter().filter(|&&one| one != is_used) {
                program.at_least_zero([(is_used, 1.0), (dependent, -1.0)]);
            }
        }
        choices.extend(own.iter().copied().zip(variables));
    }
    for term in ranking(&weights).into_iter().take(TOP_WORDS) {
        let having = choices.iter().filter(|(at, _)| bags.row(*at).iter().any(|(other, _)| *other == term));
        program.reward_any(1.0, having.map(|(_, choice)| *choice));
    }

    let is_made = program.solve(selection);
    choices.into_iter().filter(|(_, choice)| is_made(*choice)).for_each(|(at, _)| saliences[at] += 1.0);
    let order: Vec<usize> = ranking(&saliences).into_iter().map(|at| at as usize).collect();
    let mut mains = vec![None; phrases.len()];
    for own in sentences.iter().filter(|_| input.granularity == Granularity::Word) {
        let main = own[main_clause(own, &phrases)];
        own.iter().for_each(|&at| mains[at] = Some(main));
    }
    let is_missed = |&(main, at): &(usize, usize)| {
        let before = selection.checkpoint();
        let mut offers = [main, at].into_iter().flat_map(|at| units(&phrases[at]));
        let fits = offers.all(|&unit| selection.is_kept(unit) || selection.offer(unit, saliences[at]));
        if !fits {
            selection.rewind(before);
        }
        !fits
    };
    order.iter().filter_map(|&at| Some((mains[at]?, at))).filter(is_missed).take(MOST_MISSES).for_each(drop);
    for at in order {
        units(&phrases[at]).iter().for_each(|&unit| _ = selection.offer(unit, saliences[at]));
    }
}

/// Which of a sentence's `own` phrases the others depend on.
fn main_clause(own: &[usize], phrases: &[Phrase]) -> usize {
    own.iter().position(|&at| phrases[at].words >= MAIN_CLAUSE).unwrap_or(0)
}

fn phrases(input: &Input<'_>) -> Vec<Phrase> {
    let (mut phrases, mut last) = (Vec::<Phrase>::new(), "");
    for (row, unit) in input.body.iter().map(|&unit| &input.units[unit as usize]).enumerate() {
        let text = input.text_of(unit);
        let is_negated = unit.requires != NONE && !input.units[unit.requires as usize].is_speaker;
        let is_break =
            last.ends_with([',', ';', ':', '—', '–', '，', '、', '；']) || CONJUNCTIONS.contains(&text);
        let goes_on = input.granularity == Granularity::Word && (is_negated || !is_break);
        match phrases.last_mut().filter(|phrase| goes_on && phrase.sentence == unit.sentence) {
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
    fn a_negation_is_not_parted_from_a_clause_that_it_governs() {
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
