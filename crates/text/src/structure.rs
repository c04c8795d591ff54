//! The tree of a text that is not prose, such as a log, source code or JSON. `gistr-structure` makes it.

use crate::Span;

/// What kind of text it is, which decides how an omission is marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A log, or a command's output.
    Log,
    /// Source code or configuration, with what opens and what closes a comment in it.
    Code(&'static str, &'static str),
    /// A unified diff.
    Diff,
    /// One JSON value.
    Json,
    /// A JSON value on each line.
    JsonLines,
    /// CSV or TSV.
    Table,
}

/// What a node is to the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A line, a statement, a row or a whole JSON value.
    #[default]
    Plain,
    /// The signature of a function or a type, or a key of a configuration.
    Definition,
    /// The start of a JSON array, object or long string, which this byte opens.
    Opens(u8),
    /// The end of its parent.
    Closes,
}

/// The smallest piece that is kept or dropped. It starts with its indentation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// Its bytes.
    pub span: Span,
    /// The index of the node that it is inside, and is never printed without, or `u32::MAX`.
    pub parent: u32,
    /// The index of the first of the nodes that a query finds together, such as a function's.
    pub group: u32,
    /// Its line, from 0. In JSON and tables, it is its position in its parent, and for an end the number of children.
    pub position: u32,
    /// How many of the lines right after it differ from it only in their numbers.
    pub similar: u32,
    /// Its worth without a query, up to 1. A node with 0 is kept only for a query or for another node.
    pub prior: f32,
    /// What it is to the tree.
    pub role: Role,
}

/// A text as a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Structure {
    /// What kind of text it is.
    pub syntax: Syntax,
    /// The nodes, in order. Only white space, and in JSON commas, lie between them.
    pub nodes: Vec<Node>,
    /// Pairs of nodes of which the first needs the second, besides its parent.
    pub links: Vec<(u32, u32)>,
    /// The position after the last: the number of lines or rows.
    pub length: u32,
    /// Whether it is a lock file, or is generated or minified.
    pub is_generated: bool,
}
