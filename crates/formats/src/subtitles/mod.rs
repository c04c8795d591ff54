//! Reads subtitles as running prose, with a block for each speaker's turn and a time for each cue.

mod cues;

use gistr_text::{Anchor, Kind, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::blocks::{DocumentBuilder, ParsedBlock};
use crate::clean::{ends_sentence, needs_space};
use crate::{Error, Format};
use cues::{Cue, Line};

pub(crate) use cues::timing;

const LONG_PAUSE_SECONDS: f64 = 2.0;

pub(crate) fn read(text: &str, format: Format) -> Result<DocumentBuilder, Error> {
    let mut cues = cues::parse(text);
    let content = text.trim_start_matches('\u{feff}').trim();
    if cues.is_empty() && !content.is_empty() && !content.starts_with("WEBVTT") {
        return Err(Error::damaged(format, "no line gives a cue's start and end"));
    }
    drop_rolling_repeats(&mut cues);
    cues.retain(|cue| !cue.lines.is_empty());
    Ok(DocumentBuilder { blocks: join(&cues), ..DocumentBuilder::default() })
}

/// Live captions scroll: each cue shows the end of the one before again, or grows by a word.
fn drop_rolling_repeats(cues: &mut [Cue]) {
    const MAX_LINES_SHOWN: usize = 4;
    for at in (1..cues.len()).rev() {
        let Ok([before, cue]) = cues.get_disjoint_mut([at - 1, at]) else { continue };
        if cue.start - before.end > 0.5 {
            continue;
        }
        let max_repeated = cue.lines.len().min(MAX_LINES_SHOWN);
        let repeated = (1..=max_repeated).rev().find(|&count| before.lines.ends_with(&cue.lines[..count]));
        match (repeated, before.lines.last(), cue.lines.first_mut()) {
            (Some(count), Some(last), _) => {
                // "No." and then "No." may well be said twice.
                let said_again = before.lines.len() == 1 && ends_sentence(&last.text) && last.text.len() < 20;
                if !(said_again && max_repeated == 1 && cue.end - cue.start > 0.1) {
                    cue.lines.drain(..count);
                }
            }
            (None, Some(last), Some(first)) if !ends_sentence(&last.text) && last.voice == first.voice => {
                if let Some(added) =
                    first.text.strip_prefix(&last.text).and_then(|rest| rest.strip_prefix(' '))
                {
                    first.text = added.into();
                }
            }
            _ => {}
        }
    }
}

fn join(cues: &[Cue]) -> Vec<ParsedBlock> {
    let lines = || cues.iter().flat_map(|cue| &cue.lines);
    let mut label_counts: FxHashMap<&str, usize> = FxHashMap::default();
    for (name, _) in lines().filter_map(|line| split_label(without_dash(&line.text))) {
        *label_counts.entry(name).or_default() += 1;
    }
    let is_labelled = label_counts.values().sum::<usize>() * 2 > cues.len();
    let names_all = names_every_cue(cues);
    let voices = FxHashSet::from_iter(lines().filter_map(|line| line.voice.as_deref()));
    // Automatic captions have no punctuation, so there a pause alone must end a block.
    let is_punctuated = lines().filter(|line| ends_sentence(&line.text)).count() * 20 >= lines().count();

    let mut blocks: Vec<ParsedBlock> = Vec::new();
    let (mut speaker, mut last_end) = (None, 0.0);
    for cue in cues {
        for (number, Line { voice, text }) in cue.lines.iter().enumerate() {
            let finished = blocks.last().is_none_or(|block| ends_sentence(&block.text));
            let spoken = without_dash(text);
            let label = split_label(spoken).filter(|(name, _)| {
                let opens_turn = finished || number == 0;
                // A handle in lower case is a name only where the cues have names.
                let is_name = !name.starts_with(char::is_lowercase) || is_labelled && number == 0;
                voice.is_none() && is_name && (opens_turn || label_counts[name] > 1)
            });
            let label = label.or_else(|| split_any_label(spoken).filter(|_| names_all && number == 0));
            let name = voice.as_deref().or(label.map(|(name, _)| name));
            let new_speaker = match name {
                Some(_) => name != speaker,
                None => {
                    spoken.len() < text.len()
                        && (finished || !spoken.starts_with(char::is_lowercase) || text.starts_with('>'))
                }
            };
            let paused =
                number == 0 && cue.start - last_end >= LONG_PAUSE_SECONDS && (finished || !is_punctuated);
            let spoken = label.map_or(spoken, |(_, said)| said);
            if spoken.trim().is_empty() {
                continue;
            }
            let place = Place::Time(cue.start);
            match blocks.last_mut() {
                Some(block) if !new_speaker && !paused => {
                    if spoken.starts_with(|first| needs_space(&block.text, first)) {
                        block.text.push(' ');
                    }
                    block.anchors.push(Anchor { offset: block.text.len(), place });
                    block.text.push_str(spoken);
                }
                _ => {
                    // A name that was given once may have been "Note:", and is not repeated on a guess.
                    speaker = name;
                    let text = speaker.map_or_else(|| spoken.into(), |name| format!("{name}: {spoken}"));
                    let is_turn = name.is_some() && (names_all || voice.is_some() && voices.len() > 1);
                    let kind = if is_turn { Kind::Turn } else { Kind::Prose };
                    blocks.push(ParsedBlock::new(kind, text, vec![Anchor { offset: 0, place }]));
                }
            }
        }
        last_end = cue.end;
    }
    blocks
}

/// A dash or `>>` marks a new speaker who has no name. A dash before a digit is a minus sign.
fn without_dash(text: &str) -> &str {
    let after_dash =
        text.strip_prefix(['-', '–', '—']).filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    text.strip_prefix(">>").or(after_dash).map_or(text, |rest| rest.trim_start_matches(['>', ' ']))
}

/// Whether nearly every cue starts with a label, as in Zoom's transcripts. A name there is whatever its
/// owner typed, such as "Ann's phone".
fn names_every_cue(cues: &[Cue]) -> bool {
    let unvoiced = cues.iter().filter(|cue| cue.lines.iter().all(|line| line.voice.is_none()));
    let names = Vec::from_iter(unvoiced.filter_map(|cue| Some(split_any_label(&cue.lines.first()?.text)?.0)));
    let has_two_speakers = (2..names.len()).contains(&FxHashSet::from_iter(&names).len());
    has_two_speakers && names.len() * 5 >= cues.len() * 4
}

fn split_any_label(text: &str) -> Option<(&str, &str)> {
    let (name, said) = text.split_once(": ")?;
    // As in "The plan is simple: we sell".
    let is_clause =
        name.split(' ').count() > 2 && name.chars().skip(1).all(|c| c.is_lowercase() || " ,".contains(c));
    let is_name =
        name.len() <= 60 && name.split(' ').count() <= 8 && !name.contains(['?', '!']) && !is_clause;
    is_name.then_some((name, said))
}

/// Splits "Ann Lee: Hello" into the name and what is said.
fn split_label(text: &str) -> Option<(&str, &str)> {
    let (name, said) = text.split_once(": ")?;
    let is_name = name.len() <= 40
        && name.starts_with(char::is_alphabetic)
        && name.split(' ').count() <= 4
        && (!name.contains(' ')
            || !name.starts_with(char::is_lowercase)
                && !name.rsplit(' ').next()?.starts_with(char::is_lowercase));
    is_name.then_some((name, said))
}
