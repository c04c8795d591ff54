//! Runs a page's drawing instructions and records its characters.

use hayro_interpret::font::{self, GlyphIdentifier, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};
use rustc_hash::FxHashMap;

use super::strikeout::{self, MAX_RULES, Rule};
use crate::Error;
use crate::limits::abort_parser;

const UNITS_PER_EM: f64 = 1000.0;
/// Forms that each draw the next one twice make a small file ask for billions of operations.
const MAX_OPERATIONS: usize = 5_000_000;
const MAX_DOTS: usize = 200;

/// A character on the page, in points from the top left.
#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub c: char,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    /// The thickness of its strokes, in ems. This reveals bold text, which many fonts do not declare.
    pub stroke_weight: f32,
    /// Quarter turns from upright. Its coordinates are those of the page turned to match.
    pub quarter_turns: usize,
}

/// The glyphs and other relevant marks on one page.
#[derive(Default)]
pub(super) struct Drawing {
    /// In the order drawn.
    pub glyphs: Vec<Glyph>,
    /// The centres of small filled shapes. Browsers draw a list's bullets that way.
    pub dots: Vec<(f32, f32)>,
    pub height: f32,
    pub has_image: bool,
    /// The number of glyphs that have no Unicode mapping.
    pub unmapped: usize,
}

/// Interprets pages, with caches that are shared between them.
#[derive(Default)]
pub(super) struct PageInterpreter<'a> {
    cache: InterpreterCache<'a>,
    stroke_weights: FxHashMap<GlyphIdentifier, f32>,
}

impl<'a> PageInterpreter<'a> {
    pub fn draw(&mut self, page: &Page<'a>) -> Drawing {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let settings = InterpreterSettings { render_content: RenderContent::PAGE, ..Default::default() };
        let mut context =
            Context::new(page.initial_transform(true).to_kurbo(), bounds, &self.cache, page.xref(), settings);
        let mut recorder = Recorder {
            drawing: Drawing::default(),
            bounds,
            stroke_weights: &mut self.stroke_weights,
            marked_content: Vec::new(),
            rules: Vec::new(),
            operations: 0,
        };
        interpret_page(page, &mut context, &mut recorder);

        // Text across the main direction is a stamp in the margin or the label of an axis.
        let mut drawing = recorder.drawing;
        let count = |quarter_turns| {
            drawing.glyphs.iter().filter(|glyph| glyph.quarter_turns == quarter_turns).count()
        };
        let main = (0..4).rev().max_by_key(|&quarter_turns| count(quarter_turns)).unwrap_or(0);
        drawing.glyphs.retain(|glyph| glyph.quarter_turns == main);
        drawing.glyphs = super::overprint::remove(drawing.glyphs);
        strikeout::remove(&mut drawing.glyphs, &recorder.rules);
        drawing.height = if main % 2 == 0 { height } else { width };
        drawing
    }
}

struct Recorder<'r> {
    drawing: Drawing,
    bounds: Rect,
    stroke_weights: &'r mut FxHashMap<GlyphIdentifier, f32>,
    /// For each open marked-content sequence, the index of its first glyph and its `ActualText`, if any.
    marked_content: Vec<(usize, Option<String>)>,
    rules: Vec<Rule>,
    operations: usize,
}

