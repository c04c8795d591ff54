//! Operations that move rows about.

use std::ops::Range;

use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

impl Tape<'_> {
    /// These rows of a `table`.
    pub fn look_up(&self, table: Parameter, ids: &[u32]) -> Var {
        let tensor = &self.parameters[table];
        let (y, ids) = (picked(ids, tensor.shape[1], |id| tensor.row(id)), ids.to_vec());
        self.record(y, self.follows(&[], &[table]), move |slope, slopes| {
            wide!(for (row, &id) in ids.iter().enumerate() {
                add_scaled(slopes.gradient.row_of(table, id as usize), slope.row(row), 1.0);
            });
        })
    }

    /// These rows of `x`, which may repeat.
    pub fn pick(&self, x: &Var, rows: &[u32]) -> Var {
        let (y, rows, slot) = (picked(rows, x.columns, |row| x.row(row)), rows.to_vec(), x.slot);
        self.record(y, self.follows(&[x], &[]), move |slope, slopes| {
            let Some(of_x) = slopes.of(slot) else { return };
            wide!(for (at, &row) in rows.iter().enumerate() {
                add_scaled(of_x.row_mut(row as usize), slope.row(at), 1.0);
            });
        })
    }

    /// The first `count` rows of `x`.
    pub fn first_rows(&self, x: &Var, count: usize) -> Var {
        if count == x.rows { x.clone() } else { self.pick(x, &(0..count as u32).collect::<Vec<_>>()) }
    }

    /// The rows of all of `parts`, which are at least one.
    pub fn stack(&self, parts: &[Var]) -> Var {
        let slots: Vec<_> = parts.iter().map(|part| part.slot).collect();
        let is_followed = self.follows(&parts.iter().collect::<Vec<_>>(), &[]);
        self.record(stacked(parts.iter().map(|part| &**part)), is_followed, move |slope, slopes| {
            let mut rest = &slope[..];
            for slot in slots {
                let own;
                (own, rest) = rest.split_at(slot.rows * slot.columns);
                slopes.add(slot, Matrix::new(own, slot.columns));
            }
        })
    }

    /// These columns of `x`.
    pub fn columns(&self, x: &Var, columns: Range<usize>) -> Var {
        let (mut y, slot) = (Matrix::stale(x.rows, columns.len()), x.slot);
        (0..x.rows).for_each(|row| y.row_mut(row).copy_from_slice(&x.row(row)[columns.clone()]));
        self.record(y, self.follows(&[x], &[]), move |slope, slopes| {
            let Some(of_x) = slopes.of(slot) else { return };
            wide!(for row in 0..slope.rows {
                add_scaled(&mut of_x.row_mut(row)[columns.start..], slope.row(row), 1.0);
            });
        })
    }

    /// The same numbers, in rows of `columns`.
    pub fn reshape(&self, x: &Var, columns: usize) -> Var {
        let slot = x.slot;
        self.record(Matrix::new(x, columns), self.follows(&[x], &[]), move |slope, slopes| {
            slopes.add(slot, Matrix::new(&slope, slot.columns));
        })
    }

    /// Each row of `a`, and then that of `b`, as one row.
    pub fn beside(&self, a: &Var, b: &Var) -> Var {
        assert_eq!(a.rows, b.rows);
        let (mut y, parts) =
            (Matrix::stale(a.rows, a.columns + b.columns), [(a.slot, 0), (b.slot, a.columns)]);
        for row in 0..a.rows {
            let (left, right) = y.row_mut(row).split_at_mut(a.columns);
            left.copy_from_slice(a.row(row));
            right.copy_from_slice(b.row(row));
        }
        self.record(y, self.follows(&[a, b], &[]), move |slope, slopes| {
            for (slot, start) in parts {
                let Some(own) = slopes.of(slot) else { continue };
                wide!(for row in 0..slope.rows {
                    add_scaled(own.row_mut(row), &slope.row(row)[start..], 1.0);
                });
            }
        })
    }

    /// `[groups, columns]`: the mean of the rows that `owners` gives to each group. A row whose owner is past the last
    /// group is left out, and a group without rows gets 0.
    pub fn mean_by(&self, x: &Var, owners: &[u32], groups: usize) -> Var {
        assert_eq!(owners.len(), x.rows);
        let owned =
            owners.iter().map(|&owner| owner as usize).enumerate().filter(|&(_, owner)| owner < groups);
        let (owned, slot): (Vec<_>, _) = (owned.collect(), x.slot);
        let (mut y, mut counts) = (Matrix::zeros(groups, x.columns), vec![0f32; groups]);
        owned.iter().for_each(|&(_, owner)| counts[owner] += 1.0);
        owned
            .iter()
            .for_each(|&(row, owner)| add_scaled(y.row_mut(owner), x.row(row), counts[owner].recip()));
        self.record(y, self.follows(&[x], &[]), move |slope, slopes| {
            let Some(of_x) = slopes.of(slot) else { return };
            for (row, owner) in owned {
                add_scaled(of_x.row_mut(row), slope.row(owner), counts[owner].recip());
            }
        })
    }
}

fn picked<'a>(rows: &[u32], columns: usize, row_of: impl Fn(usize) -> &'a [f32]) -> Matrix {
    let mut y = Matrix::stale(rows.len(), columns);
    if columns == 1 {
        y.iter_mut().zip(rows).for_each(|(value, &row)| *value = row_of(row as usize)[0]);
    } else {
        y.chunks_mut(columns).zip(rows).for_each(|(to, &row)| to.copy_from_slice(row_of(row as usize)));
    }
    y
}

pub(super) fn stacked<'a>(parts: impl Iterator<Item = &'a Matrix> + Clone) -> Matrix {
    let columns = parts.clone().next().map_or(0, |part| part.columns);
    let (mut all, mut start) = (Matrix::stale(parts.clone().map(|part| part.rows).sum(), columns), 0);
    for part in parts {
        assert_eq!(part.columns, columns);
        all[start..][..part.len()].copy_from_slice(part);
        start += part.len();
    }
    all
}
