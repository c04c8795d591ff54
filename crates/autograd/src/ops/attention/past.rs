//! The keys and values that decoding keeps. They are in pages, which the beams share until one writes to its last.

use std::rc::Rc;

use gistr_kernels::STEP;

use crate::matrix::add_scaled;
use crate::ops::softmax;

const PAGE: usize = 2 * STEP;

#[derive(Clone)]
struct Page {
    /// A column of the keys to each, so that one number of a query meets a whole page at once.
    keys: Vec<[f32; PAGE]>,
    values: Vec<f32>,
}

/// The keys and values of one sequence. A clone is cheap.
#[derive(Clone, Default)]
pub struct Past {
    pages: Vec<Rc<Page>>,
    length: usize,
}

impl Past {
    /// Adds a key and a value, which stand side by side.
    pub fn push(&mut self, pair: &[f32]) {
        let ((key, value), at) = (pair.split_at(pair.len() / 2), self.length % PAGE);
        if at == 0 {
            self.pages.push(Rc::new(Page { keys: vec![[0.0; PAGE]; key.len()], values: Vec::new() }));
        }
        let page = Rc::make_mut(&mut self.pages[self.length / PAGE]);
        page.keys.iter_mut().zip(key).for_each(|(column, &key)| column[at] = key);
        page.values.extend(value);
        self.length += 1;
    }

    /// Adds to `result` what `query` takes from all of them, which are at least one.
    pub fn attend(&self, query: &[f32], heads: usize, result: &mut [f32]) {
        let (width, size) = (query.len(), query.len() / heads);
        let (scale, mut chances) = ((size as f32).sqrt().recip(), vec![[0.0; PAGE]; self.pages.len()]);
        for columns in (0..heads).map(|head| head * size..(head + 1) * size) {
            wide!(for (scores, page) in chances.iter_mut().zip(&self.pages) {
                let mut sums = [0.0; PAGE];
                for (query, keys) in query[columns.clone()].iter().zip(&page.keys[columns.clone()]) {
                    sums.iter_mut().zip(keys).for_each(|(sum, key)| *sum += scale * query * key);
                }
                *scores = sums;
            });
            softmax(chances.as_flattened_mut(), self.length);
            let result = &mut result[columns.clone()];
            wide!(for (chances, page) in chances.iter().zip(&self.pages) {
                for (&chance, value) in chances.iter().zip(page.values.chunks_exact(width)) {
                    add_scaled(result, &value[columns.start..], chance);
                }
            });
        }
    }
}
