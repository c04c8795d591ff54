//! Multi-head attention. The chances are made a band of queries at a time, and made again going back, so memory
//! grows with a sequence's length and not with its square.

use std::ops::Range;

use gistr_kernels::{Digits, Factor, Onto, STEP, View};
use rayon::prelude::*;

use super::linear::add_weight_slope;
use super::{softmax, stretches};
use crate::matrix::dot;
use crate::{Matrix, Tape, Var};

const BAND: usize = 96;

/// Which rows of its own sequence a row sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// All of them.
    All,
    /// Itself, and those before it.
    Past,
}

impl Tape<'_> {
    /// `[rows, 3 * width]`, the queries, keys and values side by side, to `[rows, width]`.
    pub fn attend(&self, x: &Var, heads: usize, lengths: &[usize], sight: Sight) -> Var {
        let heads = Heads::new(self, heads, x.columns / 3, [lengths; 2], sight);
        let (y, x) = (heads.forward(x, x), x.clone());
        self.record(y, self.follows(&[&x], &[]), move |slope, slopes| {
            let mut of_x = Matrix::stale(x.rows, x.columns);
            heads.backward(&x, &x, &slope, |head, part, result| head.put(part, result, &mut of_x));
            slopes.add(x.slot, of_x);
        })
    }

    /// Each sequence of `queries`, `[rows, width]`, sees all of its sequence of `memory`, which has the keys and values
    /// side by side. `lengths` has those of the first, and then of the second; none is 0.
    pub fn attend_to(&self, queries: &Var, memory: &Var, heads: usize, lengths: [&[usize]; 2]) -> Var {
        assert_eq!(memory.columns, 2 * queries.columns);
        let heads = Heads::new(self, heads, queries.columns, lengths, Sight::All);
        let (y, queries, memory) = (heads.forward(queries, memory), queries.clone(), memory.clone());
        self.record(y, self.follows(&[&queries, &memory], &[]), move |slope, slopes| {
            let [mut of_queries, mut of_memory] =
                [&queries, &memory].map(|x| Matrix::stale(x.rows, x.columns));
            heads.backward(&queries, &memory, &slope, |head, part, result| {
                head.put(part, result, if part == Part::Queries { &mut of_queries } else { &mut of_memory });
            });
            slopes.add(queries.slot, of_queries);
            slopes.add(memory.slot, of_memory);
        })
    }
}

/// The queries are the first columns of their matrix, and the keys and values the last of theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Queries,
    Keys,
    Values,
}

struct Heads {
    each: Vec<Head>,
    width: usize,
}

impl Heads {
    fn new(tape: &Tape<'_>, heads: usize, width: usize, lengths: [&[usize]; 2], sight: Sight) -> Self {
        let (size, digits) = (width / heads, tape.parameters.digits);
        let of_sequence = |(queries, keys): (Range<usize>, Range<usize>)| {
            (0..heads).map(move |at| Head {
                queries: queries.clone(),
                keys: keys.clone(),
                at,
                size,
                width,
                sight,
                digits,
            })
        };
        Self { each: stretches(lengths[0]).zip(stretches(lengths[1])).flat_map(of_sequence).collect(), width }
    }

    fn forward(&self, x: &Matrix, memory: &Matrix) -> Matrix {
        let results: Vec<_> = self.each.par_iter().map(|head| head.forward(x, memory)).collect();
        let mut y = Matrix::stale(x.rows, self.width);
        self.each.iter().zip(results).for_each(|(head, result)| head.put(Part::Queries, &result, &mut y));
        y
    }

    fn backward(
        &self,
        x: &Matrix,
        memory: &Matrix,
        slope: &Matrix,
        mut take: impl FnMut(&Head, Part, &Matrix),
    ) {
        let results: Vec<_> = self.each.par_iter().map(|head| head.backward(x, memory, slope)).collect();
        for (head, results) in self.each.iter().zip(results) {
            for (part, result) in [Part::Queries, Part::Keys, Part::Values].into_iter().zip(&results) {
                take(head, part, result);
            }
        }
    }
}

/// One head of one sequence.
struct Head {
    queries: Range<usize>,
    keys: Range<usize>,
    at: usize,
    size: usize,
    width: usize,
    sight: Sight,
    digits: Digits,
}

