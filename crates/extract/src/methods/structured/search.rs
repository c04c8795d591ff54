//! Finds the groups of nodes, such as functions, records and lines, that answer a query.
//!
//! A group is scored by how well its name, its words and the names around it match each word of the query, weighted by IDF.
//! The sentence encoder then reads the best few. The constants were chosen on validation questions about Python files.

use gistr_embeddings::{MAX_TOKENS, dot, encode, tokenize};
use gistr_text::{Node, Role, Syntax};
use rustc_hash::FxHashMap;

use super::Tree;
use super::words::{MAX_WORDS, Matcher, Matches, split_names};
use crate::Input;
use crate::answers::Depth;
use crate::methods::bm25::idf;
use crate::select::ranking;

/// The weights in a group's score, beside 1 for its words: of its name's match, of the share of its name that matches, and of
/// the match of the names around it.
const NAME: f32 = 1.2;
const NAME_PRECISION: f32 = 0.4;
const AROUND: f32 = 0.2;
/// The weight of the encoder's cosine. It knows sentences better than code.
const COSINE: f32 = 3.0;
const COSINE_OF_CODE: f32 = 1.7;
/// A score that is lower by this much is e times less likely.
const TEMPERATURE: f32 = 0.2;
/// The encoder reads this many groups, and so many tokens of each.
const ENCODED_GROUPS: usize = 40;
const ENCODED_TOKENS: usize = 32;
const MAX_NAME_BYTES: usize = 120;
/// A word that matches this well counts as an occurrence.
const MATCH: f32 = 0.6;

pub(super) struct Found {
    /// For each unit, the probability that its group is an answer, given that the input has one.
    pub probs: Vec<f32>,
    /// For each unit, how soon to keep it.
    pub values: Vec<f32>,
    pub relevance: f32,
}

struct Group {
    tree: u32,
    /// Its first node, and the one that names it.
    first: u32,
    name: u32,
    words: u32,
    bytes: u32,
    /// The best match for each word of the query, and how often each is matched well.
    best: Matches,
    counts: [u8; MAX_WORDS],
}

fn raise(best: &mut Matches, matches: &Matches) {
    best.iter_mut().zip(matches).for_each(|(best, strength)| *best = best.max(*strength));
}

/// The part of a node that says what it is: a signature up to its parameters, a key, or a diff's paths.
fn name_of<'a>(node: &Node, text: &'a str) -> &'a str {
    let own = text[node.span.range()].trim_start();
    let own = &own[..own.floor_char_boundary(MAX_NAME_BYTES)];
    // A method of Go has its receiver first, and `pub(crate)` is no name.
    let skipped =
        if own.starts_with("func (") || own.starts_with("pub(") { own.find(')').unwrap_or(0) } else { 0 };
    let name = own[skipped..].split(['(', '=', '{']).next().unwrap_or_default();
    if matches!(node.role, Role::Definition | Role::Opens(_)) {
        name.strip_prefix("def ").unwrap_or(name)
    } else {
        ""
    }
}

fn ancestors<'a>(nodes: &'a [Node], node: &'a Node) -> impl Iterator<Item = &'a Node> {
    std::iter::successors(Some(node), |node| nodes.get(node.parent as usize)).skip(1).take(4)
}

