//! The embedding table, which has four bits for each number and a scale for each row.

use gistr_sync::LazyLock;

use crate::wordpiece::UNKNOWN;
use crate::{DIM, Vector, add_scaled, normalize, tensors, tokenize};

/// A word with more pieces is a hash or the like, and has no meaning to match.
const MAX_PIECES: usize = 8;

struct Table {
    codes: &'static [[u8; DIM / 2]],
    scales: &'static [[u8; 4]],
    /// The two numbers that each byte stands for.
    pairs: [[f32; 2]; 256],
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let levels = tensors::floats("words.levels");
    Table {
        codes: tensors::bytes("words.codes").as_chunks().0,
        scales: tensors::bytes("words.scales").as_chunks().0,
        pairs: std::array::from_fn(|byte| [levels[byte & 15], levels[byte >> 4]]),
    }
});

/// A piece's row before it is scaled, which has nearly the same length for every piece, and its scale.
pub(crate) fn row(id: u16) -> (Vector, f32) {
    let (table, mut row) = (&*TABLE, [0.0; DIM]);
    for (pair, &byte) in row.as_chunks_mut().0.iter_mut().zip(&table.codes[usize::from(id)]) {
        *pair = table.pairs[usize::from(byte)];
    }
    (row, f32::from_le_bytes(table.scales[usize::from(id)]))
}

/// The unit vector of a word out of context: the mean of its pieces. `None` if its script is not known.
pub fn word_vector(word: &str) -> Option<Vector> {
    let mut ids = Vec::with_capacity(MAX_PIECES + 2);
    tokenize(word, MAX_PIECES + 1, &mut ids);
    let (&first, rest) = ids.split_first().filter(|_| ids.len() <= MAX_PIECES && !ids.contains(&UNKNOWN))?;
    let mut vector = row(first).0;
    rest.iter().for_each(|&id| add_scaled(&mut vector, &row(id).0, 1.0));
    normalize(&mut vector);
    Some(vector)
}
