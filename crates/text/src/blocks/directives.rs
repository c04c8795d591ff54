//! Assigns roles to the lines that are directives of LaTeX, reStructuredText or AsciiDoc. Such a file has no format of
//! its own, so each language is told by lines that only it has.

use super::lines::{Line, Role, mark_as_block};
use crate::Kind;

pub(super) fn assign(text: &str, lines: &mut [Line]) {
    let (mut is_latex, mut is_rst, mut is_asciidoc) = (false, false, false);
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.role != Role::Continues) {
        let line = line.slice(text);
        is_latex |= line.starts_with('\\')
            && ["\\documentclass", "\\begin{", "\\section", "\\label{", "\\usepackage", "\\includegraphics"]
                .iter()
                .any(|start| line.starts_with(start));
        is_rst |= line.starts_with(".. ") && (line.contains("::") || line.starts_with(".. _"))
            || line.ends_with("::") && line.contains(' ');
        is_asciidoc |=
            index == 0 && line.starts_with("= ") || line.starts_with("[source") || is_block_macro(line);
    }
    let languages: [(bool, Marker); 3] =
        [(is_latex, latex), (is_rst, restructured_text), (is_asciidoc, asciidoc)];
    for (_, mark) in languages.into_iter().filter(|(is_present, _)| *is_present) {
        let mut index = 0;
        while index < lines.len() {
            let is_fenced =
                lines[index].role == Role::Starts(Kind::Code) && lines[index].slice(text).starts_with("```");
            let inside =
                || 1 + lines[index + 1..].iter().take_while(|line| line.role == Role::Continues).count();
            index += if is_fenced { inside() } else { mark(text, &mut lines[index..]) };
        }
    }
}

/// Marks what the first line starts, if anything, and returns how many lines to pass over.
type Marker = fn(&str, &mut [Line]) -> usize;

fn mark(lines: &mut [Line], count: usize, kind: Kind) -> usize {
    mark_as_block(&mut lines[..count], kind);
    // Markdown may have taken the next line for a part of what this one was.
    lines[count..]
        .iter_mut()
        .take_while(|line| line.role == Role::Continues)
        .for_each(|line| line.role = Role::Unmarked);
    count
}

/// The number of lines up to and including the first later one that `is_last`, or 1 if none is near.
fn count_through(text: &str, lines: &[Line], is_last: impl Fn(&str) -> bool) -> usize {
    const MAX_LINES: usize = 500;
    lines.iter().skip(1).take(MAX_LINES).position(|line| is_last(line.slice(text))).map_or(1, |at| at + 2)
}

fn latex(text: &str, lines: &mut [Line]) -> usize {
    const HEADINGS: [&str; 6] = ["title", "chapter", "section", "subsection", "subsubsection", "paragraph"];
    const CODE: [&str; 8] =
        ["verbatim", "lstlisting", "minted", "equation", "align", "eqnarray", "algorithm", "tabular"];
    const IN_SENTENCES: [&str; 8] = ["text", "emph", "cite", "ref", "eqref", "url", "footnote", "verb"];
    let line = lines[0].slice(text);
    let Some(command) = line.strip_prefix('\\') else {
        if line.starts_with('%') || !line.contains(char::is_alphanumeric) {
            return mark(lines, 1, Kind::Markup);
        }
        // Indentation means nothing here.
        lines[0].role = Role::Unmarked;
        return 1;
    };
    let arguments = command.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let name = &command[..command.len() - arguments.len()];
    let environment =
        arguments.strip_prefix('{').and_then(|rest| rest.split_once('}')).map_or("", |(name, _)| name);
    let ends = |line: &str| line.strip_prefix("\\end{").is_some_and(|rest| rest.starts_with(environment));
    if let Some(level) =
        HEADINGS.iter().position(|heading| *heading == name).filter(|_| is_only_commands(line))
    {
        lines[0].level = level as u8 + 1;
        return mark(lines, 1, Kind::Heading);
    }
    match name {
        "item" => mark(lines, 1, Kind::ListItem),
        "caption" => mark(lines, 1, Kind::Caption),
        "documentclass" => {
            let count = count_through(text, lines, |line| {
                line.starts_with("\\begin{document}") || line.starts_with("\\title")
            });
            mark(lines, count.saturating_sub(1).max(1), Kind::Markup)
        }
        "begin" if CODE.iter().any(|code| environment.starts_with(code)) => {
            mark(lines, count_through(text, lines, ends), Kind::Code)
        }
        "begin"
            if ["figure", "tikz", "comment", "thebibliography"]
                .iter()
                .any(|other| environment.starts_with(other)) =>
        {
            mark(lines, count_through(text, lines, ends), Kind::Markup)
        }
        "author" | "newcommand" | "renewcommand" | "def" => {
            let mut depth = 0;
            let is_closed = |line: &Line| {
                depth += line
                    .slice(text)
                    .bytes()
                    .map(|byte| i32::from(byte == b'{') - i32::from(byte == b'}'))
                    .sum::<i32>();
                depth <= 0
            };
            let count = lines.iter().take(40).position(is_closed).map_or(1, |at| at + 1);
            mark(lines, count, Kind::Markup)
        }
        _ if is_only_commands(line) && !IN_SENTENCES.iter().any(|inline| name.starts_with(inline)) => {
            mark(lines, 1, Kind::Markup)
        }
        _ => 1,
    }
}