impl Recorder<'_> {
    fn count_operation(&mut self) {
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            abort_parser(Error::TooComplex { what: "drawing operations on a page", limit: MAX_OPERATIONS });
        }
    }

    fn place(&mut self, glyph: &font::Glyph, transform: Affine, is_vertical: bool) -> Option<Glyph> {
        let (advance, stroke_weight) = match glyph {
            font::Glyph::Outline(outline) => {
                let stroke_weight = self
                    .stroke_weights
                    .entry(outline.identifier())
                    .or_insert_with(|| stroke_width(&outline.outline()));
                (outline.advance_width(), *stroke_weight)
            }
            font::Glyph::Type3(drawn) => (drawn.advance_width(), 0.0),
        };
        let [a, b, c, d, x, y] = transform.as_coeffs();
        let (along, advance) = match is_vertical {
            true => (Vec2::new(-c, -d), UNITS_PER_EM),
            false => (Vec2::new(a, b), advance.map_or(UNITS_PER_EM / 2.0, f64::from)),
        };
        let quarters = along.atan2() / std::f64::consts::FRAC_PI_2;
        // The determinant leaves out the slant of a faked italic.
        let size = (transform.determinant().abs() / along.hypot() * UNITS_PER_EM) as f32;
        let is_watermark = (quarters - quarters.round()).abs() > 0.1;
        if is_watermark || !size.is_normal() || !self.bounds.inflate(2.0, 2.0).contains(Point::new(x, y)) {
            return None;
        }
        let quarter_turns = quarters.round().rem_euclid(4.0) as usize;
        let (from_right, from_bottom) = (self.bounds.x1 - x, self.bounds.y1 - y);
        let (left, baseline) =
            [(x, y), (y, from_right), (from_right, from_bottom), (from_bottom, x)][quarter_turns % 4];
        let right = (left + along.hypot() * advance.max(0.0)) as f32;
        right.is_finite().then_some(Glyph {
            c: ' ',
            left: left as f32,
            right,
            baseline: baseline as f32,
            size,
            stroke_weight,
            quarter_turns,
        })
    }

    /// Divides the width of `glyph` among the characters of `text`. A ligature has several.
    fn push_chars(&mut self, glyph: Glyph, text: &str) {
        let mut chars: Vec<_> = text.chars().filter(|c| !c.is_control() || c.is_whitespace()).collect();
        if chars.first().is_some_and(|&c| super::line::is_right_to_left(c)) {
            chars.reverse();
        }
        let width = (glyph.right - glyph.left) / chars.len() as f32;
        for (index, c) in chars.into_iter().enumerate() {
            self.count_operation();
            let left = glyph.left + width * index as f32;
            self.drawing.glyphs.push(Glyph { c, left, right: left + width, ..glyph });
        }
    }
}

/// A long thin shape's width is its area over half its perimeter.
fn stroke_width(outline: &BezPath) -> f32 {
    (2.0 * outline.area().abs() / outline.perimeter(1.0).max(1.0) / UNITS_PER_EM) as f32
}

impl<'a> Device<'a> for Recorder<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        for glyph in run.glyphs() {
            self.count_operation();
            let Some(placed) = self.place(glyph, props.transform * glyph.transform(), is_vertical) else {
                continue;
            };
            let has_actual_text = self.marked_content.last().is_some_and(|(_, actual)| actual.is_some());
            match glyph.as_unicode() {
                _ if has_actual_text => self.drawing.glyphs.push(placed),
                Some(BfString::Char(c)) => self.push_chars(placed, c.encode_utf8(&mut [0; 4])),
                Some(BfString::String(text)) => self.push_chars(placed, &text),
                None => match super::line::tex_bitmap_letters(glyph.char_code()) {
                    Some(text) if matches!(**glyph, font::Glyph::Type3(_)) => self.push_chars(placed, &text),
                    _ => self.drawing.unmapped += 1,
                },
            }
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.count_operation();
        let actual = properties.and_then(|properties| properties.get::<object::String>(b"ActualText"));
        self.marked_content
            .push((self.drawing.glyphs.len(), actual.map(|text| super::text_string(text.as_bytes()))));
    }

    fn end_marked_content(&mut self) {
        if let Some((start, Some(actual))) = self.marked_content.pop()
            && let Some(&first) = self.drawing.glyphs.get(start)
        {
            let right =
                self.drawing.glyphs.drain(start..).map(|glyph| glyph.right).fold(first.right, f32::max);
            self.push_chars(Glyph { right, ..first }, &actual);
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        self.count_operation();
        let shape = props.transform.transform_rect_bbox(path.control_box());
        let is_dot = (2.0..7.0).contains(&shape.width()) && (shape.width() - shape.height()).abs() < 0.3;
        if is_dot && self.drawing.dots.len() < MAX_DOTS {
            self.drawing.dots.push((shape.center().x as f32, shape.center().y as f32));
        }
        if shape.height() < 1.6 && shape.width() > 2.5 && self.rules.len() < MAX_RULES {
            self.rules.push(Rule {
                left: shape.x0 as f32,
                right: shape.x1 as f32,
                y: shape.center().y as f32,
            });
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.count_operation();
        self.drawing.has_image = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        self.count_operation();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {
        self.count_operation();
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
