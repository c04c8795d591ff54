//! Byte-level BPE (Sennrich et al. 2016), which can spell any text, and keeps its case.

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

const SPECIALS: [&str; 3] = ["<separator>", "<line>", "<end>"];
/// In bytes.
const LONGEST_SUBWORD: usize = 32;

/// A subword vocabulary: `tokenizer.json` in a model's folder.
pub struct Subwords(Tokenizer);

fn failed(error: tokenizers::Error) -> Error {
    Error::Text(format!("the tokenizer failed: {error}"))
}

impl Subwords {
    /// Between a source and its target.
    pub const SEPARATOR: u32 = 0;
    /// After a title or a passage, and between a target's lines.
    pub const LINE: u32 = 1;
    /// After a target.
    pub const END: u32 = 2;
    /// Those, and the bytes.
    pub const FEWEST: usize = SPECIALS.len() + 256;

    /// Learns up to `count` of them from `texts`, which are each short.
    pub fn train<'a>(texts: impl Iterator<Item = &'a str> + Send, count: usize) -> Result<Self> {
        let mut tokenizer = Tokenizer::new(BPE::default());
        let spaces = Replace::new(ReplacePattern::Regex(r"\s{2,}|[^\S ]".to_owned()), " ").map_err(failed)?;
        tokenizer.with_normalizer(Some(Sequence::new(vec![NFC.into(), spaces.into()]))).map_err(failed)?;
        tokenizer.with_pre_tokenizer(Some(ByteLevel::default())).with_decoder(Some(ByteLevel::default()));
        let trainer = BpeTrainer::builder()
            .vocab_size(count)
            .min_frequency(2)
            .max_token_length(Some(LONGEST_SUBWORD))
            .special_tokens(SPECIALS.map(|name| AddedToken::from(name, true)).into())
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .show_progress(false);
        tokenizer.train(&mut TrainerWrapper::from(trainer.build()), texts).map_err(failed)?;
        Self::from_json(tokenizer.to_string(false).map_err(failed)?.as_bytes())
    }

    /// That of a model's folder.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::from_json(&read(folder, TOKENIZER_FILE)?)
    }

    fn from_json(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(|error| damaged(TOKENIZER_FILE, error))?;
        // A text that says "<end>" means those characters.
        tokenizer.set_encode_special_tokens(true);
        let (ids, count) = (tokenizer.get_vocab(true), tokenizer.get_vocab_size(true));
        let has_specials = (0..).zip(SPECIALS).all(|(id, name)| ids.get(name) == Some(&id));
        if !has_specials || ids.values().any(|&id| id as usize >= count) {
            return Err(damaged(TOKENIZER_FILE, "it is not one that gistr made"));
        }
        Ok(Self(tokenizer))
    }

    /// The content of its file.
    pub fn to_json(&self) -> Result<String> {
        self.0.to_string(false).map_err(failed)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.get_vocab_size(true)
    }

    /// The tokenizer takes a hundred times its input in memory, so it gets only what `most` tokens could cover.
    fn encode(&self, text: &str, most: usize) -> Result<Encoding> {
        self.0.encode(&text[..text.floor_char_boundary(2 * LONGEST_SUBWORD * most)], false).map_err(failed)
    }

    /// The first `most` tokens of a text, whose line breaks count as spaces, and the bytes that they cover.
    pub fn start_of(&self, text: &str, most: usize) -> Result<(Vec<u32>, usize)> {
        let encoding = self.encode(text, most)?;
        let count = most.min(encoding.len());
        let end = encoding.get_offsets()[..count].last().map_or(0, |&(_, end)| text.ceil_char_boundary(end));
        Ok((encoding.get_ids()[..count].to_vec(), end))
    }

    /// A target's lines and its end, cut to `most` tokens. A blank line stays, and so does a paragraph.
    pub fn target(&self, text: &str, most: usize) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        for line in text.trim().lines().map(str::trim) {
            if ids.len() < most && !(line.is_empty() && ids.ends_with(&[Self::LINE; 2])) {
                ids.extend(self.start_of(line, most)?.0.into_iter().chain([Self::LINE]));
            }
        }
        ids.pop();
        ids.push(Self::END);
        ids.truncate(most);
        Ok(ids)
    }

    /// The text of a target's tokens, without any bytes that make no character.
    pub fn spell(&self, ids: &[u32]) -> Result<String> {
        let line = |ids: &[u32]| {
            let text = self.0.decode(ids, true).map_err(failed)?;
            Ok(text
                .replace(|c: char| c == char::REPLACEMENT_CHARACTER || c.is_control(), "")
                .trim()
                .to_owned())
        };
        Ok(ids.split(|&id| id == Self::LINE).map(line).collect::<Result<Vec<_>>>()?.join("\n"))
    }
}
