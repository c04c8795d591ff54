//! What the methods ask of a pretrained model, and the text that they give it. Running one is another crate's job.

mod script;

use gistr_text::Span;
use unicode_normalization::UnicodeNormalization;

pub(crate) use script::{Script, Total};

use crate::input::{Input, Sentence};
use crate::salience::Shortlist;
use crate::{Error, unwrap_lines};

/// The kind of model that a method runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    /// It predicts each token from those before it.
    Causal,
    /// It predicts each token from those around it.
    Masked,
    /// It says of each token whether to keep it.
    Classifier,
    /// It scores a passage against a query.
    CrossEncoder,
    /// It gives a text a vector.
    Embedder,
    /// `gistr train nn-se` made it. It gives each sentence of a document its chance of being kept.
    NnSe,
    /// `gistr train lreg` made it. It does the same.
    Lreg,
    /// `gistr train encoder` made it. It corrects a [`Shortlist`].
    Encoder,
}

/// One token of one text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TokenScore {
    /// The index of its text.
    pub text: usize,
    /// The byte that it ends at.
    pub end: usize,
    /// Its loss in nats, or its chance of being kept.
    pub score: f32,
    /// How much lower its loss is after the query.
    pub eased: f32,
}

/// A loaded model. Each [`ModelKind`] answers one of these, on texts of any length.
pub trait Pretrained: Sync {
    /// Gives `take` every token of `texts`, in order.
    fn score_tokens(
        &self,
        _texts: &[String],
        _query: Option<&str>,
        _take: &mut dyn FnMut(TokenScore),
    ) -> Result<(), Error> {
        Err(Error::NoModel)
    }

    /// The log-odds that each passage answers `query`.
    fn score_passages(&self, _query: &str, _passages: &[String]) -> Result<Vec<f32>, Error> {
        Err(Error::NoModel)
    }

    /// Gives `take` the index and unit vector of each text that has tokens, in order.
    fn embed(&self, _texts: &[String], _take: &mut dyn FnMut(usize, &[f32])) -> Result<(), Error> {
        Err(Error::NoModel)
    }

    /// The chance that each of one document's `sentences` belongs in its summary.
    fn score_sentences(&self, _sentences: &[String]) -> Result<Vec<f32>, Error> {
        Err(Error::NoModel)
    }

    /// The most words of a shortlist that it reads.
    fn shortlist_words(&self) -> usize {
        0
    }

    /// What to add to each logit of each of `shortlists`.
    fn correct(&self, _shortlists: &[Shortlist]) -> Result<Vec<Vec<f32>>, Error> {
        Err(Error::NoModel)
    }
}

/// Appends `text` as models saw text in training: on one line, and with composed accents.
pub(crate) fn push_plain(text: &str, out: &mut String) {
    if text.is_ascii() {
        unwrap_lines(text, out);
    } else {
        unwrap_lines(&text.nfc().collect::<String>(), out);
    }
}

pub(crate) fn plain(text: &str) -> String {
    let mut out = String::new();
    push_plain(text, &mut out);
    out
}

/// The plain text of `sentences`, which follow each other in one source, after the name of whoever says the first.
pub(crate) fn plain_sentences(input: &Input<'_>, sentences: &[Sentence]) -> String {
    let Some((first, last)) = sentences.first().zip(sentences.last()) else { return String::new() };
    let document = input.document_of(first);
    let speaker = input.block_of(first).speaker.filter(|speaker| speaker.start < first.span.start);
    let mut text = speaker.map_or_else(String::new, |speaker| plain(document.slice(speaker)) + " ");
    push_plain(document.slice(Span { end: last.span.end, ..first.span }), &mut text);
    text
}
