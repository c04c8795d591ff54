//! The classes of characters that pre-tokenizing tells apart, as bits. The build script shares this file.

/// `\p{Lu}` and `\p{Lt}`.
pub const UPPER: u8 = 1;
/// `\p{Ll}`.
pub const LOWER: u8 = 1 << 1;
/// `\p{Lm}` and `\p{Lo}`.
pub const CASELESS: u8 = 1 << 2;
pub const MARK: u8 = 1 << 3;
pub const NUMBER: u8 = 1 << 4;
/// `\r` and `\n`.
pub const NEWLINE: u8 = 1 << 5;
/// The rest of `\s`.
pub const SPACE: u8 = 1 << 6;
pub const OTHER: u8 = 1 << 7;

/// The table has an index of the blocks of this many code points, and then each distinct block.
pub const BLOCK: usize = 256;
pub const INDEX_BYTES: usize = (char::MAX as usize + 1) / BLOCK;
