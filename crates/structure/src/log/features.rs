//! The features of a log's lines, and the network that says from them which lines tell why it failed.

use std::hash::Hasher;

use gistr_sync::LazyLock;
use rustc_hash::{FxHashMap, FxHasher};
use safetensors::SafeTensors;

use super::cues::{self, Cues, PATTERNS};
use super::terminal::Colour;
use crate::lines::lines;

const SIGNALS: usize = 4;
const NEIGHBOUR_CUES: [usize; 6] =
    [cues::EXCEPTION, cues::FRAME, cues::LOCATION, cues::COMPARISON, cues::COMMAND, cues::EXIT];
pub(super) const FEATURES: usize = PATTERNS.len() + 20 + 2 * NEIGHBOUR_CUES.len() + 4 * SIGNALS;
const HIDDEN_SIZE: usize = 32;

/// A line of a log.
pub(super) struct Entry {
    pub span: gistr_text::Span,
    pub number: u32,
    /// The index of the template that it shares with the lines that differ from it only in times, numbers and ids.
    pub template: u32,
    pub cues: Cues,
    pub indent: u8,
    colour: Colour,
}

pub(super) struct Log {
    pub entries: Vec<Entry>,
    /// For each template, the number of its lines, and the first of them.
    pub templates: Vec<[u32; 2]>,
}

/// A hash of a line without the words that have digits. An HTTP status and an exit code tell lines apart, so they stay.
fn template_of(line: &str) -> u64 {
    let (mut hasher, mut previous) = (FxHasher::default(), &b""[..]);
    for word in line
        .as_bytes()
        .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        let is_code = word.len() <= 3
            && (matches!(previous, b"with" | b"code" | b"status")
                || word.len() == 3 && matches!(previous, b"1" | b"0") && line.contains("HTTP/"));
        let is_id =
            word.iter().any(u8::is_ascii_digit) || word.len() >= 4 && word.iter().all(u8::is_ascii_hexdigit);
        hasher.write(if is_id && !is_code { b"0" } else { word });
        previous = word;
    }
    hasher.finish()
}

impl Log {
    pub fn new(text: &str, colours: &[Colour]) -> Self {
        let (mut known, mut templates) = (FxHashMap::default(), Vec::new());
        let entry = |(index, line): (u32, crate::lines::Line<'_>)| {
            let (template, cues) = *known.entry(template_of(line.text)).or_insert_with(|| {
                templates.push([0, index]);
                (templates.len() as u32 - 1, Cues::of(without_time(line.text)))
            });
            templates[template as usize][0] += 1;
            let colour = colours.get(line.number as usize).copied().unwrap_or_default();
            Entry {
                span: line.span(),
                number: line.number,
                template,
                cues,
                indent: line.indent().min(12) as u8,
                colour,
            }
        };
        Self { entries: (0..).zip(lines(text)).map(entry).collect(), templates }
    }

    /// Calls `found` with each line's features, in order.
    pub fn each_row(&self, mut found: impl FnMut(&[f32; FEATURES])) {
        let count = self.entries.len();
        let (mut ahead, mut state) = (vec![Context::default(); count], Context::default());
        for (context, entry) in ahead.iter_mut().zip(&self.entries).rev() {
            *context = state;
            state.pass(entry);
        }
        let (mut behind, mut row) = (Context::default(), [0.0; FEATURES]);
        let scaled = |count: usize| (1.0 + count.min(4000) as f32).ln() / 4.0;
        let scale = Vec::from_iter((0..=4000).map(scaled));
        let scaled = |count: u32| scale[count.min(4000) as usize];
        for (index, (entry, ahead)) in self.entries.iter().zip(ahead).enumerate() {
            let [repeats, first] = self.templates[entry.template as usize];
            let neighbours = [index.wrapping_sub(1), index + 1].map(|at| self.entries.get(at));
            let is_apart = |other: Option<&Entry>| {
                f32::from(other.is_none_or(|other| other.number.abs_diff(entry.number) > 1))
            };
            let own = [
                f32::from(entry.colour == Colour::Red),
                f32::from(entry.colour == Colour::Other),
                f32::from(entry.cues.is_alarm()),
                scaled(entry.span.end - entry.span.start),
                f32::from(entry.indent) / 6.0,
                scaled(repeats - 1),
                f32::from(first as usize == index),
                scaled((count - 1 - index).min(4000) as u32),
                index as f32 / count as f32,
                is_apart(neighbours[0]),
                is_apart(neighbours[1]),
                scaled(behind.alarms.min(200)),
                scaled(ahead.alarms.min(200)),
                scaled(behind.since[0]),
                scaled(ahead.since[0]),
                scaled(behind.since[1]),
                scaled(ahead.since[1]),
                scaled(ahead.since[2]),
                f32::from(behind.since[1] < Context::FAR),
                f32::from(ahead.since[1] < ahead.since[2]),
            ];
            let cues = (0..PATTERNS.len()).map(|cue| f32::from(entry.cues.has(cue)));
            let near = neighbours.into_iter().flat_map(|other| {
                NEIGHBOUR_CUES.map(|cue| f32::from(other.is_some_and(|other| other.cues.has(cue))))
            });
            let mut at = 0;
            let mut put = |value: f32| {
                row[at] = value;
                at += 1;
            };
            cues.for_each(&mut put);
            own.into_iter().for_each(&mut put);
            near.for_each(&mut put);
            behind
                .densities
                .into_iter()
                .chain(ahead.densities)
                .for_each(|density| put(f32::from(density) / 32768.0));
            found(&row);
            behind.pass(entry);
        }
    }

