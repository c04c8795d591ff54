//! The ranges of the sources that can be highlighted, each with the slider's position at which it is.

use std::collections::BTreeMap;

use gistr::{Span, Summary};

/// The number of shades for what is not kept.
const SHADES: usize = 6;

pub(super) struct Mark<'a> {
    pub end: usize,
    /// The first slider position at which it is highlighted, counted from 1.
    pub step: usize,
    pub shade: usize,
    /// The span that it is all or part of.
    pub span: &'a Span,
}

pub(super) struct Marks<'a> {
    /// By source and start.
    all: BTreeMap<(usize, usize), Mark<'a>>,
    /// The steps up to this one are the summary.
    pub kept: usize,
    pub steps: usize,
}

impl<'a> Marks<'a> {
    /// Marks the spans of `summary`, and then what else is in `ranking`.
    pub fn new(summary: &'a Summary, ranking: &'a Summary) -> Self {
        let mut scores: Vec<f32> = ranking.spans.iter().map(|span| span.score).collect();
        scores.sort_by(f32::total_cmp);
        // Methods' scales differ, so a score is shaded by how many are lower.
        let shade =
            |span: &Span| scores.partition_point(|&score| score < span.score) * SHADES / scores.len().max(1);
        let mut marks = BTreeMap::<_, Mark<'_>>::new();
        let mut totals = [0; 2];
        let mut step = 0;
        for (total, spans) in totals.iter_mut().zip([&summary.spans, &ranking.spans]) {
            let mut spans: Vec<&Span> = spans.iter().collect();
            spans.sort_by_key(|span| span.rank);
            for span in spans {
                // A cut unit or a speaker's name may have marked part of this span already.
                let taken = marks
                    .range((span.source, span.start)..(span.source, span.end))
                    .map(|(&(_, start), mark)| (start, mark.end));
                let covered = marks
                    .range((span.source, 0)..(span.source, span.start))
                    .next_back()
                    .map_or(0, |(_, mark)| mark.end);
                let (mut free, mut from) = (Vec::new(), span.start.max(covered));
                for (start, end) in taken.chain([(span.end, span.end)]) {
                    free.extend((from < start).then_some((from, start)));
                    from = from.max(end);
                }
                step += usize::from(!free.is_empty());
                let shade = shade(span).min(SHADES - 1);
                marks.extend(
                    free.into_iter()
                        .map(|(start, end)| ((span.source, start), Mark { end, step, shade, span })),
                );
            }
            *total = step;
        }
        Self { all: marks, kept: totals[0], steps: totals[1] }
    }

    /// The start of the first mark of `source` at or after `offset`.
    pub fn next_start(&self, source: usize, offset: usize) -> Option<usize> {
        self.all.range((source, offset)..(source + 1, 0)).next().map(|(&(_, start), _)| start)
    }

    /// The marks of one source, each with its start, in order.
    pub fn of(&self, source: usize) -> impl Iterator<Item = (usize, &Mark<'a>)> {
        self.all.range((source, 0)..(source + 1, 0)).map(|(&(_, start), mark)| (start, mark))
    }
}
