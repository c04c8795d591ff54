//! A model's tokenizer, for text of any length.

use std::path::Path;

use tokenizers::{Encoding, Tokenizer};

use crate::checkpoint::read_text;
use crate::transformer::Sequence;
use crate::{Checkpoint, Error, Result};

/// Tokenizing uses about a hundred times the input's size in memory, so text is tokenized in chunks of this
/// size.
const CHUNK_BYTES: usize = 32 << 10;

/// A pretrained model's tokenizer, and the special tokens that it puts around its inputs.
pub struct ModelTokenizer {
    pub(crate) inner: Tokenizer,
    /// The special tokens before and after one text.
    single: [Vec<u32>; 2],
    /// The special tokens before, between and after a pair of texts.
    pair: [Vec<u32>; 3],
    /// Whether the second text of a pair has its own token type id.
    has_token_types: bool,
}

/// A text's tokens, without special ones.
#[derive(Default)]
pub struct Tokens {
    /// The token ids.
    pub ids: Vec<u32>,
    /// The byte offset in the text at which each token ends.
    pub end_offsets: Vec<u32>,
    pub(crate) starts_word: Vec<bool>,
}

impl ModelTokenizer {
    pub(crate) fn load(checkpoint: &Checkpoint<'_>) -> Result<Self> {
        Self::open(&checkpoint.file("tokenizer.json")?)
    }

    /// Loads a `tokenizer.json` file.
    pub fn open(path: &Path) -> Result<Self> {
        let parsed = read_text(path)?.parse::<Tokenizer>();
        let mut inner = parsed
            .map_err(|error| Error::file(path, format_args!("it is not a valid tokenizer: {error}")))?;
        // Some tokenizer files enable padding or truncation, but this crate splits long texts itself.
        inner.with_padding(None).with_truncation(None)?;
        // "[SEP]" or "<|endoftext|>" in a document is ordinary text, not a special token.
        inner.set_encode_special_tokens(true);
        // The first use initializes the library's lazy statics.
        let single = gistr_sync::fork::delay(|| {
            inner.encode("a", true).inspect(|encoding| _ = inner.decode(encoding.get_ids(), true))
        })?;
        let pair = inner.encode(("a", "b"), true)?;
        let special_run = |encoding: &Encoding, from: usize| -> Vec<u32> {
            let flagged = encoding.get_ids().iter().zip(encoding.get_special_tokens_mask()).skip(from);
            flagged.take_while(|(_, is_special)| **is_special == 1).map(|(id, _)| *id).collect()
        };
        let [a, b] = ["a", "b"].map(|text| inner.encode(text, false).map_or(0, |encoding| encoding.len()));
        let (before, first) = (special_run(&single, 0), special_run(&pair, 0));
        let between = special_run(&pair, first.len() + a);
        let (after, last) =
            (special_run(&single, before.len() + a), special_run(&pair, first.len() + a + between.len() + b));
        let has_token_types = pair.get_type_ids().last() == Some(&1);
        Ok(Self { inner, single: [before, after], pair: [first, between, last], has_token_types })
    }

    /// Returns the special tokens that go before and after a single text.
    pub fn special_tokens(&self) -> &[Vec<u32>; 2] {
        &self.single
    }

    /// Tokenizes `text` without adding special tokens.
    pub fn tokenize(&self, text: &str) -> Result<Tokens> {
        let (mut tokens, mut start) = (Tokens::default(), 0);
        while start < text.len() {
            let rest = &text[start..];
            let max = rest.floor_char_boundary(CHUNK_BYTES);
            // Split before a space, because tokenizers attach a space to the word after it.
            let space = rest[..max].rfind(' ').filter(|&i| i > 0 && max < rest.len());
            let chunk = &rest[..space.unwrap_or(max)];
            let encoding = self.inner.encode(chunk, false)?;
            let words = encoding.get_word_ids();
            tokens.ids.extend(encoding.get_ids());
            tokens.end_offsets.extend(encoding.get_offsets().iter().map(|(_, end)| (start + end) as u32));
            tokens.starts_word.extend((0..words.len()).map(|i| i == 0 || words[i] != words[i - 1]));
            start += chunk.len();
        }
        Ok(tokens)
    }

    /// Tokenizes a query. It is an error if the query takes more than half of `max_positions`.
    pub(crate) fn tokenize_query(&self, text: &str, max_positions: usize) -> Result<Vec<u32>> {
        let ids = self.tokenize(text)?.ids;
        if ids.len() > max_positions / 2 {
            return Err(Error::TooLong { what: "query", tokens: ids.len(), max: max_positions / 2 });
        }
        Ok(ids)
    }

    /// Returns how many tokens [`Self::build_input`] adds to a text, including those of the query.
    pub(crate) fn num_added_tokens(&self, query: Option<&[u32]>) -> usize {
        self.build_input(query, &[]).0.ids.len()
    }

    /// Wraps `ids` in special tokens, as the second text of a pair if there is a `query`. Returns the
    /// sequence, and the index at which `ids` starts in it.
    pub(crate) fn build_input(&self, query: Option<&[u32]>, ids: &[u32]) -> (Sequence, usize) {
        let (before, after) = match query {
            Some(query) => ([&self.pair[0][..], query, &self.pair[1]].concat(), &self.pair[2]),
            None => (self.single[0].clone(), &self.single[1]),
        };
        let second_segment_start = (query.is_some() && self.has_token_types).then_some(before.len());
        (
            Sequence {
                ids: [&before[..], ids, after].concat(),
                second_segment_start,
                output_rows: Vec::new(),
            },
            before.len(),
        )
    }
}
