//! A redline shows deleted words with a line drawn through them.

use super::glyphs::Glyph;

/// Stands in for a struck-out glyph, so that it leaves no gap. A line's text is cleaned of it.
const INVISIBLE: char = '\u{2060}';
/// These keep the time linear on a page of many lines.
pub(super) const MAX_RULES: usize = 2000;
const MAX_NEAR_GLYPHS: usize = 2000;
const MAX_FONT_SIZE: f32 = 30.0;

/// A thin horizontal line.
pub(super) struct Rule {
    pub left: f32,
    pub right: f32,
    pub y: f32,
}

/// Blanks the glyphs that a rule goes through. A chart's line may cross a label too, but does not end where the label does.
pub(super) fn remove(glyphs: &mut [Glyph], rules: &[Rule]) {
    if rules.is_empty() {
        return;
    }
    let mut order = Vec::from_iter((0..glyphs.len()).filter(|&at| glyphs[at].quarter_turns == 0));
    order.sort_by(|&a, &b| glyphs[a].baseline.total_cmp(&glyphs[b].baseline));
    for rule in rules {
        let below = &order[order.partition_point(|&at| glyphs[at].baseline < rule.y)..];
        let near = below.iter().take_while(|&&at| glyphs[at].baseline < rule.y + MAX_FONT_SIZE / 2.0);
        let struck = Vec::from_iter(near.take(MAX_NEAR_GLYPHS).copied().filter(|&at| {
            let Glyph { left, right, baseline, size, .. } = glyphs[at];
            (0.18..0.42).contains(&((baseline - rule.y) / size))
                && (rule.left..rule.right).contains(&left.midpoint(right))
        }));
        let all = || struck.iter().map(|&at| glyphs[at]);
        let is_filled =
            all().map(|glyph| glyph.right - glyph.left).sum::<f32>() > 0.7 * (rule.right - rule.left);
        if is_filled
            && all().any(|glyph| glyph.c.is_alphanumeric())
            && all().any(|glyph| (glyph.left - rule.left).abs() < 0.5 * glyph.size)
            && all().any(|glyph| (glyph.right - rule.right).abs() < 0.5 * glyph.size)
        {
            for at in struck {
                glyphs[at].c = if glyphs[at].c.is_whitespace() { ' ' } else { INVISIBLE };
            }
        }
    }
}