impl Head {
    /// Its rows and columns of `all`.
    fn place(&self, part: Part, all: &Matrix) -> (Range<usize>, Range<usize>) {
        let (rows, first) = match part {
            Part::Queries => (&self.queries, 0),
            Part::Keys => (&self.keys, all.columns - 2 * self.width),
            Part::Values => (&self.keys, all.columns - self.width),
        };
        (rows.clone(), first + self.at * self.size..first + (self.at + 1) * self.size)
    }

    fn of<'a>(&self, part: Part, all: &'a Matrix) -> View<'a> {
        let (rows, columns) = self.place(part, all);
        all.view().part(rows, columns)
    }

    fn put(&self, part: Part, result: &Matrix, all: &mut Matrix) {
        let (rows, columns) = self.place(part, all);
        for (row, values) in rows.zip(result.chunks(self.size)) {
            all.row_mut(row)[columns.clone()].copy_from_slice(values);
        }
    }

    fn scale(&self) -> f32 {
        (self.size as f32).sqrt().recip()
    }

    /// Calls `take` with each band of queries and its chances, whose rows are padded.
    fn each_band(&self, x: &Matrix, memory: &Matrix, mut take: impl FnMut(Range<usize>, &Matrix)) {
        let (length, keys, scale) =
            (self.keys.len(), Factor::new(self.of(Part::Keys, memory).t(), self.digits), self.scale());
        let padded = length.next_multiple_of(STEP);
        for start in (0..self.queries.len()).step_by(BAND) {
            let band = start..self.queries.len().min(start + BAND);
            let (queries, mut chances) = (
                self.of(Part::Queries, x).part(band.clone(), 0..self.size),
                Matrix::stale(band.len(), padded),
            );
            keys.times(queries, &mut chances, padded, Onto::Nothing);
            for (query, row) in band.clone().zip(chances.chunks_mut(padded)) {
                let seen = if self.sight == Sight::Past { query + 1 } else { length };
                wide!(row[..seen].iter_mut().for_each(|score| *score *= scale));
                softmax(row, seen);
                row[seen.next_multiple_of(STEP)..].fill(0.0);
            }
            take(band, &chances);
        }
    }

    fn forward(&self, x: &Matrix, memory: &Matrix) -> Matrix {
        let (length, size) = (self.keys.len(), self.size);
        let (values, mut y) = (
            Factor::new(self.of(Part::Values, memory), self.digits),
            Matrix::stale(self.queries.len(), size),
        );
        self.each_band(x, memory, |band, chances| {
            let chances = chances.view().part(0..band.len(), 0..length);
            values.times(chances, &mut y[band.start * size..], size, Onto::Nothing);
        });
        y
    }

    /// The slopes of the queries, keys and values.
    fn backward(&self, x: &Matrix, memory: &Matrix, slope: &Matrix) -> [Matrix; 3] {
        let (length, size, scale) = (self.keys.len(), self.size, self.scale());
        let [keys, values] = [self.of(Part::Keys, memory), self.of(Part::Values, memory).t()]
            .map(|view| Factor::new(view, self.digits));
        let [mut of_queries, mut of_keys, mut of_values] =
            [self.queries.len(), length, length].map(|rows| Matrix::zeros(rows, size));
        self.each_band(x, memory, |band, chances| {
            let [slope, queries] =
                [slope, x].map(|all| self.of(Part::Queries, all).part(band.clone(), 0..size));
            add_weight_slope(
                &mut of_values,
                chances.view().part(0..band.len(), 0..length),
                slope,
                size,
                self.digits,
            );
            let mut of_scores = Matrix::stale(band.len(), length);
            values.times(slope, &mut of_scores, length, Onto::Nothing);
            wide!(for row in 0..band.len() {
                let (slopes, chances) = (of_scores.row_mut(row), &chances.row(row)[..length]);
                let mean = dot(slopes, chances);
                slopes
                    .iter_mut()
                    .zip(chances)
                    .for_each(|(slope, chance)| *slope = scale * chance * (*slope - mean));
            });
            keys.times(of_scores.view(), &mut of_queries[band.start * size..], size, Onto::Nothing);
            add_weight_slope(&mut of_keys, of_scores.view(), queries, size, self.digits);
        });
        [of_queries, of_keys, of_values]
    }
}