pub(super) fn find(input: &Input<'_>, trees: &[Tree<'_>], query: &str, depth: Depth) -> Found {
    let mut matcher = Matcher::new(query);
    let (mut groups, group_of, strengths) = collect(input, trees, &mut matcher);
    add_headers(trees, &group_of, &mut groups);
    let frequency = |word: usize| groups.iter().filter(|group| group.counts[word] > 0).count() as f32;
    let idfs: Matches = std::array::from_fn(|word| {
        if word < matcher.len() { 0.5 + idf(groups.len() as f32, frequency(word).max(1.0)) } else { 0.0 }
    });
    let total = idfs.iter().sum::<f32>().max(1e-6);
    let weighted = |matches: &Matches| {
        matches.iter().zip(&idfs).map(|(strength, idf)| strength * idf).sum::<f32>() / total
    };
    let mean_words = groups.iter().map(|group| group.words as f32).sum::<f32>() / groups.len() as f32 + 1.0;

    let mut names: FxHashMap<(u32, u32), (Matches, f32)> = FxHashMap::default();
    let paths = Vec::from_iter(trees.iter().map(|tree| {
        let mut best = Matches::default();
        matcher.scan(path_of(input, tree), |matches| raise(&mut best, matches));
        best
    }));
    let score = |group: &Group| {
        let tree = &trees[group.tree as usize];
        let (nodes, text) = (&tree.structure.nodes, input.documents[tree.source].text());
        // The matches of a node's name, and the share of its words that match.
        let mut name = |node: &Node| match name_of(node, text) {
            "" => (Matches::default(), 0.0),
            name => *names.entry((group.tree, node.span.start)).or_insert_with(|| {
                let (mut best, mut matched) = (Matches::default(), 0.0);
                let words = matcher.scan(name, |matches| {
                    raise(&mut best, matches);
                    matched += matches.iter().fold(0.0f32, |best, &strength| best.max(strength));
                });
                (best, matched / (words as f32 + 0.5))
            }),
        };
        let (node, mut around) = (&nodes[group.name as usize], paths[group.tree as usize]);
        ancestors(nodes, node).for_each(|ancestor| raise(&mut around, &name(ancestor).0));
        let (own, precision) = name(node);
        let length = 0.4 + 0.6 * (group.words as f32 / mean_words).sqrt();
        let body = std::array::from_fn(|word| {
            let count = f32::from(group.counts[word].max(1));
            (group.best[word] * 1.5 * count / (count + 0.5 * length)).max(0.8 * around[word])
        });
        let is_function = node.role == Role::Definition && matches!(tree.structure.syntax, Syntax::Code(..));
        let prior = if matches!(tree.structure.syntax, Syntax::Code(..)) {
            0.2 * f32::from(is_function)
        } else {
            0.2 * node.prior
        };
        weighted(&body)
            + NAME * weighted(&own)
            + NAME_PRECISION * precision
            + AROUND * weighted(&around)
            + prior
            - 0.5 * f32::from(tree.structure.is_generated)
    };
    let mut scores = Vec::from_iter(groups.iter().map(score));
    let cosines = (depth == Depth::Encoder).then(|| cosines(input, trees, &groups, &scores, query));
    for ((score, group), cosine) in scores.iter_mut().zip(&groups).zip(cosines.iter().flatten()) {
        let is_code = matches!(trees[group.tree as usize].structure.syntax, Syntax::Code(..));
        *score += cosine * if is_code { COSINE_OF_CODE } else { COSINE };
    }

    let top = ranking(&scores)[0] as usize;
    let (coverage, cosine) = (weighted(&groups[top].best), cosines.map(|cosines| cosines[top]));
    // A logistic regression, fitted on questions about a Python file and about other files.
    let logit = cosine.map_or(7.9 * coverage - 1.9, |cosine| 5.8 * coverage + 10.9 * cosine - 5.8);
    let mut found = Found {
        probs: vec![0.0; input.units.len()],
        values: vec![0.0; input.units.len()],
        relevance: 1.0 / (1.0 + (-logit).exp()),
    };
    for tree in trees {
        for (unit, node) in (tree.first_unit..).zip(&tree.structure.nodes) {
            let (group, score) = (&groups[group_of[unit] as usize], scores[group_of[unit] as usize]);
            // A line that only repeats another adds little to it.
            let repeat = if tree.structure.syntax == Syntax::Log && node.prior == 0.0 { 0.2 } else { 1.0 };
            let has_match =
                group.best.iter().any(|&strength| strength > 0.0) || score >= scores[top] - TEMPERATURE;
            found.probs[unit] = 0.95 * ((score - scores[top]) / TEMPERATURE).exp() * f32::from(has_match);
            // A short group may go before a likelier long one, but seldom before the likeliest.
            let size =
                (200.0 / group.bytes.max(200) as f32).powf(if score == scores[top] { 0.3 } else { 0.8 });
            found.values[unit] =
                found.probs[unit] * repeat * size * (0.9 + 0.1 * strengths[unit].max(node.prior));
        }
        if matches!(tree.structure.syntax, Syntax::Log | Syntax::Diff) {
            add_context(&mut found.values[tree.first_unit..][..tree.structure.nodes.len()]);
        }
    }
    found
}

fn path_of<'a>(input: &Input<'a>, tree: &Tree<'_>) -> &'a str {
    input.context.source_names.get(tree.source).map_or("", |source| &source.name)
}

