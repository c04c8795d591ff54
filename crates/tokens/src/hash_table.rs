//! The layout of a vocabulary's open-addressing hash table, shared by the build script and the crate.
//!
//! A slot is a little-endian `u32`. It is 0 if empty, and otherwise `offset << 8 | length`, which locates a
//! token in the byte pool. The pool stores tokens in rank order, so slots compare the same way as ranks.

pub(crate) const NUM_SLOTS: usize = 1 << 19;

/// Returns the slots to try for `token`, in order (linear probing).
pub(crate) fn probe_sequence(token: &[u8]) -> impl Iterator<Item = usize> + use<> {
    let hash = token
        .iter()
        .fold(0u32, |hash, &byte| (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9E37_79B1));
    ((hash >> 13) as usize..).map(|slot| slot % NUM_SLOTS)
}
