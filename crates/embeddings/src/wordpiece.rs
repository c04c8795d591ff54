//! BERT's uncased WordPiece tokenizer. The `tokenizers` crate is not in the slim build, and is slow to load.
//!
//! Unlike BERT, it splits a symbol such as € from its word, as it does punctuation.

use gistr_sync::LazyLock;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::tensors;

/// The vocabulary starts with these.
pub(crate) const UNKNOWN: u16 = 0;
pub(crate) const START: u16 = 1;
pub(crate) const END: u16 = 2;

/// BERT's own limit, past which a word is unknown.
const MAX_WORD_BYTES: usize = 100;
const MAX_PIECE_BYTES: usize = 18;

/// The pieces that start a word, and those that continue one.
static PIECES: LazyLock<[FxHashMap<&[u8], u16>; 2]> = LazyLock::new(|| {
    let mut pieces = [24_000, 6000].map(|size| FxHashMap::with_capacity_and_hasher(size, Default::default()));
    for (id, piece) in (0..).zip(tensors::bytes("vocabulary").split(|&byte| byte == b'\n')) {
        let continuation = piece.strip_prefix(b"##");
        pieces[usize::from(continuation.is_some())].insert(continuation.unwrap_or(piece), id);
    }
    pieces
});

/// Appends the ids of the pieces of `text` to `ids`, and stops once that has `limit` of them.
pub fn tokenize(text: &str, limit: usize, ids: &mut Vec<u16>) {
    let mut word = String::new();
    let mut take = |c: char| {
        if c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        } else {
            push_word(&mut word, ids);
            word.extend(Some(c).filter(|c| !c.is_whitespace() && !c.is_control()));
            push_word(&mut word, ids);
        }
        ids.len() < limit
    };
    _ = match text.is_ascii() {
        true => text.chars().all(&mut take),
        false => text.nfd().filter(|&c| !is_combining_mark(c)).all(&mut take),
    };
    push_word(&mut word, ids);
    ids.truncate(limit);
}

/// Cuts `word` into the longest pieces from the left, and clears it.
fn push_word(word: &mut String, ids: &mut Vec<u16>) {
    let (before, mut rest) = (ids.len(), word.as_bytes());
    while !rest.is_empty() {
        let pieces = &PIECES[usize::from(ids.len() > before)];
        let mut lengths = (1..=rest.len().min(MAX_PIECE_BYTES)).rev();
        let found = lengths.find_map(|length| Some((length, *pieces.get(&rest[..length])?)));
        let Some((length, id)) = found.filter(|_| word.len() <= MAX_WORD_BYTES) else {
            ids.truncate(before);
            ids.push(UNKNOWN);
            break;
        };
        ids.push(id);
        rest = &rest[length..];
    }
    word.clear();
}
