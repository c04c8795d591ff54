//! The exports that are plain text, in which a line of a known shape starts each message.

use gistr_sync::LazyLock;
use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::Post;
use crate::word_lists::BEFORE_TIMES;

/// A title and a list of those present may come before the first message.
const MAX_PREAMBLE_LINES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// `12/03/2031, 10:02 - Ann: Hello`, or the same with the date and time in brackets.
    WhatsApp,
    /// `10:02:11 From Ann to Everyone: Hello`, or the time, the name and the text between tabs.
    ZoomChat,
    /// `[Ann Lee] 10:02:11` above the text.
    ZoomCaptions,
    /// `Ann Lee   0:03` above the text, as Teams saves a transcript and as Slack copies a channel.
    NameAndTime,
}

static PATTERNS: LazyLock<[(Layout, Regex); 7]> = LazyLock::new(|| {
    let day = r"(?<day>[0-9]{1,4}[./-] ?[0-9]{1,2}[./-] ?[0-9]{1,4})\.?";
    let clock = |seconds: &str| {
        let (before, after) = ("上午|下午|午前|午後|오전|오후", r"[AaPp]\.? ?[Mm]\.?|vorm\.|nachm\.");
        format!(
            r"(?:klo |(?<before>{before}) ?)?(?<time>[0-9]{{1,2}}[:.][0-9]{{2}}{seconds})(?: ?(?<after>{after}))?"
        )
    };
    let [minutes, seconds, either] = ["", "[:.][0-9]{2}", "(?:[:.][0-9]{2})?"].map(clock);
    let said = "(?:(?<name>[^:]+): ?)?(?<text>.*)";
    let to = r"(?: +[Tt]o +[^:]+?)?";
    [
        (Layout::WhatsApp, format!(r"^{day},? {minutes} - {said}")),
        (Layout::WhatsApp, format!(r"^\[{day},? {either}\] {said}")),
        (Layout::WhatsApp, format!(r"^\[{minutes}, {day}\] {said}")),
        (Layout::ZoomChat, format!(r"^(?:{day} )?{seconds}[ \t]+From +(?<name>[^:\t]+?){to} ?:(?<text>.*)")),
        (Layout::ZoomChat, format!(r"^{seconds}\t(?<name>[^:\t]+):\t(?<text>.*)")),
        (Layout::ZoomCaptions, format!(r"^\[(?<name>[^\]]+)\] {seconds}$")),
        (Layout::NameAndTime, format!(r"^(?<name>[^\t:]*[^ \t:])(?<gap>[ \t]+)\[?{either}\]?$")),
    ]
    .map(|(layout, pattern)| (layout, Regex::new(&pattern).expect("the tests compile these same patterns")))
});

/// WhatsApp marks the direction of a line, and puts narrow spaces in times and names.
fn plain(line: &str) -> String {
    line.replace(['\u{200e}', '\u{200f}', '\u{202a}', '\u{202c}'], "")
        .replace(['\u{202f}', '\u{a0}'], " ")
        .trim_end()
        .into()
}

/// A quick test, so that ordinary text never has the patterns compiled.
fn has_time_at_an_end(line: &str) -> bool {
    let is_clock = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':' | b'.', b'0'..=b'5', b'0'..=b'9']);
    let line = line.trim_matches(['\u{200e}', '\u{feff}', '[', ']', ' ']).as_bytes();
    let is_stamped = line.first().is_some_and(u8::is_ascii_digit) && line.windows(4).take(28).any(is_clock);
    is_stamped
        || (line.len() < 80 && line.windows(4).rev().take(6).any(|four| is_clock(four) && four[1] == b':'))
}

/// Returns the messages, if one of the first lines starts one. A word processor's text has lost its runs of spaces.
pub(super) fn posts(text: &str, is_spacing_lost: bool) -> Option<Vec<Post>> {
    let starts_post = |layout: Layout, pattern: &Regex, line: &str| {
        let cleaned = has_time_at_an_end(line).then(|| plain(line))?;
        let post = post(layout, &pattern.captures(&cleaned)?, is_spacing_lost)?;
        // On an iPhone, a direction mark starts whatever WhatsApp itself wrote.
        let is_marked = line.split_once(": ").is_some_and(|(_, said)| said.starts_with('\u{200e}'));
        Some(if is_marked || is_notice(&post.text) { Post { text: String::new(), ..post } } else { post })
    };
    let first_lines = text.lines().filter(|line| !line.trim().is_empty()).take(MAX_PREAMBLE_LINES);
    let (layout, pattern) = first_lines.filter(|line| has_time_at_an_end(line)).find_map(|line| {
        PATTERNS.iter().find(|(layout, pattern)| starts_post(*layout, pattern, line).is_some())
    })?;
    let mut posts = vec![Post::default()];
    for line in text.lines() {
        gistr_sync::checkpoint();
        match (starts_post(*layout, pattern, line), posts.last_mut()) {
            (None, Some(_)) if is_notice(line) => {}
            (None, Some(last)) => last.text.extend(["\n", &plain(line)]),
            (post, _) => posts.extend(post),
        }
    }
    Some(posts)
}

