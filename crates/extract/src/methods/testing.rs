//! Runs a method on a small text.

use gistr_text::{Document, Language, Layout};

use crate::{Budget, Context, Granularity, Input, METHODS, Settings, Style, select};

/// Each unit's text and score, in the order of picking, under a budget that holds everything.
pub(super) fn ranked_as(
    name: &str,
    granularity: Granularity,
    text: &str,
    context: Context<'_>,
) -> Vec<(String, f32)> {
    let document = Document::new(text.to_owned(), &Layout::Plain, Some(Language::ENGLISH)).unwrap();
    let documents = [&document];
    let input = Input::new(&documents, granularity, context).unwrap();
    let method = METHODS.iter().find(|method| method.name == name).unwrap();
    let style = Style { by_rank: true, ..Style::default() };
    let extract = select(&input, method, &Settings::default(), Budget::default(), style, &[]).unwrap();
    extract.picks.iter().map(|pick| (document.slice(pick.span).to_owned(), pick.score)).collect()
}

pub(super) fn ranked(name: &str, text: &str) -> Vec<(String, f32)> {
    ranked_as(name, Granularity::Sentence, text, Context::default())
}

pub(super) fn ranked_for(name: &str, text: &str, query: &str) -> Vec<(String, f32)> {
    ranked_as(name, Granularity::Sentence, text, Context { query: Some(query), ..Context::default() })
}

pub(super) fn ranked_against(name: &str, text: &str, reference: &str) -> Vec<(String, f32)> {
    ranked_as(
        name,
        Granularity::Sentence,
        text,
        Context { references: &[reference.to_owned()], ..Context::default() },
    )
}

/// Checks the first picks and their scores.
#[track_caller]
pub(super) fn assert_starts(ranked: &[(String, f32)], expected: &[(&str, f32)]) {
    let matches = |((text, score), (wanted, value)): (&(String, f32), &(&str, f32))| {
        text == wanted && (score - value).abs() < 2e-3
    };
    assert!(
        ranked.len() >= expected.len() && ranked.iter().zip(expected).all(matches),
        "{ranked:?}\nis not\n{expected:?}"
    );
}
