//! Finds what is not worth any of a budget: spoken filler, half sentences and bare labels.

use gistr_sync::parallel;
use gistr_text::{Kind, ends_sentence};
use rustc_hash::FxHashSet;

use super::Links;
use super::phrases::Opening;
use crate::input::{Granularity, Input, SENTENCES_PER_THREAD};

const MAX_FILLER_BYTES: usize = 60;
const MAX_LABEL_WORDS: usize = 3;

/// Whether `text`, which starts with `opening`, is only "Yeah, okay" or the like.
pub(super) fn is_filler(text: &str, opening: &Opening) -> bool {
    let count = || opening.words().count();
    text.len() <= MAX_FILLER_BYTES
        && (opening.has_at(0, "filler") || opening.has_at(0, "padding"))
        && (0..count()).all(|at| opening.has_at(at, "filler") || opening.has_at(at, "padding"))
        && opening.has("filler")
}

/// It must come after the other rules, since a sentence that another completes is no scrap.
pub(super) fn find(input: &Input<'_>, links: &mut Links) {
    let is_prose = |kind| matches!(kind, Kind::Prose | Kind::Turn);
    let prose = || input.sentences.iter().filter(|sentence| is_prose(sentence.kind));
    let terminated = prose().filter(|sentence| ends_sentence(input.speech_of(sentence))).count();
    // Where most lines have no full stop, a missing one says nothing.
    let is_punctuated =
        terminated >= 3 && 2 * terminated > prose().count() && input.granularity != Granularity::Word;
    let leads = links.leads.iter().map(|(sentence, ..)| *sentence);
    let linked = links.needs.iter().filter_map(|&(own, other, reason)| match reason.is_antecedent() {
        true => Some(own).filter(|_| input.speech_of(&input.sentences[other as usize]).ends_with('?')),
        false => Some(other),
    });
    let linked: FxHashSet<u32> = leads.chain(linked).collect();
    let is_scrap = |index: u32| {
        let sentence = &input.sentences[index as usize];
        let (text, language) = (input.speech_of(sentence), input.document_of(sentence).language());
        let is_unfinished = || {
            let last = text.rsplit(char::is_whitespace).next().unwrap_or_default();
            text.ends_with(['—', '–', ','])
                || last.starts_with(char::is_lowercase)
                    && Opening::new(last, 12, language).has_at(0, "unfinished")
                    && last.chars().all(char::is_alphabetic)
        };
        // A few bare words may be just what a query asks for.
        let is_label = || {
            input.context.query.is_none()
                && text.len() <= MAX_FILLER_BYTES
                && gistr_text::count_words(text) <= MAX_LABEL_WORDS
                && !text.contains(|c: char| c.is_numeric() || gistr_text::is_unspaced(c))
        };
        let is_broken_off =
            || sentence.kind == Kind::Turn && text.ends_with('…') && input.context.query.is_none();
        // The end of a table's cell, or of a sentence that a formula has interrupted.
        let is_tail = || {
            let follows_layout = input.sentences[..index as usize]
                .last()
                .is_some_and(|before| before.kind.is_atomic() && before.kind != Kind::Markup);
            follows_layout
                && input.context.query.is_none()
                && text.split(' ').next().is_some_and(|word| word.chars().all(char::is_lowercase))
        };
        text.len() <= MAX_FILLER_BYTES && is_filler(text, &Opening::new(text, MAX_FILLER_BYTES, language))
            || is_punctuated && !ends_sentence(text) && (is_unfinished() || is_label())
            || is_punctuated && (is_broken_off() || is_tail())
    };
    links.scraps.extend(parallel::concat_ranges(input.sentences.len(), SENTENCES_PER_THREAD, |range| {
        let prose = range.filter(|&index| is_prose(input.sentences[index].kind)).map(|index| index as u32);
        prose.filter(|&index| is_scrap(index) && !linked.contains(&index)).collect()
    }));
}
