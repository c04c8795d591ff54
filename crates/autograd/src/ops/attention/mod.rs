//! Multi-head attention.

mod head;
mod past;

use std::ops::Range;

use rayon::prelude::*;

use self::head::{Head, Part};
pub use self::past::Past;
use super::stretches;
use crate::{Matrix, Tape, Var};

/// Which keys of its own sequence a query sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// All of them.
    All,
    /// Its own, and those before it.
    Past,
    /// Query `i` sees key `j` if `j` times this is at most `i`.
    Strided(usize),
}

impl Tape<'_> {
    /// `[rows, 3 * width]`, the queries, keys and values side by side, to `[rows, width]`.
    pub fn attend(&self, x: &Var, heads: usize, lengths: &[usize], sight: Sight) -> Var {
        let heads = Heads::new(self, heads, x.columns / 3, [lengths; 2], sight);
        let ((y, tops), x) = (heads.forward(x, x), x.clone());
        self.record(y.clone(), self.follows(&[&x], &[]), move |slope, slopes| {
            let mut of_x = Matrix::stale(x.rows, x.columns);
            heads.backward([&x, &x, &y, &slope], &tops, |head, part, own| head.put(part, own, &mut of_x));
            slopes.add(x.slot, of_x);
        })
    }

    /// Each sequence of `queries`, `[rows, width]`, attends to its sequence of `memory`, which has the keys and values
    /// side by side. `lengths` has those of the first, and then of the second; none is 0.
    pub fn attend_to(
        &self,
        queries: &Var,
        memory: &Var,
        heads: usize,
        lengths: [&[usize]; 2],
        sight: Sight,
    ) -> Var {
        assert_eq!(memory.columns, 2 * queries.columns);
        let heads = Heads::new(self, heads, queries.columns, lengths, sight);
        let ((y, tops), queries, memory) = (heads.forward(queries, memory), queries.clone(), memory.clone());
        self.record(y.clone(), self.follows(&[&queries, &memory], &[]), move |slope, slopes| {
            let [mut of_queries, mut of_memory] =
                [&queries, &memory].map(|x| Matrix::stale(x.rows, x.columns));
            heads.backward([&queries, &memory, &y, &slope], &tops, |head, part, own| {
                head.put(part, own, if part == Part::Queries { &mut of_queries } else { &mut of_memory });
            });
            slopes.add(queries.slot, of_queries);
            slopes.add(memory.slot, of_memory);
        })
    }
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

    /// Also gives what each head needs to go back.
    fn forward(&self, x: &Matrix, memory: &Matrix) -> (Var, Vec<Vec<f32>>) {
        let (results, tops): (Vec<_>, _) = self.each.par_iter().map(|head| head.forward(x, memory)).unzip();
        let mut y = Matrix::stale(x.rows, self.width);
        self.each.iter().zip(results).for_each(|(head, result)| head.put(Part::Queries, &result, &mut y));
        (y.into(), tops)
    }

    fn backward(&self, given: [&Matrix; 4], tops: &[Vec<f32>], mut take: impl FnMut(&Head, Part, &Matrix)) {
        let results: Vec<_> =
            self.each.par_iter().zip(tops).map(|(head, tops)| head.backward(given, tops)).collect();
        for (head, results) in self.each.iter().zip(results) {
            for (part, result) in [Part::Queries, Part::Keys, Part::Values].into_iter().zip(&results) {
                take(head, part, result);
            }
        }
    }
}