    /// Each line's probability of being among those that say why a job failed.
    pub fn probabilities(&self) -> Vec<f32> {
        static WEIGHTS: LazyLock<Vec<f32>> = LazyLock::new(|| {
            const BROKEN: &str = "every log uses the built-in weights";
            let file = SafeTensors::deserialize(include_bytes!("../../model/log.safetensors")).expect(BROKEN);
            file.tensor("log")
                .expect(BROKEN)
                .data()
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f32::from_le_bytes(bytes))
                .collect()
        });
        // The hidden layer's weights and biases, and then the output's.
        let (layers, bias) = WEIGHTS.as_chunks::<HIDDEN_SIZE>();
        let mut probs = Vec::with_capacity(self.entries.len());
        self.each_row(|row| {
            let mut hidden = layers[FEATURES];
            for (&value, weights) in row.iter().zip(layers).filter(|(value, _)| **value != 0.0) {
                hidden.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
            }
            let logit = bias[0]
                + hidden
                    .iter()
                    .zip(&layers[FEATURES + 1])
                    .map(|(sum, weight)| sum.max(0.0) * weight)
                    .sum::<f32>();
            probs.push(1.0 / (1.0 + (-logit).exp()));
        });
        probs
    }
}

/// Some services put a time before every line, which would hide what the line starts with.
fn without_time(line: &str) -> &str {
    let is_time = |word: &str| {
        word.len() >= 20 && word.ends_with('Z') && word.starts_with(|c: char| c.is_ascii_digit())
    };
    line.split_once(' ').filter(|(word, _)| is_time(word)).map_or(line, |(_, rest)| rest)
}

/// What has been passed on the way to a line, from the start or from the end.
#[derive(Clone, Copy)]
struct Context {
    alarms: u32,
    /// The number of lines since an alarm, a failed exit and a command.
    since: [u32; 3],
    /// A fast and a slow moving average of each signal, in 15-bit fixed point to save memory.
    densities: [u16; 2 * SIGNALS],
}

impl Default for Context {
    fn default() -> Self {
        Self { alarms: 0, since: [Self::FAR; 3], densities: [0; 2 * SIGNALS] }
    }
}

impl Context {
    const FAR: u32 = 1 << 30;

    fn pass(&mut self, entry: &Entry) {
        let cues = entry.cues;
        self.alarms += u32::from(cues.is_alarm());
        for (since, is_here) in
            self.since.iter_mut().zip([cues.is_alarm(), cues.has(cues::EXIT), cues.has(cues::COMMAND)])
        {
            *since = if is_here { 0 } else { (*since + 1).min(Self::FAR) };
        }
        let is_detail = [cues::COMPARISON, cues::TROUBLE, cues::EXCEPTION].iter().any(|&cue| cues.has(cue));
        let signals = [cues.is_alarm(), entry.colour == Colour::Red, is_detail, cues.has(cues::SUCCESS)];
        for (index, density) in self.densities.iter_mut().enumerate() {
            let span = if index < SIGNALS { 3 } else { 16 };
            *density =
                *density - density.div_ceil(span) + u16::from(signals[index % SIGNALS]) * (32768 / span);
        }
    }
}
