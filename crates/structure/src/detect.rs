//! Tells a text's family by its file's name or by its content.

use gistr_sync::LazyLock;
use regex::bytes::Regex;

use crate::code::Dialect;
use crate::lines::{lines, pattern};
use crate::{Family, json, table};

const SAMPLE_BYTES: usize = 32 << 10;

/// The last part of a path, in lower case and without `.gz`.
pub(crate) fn file_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

/// The family that a file's name shows.
pub fn by_name(path: &str) -> Option<Family> {
    let name = file_name(path);
    // A rotated log has a number after its extension.
    let extension = name.split('.').skip(1).filter(|part| part.parse::<u32>().is_err()).last();
    match extension.unwrap_or_default() {
        "log" => Some(Family::Log),
        "diff" | "patch" => Some(Family::Diff),
        "json" | "jsonl" | "ndjson" | "geojson" | "har" => Some(Family::Json),
        "csv" | "tsv" => Some(Family::Table),
        _ => Dialect::by_name(&name).map(|_| Family::Code),
    }
}

/// The family that a text clearly belongs to. Where there is doubt, it is prose.
pub fn by_content(text: &str) -> Option<Family> {
    static DIFF: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?s)\A(\x1b\[\d*m)*((diff |commit |From [0-9a-f]{40} |Index: ).*?\n(\x1b\[\d*m)*)?(diff --git |--- [^\n]*\n\+\+\+ [^\n]*\n@@ -\d)",
        )
    });
    let text = text.trim_start_matches('\u{FEFF}').trim_start_matches(['\n', '\r']);
    let head = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    if json::is_likely(text) {
        Some(Family::Json)
    } else if ["diff --git ", "\n@@ -"].iter().any(|sign| head.contains(sign))
        && DIFF.is_match(head.as_bytes())
    {
        Some(Family::Diff)
    } else if head.starts_with("#!/") {
        Some(Family::Code)
    } else if head.starts_with("```") || head.contains("\n```") {
        None
    } else if table::is_likely(head) {
        Some(Family::Table)
    } else if is_log(text, head) {
        Some(Family::Log)
    } else {
        Dialect::by_content(head).map(|_| Family::Code)
    }
}

/// The share of the lines of `head` that `is_counted`.
pub(crate) fn share_of(head: &str, is_counted: impl Fn(&str) -> bool) -> f32 {
    let (counted, all) = lines(head)
        .fold((0, 0), |(counted, all), line| (counted + u32::from(is_counted(line.text)), all + 1));
    counted as f32 / all.max(1) as f32
}

/// Whether at least `share` of the lines of `head` are counted. It stops as soon as that is settled.
pub(crate) fn has_share(head: &str, share: f32, is_counted: impl Fn(&str) -> bool) -> bool {
    let all = lines(head).count();
    let is_enough = |counted: usize| counted as f32 / all.max(1) as f32 >= share;
    let mut counted = 0;
    for (line, left) in lines(head).zip((1..=all).rev()) {
        if is_enough(counted) || !is_enough(counted + left) {
            break;
        }
        counted += usize::from(is_counted(line.text));
    }
    is_enough(counted)
}

/// Whether a line is a stretch of running text.
pub(crate) fn is_prose(line: &str) -> bool {
    let is_word = |word: &&str| {
        word.trim_end_matches([',', '.', '?', '!']).chars().all(|c| c.is_alphabetic() || c == '\'')
    };
    let (words, all) = (line.split_whitespace().filter(is_word).count(), line.split_whitespace().count());
    line.starts_with(char::is_alphabetic) && words >= 6 && words * 8 >= all * 7
}

fn is_log(text: &str, head: &str) -> bool {
    // A time alone is not enough, since chats and transcripts have times too.
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(\W{0,2}(\d|[A-Z][a-z]{2} +\d).{0,60}?)?\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b",
            r"|^\W?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z|\blevel=\w+|^\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:|^[IWEF]\d{4} \d\d:",
            r"|^npm (ERR!|error|warn|WARN|notice|info|verb\w*)( |$)",
            r"|^[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \S+ \S+(\[\d+\])?: |^\[ *\d+\.\d{6}\] |^\W?\d.{0,30}\[(?i:debug|info|warn|error)\w*\]",
        ))
    });
    static TOOL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)^Traceback \(most recent call last\)|^=+ (test session starts|FAILURES)|^npm (ERR!|error|warn|WARN) |^error(\[E\d+\])?: ",
            r"|^ +Compiling \S+ v\d|^thread '.*panicked at |^\s+at \S+ ?\(.*:\d+\)|^--- FAIL: |^test result: |^make(\[\d+\])?: |^panic: ",
            r"|^\S+:\d+:(\d+:)? (fatal )?(error|warning): |^(PASS|FAIL) +\S+\.\w+|^##\[(group|error)\]|\x1b\[[0-9;]*m",
        ))
    });
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(SAMPLE_BYTES))..];
    let is_from_tool = || [head, tail].iter().any(|part| TOOL.is_match(part.as_bytes()));
    // Compiling the patterns takes longer than summarizing an article, so prose is ruled out without them.
    let may_be_entry = |line: &str| {
        memchr::memchr3(b':', b'[', b'=', line.as_bytes()).is_some()
            || line.starts_with("npm ")
            || ["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "ERROR", "SEVERE", "CRITICAL", "FATAL"]
                .iter()
                .any(|level| line.contains(level))
    };
    lines(head).nth(1).is_some()
        && (has_share(head, 0.4, may_be_entry)
            && has_share(head, 0.4, |line| ENTRY.is_match(line.as_bytes()))
            || !has_share(head, 0.12, is_prose) && is_from_tool() && Dialect::by_content(head).is_none())
}

/// Whether a file is a lock file, or is generated or minified.
pub(crate) fn is_generated(path: &str, text: &str) -> bool {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"@generated|DO NOT EDIT|(?i:auto-?generated|automatically generated)"));
    let (name, head) = (file_name(path), &text.as_bytes()[..text.len().min(400)]);
    let is_minified = [".js", ".css"].iter().any(|end| name.ends_with(end))
        && text.len() > 400 * (crate::lines::count_lines(text) as usize + 2);
    let endings = [
        ".lock",
        "-lock.json",
        "-lock.yaml",
        "shrinkwrap.json",
        "go.sum",
        ".min.js",
        ".min.css",
        ".map",
        ".pb.go",
        "_pb2.py",
    ];
    let is_vendored =
        path.split(['/', '\\']).any(|folder| matches!(folder, "node_modules" | "vendor" | "dist"));
    endings.iter().any(|end| name.ends_with(end)) || is_minified || is_vendored || NOTE.is_match(head)
}
