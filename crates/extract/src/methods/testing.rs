//! Runs a method on a small text.

use gistr_text::{Document, Language, Layout};

use crate::{
    Budget, Context, Error, Granularity, Input, METHODS, Pretrained, Settings, Style, TokenScore, select,
};

/// Each unit's text and score, in the order of picking, under a budget that holds everything.
pub(super) fn ranked_as(
    name: &str,
    granularity: Granularity,
    text: &str,
    context: Context<'_>,
) -> Vec<(String, f32)> {
    ranked_with(name, granularity, text, context, &Settings::default())
}

pub(super) fn ranked_by(
    model: &dyn Pretrained,
    name: &str,
    granularity: Granularity,
    text: &str,
    query: Option<&str>,
) -> Vec<(String, f32)> {
    let settings = Settings { pretrained: Some(model), ..Settings::default() };
    ranked_with(name, granularity, text, Context { query, ..Context::default() }, &settings)
}

fn ranked_with(
    name: &str,
    granularity: Granularity,
    text: &str,
    context: Context<'_>,
    settings: &Settings<'_>,
) -> Vec<(String, f32)> {
    let document = Document::new(text.to_owned(), &Layout::Plain, Some(Language::ENGLISH)).unwrap();
    let documents = [&document];
    let input = Input::new(&documents, granularity, context).unwrap();
    let method = METHODS.iter().find(|method| method.name == name).unwrap();
    let style = Style { by_rank: true, ..Style::default() };
    let extract = select(&input, method, settings, Budget::default(), style, &[]).unwrap();
    extract.picks.iter().map(|pick| (document.slice(pick.span).to_owned(), pick.score)).collect()
}

/// What is kept under a budget of `words`.
pub(super) fn kept_in_words(name: &str, granularity: Granularity, text: &str, words: usize) -> String {
    let document = Document::new(text.to_owned(), &Layout::Plain, Some(Language::ENGLISH)).unwrap();
    let (documents, budget) = ([&document], Budget::default().with(crate::Measure::Words, words));
    let input = Input::new(&documents, granularity, Context::default()).unwrap();
    let method = METHODS.iter().find(|method| method.name == name).unwrap();
    select(&input, method, &Settings::default(), budget, Style::default(), &[]).unwrap().text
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

/// A mock model whose results are easy to compute. A token is two bytes, and scores 1, 2 or 3 if it ends in
/// a, b or c. A query reduces the loss of the tokens that end in one of its letters. A text's vector counts
/// those three letters.
pub(super) struct Letters;

impl Pretrained for Letters {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        emit: &mut dyn FnMut(TokenScore),
    ) -> Result<(), Error> {
        for (text, bytes) in texts.iter().map(|text| text.to_lowercase().into_bytes()).enumerate() {
            for end in (2..bytes.len() + 2).step_by(2).map(|end| end.min(bytes.len())) {
                let score = f32::from(bytes[end - 1].saturating_sub(b'a' - 1));
                let is_in_query = query.is_some_and(|query| query.contains(char::from(bytes[end - 1])));
                emit(TokenScore { text, end, score, loss_reduction: if is_in_query { score } else { 0.0 } });
            }
        }
        Ok(())
    }

    fn embed_query(&self, query: &str) -> Result<Option<Vec<f32>>, Error> {
        let mut vector = None;
        self.embed(&[query.to_owned()], &mut |_, values| vector = Some(values.to_vec())).map(|()| vector)
    }

    fn embed(&self, texts: &[String], emit: &mut dyn FnMut(usize, &[f32])) -> Result<(), Error> {
        for (index, text) in texts.iter().enumerate() {
            let counts = ['a', 'b', 'c'].map(|letter| text.to_lowercase().matches(letter).count() as f32);
            let length = counts.iter().map(|count| count * count).sum::<f32>().sqrt();
            emit(index, &counts.map(|count| count / length));
        }
        Ok(())
    }
}
