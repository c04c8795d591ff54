//! Links a sentence to the headings over it that must be printed, and a table's row to its header.

use gistr_text::{Kind, count_words, is_limiting};
use rustc_hash::FxHashMap;

use super::phrases::Opening;
use super::{Links, Reason};
use crate::input::{Input, NONE, Sentence};

/// A longer heading is a headline, whose negation is its own business.
const MAX_GOVERNING_WORDS: usize = 8;

pub(super) fn link(input: &Input<'_>, links: &mut Links) {
    link_headings(input, links);
    link_rows(input, links);
}

fn link_headings(input: &Input<'_>, links: &mut Links) {
    let headings = || (0u32..).zip(&input.sentences).filter(|(_, sentence)| sentence.kind == Kind::Heading);
    // Some transcripts give each turn a heading, such as "### Mara:".
    let mut speakers: FxHashMap<&str, usize> = FxHashMap::default();
    let names =
        headings().map(|(_, heading)| input.speech_of(heading)).filter(|text| text.ends_with([':', '：']));
    names.for_each(|name| *speakers.entry(name).or_default() += 1);
    let is_transcript =
        speakers.values().filter(|&&count| count >= 3).sum::<usize>() * 2 > headings().count();
    // For each heading, the nearest one that must be printed, of itself and those over it.
    let mut printed: FxHashMap<u32, (u32, Option<usize>)> = FxHashMap::default();
    for (index, sentence) in (0u32..).zip(&input.sentences) {
        let above = printed.get(&sentence.heading).copied();
        if let Some((heading, scope)) = above {
            links.needs.extend((sentence.kind != Kind::Markup).then_some((index, heading, Reason::Label)));
            scope.into_iter().for_each(|scope| links.scopes[scope].end = index + 1);
        }
        if sentence.kind != Kind::Heading {
            continue;
        }
        if governs(input, sentence) {
            printed.insert(index, (index, Some(links.scopes.len())));
            links.scopes.push(index..index + 1);
        } else if input.shows_headings
            || input.document_of(sentence).is_deck()
            || is_transcript && speakers.contains_key(input.speech_of(sentence))
        {
            printed.insert(index, (index, above.and_then(|(_, scope)| scope)));
        } else {
            printed.extend(above.map(|above| (index, above)));
        }
    }
}

/// Whether a heading negates or limits what stands under it, as "Do not" and "Windows only" do.
fn governs(input: &Input<'_>, heading: &Sentence) -> bool {
    let (document, text) = (input.document_of(heading), input.speech_of(heading));
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    // A document's title names its subject, unless it is as short as an order.
    let is_title = heading.heading == NONE
        && document.sentences().iter().take(3).any(|first| first.span == heading.span);
    words <= if is_title { MAX_GOVERNING_WORDS / 2 } else { MAX_GOVERNING_WORDS }
        && count_words(text) <= 2 * MAX_GOVERNING_WORDS
        && !text.ends_with('?')
        && (is_limiting(document, heading.span)
            || Opening::new(text, 200, document.language()).has("withdrawing"))
}

fn link_rows(input: &Input<'_>, links: &mut Links) {
    let is_in_table = |sentence: &Sentence| match sentence.kind {
        Kind::Markup => input.speech_of(sentence).bytes().all(|byte| b"-=+|: ".contains(&byte)),
        kind => kind == Kind::TableRow && input.document_of(sentence).structure().is_none(),
    };
    let mut start = 0;
    for run in
        input.sentences.chunk_by(|a, b| is_in_table(a) && is_in_table(b) && input.are_on_adjacent_lines(a, b))
    {
        let mut rows =
            (start..).zip(run).filter(|(_, row)| row.kind == Kind::TableRow).map(|(index, _)| index);
        start += run.len() as u32;
        let (Some(header), Some(first)) = (rows.next(), rows.next()) else { continue };
        links.needs.extend([first].into_iter().chain(rows).map(|row| (row, header, Reason::Header)));
        links.leads.push((header, first..start, vec![first]));
    }
}

#[cfg(test)]
mod tests {
    use gistr_text::{Document, Layout};

    use crate::{Context, Granularity, Input};

    #[test]
    fn a_line_needs_its_heading_only_in_a_deck() {
        let text = "# Fares rise\n\nThe board votes in May.";
        for (is_deck, needed) in [(false, &[][..]), (true, &[0])] {
            let document = Document::new(text.into(), &Layout::Markdown, None).unwrap().with_deck(is_deck);
            let documents = [&document];
            let input = Input::new(&documents, Granularity::Sentence, Context::default()).unwrap();
            assert_eq!(input.dependencies.required(1), needed);
        }
    }
}
