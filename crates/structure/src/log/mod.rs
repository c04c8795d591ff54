//! Parses a log or a command's output into lines, weighed by whether they say why it failed or how it ended.
//!
//! A small network, which `scripts/logs` trains on failed CI jobs, gives each line a probability. Rules then raise what it
//! has not seen enough of, such as a service's FATAL, and fold the lines that repeat.

mod cues;
mod features;
mod terminal;

use gistr_text::{Span, Structure, Syntax};

use self::features::{Entry, Log};
pub use self::terminal::{Colour, as_displayed};
use crate::lines::{NONE, count_lines, push};

/// The network's probabilities are low even where it is right, so they are scaled by this beside the rules' priors.
const NETWORK_WEIGHT: f32 = 4.0;
/// The most that the network gives a line, which leaves room above it for exceptions and fatal errors.
const NETWORK_CEILING: f32 = 0.75;
/// With more kinds of error than this, the rules count for less, since most of the errors are then harmless.
const FEW_KINDS: f32 = 4.0;
/// The share of its own prior that a library's frame keeps, and of its exception's that the user's nearest frame gets.
const LIBRARY_FRAME: f32 = 0.3;
const OWN_FRAME: f32 = 0.8;
/// Each repeat of a line keeps this share of the one before, if its prior is at least the second figure.
const REPEAT: f32 = 0.8;
const MIN_REPEATED: f32 = 0.1;
/// A template with more lines than this is routine.
const MAX_REPEATS: u32 = 30;
const CONTEXT: f32 = 0.3;
/// The prior of the last line, which says how it ended.
const ENDING: f32 = 0.8;

/// For training: the bytes and the features of each line of `text`, which [`as_displayed`] has returned with `colours`.
pub fn examples(text: &str, colours: &[Colour]) -> Vec<(Span, Vec<f32>)> {
    let (log, mut rows) = (Log::new(text, colours), Vec::new());
    log.each_row(|row| rows.push(row.to_vec()));
    log.entries.iter().map(|entry| entry.span).zip(rows).collect()
}

pub(crate) fn parse(text: &str, colours: &[Colour]) -> Structure {
    let log = Log::new(text, colours);
    let mut priors = smoothed(&log.probabilities());
    raise_to_floors(&log, &mut priors);
    raise_headers(text, &log.entries, &mut priors);
    let links = weigh_stack_traces(text, &log.entries, &mut priors);
    let mut similar = vec![0; priors.len()];
    for (index, pair) in log.entries.windows(2).enumerate().rev() {
        let is_similar = pair[0].template == pair[1].template && pair[0].number + 1 == pair[1].number;
        similar[index] = u32::from(is_similar) * (similar[index + 1] + 1);
    }
    fold_repeats(&log, &similar, &mut priors);
    add_context(&mut priors);
    // Java's "... 19 more" says nothing.
    let is_elision = |entry: &Entry| {
        let line = text[entry.span.range()].trim();
        line.starts_with("... ") && (line.ends_with(" more") || line.ends_with(" omitted"))
    };
    log.entries
        .iter()
        .zip(&mut priors)
        .filter(|(entry, _)| is_elision(entry))
        .for_each(|(_, prior)| *prior = 0.0);
    let mut nodes = Vec::with_capacity(priors.len());
    for (entry, prior) in log.entries.iter().zip(priors) {
        // A long line must be worth more than the several short ones whose room it takes.
        let length = entry.span.range().len() as f32;
        push(&mut nodes, entry.span, NONE, entry.number, prior.min(1.0) * (120.0 / (length + 60.0)).min(1.0));
    }
    nodes.iter_mut().zip(similar).for_each(|(node, similar)| node.similar = similar);
    let last = nodes.last_mut().zip(log.entries.last()).filter(|(_, entry)| !is_elision(entry));
    last.into_iter().for_each(|(last, _)| last.prior = last.prior.max(ENDING));
    Structure { is_generated: false, syntax: Syntax::Log, nodes, links, length: count_lines(text) }
}

/// A failure is told in a run of lines, so a line's prior comes from its neighbours' probabilities as well as its own.
fn smoothed(probs: &[f32]) -> Vec<f32> {
    const REACH: usize = 5;
    const DECAY: f32 = 0.75;
    let weights: [f32; 2 * REACH + 1] = std::array::from_fn(|at| DECAY.powi(at.abs_diff(REACH) as i32));
    let total: f32 = weights.iter().sum();
    let prior = |index: usize| {
        let near = probs[index.saturating_sub(REACH)..].iter().zip(&weights[REACH.saturating_sub(index)..]);
        let mean = near.map(|(probability, weight)| probability * weight).sum::<f32>() / total;
        let scaled = NETWORK_WEIGHT * (mean * mean * probs[index]).cbrt();
        NETWORK_CEILING * (scaled / NETWORK_CEILING).tanh()
    };
    (0..probs.len()).map(prior).collect()
}

fn raise_to_floors(log: &Log, priors: &mut [f32]) {
    // Where errors are of few kinds, each of them matters.
    let kinds =
        log.templates.iter().filter(|&&[_, first]| log.entries[first as usize].cues.is_alarm()).count();
    let weight = (FEW_KINDS / kinds.max(1) as f32).min(1.0);
    for (entry, prior) in log.entries.iter().zip(priors) {
        let (cues, repeats) = (entry.cues, log.templates[entry.template as usize][0] as f32);
        let floor = match () {
            () if cues.has(cues::FATAL) => 0.9 * weight.sqrt(),
            () if cues.is_alarm() && cues.has(cues::EXCEPTION) => 0.6 * weight.powf(0.25),
            () if cues.is_alarm() && cues.has(cues::TOTALS) => 0.5 * weight,
            () if cues.is_alarm() && cues.has(cues::ERROR_LEVEL) => 0.6 * weight,
            () if cues.is_alarm() => 0.3 * weight,
            () if cues.has(cues::WARNING) || cues.has(cues::TROUBLE) => 0.1 * weight,
            () => 0.0,
        };
        *prior = prior.max(floor).max(weight * (0.005 + 0.03 / repeats));
    }
}