/// Whether `line` has no words or punctuation outside its commands and their arguments.
fn is_only_commands(line: &str) -> bool {
    let (mut depth, mut is_in_name) = (0, false);
    line.chars().take_while(|&c| c != '%').all(|c| {
        depth += i32::from(matches!(c, '{' | '[')) - i32::from(matches!(c, '}' | ']'));
        is_in_name = c == '\\' || is_in_name && c.is_ascii_alphabetic();
        depth > 0 || is_in_name || !c.is_alphabetic() && !matches!(c, '.' | ',')
    })
}

fn restructured_text(text: &str, lines: &mut [Line]) -> usize {
    const CODE: [&str; 6] = ["code", "code-block", "sourcecode", "math", "doctest", "parsed-literal"];
    const HIDDEN: [&str; 9] =
        ["image", "figure", "toctree", "raw", "include", "contents", "index", "meta", "highlight"];
    let line = lines[0].slice(text);
    let body = |lines: &[Line]| lines[1..].iter().take_while(|line| line.indent > lines[0].indent).count();
    let Some(directive) = line.strip_prefix(".. ") else {
        // A literal block follows a paragraph that ends in two colons.
        let is_literal =
            line.ends_with("::") && lines.get(1).is_some_and(|next| next.follows_blank) && body(lines) > 0;
        if is_literal {
            let count = lines[1..].iter().take_while(|line| line.indent >= lines[1].indent).count();
            return 1 + mark(&mut lines[1..], count, Kind::Code);
        }
        return if is_field(line) { mark(lines, 1, Kind::Markup) } else { 1 };
    };
    let count = 1 + body(lines);
    match directive.split_once("::") {
        _ if directive.starts_with('[') => mark(lines, count, Kind::Footnote),
        Some((name, _)) if CODE.contains(&name) => mark(lines, count, Kind::Code),
        // The body of a note or of a function's description is prose.
        Some((name, words)) if !HIDDEN.contains(&name) && !name.starts_with('|') => {
            lines[1..count].iter_mut().for_each(|line| line.role = Role::Unmarked);
            if words.split_whitespace().count() > 3 { 1 } else { mark(lines, 1, Kind::Markup) }
        }
        _ => mark(lines, count, Kind::Markup),
    }
}

/// Matches `:name: value`, but not a role such as ``:ref:`name` ``.
fn is_field(line: &str) -> bool {
    let field = line.strip_prefix(':').and_then(|rest| rest.split_once(':'));
    field.is_some_and(|(name, value)| {
        !name.is_empty() && !name.contains([' ', '`']) && (value.is_empty() || value.starts_with(' '))
    })
}

/// Matches `image::map.png[The map]` and `ifdef::web[]`.
fn is_block_macro(line: &str) -> bool {
    line.ends_with(']')
        && line.split_once("::").is_some_and(|(name, rest)| {
            rest.contains('[')
                && matches!(
                    name,
                    "image" | "include" | "ifdef" | "ifndef" | "ifeval" | "endif" | "toc" | "video"
                )
        })
}

fn asciidoc(text: &str, lines: &mut [Line]) -> usize {
    let line = lines[0].slice(text);
    let level = line.bytes().take(7).take_while(|&byte| byte == b'=').count();
    let is_attribute_list = line.starts_with('[')
        && line.ends_with(']')
        && line[1..].find(']').is_some_and(|at| at + 3 >= line.len());
    if matches!(line, "----" | "....") {
        mark(lines, count_through(text, lines, |other| other == line), Kind::Code)
    } else if level > 0 && line[level..].starts_with(' ') {
        mark(lines, 1, Kind::Heading)
    } else if is_field(line)
        || is_block_macro(line)
        || is_attribute_list
        || line.starts_with("//")
        || matches!(line, "+" | "--" | "====")
    {
        mark(lines, 1, Kind::Markup)
    } else if line.strip_prefix('.').is_some_and(|title| title.starts_with(char::is_uppercase)) {
        mark(lines, 1, Kind::Caption)
    } else {
        1
    }
}
