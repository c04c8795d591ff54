//! A model's tokenizer, for text of any length.

use std::path::Path;

use tokenizers::{Encoding, Tokenizer};

use crate::checkpoint::read_text;
use crate::stack::Sequence;
use crate::{Checkpoint, Error, Result};

/// The tokenizer takes a hundred times its input in memory, so it gets this many bytes at a time.
const STRETCH: usize = 32 << 10;

/// A tokenizer, and its special tokens.
pub struct Vocabulary {
    pub(crate) tokenizer: Tokenizer,
    /// The special tokens before and after one text.
    single: [Vec<u32>; 2],
    /// Those before, between and after two.
    pair: [Vec<u32>; 3],
    /// Whether the second text has a segment of its own.
    has_segments: bool,
}

/// A text's tokens, without special ones.
#[derive(Default)]
pub struct Tokens {
    /// Their ids.
    pub ids: Vec<u32>,
    /// The byte that each ends at.
    pub ends: Vec<u32>,
    pub(crate) starts_word: Vec<bool>,
}

impl Vocabulary {
    pub(crate) fn load(checkpoint: &Checkpoint<'_>) -> Result<Self> {
        Self::open(&checkpoint.file("tokenizer.json")?)
    }

    /// From a tokenizer.json.
    pub fn open(path: &Path) -> Result<Self> {
        let parsed = read_text(path)?.parse::<Tokenizer>();
        let mut tokenizer =
            parsed.map_err(|error| Error::file(path, format_args!("it is no tokenizer: {error}")))?;
        // Some files turn these on. Windows are ours to cut.
        tokenizer.with_padding(None).with_truncation(None)?;
        // A document that says "[SEP]" or "<|endoftext|>" means those characters.
        tokenizer.set_encode_special_tokens(true);
        let (one, two) = (tokenizer.encode("a", true)?, tokenizer.encode(("a", "b"), true)?);
        let specials = |encoding: &Encoding, from: usize| -> Vec<u32> {
            let marked = encoding.get_ids().iter().zip(encoding.get_special_tokens_mask()).skip(from);
            marked.take_while(|(_, is_special)| **is_special == 1).map(|(id, _)| *id).collect()
        };
        let [a, b] =
            ["a", "b"].map(|text| tokenizer.encode(text, false).map_or(0, |encoding| encoding.len()));
        let (before, first) = (specials(&one, 0), specials(&two, 0));
        let between = specials(&two, first.len() + a);
        let (after, last) =
            (specials(&one, before.len() + a), specials(&two, first.len() + a + between.len() + b));
        let has_segments = two.get_type_ids().last() == Some(&1);
        Ok(Self { tokenizer, single: [before, after], pair: [first, between, last], has_segments })
    }

    /// The special tokens before and after one text.
    pub fn around(&self) -> &[Vec<u32>; 2] {
        &self.single
    }

    /// Cuts `text` up.
    pub fn tokens(&self, text: &str) -> Result<Tokens> {
        let (mut tokens, mut start) = (Tokens::default(), 0);
        while start < text.len() {
            let rest = &text[start..];
            let most = rest.floor_char_boundary(STRETCH);
            // A space belongs to the word after it.
            let space = rest[..most].rfind(' ').filter(|&at| at > 0 && most < rest.len());
            let stretch = &rest[..space.unwrap_or(most)];
            let encoding = self.tokenizer.encode(stretch, false)?;
            let words = encoding.get_word_ids();
            tokens.ids.extend(encoding.get_ids());
            tokens.ends.extend(encoding.get_offsets().iter().map(|(_, end)| (start + end) as u32));
            tokens.starts_word.extend((0..words.len()).map(|at| at == 0 || words[at] != words[at - 1]));
            start += stretch.len();
        }
        Ok(tokens)
    }

    /// The tokens of a query, which may take up to half of a `window`.
    pub(crate) fn query(&self, text: &str, window: usize) -> Result<Vec<u32>> {
        let ids = self.tokens(text)?.ids;
        if ids.len() > window / 2 {
            return Err(Error::TooLong { what: "query", tokens: ids.len(), most: window / 2 });
        }
        Ok(ids)
    }

    /// The tokens that [`Self::frame`] adds to a text.
    pub(crate) fn overhead(&self, query: Option<&[u32]>) -> usize {
        self.frame(query, &[]).0.ids.len()
    }

    /// `ids` between the special tokens, as the second of a pair if there is a `query`; and where they start.
    pub(crate) fn frame(&self, query: Option<&[u32]>, ids: &[u32]) -> (Sequence, usize) {
        let (before, after) = match query {
            Some(query) => ([&self.pair[0][..], query, &self.pair[1]].concat(), &self.pair[2]),
            None => (self.single[0].clone(), &self.single[1]),
        };
        let second = (query.is_some() && self.has_segments).then_some(before.len());
        (Sequence { ids: [&before[..], ids, after].concat(), second, wanted: Vec::new() }, before.len())
    }
}
