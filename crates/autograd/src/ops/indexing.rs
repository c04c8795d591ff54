//! Indexing, slicing, concatenation and pooling.

use std::ops::Range;

use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

impl Tape<'_> {
    /// Looks up the rows `ids` of an embedding `table`.
    pub fn embedding(&self, table: Parameter, ids: &[u32]) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.embedding(table, ids);
        }
        let tensor = &self.parameters[table];
        let (y, ids) = (gathered(ids, tensor.shape[1], |id| tensor.row(id)), ids.to_vec());
        self.record(y, self.needs_grad(&[], &[table]), move |grad, grads| {
            vectorized!(for (row, &id) in ids.iter().enumerate() {
                add_scaled(grads.weights.row_mut(table, id as usize), grad.row(row), 1.0);
            });
        })
    }

    /// Selects `rows` of `x`. A row may be selected more than once.
    pub fn gather(&self, x: &Var, rows: &[u32]) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.gather(x, rows);
        }
        let (y, rows, slot) = (gathered(rows, x.columns, |row| x.row(row)), rows.to_vec(), x.slot);
        self.record(y, self.needs_grad(&[x], &[]), move |grad, grads| {
            let Some(x_grad) = grads.get_mut(slot) else { return };
            vectorized!(for (at, &row) in rows.iter().enumerate() {
                add_scaled(x_grad.row_mut(row as usize), grad.row(at), 1.0);
            });
        })
    }

    /// Returns the first `count` rows of `x`.
    pub fn first_rows(&self, x: &Var, count: usize) -> Var {
        if count == x.rows { x.clone() } else { self.gather(x, &(0..count as u32).collect::<Vec<_>>()) }
    }

    /// Concatenates one or more matrices along the rows.
    pub fn concat_rows(&self, parts: &[Var]) -> Var {
        let slots: Vec<_> = parts.iter().map(|part| part.slot).collect();
        let inputs = Vec::from_iter(parts);
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&inputs) {
            return device.concat(&inputs, 0);
        }
        let needs_grad = self.needs_grad(&inputs, &[]);
        self.record(stacked(parts.iter().map(|part| &**part)), needs_grad, move |grad, grads| {
            let mut rest = &grad[..];
            for slot in slots {
                let part_grad;
                (part_grad, rest) = rest.split_at(slot.rows * slot.columns);
                grads.add(slot, Matrix::new(part_grad, slot.columns));
            }
        })
    }

    /// Returns a range of the columns of `x`.
    pub fn columns(&self, x: &Var, columns: Range<usize>) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.narrow(x, 1, columns);
        }
        let (mut y, slot) = (Matrix::uninit(x.rows, columns.len()), x.slot);
        (0..x.rows).for_each(|row| y.row_mut(row).copy_from_slice(&x.row(row)[columns.clone()]));
        self.record(y, self.needs_grad(&[x], &[]), move |grad, grads| {
            let Some(x_grad) = grads.get_mut(slot) else { return };
            vectorized!(for row in 0..grad.rows {
                add_scaled(&mut x_grad.row_mut(row)[columns.start..], grad.row(row), 1.0);
            });
        })
    }

    /// Reshapes `x` to this many `columns`, keeping the row-major order.
    pub fn reshape(&self, x: &Var, columns: usize) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.reshape(x, columns);
        }
        let slot = x.slot;
        self.record(Matrix::new(x, columns), self.needs_grad(&[x], &[]), move |grad, grads| {
            grads.add(slot, Matrix::new(&grad, slot.columns));
        })
    }

    /// Concatenates `a` and `b` along the columns.
    pub fn concat(&self, a: &Var, b: &Var) -> Var {
        self.concat_all(&[a, b])
    }

    /// Concatenates one or more matrices along the columns.
    pub fn concat_all(&self, parts: &[&Var]) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(parts) {
            return device.concat(parts, 1);
        }
        let mut y = Matrix::uninit(parts[0].rows, parts.iter().map(|part| part.columns).sum());
        let (mut starts, mut start) = (Vec::new(), 0);
        for part in parts {
            assert_eq!(part.rows, y.rows);
            (0..y.rows)
                .for_each(|row| y.row_mut(row)[start..][..part.columns].copy_from_slice(part.row(row)));
            starts.push((part.slot, start));
            start += part.columns;
        }
        self.record(y, self.needs_grad(parts, &[]), move |grad, grads| {
            for (slot, start) in starts {
                let Some(part_grad) = grads.get_mut(slot) else { continue };
                vectorized!(for row in 0..grad.rows {
                    add_scaled(part_grad.row_mut(row), &grad.row(row)[start..], 1.0);
                });
            }
        })
    }

    /// Multiplies a constant sparse matrix of `rows` rows by `x`. Each entry `(to, from, weight)` adds `weight` times
    /// row `from` of `x` to row `to` of the result, so this is also a scatter-add or an embedding bag.
    pub fn sparse_matmul(&self, entries: Vec<(u32, u32, f32)>, rows: usize, x: &Var) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.sparse_matmul(&entries, rows, x);
        }
        let (mut y, slot) = (Matrix::zeros(rows, x.columns), x.slot);
        vectorized!(for &(to, from, weight) in &entries {
            add_scaled(y.row_mut(to as usize), x.row(from as usize), weight);
        });
        self.record(y, self.needs_grad(&[x], &[]), move |grad, grads| {
            let Some(x_grad) = grads.get_mut(slot) else { return };
            vectorized!(for &(to, from, weight) in &entries {
                add_scaled(x_grad.row_mut(from as usize), grad.row(to as usize), weight);
            });
        })
    }

    /// Averages the rows of `x` by segment, and returns `[segments, columns]`. `segment_ids` has each row's segment. A
    /// row whose id is out of range is ignored, and a segment without rows is 0.
    pub fn segment_mean(&self, x: &Var, segment_ids: &[u32], segments: usize) -> Var {
        assert_eq!(segment_ids.len(), x.rows);
        let members = segment_ids
            .iter()
            .map(|&segment| segment as usize)
            .enumerate()
            .filter(|&(_, segment)| segment < segments);
        let mut counts = vec![0f32; segments];
        members.clone().for_each(|(_, segment)| counts[segment] += 1.0);
        let entries = members.map(|(row, segment)| (segment as u32, row as u32, counts[segment].recip()));
        self.sparse_matmul(entries.collect(), segments, x)
    }

    /// For each row of `x`, returns the index of the nearest row of `others` by Euclidean distance.
    pub fn nearest(&self, x: &Var, others: &Var) -> Vec<u32> {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x, others]) {
            return device.nearest(x, others);
        }
        x.nearest(others)
    }
}

fn gathered<'a>(rows: &[u32], columns: usize, source_row: impl Fn(usize) -> &'a [f32]) -> Matrix {
    let mut y = Matrix::uninit(rows.len(), columns);
    if columns == 1 {
        y.iter_mut().zip(rows).for_each(|(value, &row)| *value = source_row(row as usize)[0]);
    } else {
        y.chunks_mut(columns).zip(rows).for_each(|(to, &row)| to.copy_from_slice(source_row(row as usize)));
    }
    y
}

pub(super) fn stacked<'a>(parts: impl Iterator<Item = &'a Matrix> + Clone) -> Matrix {
    let columns = parts.clone().next().map_or(0, |part| part.columns);
    let (mut all, mut start) = (Matrix::uninit(parts.clone().map(|part| part.rows).sum(), columns), 0);
    for part in parts {
        assert_eq!(part.columns, columns);
        all[start..][..part.len()].copy_from_slice(part);
        start += part.len();
    }
    all
}
