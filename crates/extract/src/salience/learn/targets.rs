//! What the networks should have said, from a reference summary or from answers.

use gistr_text::{Kind, fold};

use crate::input::Input;
use crate::overlap::Reference;
use crate::terms::TermId;

pub(super) struct Targets {
    /// The terms and pairs that the summary has.
    pub reference: Reference,
    /// How good each sentence is. They sum to 1.
    pub sentences: Vec<f32>,
    /// Whether any one of the good sentences will do, as with answers.
    pub is_any_enough: bool,
}

impl Targets {
    pub fn of_summary(input: &Input<'_>, summary: &str) -> Option<Self> {
        let terms = input.terms();
        let mut reference = Reference::new(&terms.phrase(summary).ids);
        let mut worth = |index: usize| {
            let tokens = terms.of_sentence(index);
            let [words, pairs] = reference.matches(tokens);
            // The power makes the best few stand out.
            ((words + 2 * pairs) as f32 / (tokens.len() + 20) as f32).powi(5)
        };
        let sentences = (0..input.sentences.len())
            .map(|index| if input.sentences[index].kind.is_body() { worth(index) } else { 0.0 });
        Some(Self { sentences: normalized(sentences.collect())?, reference, is_any_enough: false })
    }

    /// The sentences that hold an answer are the good ones, and the one likeliest to be meant stands for the summary.
    pub fn of_answers(input: &Input<'_>, answers: &[String], likelihoods: &[f32]) -> Option<Self> {
        let plain = |text: &str| fold(text).split_whitespace().collect::<Vec<_>>().join(" ");
        let answers: Vec<String> =
            answers.iter().map(|answer| plain(answer)).filter(|answer| !answer.is_empty()).collect();
        let holds = input.sentences.iter().map(|sentence| {
            let text = plain(input.document_of(sentence).slice(sentence.span));
            f32::from(sentence.kind.is_body() && answers.iter().any(|answer| text.contains(answer)))
        });
        let sentences = normalized(holds.collect())?;
        let best = (0..sentences.len())
            .filter(|&index| sentences[index] > 0.0)
            .max_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b]))?;
        Some(Self {
            reference: Reference::new(input.terms().of_sentence(best)),
            sentences,
            is_any_enough: true,
        })
    }
}

fn normalized(mut values: Vec<f32>) -> Option<Vec<f32>> {
    let total: f32 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    (total > 0.0).then_some(values)
}

/// Sentences that a line of the summary, the title or a headline mostly copies from, in order: each is a
/// person's shortening. Returns those sentences, and for each of their tokens whether it was kept.
pub(super) fn shortenings(input: &Input<'_>, summary: Option<&str>) -> (Vec<usize>, Vec<bool>) {
    const LONGEST: usize = 80;
    let terms = input.terms();
    let written = summary
        .into_iter()
        .flat_map(str::lines)
        .chain(input.context.title)
        .map(|line| terms.phrase(line).ids);
    let headlines =
        (0..input.sentences.len()).filter(|&index| input.sentences[index].kind == Kind::Heading).take(4);
    let (mut sentences, mut labels) = (Vec::new(), Vec::new());
    let mut is_wanted = vec![false; terms.len()];
    for line in written.take(12).chain(headlines.map(|index| terms.of_sentence(index).to_vec())) {
        if !(5..=LONGEST).contains(&line.len()) {
            continue;
        }
        is_wanted.fill(false);
        line.iter()
            .for_each(|&id| is_wanted.get_mut(id as usize).into_iter().for_each(|wanted| *wanted = true));
        let is_candidate = |&index: &usize| {
            input.sentences[index].kind == Kind::Prose && terms.of_sentence(index).len() <= LONGEST
        };
        let shared = |&index: &usize| {
            terms
                .of_sentence(index)
                .iter()
                .filter(|&&id| is_wanted[id as usize] && !terms.is_stop_word(id))
                .count()
        };
        let Some(best) = (0..input.sentences.len()).rev().filter(is_candidate).max_by_key(shared) else {
            continue;
        };
        let mut kept = common_subsequence(terms.of_sentence(best), &line);
        let count = kept.iter().filter(|&&is_kept| is_kept).count();
        if count >= 4 && count * 2 >= line.len() && count * 10 <= kept.len() * 9 {
            // Headlines drop the function words that a shortened sentence needs: those in a short gap, or leading into it.
            let ids = terms.of_sentence(best);
            for end in (1..kept.len()).filter(|&end| kept[end]).collect::<Vec<_>>() {
                let start = end
                    - ids[..end]
                        .iter()
                        .zip(&kept[..end])
                        .rev()
                        .take_while(|&(&id, &is_kept)| !is_kept && terms.is_stop_word(id))
                        .count();
                if end - start <= 3 && (start == 0 || kept[start - 1]) {
                    kept[start..end].fill(true);
                }
            }
            sentences.push(best);
            labels.extend(kept);
        }
    }
    (sentences, labels)
}

/// Which tokens of `sentence` are in a longest subsequence that it shares with `line`.
fn common_subsequence(sentence: &[TermId], line: &[TermId]) -> Vec<bool> {
    let mut lengths = vec![vec![0u8; line.len() + 1]; sentence.len() + 1];
    for (i, a) in sentence.iter().enumerate() {
        for (j, b) in line.iter().enumerate() {
            lengths[i + 1][j + 1] =
                if a == b { lengths[i][j] + 1 } else { lengths[i][j + 1].max(lengths[i + 1][j]) };
        }
    }
    let (mut kept, mut i, mut j) = (vec![false; sentence.len()], sentence.len(), line.len());
    while i > 0 && j > 0 {
        if sentence[i - 1] == line[j - 1] {
            (kept[i - 1], i, j) = (true, i - 1, j - 1);
        } else if lengths[i - 1][j] >= lengths[i][j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    kept
}
