//! The interface between the methods and a pretrained model, and the normalization of a model's input.
//! Another crate runs the models.

mod alignment;

use gistr_text::Span;
use unicode_normalization::UnicodeNormalization;

pub(crate) use alignment::{AlignedText, TokenSums};

use crate::input::{Input, Sentence};
use crate::salience::Shortlist;
use crate::{Error, unwrap_lines};

/// The kind of model that a method runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    /// A causal language model, which predicts each token from those before it.
    Causal,
    /// A masked language model, which predicts each token from those around it.
    Masked,
    /// A token classifier, which predicts whether to keep each token.
    Classifier,
    /// A cross-encoder, which scores a passage against a query.
    CrossEncoder,
    /// An embedding model, which maps a text to a vector.
    Embedder,
    /// A neural sentence extractor from `gistr train nn-se`, which predicts the probability of keeping each
    /// sentence.
    NnSe,
    /// A logistic regression from `gistr train lreg`, which predicts the probability of keeping each
    /// sentence.
    Lreg,
    /// An encoder from `gistr train encoder`, which corrects the logits of a [`Shortlist`].
    Encoder,
}

/// A model's score for one token of one text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TokenScore {
    /// The index of its text.
    pub text: usize,
    /// The byte offset of its end in that text.
    pub end: usize,
    /// Its loss in nats from a language model, or its probability of being kept from a classifier.
    pub score: f32,
    /// How much its loss falls when the model is conditioned on the query.
    pub loss_reduction: f32,
}

/// A loaded model, which accepts texts of any length. Each [`ModelKind`] implements the methods for its own
/// task. The other tasks fail with [`Error::NoModel`].
pub trait Pretrained: Sync {
    /// Calls `emit` with the score of every token of `texts`, in order.
    fn score_tokens(
        &self,
        _texts: &[String],
        _query: Option<&str>,
        _emit: &mut dyn FnMut(TokenScore),
    ) -> Result<(), Error> {
        Err(Error::NoModel)
    }

    /// The log-odds that each passage answers `query`.
    fn score_passages(&self, _query: &str, _passages: &[String]) -> Result<Vec<f32>, Error> {
        Err(Error::NoModel)
    }

    /// Calls `emit` with the index and L2-normalized embedding of each text that has tokens, in order.
    fn embed(&self, _texts: &[String], _emit: &mut dyn FnMut(usize, &[f32])) -> Result<(), Error> {
        Err(Error::NoModel)
    }

    /// The L2-normalized embedding of a query, if it has tokens. Some models embed a query unlike a passage.
    fn embed_query(&self, _query: &str) -> Result<Option<Vec<f32>>, Error> {
        Err(Error::NoModel)
    }

    /// Whether it is known to read no language but English.
    fn is_english_only(&self) -> bool {
        false
    }

    /// The probability that each of one document's `sentences` belongs in its summary.
    fn score_sentences(&self, _sentences: &[String]) -> Result<Vec<f32>, Error> {
        Err(Error::NoModel)
    }

    /// The maximum number of words in a shortlist that the model reads.
    fn shortlist_words(&self) -> usize {
        0
    }

    /// For each of `shortlists`, the correction to add to each of its logits.
    fn correct(&self, _shortlists: &[Shortlist]) -> Result<Vec<Vec<f32>>, Error> {
        Err(Error::NoModel)
    }
}

/// Appends `text` as models saw text in training: on one line, and with composed accents.
pub(crate) fn push_normalized(text: &str, out: &mut String) {
    if text.is_ascii() {
        unwrap_lines(text, out);
    } else {
        unwrap_lines(&text.nfc().collect::<String>(), out);
    }
}

pub(crate) fn normalized(text: &str) -> String {
    let mut out = String::new();
    push_normalized(text, &mut out);
    out
}

/// The normalized text of consecutive `sentences` of one source, preceded by the name of the first one's
/// speaker.
pub(crate) fn normalized_sentences(input: &Input<'_>, sentences: &[Sentence]) -> String {
    let Some((first, last)) = sentences.first().zip(sentences.last()) else { return String::new() };
    let document = input.document_of(first);
    let speaker = input.block_of(first).speaker.filter(|speaker| speaker.start < first.span.start);
    let mut text = speaker.map_or_else(String::new, |speaker| normalized(document.slice(speaker)) + " ");
    push_normalized(document.slice(Span { end: last.span.end, ..first.span }), &mut text);
    text
}
