//! A paged KV cache for decoding. Beams share pages, and the last page is copied when a beam writes to it.

use std::rc::Rc;

use gistr_kernels::WIDTH_ALIGN;

use crate::matrix::add_scaled;
use crate::ops::softmax;

const PAGE: usize = 2 * WIDTH_ALIGN;

#[derive(Clone)]
struct Page {
    /// The keys are stored transposed, so that one element of a query is multiplied with a whole page at once.
    keys: Vec<[f32; PAGE]>,
    values: Vec<f32>,
}

/// The cached keys and values of one sequence. Cloning it is cheap.
#[derive(Clone, Default)]
pub struct KvCache {
    pages: Vec<Rc<Page>>,
    length: usize,
}

impl KvCache {
    /// Appends one position. `pair` is its key followed by its value.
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

    /// Attends from `query` to every cached position, and adds the output to `result`. The cache must not be empty.
    pub fn attend(&self, query: &[f32], heads: usize, result: &mut [f32]) {
        let (width, size) = (query.len(), query.len() / heads);
        let (scale, mut probs) = ((size as f32).sqrt().recip(), vec![[0.0; PAGE]; self.pages.len()]);
        for columns in (0..heads).map(|head| head * size..(head + 1) * size) {
            vectorized!(for (scores, page) in probs.iter_mut().zip(&self.pages) {
                let mut sums = [0.0; PAGE];
                for (query, keys) in query[columns.clone()].iter().zip(&page.keys[columns.clone()]) {
                    sums.iter_mut().zip(keys).for_each(|(sum, key)| *sum += scale * query * key);
                }
                *scores = sums;
            });
            softmax(probs.as_flattened_mut(), self.length);
            let result = &mut result[columns.clone()];
            vectorized!(for (probs, page) in probs.iter().zip(&self.pages) {
                for (&prob, value) in probs.iter().zip(page.values.chunks_exact(width)) {
                    add_scaled(result, &value[columns.start..], prob);
                }
            });
        }
    }
}
