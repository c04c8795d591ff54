//! Finds the lines that say what a long document is, since none of its sentences may.

use gistr_text::{Kind, ends_sentence};

use crate::input::Input;
use crate::salience::{Salience, ends_unfinished, names_document};
use crate::select::Selection;

/// A shorter text says what it is soon enough.
const MIN_SENTENCES: usize = 300;
/// A cover is among this many of the first lines.
const COVER_LINES: usize = 20;
const MAX_TOKENS: usize = 16;
/// The share of the budget that the title may take.
const MAX_SHARE: f32 = 0.15;

/// Keeps the title of a lone, long document, unless the reader has given one or the budget counts sentences.
pub(super) fn keep(input: &Input<'_>, salience: &Salience<'_>, selection: &mut Selection<'_>) {
    let is_wanted =
        input.documents.len() == 1 && input.sentences.len() >= MIN_SENTENCES && input.context.title.is_none();
    if is_wanted && selection.unit_limit().is_none() {
        let mut units =
            Vec::from_iter(find(input, salience).into_iter().flat_map(|index| input.units_of(index as u32)));
        units.dedup();
        selection.keep_labels(&units, MAX_SHARE);
    }
}

fn find(input: &Input<'_>, salience: &Salience<'_>) -> Vec<usize> {
    let (terms, text) = (input.terms(), |index: usize| input.speech_of(&input.sentences[index]));
    let is_short = |index: &usize| (1..=MAX_TOKENS).contains(&terms.sentence_range(*index).len());
    let first = input.sentences.iter().position(|sentence| sentence.kind != Kind::Markup);
    let is_title = |&index: &usize| input.sentences[index].kind == Kind::Heading;
    if let Some(heading) = first.filter(is_title) {
        return Vec::from_iter(Some(heading).filter(is_short));
    }
    // A cover is lines that are each a block, with no running text before them.
    let is_line = |&index: &usize| {
        let sentence = &input.sentences[index];
        sentence.kind == Kind::Prose
            && input.block_of(sentence).span == sentence.span
            && (is_short(&index) || !ends_sentence(text(index)))
    };
    let cover = Vec::from_iter((0..COVER_LINES).take_while(is_line).filter(is_short));
    let Some(&kind) = cover.iter().find(|&&index| names_document(text(index))) else { return Vec::new() };
    // "Handbook for" goes on in the next lines.
    let mut lines = Vec::from_iter(
        cover.iter().copied().skip_while(|&index| index < kind).take(if ends_unfinished(text(kind)) {
            3
        } else {
            1
        }),
    );
    // Its subject is the line whose words the text uses most.
    let weight = |&index: &usize| {
        let content = terms.of_sentence(index).iter().filter(|&&id| !terms.is_stop_word(id));
        let total = content.map(|&id| salience.idf(id) * (salience.count(id) as f32).ln()).sum::<f32>();
        total / (terms.sentence_range(index).len() + 1) as f32
    };
    let names = cover.iter().filter(|&&index| !text(index).contains(char::is_numeric));
    lines.extend(names.max_by(|a, b| weight(a).total_cmp(&weight(b))));
    lines.sort_unstable();
    lines
}