/// An exception or a failed test's name goes before the details under it, and a cause before the exception that wraps it.
fn raise_headers(text: &str, entries: &[Entry], priors: &mut [f32]) {
    const REACH: usize = 8;
    const LEAD: f32 = 1.25;
    let mut wrapper = 0.0f32;
    for (index, entry) in entries.iter().enumerate() {
        let (cues, line) = (entry.cues, text[entry.span.range()].trim_start());
        let is_exception = cues.is_alarm() && cues.has(cues::EXCEPTION);
        // The marked line of a code excerpt and Go's innermost frame also go before the lines under them.
        let is_pointed_at = line
            .strip_prefix("> ")
            .is_some_and(|rest| rest.trim_start().starts_with(char::is_numeric) && rest.contains(" |"));
        let is_innermost = index > 0 && text[entries[index - 1].span.range()].starts_with("goroutine ");
        if is_exception
            || is_pointed_at
            || is_innermost
            || cues.has(cues::BANNER) && line.contains(char::is_alphabetic)
        {
            let details = entries[index + 1..].iter().zip(&priors[index + 1..]).take(REACH);
            let details = details
                .take_while(|(entry, _)| !entry.cues.has(cues::BANNER) && !entry.cues.has(cues::EXCEPTION));
            let best = details.map(|(_, &prior)| prior.min(NETWORK_CEILING)).fold(0.0, f32::max);
            priors[index] = priors[index].max(LEAD * best);
        }
        if is_exception {
            if line.starts_with("Caused by") {
                priors[index] = priors[index].max(1.01 * wrapper);
            }
            wrapper = priors[index];
        }
    }
}

/// Links each frame to its exception, and puts the user's own frames before those of libraries.
fn weigh_stack_traces(text: &str, entries: &[Entry], priors: &mut [f32]) -> Vec<(u32, u32)> {
    let (mut links, mut at) = (Vec::new(), 1);
    while at < entries.len() {
        if !entries[at].cues.has(cues::FRAME) {
            at += 1;
            continue;
        }
        // Python puts each frame's code under it, and the exception last.
        let is_python = text[entries[at].span.range()].trim_start().starts_with("File ");
        let is_inside =
            |entry: &&Entry| entry.cues.has(cues::FRAME) || is_python && entry.indent > entries[at].indent;
        let frames = at..at + entries[at..].iter().take_while(is_inside).count();
        // Go prints a frame's function on the line above its file, so that line is the library's too.
        if entries[at].cues.has(cues::LIBRARY) && text[entries[at].span.range()].contains(".go:") {
            priors[at - 1] *= LIBRARY_FRAME;
        }
        let exception = if is_python { frames.end.min(entries.len() - 1) } else { at - 1 };
        let (worth, mut own_frames, mut frame) = (priors[exception], 0.0, at);
        let count = frames
            .clone()
            .filter(|&line| entries[line].cues.has(cues::FRAME) && !entries[line].cues.has(cues::LIBRARY))
            .count() as f32;
        for line in frames.clone() {
            frame = if entries[line].cues.has(cues::FRAME) { line } else { frame };
            links.push((line as u32, if frame == line { exception } else { frame } as u32));
            if entries[frame].cues.has(cues::LIBRARY) {
                priors[line] *= LIBRARY_FRAME;
                continue;
            }
            own_frames += f32::from(frame == line);
            let distance = if is_python { count - own_frames } else { own_frames - 1.0 };
            priors[line] =
                priors[line].max(worth * OWN_FRAME / (1.0 + 0.3 * distance + 0.1 * f32::from(frame != line)));
        }
        at = frames.end;
    }
    links
}

/// Keeps the best line of each template. The others keep a part of their prior only if it is high, since failures often
/// differ only in a number.
fn fold_repeats(log: &Log, similar: &[u32], priors: &mut [f32]) {
    let is_routine = |entry: &Entry| log.templates[entry.template as usize][0] > MAX_REPEATS;
    let mut best = Vec::from_iter(log.templates.iter().map(|&[_, first]| first as usize));
    for (index, entry) in log.entries.iter().enumerate() {
        let best = &mut best[entry.template as usize];
        // A routine line stands for its longest run, so that the mark after it counts the rest.
        let is_better = match is_routine(entry) && !entry.cues.is_alarm() {
            true => similar[index] > similar[*best],
            false => priors[index] > 1.5 * priors[*best] && (similar[*best] == 0 || !is_routine(entry)),
        };
        *best = if is_better { index } else { *best };
    }
    let mut shares = vec![1.0; best.len()];
    for (index, entry) in
        log.entries.iter().enumerate().rev().filter(|(index, entry)| best[entry.template as usize] != *index)
    {
        let (share, is_kept) =
            (&mut shares[entry.template as usize], priors[index] >= MIN_REPEATED && !is_routine(entry));
        *share *= if is_kept { REPEAT } else { 1.0 };
        priors[index] *= *share * f32::from(is_kept);
    }
}

/// The lines around an important one get a part of its prior.
fn add_context(priors: &mut [f32]) {
    let own = priors.to_vec();
    for (index, &prior) in own.iter().enumerate().filter(|(_, prior)| **prior >= 0.2) {
        for other in (index.saturating_sub(2)..own.len().min(index + 3)).filter(|&other| other != index) {
            priors[other] = priors[other].max(CONTEXT * prior / other.abs_diff(index) as f32);
        }
    }
}
