//! Lets a trained language model back the methods `lm` and `bi-lm`. It scores one sentence at a time, as in
//! training, and a query is prepended to each sentence.

use gistr_extract::{Pretrained, TokenScore};
use gistr_text::{Document, Layout};

use super::LineModel;
use crate::architectures::language::Line;
use crate::text::{UNKNOWN_WORD, Vocabulary, words};
use crate::{Error, Result};

/// The number of sentences in one forward pass on the CPU.
const BATCH_SIZE: usize = 64;

/// Scores each word by its loss under a language model.
pub struct Scorer {
    /// A language model without a latent.
    pub model: LineModel,
    /// Whether each text is a single line that already has white space between all its tokens.
    pub is_tokenized: bool,
}

struct Token {
    id: u32,
    end: usize,
    /// Added to the loss of an out-of-vocabulary word. The model only predicts "some rare word", which is
    /// cheap, and to say which one would cost at least as much as a uniform choice from the vocabulary.
    oov_penalty: f32,
}

impl Scorer {
    fn tokens(&self, text: &str, start: usize) -> Vec<Token> {
        let vocabulary = &self.model.vocabulary;
        let token = |word: &str| {
            let (id, end) =
                (vocabulary.id_of_token(word), word.as_ptr().addr() - text.as_ptr().addr() + word.len());
            let is_oov = id == Vocabulary::UNKNOWN && word != UNKNOWN_WORD;
            Token {
                id,
                end: start + end,
                oov_penalty: if is_oov { (vocabulary.words.len() as f32).ln() } else { 0.0 },
            }
        };
        if self.is_tokenized {
            text.split_whitespace().map(token).collect()
        } else {
            words(text).iter().map(|word| token(&word.text)).collect()
        }
    }

    fn sentences(&self, text: &str) -> Result<Vec<Vec<Token>>> {
        if self.is_tokenized {
            return Ok(vec![self.tokens(text, 0)]);
        }
        let document = Document::new(text.to_owned(), &Layout::Plain, None)
            .map_err(|error| Error::Text(error.to_string()))?;
        let spans = document.sentences().iter().map(|sentence| sentence.span);
        Ok(spans.map(|span| self.tokens(document.slice(span), span.start as usize)).collect())
    }

    /// Calls `on_token` for every token of `texts`, in order. After each batch, `on_progress` receives the
    /// number of segments done and their total, and can return `false` to cancel.
    pub fn score(
        &self,
        texts: &[String],
        query: Option<&str>,
        on_progress: &dyn Fn(usize, usize) -> bool,
        on_token: &mut dyn FnMut(TokenScore),
    ) -> Result<()> {
        let (model, max_length) = (&self.model, self.model.config.max_length);
        let query: Vec<u32> =
            self.tokens(query.unwrap_or_default(), 0).iter().map(|token| token.id).take(max_length).collect();
        let sentences = texts.iter().map(|text| self.sentences(text)).collect::<Result<Vec<_>>>()?;
        let mut segments: Vec<(usize, &[Token])> = Vec::new();
        for (text, sentences) in sentences.iter().enumerate() {
            for tokens in sentences.iter().filter(|tokens| !tokens.is_empty()) {
                let size = tokens.len().div_ceil(tokens.len().div_ceil(max_length));
                segments.extend(tokens.chunks(size).map(|segment| (text, segment)));
            }
        }
        let batch_size = model.parameters.scale_batch(BATCH_SIZE);
        for (index, batch) in segments.chunks(batch_size).enumerate() {
            let losses_after = |prefix: &[u32]| {
                let ids = |tokens: &[Token]| {
                    prefix.iter().copied().chain(tokens.iter().map(|token| token.id)).collect()
                };
                let lines = batch.iter().map(|(_, tokens)| Line { ids: ids(tokens), plan: Vec::new() });
                model.losses(model.language_model(), &lines.collect::<Vec<_>>())
            };
            let without_query = losses_after(&[])?;
            let with_query = if query.is_empty() { without_query.clone() } else { losses_after(&query)? };
            for (&(text, tokens), (without_query, with_query)) in
                batch.iter().zip(without_query.iter().zip(&with_query))
            {
                for (token, (loss, with_query)) in
                    tokens.iter().zip(without_query.iter().zip(&with_query[query.len()..]))
                {
                    on_token(TokenScore {
                        text,
                        end: token.end,
                        score: loss + token.oov_penalty,
                        loss_reduction: loss - with_query,
                    });
                }
            }
            if !on_progress(index * batch_size + batch.len(), segments.len()) {
                return Err(gistr_pretrained::Error::Stopped.into());
            }
        }
        Ok(())
    }
}

impl Pretrained for Scorer {
    fn score_tokens(
        &self,
        texts: &[String],
        query: Option<&str>,
        on_token: &mut dyn FnMut(TokenScore),
    ) -> std::result::Result<(), gistr_extract::Error> {
        self.score(texts, query, &|_, _| true, on_token)
            .map_err(|error| gistr_extract::Error::Model(error.to_string().into()))
    }
}
