//! Parses a unified diff into files, hunks and lines. A run of changed lines is one group, since its removals say little
//! without its additions.

use gistr_text::{Node, Role, Structure, Syntax};

use crate::lines::{Line, NONE, count_lines, lines, push};
use crate::{GENERATED, detect};

pub(crate) fn parse(text: &str) -> Result<Structure, String> {
    let (all, mut nodes) = (Vec::from_iter(lines(text)), Vec::new());
    let (mut file, mut hunk, mut weight, mut runs) = (NONE, NONE, 1.0, 0.0);
    // The lines of the old and of the new file that the hunk still has. They tell a removed "-- a" from a header.
    let (mut left, mut at) = ([0u32; 2], 0);
    while let Some(line) = all.get(at) {
        let blanks = at.checked_sub(1).map_or(0, |before| line.number - all[before].number - 1);
        left = left.map(|count| count.saturating_sub(blanks));
        let (sign, header) = (line.text.as_bytes()[0], header_length(&all[at..], left == [0; 2]));
        if header > 0 {
            let span = gistr_text::Span { end: all[at + header - 1].span().end, ..line.span() };
            let path = all[at + header - 1].text.split_whitespace().nth(1).unwrap_or_default();
            weight = if detect::is_generated(path, "") { GENERATED } else { 1.0 };
            (file, hunk, runs, left) =
                (push(&mut nodes, span, NONE, line.number, 0.55 * weight), NONE, 0.0, [0; 2]);
            nodes[file as usize].role = Role::Definition;
        } else if line.text.starts_with("@@") {
            hunk = push(&mut nodes, line.span(), file, line.number, 0.001 * weight);
            let mut ranges = line
                .text
                .split(' ')
                .skip(1)
                .map(|range| range.split_once(',').map_or(1, |(_, count)| count.parse().unwrap_or(0)));
            left = std::array::from_fn(|_| ranges.next().unwrap_or(0));
        } else if hunk != NONE && b"+- \\".contains(&sign) {
            left = [
                left[0].saturating_sub(u32::from(b"- ".contains(&sign))),
                left[1].saturating_sub(u32::from(b"+ ".contains(&sign))),
            ];
            let index = push(&mut nodes, line.span(), hunk, line.number, 0.0) as usize;
            if sign != b' ' {
                let previous = nodes[index - 1];
                let continues = previous.parent == hunk && previous.prior > 0.0;
                runs += f32::from(!continues);
                // Every file gets its first change before any gets its fifth.
                let prior = match continues && all[at - 1].text.as_bytes()[0] == sign {
                    true => previous.prior * 0.98,
                    // A run that must be cut shows some of both its sides.
                    false => weight * 0.8 / (0.8 + 0.2 * runs),
                };
                let group = if continues { previous.group } else { index as u32 };
                nodes[index] = Node { prior: prior.max(0.06 * weight), group, ..nodes[index] };
            }
        } else {
            // A commit's message.
            (file, hunk) = (NONE, NONE);
            let is_subject = line.text.starts_with("Subject:")
                || line.text.starts_with("    ") && at > 0 && all[at - 1].text.starts_with("Date:");
            push(&mut nodes, line.span(), NONE, line.number, if is_subject { 1.0 } else { 0.1 });
        }
        at += header.max(1);
    }
    if !nodes.is_empty() && nodes.iter().all(|node| node.parent == NONE && node.role == Role::Plain) {
        return Err("it has no file header or hunk".to_owned());
    }
    // A rename or a binary file has no hunk, so its header is its change.
    for index in 0..nodes.len() {
        if nodes[index].role == Role::Definition
            && nodes.get(index + 1).is_none_or(|next| next.parent == NONE)
        {
            nodes[index].prior *= 1.5;
        }
    }
    weigh_context(&mut nodes);
    Ok(Structure {
        is_generated: false,
        syntax: Syntax::Diff,
        nodes,
        links: Vec::new(),
        length: count_lines(text),
    })
}

/// The number of lines in the file header that `lines` start with, or 0.
fn header_length(lines: &[Line<'_>], is_outside_hunk: bool) -> usize {
    const FIELDS: [&str; 10] = [
        "index ",
        "old mode",
        "new ",
        "deleted ",
        "similarity",
        "rename ",
        "copy ",
        "Binary ",
        "=====",
        "dissimilarity",
    ];
    let starts = |at: usize, start: &str| lines.get(at).is_some_and(|line| line.text.starts_with(start));
    let opening = usize::from(starts(0, "diff ") || starts(0, "Index: "));
    let fields = (1..).take_while(|&at| opening > 0 && FIELDS.iter().any(|field| starts(at, field))).count();
    let length = opening + fields;
    let has_names = (opening > 0 || is_outside_hunk) && starts(length, "--- ") && starts(length + 1, "+++ ");
    length + 2 * usize::from(has_names)
}

/// A line of context is worth a little, and less the further it is from a change.
fn weigh_context(nodes: &mut [Node]) {
    let changes = Vec::from_iter(nodes.iter().map(|node| node.prior));
    for (index, node) in nodes.iter_mut().enumerate().filter(|(_, node)| node.prior == 0.0) {
        let near = (index.saturating_sub(3)..changes.len().min(index + 4)).filter(|&other| other != index);
        node.prior =
            near.map(|other| 0.05 * changes[other] / other.abs_diff(index) as f32).fold(1e-7, f32::max);
    }
}
