//! Nests statements by their indentation, and links each block to the line that closes it.

use gistr_text::Node;
use rustc_hash::FxHashMap;

use super::Dialect;
use super::statements::{Class, Statement};
use crate::lines::{NONE, push};

/// Deeper statements are taken as siblings, which bounds what one of them can need.
const MAX_DEPTH: usize = 128;

fn first_word(head: &str) -> &str {
    head.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// Whether a statement completes the one before it at its own indentation.
pub(super) fn completes(head: &str) -> bool {
    head.starts_with(['}', ')', ']', '{'])
        || head.starts_with("</")
        || head == "where"
        || matches!(
            head.trim_end_matches([';', ',', ')']),
            "end" | "fi" | "done" | "esac" | "endif" | "then" | "do"
        )
}

/// Whether a statement is another branch of the one before it.
fn is_branch(head: &str) -> bool {
    matches!(
        first_word(head),
        "else" | "elif" | "elsif" | "elseif" | "except" | "finally" | "catch" | "rescue" | "ensure"
    )
}

/// Each statement's level. A deeper one is inside the last before it.
fn levels(statements: &[Statement<'_>], dialect: Dialect) -> Vec<i64> {
    let (mut levels, mut next) = (vec![0; statements.len()], 0);
    for (level, statement) in levels.iter_mut().zip(statements).rev() {
        let (head, own) = (statement.head(), 2 * i64::from(statement.first.indent()));
        *level = match dialect {
            // A comment in the margin, or a preprocessor's line, does not end a block.
            _ if statement.class != Class::Code || head.starts_with('#') && !head.starts_with("#[") => {
                if dialect.is_configuration() {
                    next
                } else {
                    own.max(next)
                }
            }
            Dialect::Toml if head.starts_with('[') => -1,
            Dialect::Toml => 0,
            Dialect::Yaml if statement.first.text.starts_with("---") => -1,
            // A list may stand at its key's own indentation.
            Dialect::Yaml => own + i64::from(head == "-" || head.starts_with("- ")),
            // A case or a label may stand as far out as the block that it is in.
            Dialect::Program("//")
                if head.ends_with(':') && matches!(first_word(head), "case" | "default") =>
            {
                own + 1
            }
            Dialect::Program("//") if head.strip_suffix(':') == Some(first_word(head)) => next.max(own + 1),
            _ => own,
        };
        next = if statement.class == Class::Code && completes(head) {
            0
        } else if matches!(statement.class, Class::Inside { .. }) {
            next
        } else {
            *level
        };
    }
    levels
}

pub(super) fn nest(statements: &[Statement<'_>], dialect: Dialect) -> (Vec<Node>, Vec<(u32, u32)>) {
    let (mut nodes, mut links) = (Vec::with_capacity(statements.len()), Vec::new());
    // The open blocks: each one's level, its first statement, and its latest branch.
    let (mut open, mut last_start): (Vec<(i64, u32, u32)>, u32) = (Vec::new(), NONE);
    for ((index, statement), level) in (0..).zip(statements).zip(levels(statements, dialect)) {
        let (head, mut add) = (statement.head(), |parent| {
            push(&mut nodes, statement.span, parent, statement.first.number, 0.0)
        });
        if let Class::Inside { is_last } = statement.class {
            links.extend(is_last.then_some((last_start, index)));
            add(last_start);
            continue;
        }
        last_start = index;
        if statement.class == Class::Comment {
            add(open.iter().rfind(|block| block.0 < level).map_or(NONE, |block| block.2));
            continue;
        }
        while open.pop_if(|block| block.0 > level).is_some() {}
        let goes_on = !dialect.is_configuration() && (completes(head) || is_branch(head));
        if let Some((_, first, branch)) = open.last_mut().filter(|block| block.0 == level && goes_on) {
            links.extend(completes(head).then_some((*branch, index)));
            // An `end` closes the whole statement, whichever of its branches are kept.
            links.extend(
                (completes(head) && *branch != *first && !head.starts_with(['}', ')']))
                    .then_some((*first, index)),
            );
            add(*first);
            *branch = index;
            continue;
        }
        open.pop_if(|block| block.0 == level);
        add(open.last().map_or(NONE, |block| block.2));
        open.extend((open.len() < MAX_DEPTH).then_some((level, index, index)));
    }
    match dialect {
        Dialect::Yaml => {
            link_aliases(statements, &mut links);
            link_indicators(statements, &mut links);
        }
        Dialect::Toml => link_subtables(statements, &mut links),
        _ => {}
    }
    (nodes, links)
}

/// An alias does not parse without its anchor, and a merge of an empty mapping does not either.
fn link_aliases(statements: &[Statement<'_>], links: &mut Vec<(u32, u32)>) {
    let mut anchors = FxHashMap::default();
    for (index, statement) in (0..).zip(statements).filter(|(_, statement)| statement.class == Class::Code) {
        for word in statement.text.split([' ', '\n', '\r', '[', ']', ',', '{', '}']) {
            if let Some(name) = word.strip_prefix('&') {
                anchors.insert(name, index);
                let child = (index + 1..)
                    .zip(&statements[index as usize + 1..])
                    .find(|(_, next)| next.class == Class::Code);
                links.extend(
                    child
                        .filter(|(_, next)| next.first.indent() > statement.first.indent())
                        .map(|(child, _)| (index, child)),
                );
            }
            links.extend(
                word.strip_prefix('*').and_then(|name| anchors.get(name)).map(|&anchor| (index, anchor)),
            );
        }
    }
}

/// A value after `:` needs its key after `?`, and a directive such as `%YAML` needs the `---` after it.
fn link_indicators(statements: &[Statement<'_>], links: &mut Vec<(u32, u32)>) {
    let (mut keys, mut directives) = (FxHashMap::default(), Vec::new());
    for (index, statement) in (0..).zip(statements).filter(|(_, statement)| statement.class == Class::Code) {
        let (first, indent) =
            (statement.head().split(' ').next().unwrap_or_default(), statement.first.indent());
        match first {
            "?" => _ = keys.insert(indent, index),
            ":" => links.extend(keys.get(&indent).map(|&key| (index, key))),
            "---" => links.extend(directives.drain(..).map(|directive| (directive, index))),
            _ => directives.extend(first.starts_with('%').then_some(index)),
        }
    }
}

/// `[a.b]` after `[[a]]` belongs to that element of the array.
fn link_subtables(statements: &[Statement<'_>], links: &mut Vec<(u32, u32)>) {
    let mut arrays = FxHashMap::default();
    for (index, statement) in (0..).zip(statements).filter(|(_, statement)| statement.head().starts_with('['))
    {
        let name = statement.head().trim_start_matches('[').split(']').next().unwrap_or_default().trim();
        let prefixes = name.match_indices('.').take(MAX_DEPTH).map(|(at, _)| &name[..at]);
        links.extend(prefixes.filter_map(|prefix| arrays.get(prefix)).map(|&array| (index, array)));
        if statement.head().starts_with("[[") {
            arrays.insert(name, index);
        }
    }
}