fn post(layout: Layout, found: &Captures<'_>, is_spacing_lost: bool) -> Option<Post> {
    let part = |name| found.name(name).map_or("", |part| part.as_str());
    let (name, half) =
        (part("name").trim_start_matches(['~', ' ']).trim(), [part("before"), part("after")].concat());
    let is_set_apart = part("gap") != " " || is_spacing_lost || !half.is_empty();
    // "See you at 10:30", "Monday 9:00 AM" and "March 12, 2031, 9:00 AM" end in a time too.
    let numbers = || name.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let is_date = numbers().any(|day| day.len() <= 2)
        && numbers().any(|year| year.len() == 4 && year.starts_with("20"))
        && !name.starts_with('+');
    // A company's directory puts a department after the name.
    let person = name
        .strip_suffix(')')
        .and_then(|rest| rest.split_once(" ("))
        .filter(|(_, department)| department.starts_with(char::is_uppercase))
        .map_or(name, |(person, _)| person);
    let is_name = person.split(' ').count() <= 5
        && !name.rsplit(' ').next().is_some_and(|last| BEFORE_TIMES.contains(last))
        && !is_date;
    if layout == Layout::NameAndTime && !(is_set_apart && is_name) {
        return None;
    }
    let is_afternoon = half.starts_with(['P', 'p', 'n', '下']) || half.ends_with(['後', '후']);
    let numbers =
        Vec::from_iter(part("time").split([':', '.']).filter_map(|number| number.parse::<f64>().ok()));
    let time = match (&numbers[..], &*half) {
        (&[minutes, seconds], "") if layout == Layout::NameAndTime => minutes * 60.0 + seconds,
        (&[hours, minutes, ref seconds @ ..], half) => {
            let hours =
                if half.is_empty() { hours } else { hours % 12.0 + if is_afternoon { 12.0 } else { 0.0 } };
            hours * 3600.0 + minutes * 60.0 + seconds.iter().sum::<f64>()
        }
        _ => return None,
    };
    Some(Post {
        speaker: name.to_owned(),
        day: found.name("day").map(|day| day.as_str().to_owned()),
        time: Some(time),
        is_ambiguous: layout == Layout::NameAndTime,
        text: part("text").trim_end_matches("<This message was edited>").to_owned(),
    })
}

/// Whether the program wrote it, and not a person.
fn is_notice(text: &str) -> bool {
    let text = text.trim().trim_end_matches('.');
    matches!(text, "<Media omitted>" | "This message was deleted" | "You deleted this message")
        || text.ends_with("(file attached)")
        || text.starts_with("Reacted to \"")
        || text.starts_with("Messages and calls are end-to-end encrypted")
}

/// Whether these are people taking turns, and not a log, a timetable or a list of verses.
pub(super) fn is_conversation(posts: &[Post]) -> bool {
    let named = Vec::from_iter(posts.iter().filter(|post| !post.speaker.is_empty()));
    let unnamed =
        posts.iter().skip(1).filter(|post| post.speaker.is_empty() && !post.text.trim().is_empty()).count();
    let speakers = FxHashSet::from_iter(named.iter().map(|post| &*post.speaker));
    let is_level = |word: &str| {
        ["INFO", "WARN", "WARNING", "ERROR", "DEBUG", "TRACE", "FATAL"].contains(&&*word.to_uppercase())
    };
    let said = named.iter().filter(|post| !post.text.trim().is_empty()).count();
    let pairs = || named.windows(2).map(|pair| (pair[0], pair[1]));
    let steps_back = pairs().filter(|(a, b)| a.day == b.day && b.time < a.time).count();
    let has_reply = pairs().filter(|(a, b)| a.speaker != b.speaker).count() >= speakers.len();
    let is_dated = named.iter().all(|post| post.day.is_some());
    speakers.len() >= 2
        && (!named[0].is_ambiguous || (has_reply && named.len() * 2 >= speakers.len() * 3))
        && unnamed * 4 <= named.len()
        && said * 2 > named.len()
        && steps_back * 8 <= named.len()
        && !speakers.iter().all(|name| name.starts_with(|c: char| c.is_ascii_lowercase()) && is_dated)
        && !speakers.iter().flat_map(|name| name.split(|c: char| !c.is_alphabetic())).any(is_level)
}