/// Returns the groups, and for each unit its group and its own best match.
fn collect(input: &Input<'_>, trees: &[Tree<'_>], matcher: &mut Matcher) -> (Vec<Group>, Vec<u32>, Vec<f32>) {
    let (mut groups, mut group_of, mut strengths) =
        (Vec::new(), vec![0; input.units.len()], vec![0.0f32; input.units.len()]);
    for (tree_index, tree) in (0..).zip(trees) {
        for (index, node) in (0..).zip(&tree.structure.nodes) {
            let unit = tree.first_unit + index as usize;
            group_of[unit] = if node.group == index {
                groups.len() as u32
            } else {
                group_of[tree.first_unit + node.group as usize]
            };
            if node.group == index {
                groups.push(Group {
                    tree: tree_index,
                    first: index,
                    name: index,
                    words: 0,
                    bytes: 0,
                    best: Default::default(),
                    counts: Default::default(),
                });
            }
            let group = &mut groups[group_of[unit] as usize];
            group.name = if node.role == Role::Definition { index } else { group.name };
            group.bytes += node.span.end - node.span.start;
            group.words += matcher.scan(input.documents[tree.source].slice(node.span), |matches| {
                raise(&mut group.best, matches);
                group.counts.iter_mut().zip(matches).for_each(|(count, &strength)| {
                    *count = count.saturating_add(u8::from(strength >= MATCH))
                });
                strengths[unit] = matches.iter().fold(strengths[unit], |best, &strength| best.max(strength));
            });
        }
    }
    (groups, group_of, strengths)
}

/// Gives a table's row that matches the matches of its header too. In "the salary of Ann", the header has one word and
/// the row the other, and the row is the answer.
fn add_headers(trees: &[Tree<'_>], group_of: &[u32], groups: &mut [Group]) {
    for tree in trees.iter().filter(|tree| tree.structure.syntax == Syntax::Table) {
        let group = |node: u32| group_of[tree.first_unit + node as usize] as usize;
        for (index, node) in (0..).zip(&tree.structure.nodes).filter(|(_, node)| node.parent != u32::MAX) {
            let (header, row) = (groups[group(node.parent)].best, &mut groups[group(index)]);
            if row.best.iter().zip(header).any(|(&own, above)| own >= MATCH && above < MATCH) {
                raise(&mut row.best, &header);
            }
        }
    }
}

/// Each group's cosine with the query. One that the encoder has not read is taken to be worse than most that it has.
fn cosines(input: &Input<'_>, trees: &[Tree<'_>], groups: &[Group], scores: &[f32], query: &str) -> Vec<f32> {
    let (mut texts, mut read): (Vec<Vec<u16>>, _) = (Vec::new(), Vec::new());
    for index in ranking(scores).into_iter().take(64 * ENCODED_GROUPS) {
        let group = &groups[index as usize];
        let tree = &trees[group.tree as usize];
        let (nodes, text) = (&tree.structure.nodes, input.documents[tree.source].text());
        let (name, mut words, mut ids) = (&nodes[group.name as usize], String::new(), Vec::new());
        let members = nodes[group.first as usize..]
            .iter()
            .take(40)
            .filter(|node| node.group == group.first)
            .map(|node| &text[node.span.range()]);
        for part in
            [ancestors(nodes, name).next().map_or("", |parent| name_of(parent, text)), name_of(name, text)]
                .into_iter()
                .chain(members)
        {
            split_names(&part[..part.floor_char_boundary(400)], &mut words);
        }
        // Times, ids and keywords would use up the encoder's window.
        let is_plain = |word: &&str| {
            !word.contains(|c: char| c.is_ascii_digit())
                && !matches!(*word, "self" | "def" | "fn" | "pub" | "let" | "class")
        };
        words
            .split_whitespace()
            .filter(is_plain)
            .take(MAX_TOKENS)
            .for_each(|word| tokenize(word, ENCODED_TOKENS, &mut ids));
        let at = texts.iter().position(|other| *other == ids).unwrap_or(texts.len());
        if at < ENCODED_GROUPS {
            texts.extend((at == texts.len()).then_some(ids));
            read.push((index as usize, at));
        } else if !matches!(
            tree.structure.syntax,
            Syntax::Log | Syntax::Table | Syntax::Json | Syntax::JsonLines
        ) {
            break;
        }
    }
    let mut ids = Vec::new();
    tokenize(query, MAX_TOKENS, &mut ids);
    texts.push(ids);
    let vectors = encode(&texts);
    let own = Vec::from_iter(
        vectors[..vectors.len() - 1].iter().map(|vector| dot(vector, &vectors[vectors.len() - 1])),
    );
    let mut cosines = vec![own.iter().sum::<f32>() / own.len() as f32 - 0.08; groups.len()];
    read.into_iter().for_each(|(group, at)| cosines[group] = own[at]);
    cosines
}

/// The lines around an answer get a part of its value.
fn add_context(values: &mut [f32]) {
    let own = values.to_vec();
    for (index, &value) in own.iter().enumerate().filter(|(_, value)| **value > 0.1) {
        let first = index.saturating_sub(2);
        for (other, near) in (first..).zip(&mut values[first..own.len().min(index + 3)]) {
            *near = near.max(0.1 * value / other.abs_diff(index).max(1) as f32);
        }
    }
}
