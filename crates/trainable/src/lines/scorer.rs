//! A trained language model as the model of the methods `lm` and `bi-lm`. It reads a sentence at a time, as it was
//! trained to, and a query as words before each.

use gistr_extract::{Pretrained, TokenScore};
use gistr_text::{Document, Layout};

use super::LineModel;
use crate::architectures::language::Line;
use crate::text::{UNKNOWN_WORD, Vocabulary, words};
use crate::{Error, Result};

/// The sentences that are read at once.
const BATCH: usize = 64;

/// Gives each word its loss.
pub struct Scorer {
    /// One without a latent.
    pub model: LineModel,
    /// Whether each text is one line, with white space between all its tokens.
    pub is_tokenized: bool,
}

struct Token {
    id: u32,
    end: usize,
    /// The loss of an unknown word is only that of "some rare word", which is low. To say which would cost at least as
    /// much as naming a known one at random.
    surcharge: f32,
}

impl Scorer {
    fn tokens(&self, text: &str, start: usize) -> Vec<Token> {
        let vocabulary = &self.model.vocabulary;
        let token = |word: &str| {
            let (id, end) =
                (vocabulary.id_of_token(word), word.as_ptr().addr() - text.as_ptr().addr() + word.len());
            let is_rare = id == Vocabulary::UNKNOWN && word != UNKNOWN_WORD;
            Token {
                id,
                end: start + end,
                surcharge: if is_rare { (vocabulary.words.len() as f32).ln() } else { 0.0 },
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

    /// Gives `take` every token of `texts`, in order. `go_on` hears how many pieces are done of how many, and may stop it.
    pub fn score(
        &self,
        texts: &[String],
        query: Option<&str>,
        go_on: &dyn Fn(usize, usize) -> bool,
        take: &mut dyn FnMut(TokenScore),
    ) -> Result<()> {
        let (model, longest) = (&self.model, self.model.config.longest);
        let query: Vec<u32> =
            self.tokens(query.unwrap_or_default(), 0).iter().map(|token| token.id).take(longest).collect();
        let sentences = texts.iter().map(|text| self.sentences(text)).collect::<Result<Vec<_>>>()?;
        let mut pieces: Vec<(usize, &[Token])> = Vec::new();
        for (text, sentences) in sentences.iter().enumerate() {
            for tokens in sentences.iter().filter(|tokens| !tokens.is_empty()) {
                let size = tokens.len().div_ceil(tokens.len().div_ceil(longest));
                pieces.extend(tokens.chunks(size).map(|piece| (text, piece)));
            }
        }
        for (at, batch) in pieces.chunks(BATCH).enumerate() {
            let after = |start: &[u32]| {
                let ids = |tokens: &[Token]| {
                    start.iter().copied().chain(tokens.iter().map(|token| token.id)).collect()
                };
                let lines = batch.iter().map(|(_, tokens)| Line { ids: ids(tokens), plan: Vec::new() });
                model.losses(model.predictor(), &lines.collect::<Vec<_>>())
            };
            let plain = after(&[])?;
            let asked = if query.is_empty() { plain.clone() } else { after(&query)? };
            for (&(text, tokens), (plain, asked)) in batch.iter().zip(plain.iter().zip(&asked)) {
                for (token, (loss, asked)) in tokens.iter().zip(plain.iter().zip(&asked[query.len()..])) {
                    take(TokenScore {
                        text,
                        end: token.end,
                        score: loss + token.surcharge,
                        eased: loss - asked,
                    });
                }
            }
            if !go_on(at * BATCH + batch.len(), pieces.len()) {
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
        take: &mut dyn FnMut(TokenScore),
    ) -> std::result::Result<(), gistr_extract::Error> {
        self.score(texts, query, &|_, _| true, take)
            .map_err(|error| gistr_extract::Error::Model(error.to_string()))
    }
}
