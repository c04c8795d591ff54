//! The layout of a vocabulary's hash table, shared by the build script and the crate.
//!
//! A slot is a little-endian `u32`: 0 if empty, else a token's offset in the byte pool, shifted left by
//! 8, and its length. The pool has the tokens in order of rank, so offsets compare as ranks do.

pub(crate) const SLOTS: usize = 1 << 19;

/// The slots to try for `token`, in order.
pub(crate) fn probes(token: &[u8]) -> impl Iterator<Item = usize> + use<> {
    let hash = token
        .iter()
        .fold(0u32, |hash, &byte| (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9E37_79B1));
    ((hash >> 13) as usize..).map(|slot| slot % SLOTS)
}
