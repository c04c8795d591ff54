//! Any text as a log, code, a diff, JSON or a table. The first byte chooses which.

#![no_main]

use gistr_structure::{Family, by_content, parse};

const KINDS: [(Family, &str); 9] = [
    (Family::Log, ""),
    (Family::Code, ""),
    (Family::Code, "a.py"),
    (Family::Code, "a.rs"),
    (Family::Code, "a.yml"),
    (Family::Code, "a.toml"),
    (Family::Diff, ""),
    (Family::Json, ""),
    (Family::Table, ""),
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((first, rest)) = data.split_first() else { return };
    let ((family, name), text) = (KINDS[usize::from(*first) % KINDS.len()], String::from_utf8_lossy(rest));
    by_content(&text);
    let Ok(parsed) = parse(text.into_owned(), family, name) else { return };
    let (nodes, mut end) = (&parsed.structure.nodes, 0);
    for (index, node) in (0..).zip(nodes) {
        let between = parsed.text.get(end..node.span.start as usize).expect("nodes are in order");
        assert!(between.chars().all(|c| c.is_whitespace() || ",\u{FEFF}".contains(c)), "text is in no node");
        assert!(parsed.text.get(node.span.range()).is_some_and(|text| !text.is_empty()));
        assert!(node.group <= index && nodes[node.group as usize].group == node.group);
        assert!((node.parent < index || node.parent == u32::MAX) && (0.0..=1.0).contains(&node.prior));
        end = node.span.end as usize;
    }
    assert!(parsed.text[end..].trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').is_empty());
    assert!(parsed.structure.links.iter().all(|&(from, to)| (from.max(to) as usize) < nodes.len()));
});
