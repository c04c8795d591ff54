//! Each thread's counts of the short pieces that it has seen.
//!
//! A vocabulary's tables do not fit in the CPU's cache, and a text is counted more than once: whole, and by its units.

use std::cell::RefCell;

const SLOT_BITS: u32 = 15;
const MAX_PIECE_BYTES: usize = 14;

/// A slot has a piece's bytes, then a byte with its length and its encoding in four bits each, and then a byte with its count.
pub struct Cache(Box<[u128]>);

pub fn with<T>(work: impl FnOnce(&mut Cache) -> T) -> T {
    thread_local!(static CACHE: RefCell<Cache> = RefCell::new(Cache(vec![0; 1 << SLOT_BITS].into())));
    CACHE.with_borrow_mut(work)
}

impl Cache {
    /// Returns the number of tokens in the first `length` bytes of `text`, and calls `compute` if that is not known.
    #[inline(always)]
    pub fn count(
        &mut self,
        encoding: u8,
        text: &[u8],
        length: usize,
        compute: impl FnOnce(&[u8]) -> usize,
    ) -> usize {
        if length > MAX_PIECE_BYTES {
            return compute(&text[..length]);
        }
        let bytes = match text.first_chunk() {
            Some(&sixteen) => u128::from_le_bytes(sixteen) & ((1 << (8 * length)) - 1),
            None => text[..length].iter().rev().fold(0, |bytes, &byte| bytes << 8 | u128::from(byte)),
        };
        let key = bytes | u128::from(length as u8 | encoding << 4) << 112;
        let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut self.0[(hash >> (64 - SLOT_BITS)) as usize];
        if *slot << 8 != key << 8 {
            *slot = key | (compute(&text[..length]) as u128) << 120;
        }
        (*slot >> 120) as usize
    }
}
