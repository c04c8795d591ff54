//! Where each sentence stands in the tree of sections.

use gistr_text::Kind;

use crate::input::{Input, NONE};

/// The body sentences directly under one heading, or before a source's first.
#[derive(Clone, Copy, Default)]
pub(super) struct Section {
    /// Its heading's sentence, or `NONE`.
    pub heading: u32,
    /// The index of the section that it is part of, or its own.
    pub parent: u32,
    pub depth: u32,
    /// How many sections with the same parent come before it.
    pub siblings_before: u32,
    pub children: u32,
    pub sentences: u32,
    pub paragraphs: u32,
    /// Its body sentences and those of all the sections in it.
    pub all_sentences: u32,
}

/// A sentence's section, and how many of that section's sentences and paragraphs come before it.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub section: u32,
    pub sentences_before: u32,
    pub paragraphs_before: u32,
}

pub(super) fn outline(input: &Input<'_>) -> (Vec<Section>, Vec<Position>) {
    let (mut sections, mut positions) =
        (Vec::<Section>::new(), Vec::<Position>::with_capacity(input.sentences.len()));
    let (mut source, mut root, mut paragraph) = (NONE, 0, NONE);
    for (index, sentence) in (0..).zip(&input.sentences) {
        if std::mem::replace(&mut source, sentence.source) != sentence.source {
            root = sections.len() as u32;
            sections.push(Section { heading: NONE, parent: root, ..Section::default() });
        }
        let mut own = positions.get(sentence.heading as usize).map_or(root, |heading| heading.section);
        if sentence.kind == Kind::Heading {
            let parent = &mut sections[own as usize];
            let (depth, siblings_before) = (parent.depth + 1, parent.children);
            parent.children += 1;
            sections.push(Section {
                heading: index,
                parent: own,
                depth,
                siblings_before,
                ..Section::default()
            });
            own = sections.len() as u32 - 1;
        }
        let section = &mut sections[own as usize];
        let sentences_before = section.sentences;
        if sentence.kind.is_body() {
            section.sentences += 1;
            section.paragraphs +=
                u32::from(std::mem::replace(&mut paragraph, sentence.paragraph) != sentence.paragraph);
        }
        positions.push(Position {
            section: own,
            sentences_before,
            paragraphs_before: section.paragraphs.saturating_sub(1),
        });
    }
    for index in (0..sections.len()).rev() {
        sections[index].all_sentences += sections[index].sentences;
        let Section { parent, all_sentences, .. } = sections[index];
        if parent as usize != index {
            sections[parent as usize].all_sentences += all_sentences;
        }
    }
    (sections, positions)
}
