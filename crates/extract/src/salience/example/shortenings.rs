//! Labels for the word network: which words of a sentence a person kept when shortening it.

use gistr_text::Kind;

use crate::input::Input;
use crate::terms::TermId;

/// Finds sentences that a line of the summary, the title or a headline mostly copies in order, which makes that line a
/// person's shortening of the sentence. Returns those sentences, and for each of their tokens whether it was kept.
pub(super) fn shortenings(input: &Input<'_>, summary: Option<&str>) -> (Vec<usize>, Vec<bool>) {
    const MAX_TOKENS: usize = 80;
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
        if !(5..=MAX_TOKENS).contains(&line.len()) {
            continue;
        }
        is_wanted.fill(false);
        line.iter()
            .for_each(|&id| is_wanted.get_mut(id as usize).into_iter().for_each(|wanted| *wanted = true));
        let is_candidate = |&index: &usize| {
            input.sentences[index].kind == Kind::Prose && terms.of_sentence(index).len() <= MAX_TOKENS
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
            // Headlines drop function words that a shortened sentence needs, so restore those that fill a short gap or
            // start the sentence.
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

/// Marks the tokens of `sentence` that are in a longest common subsequence with `line`.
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
