//! The layout of a vocabulary's open-addressing hash table, shared by the build script and the crate.
//!
//! A slot is a little-endian `u32`. It is 0 if empty, and otherwise `offset << 11 | tag << 8 | length`. The offset and
//! the length locate a token in the byte pool, and the tag is three bits of its hash. The pool stores tokens in rank
//! order, so slots compare the same way as ranks.

pub(crate) const OFFSET_SHIFT: u32 = 11;

/// Returns the low bits of the slot of `token`, and the slots to try for it, in order (linear probing).
pub(crate) fn probe(token: &[u8], num_slots: usize) -> (u32, impl Iterator<Item = usize> + use<>) {
    let hash = token
        .iter()
        .fold(1u32, |hash, &byte| (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9E37_79B1));
    let first = ((u64::from(hash) * num_slots as u64) >> 32) as usize;
    let low_bits = (hash >> 8 & 7) << 8 | token.len().min(255) as u32;
    (low_bits, (first..num_slots).chain(0..first))
}
