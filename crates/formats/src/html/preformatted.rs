//! Reads the text of a `<pre>`, which is code on most pages, but prose in RFCs, licences and mail archives.

use gistr_text::Kind;

use crate::blocks::{DocumentBuilder, may_be_wrap};
use crate::clean::{LINE_BREAK, as_list_item, clean_code, ends_sentence};

pub(super) fn push(raw: &str, out: &mut DocumentBuilder) {
    let text = clean_code(raw);
    let lines = Vec::from_iter(text.lines());
    let paragraphs = lines.split(|line| line.trim().is_empty()).filter(|lines| !lines.is_empty());
    let paragraphs = Vec::from_iter(paragraphs.map(|lines| (lines.join("\n"), is_prose(lines))));
    let is_sentences =
        |(text, is_prose): &&(String, bool)| *is_prose && text.split_whitespace().any(ends_sentence);
    let prose: usize = paragraphs.iter().filter(is_sentences).map(|(text, _)| text.len()).sum();
    if prose < 120 || prose * 5 < text.len() * 2 {
        return out.push(Kind::Code, raw);
    }
    for (text, is_prose) in paragraphs {
        let line = text.trim();
        let is_numbered = line
            .split(' ')
            .next()
            .is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()) && number.ends_with('.'));
        if is_numbered && !text.starts_with(' ') && !line.contains('\n') && !ends_sentence(line) {
            out.push(Kind::Heading, line);
        } else if line.ends_with(']') && line.contains("[Page ") {
            out.push(Kind::Markup, line);
        } else if is_prose || as_list_item(line).is_some() && !line.contains("....") {
            out.push_lines(&text.replace('\n', &LINE_BREAK.to_string()), may_be_wrap);
        } else {
            out.push(Kind::Code, &text);
        }
    }
}

/// Whether the lines are nearly all plain words, with no columns, statements or comment marks.
fn is_prose(lines: &[&str]) -> bool {
    let is_plain = |word: &&str| {
        let word = word.trim_matches(|c: char| ".,;:!?()\"'“”‘’[]".contains(c));
        word.chars().all(|c| c.is_alphanumeric() || "-'’/".contains(c))
    };
    let is_laid_out = |line: &&str| {
        let line = line.trim();
        line.contains("    ")
            || line.ends_with(['{', '}', '\\'])
            || line.starts_with(['#', '/', '$', '<', '%'])
    };
    let words = || lines.iter().flat_map(|line| line.split_whitespace());
    !lines.iter().any(is_laid_out) && words().filter(is_plain).count() * 10 >= words().count() * 9
}
