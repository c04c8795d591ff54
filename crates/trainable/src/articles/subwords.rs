//! A byte-level BPE tokenizer (Sennrich et al. 2016). It can encode any text, and it preserves case.

use std::path::Path;

use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::normalizers::replace::ReplacePattern;
use tokenizers::normalizers::{NFC, Replace, Sequence};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Encoding, Tokenizer};

use crate::architectures::encoder::TOKENIZER_FILE;
use crate::folder::{damaged, read};
use crate::{Error, Result};

const SPECIAL_TOKENS: [&str; 3] = ["<separator>", "<line>", "<end>"];
const MAX_SUBWORD_BYTES: usize = 32;

/// A subword tokenizer, stored as `tokenizer.json` in a model's folder.
pub struct SubwordTokenizer(Tokenizer);

fn tokenizer_error(error: tokenizers::Error) -> Error {
    Error::Text(format!("the tokenizer failed: {error}"))
}

impl SubwordTokenizer {
    /// The token between a source and its target.
    pub const SEPARATOR: u32 = 0;
    /// The token after a title or a passage, and between the lines of a target.
    pub const LINE: u32 = 1;
    /// The token that ends a target.
    pub const END: u32 = 2;
    /// The smallest vocabulary: the special tokens and the 256 bytes.
    pub const MIN_VOCAB_SIZE: usize = SPECIAL_TOKENS.len() + 256;

    /// Learns a vocabulary of up to `vocab_size` tokens from `texts`, each of which should be short.
    pub fn train<'a>(texts: impl Iterator<Item = &'a str> + Send, vocab_size: usize) -> Result<Self> {
        let mut tokenizer = Tokenizer::new(BPE::default());
        let spaces =
            Replace::new(ReplacePattern::Regex(r"\s{2,}|[^\S ]".to_owned()), " ").map_err(tokenizer_error)?;
        tokenizer
            .with_normalizer(Some(Sequence::new(vec![NFC.into(), spaces.into()])))
            .map_err(tokenizer_error)?;
        tokenizer.with_pre_tokenizer(Some(ByteLevel::default())).with_decoder(Some(ByteLevel::default()));
        let trainer = BpeTrainer::builder()
            .vocab_size(vocab_size)
            .min_frequency(2)
            .max_token_length(Some(MAX_SUBWORD_BYTES))
            .special_tokens(SPECIAL_TOKENS.map(|name| AddedToken::from(name, true)).into())
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .show_progress(false);
        tokenizer.train(&mut TrainerWrapper::from(trainer.build()), texts).map_err(tokenizer_error)?;
        Self::from_json(tokenizer.to_string(false).map_err(tokenizer_error)?.as_bytes())
    }

    /// Loads the tokenizer from a model's folder.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::from_json(&read(folder, TOKENIZER_FILE)?)
    }

    fn from_json(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let mut tokenizer = String::from_utf8_lossy(bytes)
            .parse::<Tokenizer>()
            .map_err(|error| damaged(TOKENIZER_FILE, error))?;
        // A literal "<end>" in a text must be encoded as its characters, not as the special token.
        tokenizer.set_encode_special_tokens(true);
        let (ids, count) = (tokenizer.get_vocab(true), tokenizer.get_vocab_size(true));
        let has_specials = (0..).zip(SPECIAL_TOKENS).all(|(id, name)| ids.get(name) == Some(&id));
        if !has_specials || ids.values().any(|&id| id as usize >= count) {
            return Err(damaged(TOKENIZER_FILE, "it is not one that gistr made"));
        }
        // The first use initializes the library's lazy statics.
        gistr_sync::fork::delay(|| {
            _ = tokenizer.encode("a", false).map(|one| tokenizer.decode(one.get_ids(), true))
        });
        Ok(Self(tokenizer))
    }

    /// Serializes the tokenizer as the content of `tokenizer.json`.
    pub fn to_json(&self) -> Result<String> {
        self.0.to_string(false).map_err(tokenizer_error)
    }

    /// Returns the number of tokens in the vocabulary.
    pub fn vocab_size(&self) -> usize {
        self.0.get_vocab_size(true)
    }

    /// Encoding takes a hundred times its input in memory, so the text is first cut to what `max_tokens`
    /// could cover.
    fn encode(&self, text: &str, max_tokens: usize) -> Result<Encoding> {
        self.0
            .encode(&text[..text.floor_char_boundary(2 * MAX_SUBWORD_BYTES * max_tokens)], false)
            .map_err(tokenizer_error)
    }

    /// Returns the first `max_tokens` tokens of `text` and the number of bytes they cover. Line breaks count
    /// as spaces.
    pub fn encode_prefix(&self, text: &str, max_tokens: usize) -> Result<(Vec<u32>, usize)> {
        let encoding = self.encode(text, max_tokens)?;
        let count = max_tokens.min(encoding.len());
        let end = encoding.get_offsets()[..count].last().map_or(0, |&(_, end)| text.ceil_char_boundary(end));
        Ok((encoding.get_ids()[..count].to_vec(), end))
    }

    /// Encodes a target's lines and the end token, truncated to `max_tokens`. Consecutive blank lines become
    /// one, so paragraph breaks survive.
    pub fn encode_target(&self, text: &str, max_tokens: usize) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        for line in text.trim().lines().map(str::trim) {
            if ids.len() < max_tokens && !(line.is_empty() && ids.ends_with(&[Self::LINE; 2])) {
                ids.extend(self.encode_prefix(line, max_tokens)?.0.into_iter().chain([Self::LINE]));
            }
        }
        ids.pop();
        ids.push(Self::END);
        ids.truncate(max_tokens);
        Ok(ids)
    }

    /// Decodes a target's tokens, dropping control characters and bytes that are not valid UTF-8.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let line = |ids: &[u32]| {
            let text = self.0.decode(ids, true).map_err(tokenizer_error)?;
            Ok(text
                .replace(|c: char| c == char::REPLACEMENT_CHARACTER || c.is_control(), "")
                .trim()
                .to_owned())
        };
        Ok(ids.split(|&id| id == Self::LINE).map(line).collect::<Result<Vec<_>>>()?.join("\n"))
    }
}
