//! The weights of the two rankers and the three relevance heads.

use safetensors::SafeTensors;

use gistr_sync::LazyLock;

use super::Depth;
use super::signals::sigmoid;
use crate::salience::{LEXICAL_FEATURES, Mlp};

const VECTOR_FEATURES: usize = LEXICAL_FEATURES + 31;
const CONTEXT_FEATURES: usize = VECTOR_FEATURES + 22;

const RANKERS: [Mlp; 2] = [
    Mlp { name: "word_vectors.ranker", widths: &[VECTOR_FEATURES, 32, 16, 1], offset: 0 },
    Mlp { name: "encoder.ranker", widths: &[CONTEXT_FEATURES, 32, 16, 1], offset: 0 },
];
const HEADS: [Mlp; 3] = [
    Mlp { name: "lexical.relevance", widths: &[7, 16, 1], offset: 0 },
    Mlp { name: "word_vectors.relevance", widths: &[14, 16, 1], offset: 0 },
    Mlp { name: "encoder.relevance", widths: &[19, 16, 1], offset: 0 },
];

/// The networks that find an answer.
pub struct Ranker {
    rankers: [Vec<f32>; 2],
    heads: [Head; 3],
}

/// Estimates whether an input has an answer, at one [`Depth`].
pub(super) struct Head {
    mlp: Mlp,
    weights: Vec<f32>,
    pub span_calibration: [f32; 2],
}

impl Ranker {
    pub(super) fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Ranker> =
            LazyLock::new(|| Ranker::from_bytes(include_bytes!("../../model/ranker.safetensors")));
        &BUILT_IN
    }

    /// Reads a file that has each network as one flat tensor. The networks are trained one after another, so one that
    /// the file lacks is all zeros.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let file = SafeTensors::deserialize(bytes).ok();
        let read = |name: &str, length: usize| {
            let data =
                file.as_ref().and_then(|file| file.tensor(name).ok()).map_or(&[][..], |tensor| tensor.data());
            let values = Vec::from_iter(data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
            if values.len() == length { values } else { vec![0.0; length] }
        };
        let head = |mlp: Mlp| {
            let calibration = read(&format!("{}.spans", mlp.name), 2);
            Head {
                mlp,
                weights: read(mlp.name, mlp.end()),
                span_calibration: [calibration[0], calibration[1]],
            }
        };
        Self { rankers: RANKERS.map(|mlp| read(mlp.name, mlp.end())), heads: HEADS.map(head) }
    }

    /// A logit for each row of `table`.
    pub(super) fn score(&self, depth: Depth, table: &Table) -> Vec<f32> {
        let index = usize::from(depth == Depth::Encoder);
        debug_assert_eq!(table.columns.len(), RANKERS[index].widths[0]);
        RANKERS[index].forward(&self.rankers[index], table.rows, |row, features| {
            features.iter_mut().zip(table.row(row)).for_each(|(feature, value)| *feature = value);
        })
    }

    pub(super) fn head(&self, depth: Depth) -> &Head {
        &self.heads[depth as usize]
    }
}

impl Head {
    pub fn relevance(&self, summary: &[f32]) -> f32 {
        sigmoid(self.mlp.forward(&self.weights, 1, |_, features| features.copy_from_slice(summary))[0])
    }
}

/// The candidates' features, a column for each.
pub(super) struct Table {
    rows: usize,
    columns: Vec<Vec<f32>>,
}

impl Table {
    pub fn new(rows: usize) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn push(&mut self, column: Vec<f32>) {
        debug_assert_eq!(column.len(), self.rows);
        self.columns.push(column);
    }

    /// Adds `N` columns, which `features` gives a row at a time.
    pub fn push_rows<const N: usize>(&mut self, features: impl Fn(usize) -> [f32; N]) {
        let rows = Vec::from_iter((0..self.rows).map(features));
        self.columns.extend((0..N).map(|column| rows.iter().map(|row| row[column]).collect()));
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.columns.iter().map(move |column| column[row])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_file_has_every_network_at_its_size() {
        let Ranker { rankers, heads } = Ranker::built_in();
        let all = rankers.iter().map(|weights| &weights[..]);
        let mut all = all.chain(heads.iter().flat_map(|head| [&head.weights[..], &head.span_calibration]));
        assert!(all.all(|weights| weights.iter().any(|&weight| weight != 0.0)));
    }
}
