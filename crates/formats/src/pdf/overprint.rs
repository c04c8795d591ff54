//! Some programs make text bold, or give it a shadow, by drawing it again a little to the side.

use rustc_hash::FxHashMap;

use super::glyphs::Glyph;

/// The largest offset between two copies, in points. Glyphs are looked up in a grid of twice this size.
const MAX_OFFSET: f32 = 1.5;
const MAX_IN_CELL: usize = 8;
/// A stroke that is drawn twice is about this much thicker.
const THICKENING: f32 = 1.5;

/// Keeps the first copy of each glyph.
pub(super) fn remove(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    let mut kept = Vec::<Glyph>::with_capacity(glyphs.len());
    let (mut grid, mut is_repeated) = (FxHashMap::<_, Vec<usize>>::default(), vec![false; glyphs.len()]);
    let cell = |position: f32| (position / (2.0 * MAX_OFFSET)).floor() as i32;
    for glyph in glyphs {
        // The next letter of "ll" is a whole width away.
        let offset = (0.4 * (glyph.right - glyph.left)).min(0.12 * glyph.size).min(MAX_OFFSET);
        let near = |position: f32| cell(position - offset)..=cell(position + offset);
        let cells = near(glyph.left).flat_map(|x| near(glyph.baseline).map(move |y| (glyph.c, x, y)));
        let is_copied = |&index: &usize| {
            (kept[index].left - glyph.left).abs() < offset
                && (kept[index].baseline - glyph.baseline).abs() < offset
        };
        match cells.filter_map(|cell| grid.get(&cell)).flatten().copied().find(is_copied) {
            Some(first) => is_repeated[first] = true,
            None => {
                let own = grid.entry((glyph.c, cell(glyph.left), cell(glyph.baseline))).or_default();
                own.extend((own.len() < MAX_IN_CELL).then_some(kept.len()));
                kept.push(glyph);
            }
        }
    }
    kept.iter_mut()
        .zip(is_repeated)
        .filter(|(_, is)| *is)
        .for_each(|(glyph, _)| glyph.stroke_weight *= THICKENING);
    kept
}
