//! One small element tree for HTML and XML.
//!
//! Nodes lie in document order in one vector, so a subtree is a range: walking or dropping it needs no
//! recursion.

use std::ops::Range;

use crate::Error;
use crate::limits::{MAX_DEPTH, TOO_DEEP};

/// A node takes far more memory than the three bytes of its tag, so the size limit alone is not enough.
const MAX_NODES: usize = 10_000_000;

/// How many attributes or children a lookup by name examines. A style is searched once for each use, so a
/// huge one would otherwise take quadratic time.
const MAX_SEARCHED_PROPERTIES: usize = 200;

struct Slot {
    /// An element's name or a text's content, in `strings`.
    string: Range<usize>,
    attributes: Range<usize>,
    /// One past the last descendant.
    end: usize,
    is_text: bool,
}

pub(crate) struct Tree {
    strings: String,
    slots: Vec<Slot>,
    attributes: Vec<[Range<usize>; 2]>,
    /// The elements that are not closed yet, outermost first.
    open: Vec<usize>,
}

impl Tree {
    /// A tree with only its nameless root.
    pub fn new() -> Self {
        let root = Slot { string: 0..0, attributes: 0..0, end: usize::MAX, is_text: false };
        Self { strings: String::new(), slots: vec![root], attributes: Vec::new(), open: Vec::new() }
    }

    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    pub fn open(&mut self, name: &str) -> Result<(), Error> {
        gistr_sync::checkpoint();

        if self.open.len() >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.open.push(self.slots.len());
        self.add(name, usize::MAX, false)
    }

    /// Gives an attribute to the element that was just opened.
    pub fn add_attribute(&mut self, name: &str, value: &str) {
        let pair = [self.store(name), self.store(value)];
        self.attributes.push(pair);
        if let Some(slot) = self.slots.last_mut() {
            slot.attributes.end = self.attributes.len();
        }
    }

    pub fn add_text(&mut self, text: &str) -> Result<(), Error> {
        self.add(text, self.slots.len() + 1, true)
    }

    /// Closes the innermost `count` open elements.
    pub fn close(&mut self, count: usize) {
        for index in self.open.drain(self.open.len().saturating_sub(count)..) {
            self.slots[index].end = self.slots.len();
        }
    }

    /// The names of the open elements, innermost first.
    pub fn open_names(&self) -> impl Iterator<Item = &str> {
        self.open.iter().rev().map(|&index| Node { tree: self, index }.name())
    }

    fn add(&mut self, string: &str, end: usize, is_text: bool) -> Result<(), Error> {
        if self.slots.len() >= MAX_NODES {
            return Err(Error::TooComplex { what: "elements and runs of text", limit: MAX_NODES });
        }
        let (string, first) = (self.store(string), self.attributes.len());
        self.slots.push(Slot { string, attributes: first..first, end, is_text });
        Ok(())
    }

    fn store(&mut self, string: &str) -> Range<usize> {
        self.strings.push_str(string);
        self.strings.len() - string.len()..self.strings.len()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree,
    /// Its place in document order.
    pub index: usize,
}

impl<'a> Node<'a> {
    fn slot(self) -> &'a Slot {
        &self.tree.slots[self.index]
    }

    fn string(self, range: &Range<usize>) -> &'a str {
        &self.tree.strings[range.clone()]
    }

    /// The element's name; empty for a text.
    pub fn name(self) -> &'a str {
        if self.slot().is_text { "" } else { self.string(&self.slot().string) }
    }

    pub fn as_text(self) -> Option<&'a str> {
        self.slot().is_text.then(|| self.string(&self.slot().string))
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes(name).next()
    }

    /// Several attributes have the same name if only their prefixes differed.
    pub fn attributes(self, name: &str) -> impl Iterator<Item = &'a str> {
        let pairs = self.tree.attributes[self.slot().attributes.clone()].iter().take(MAX_SEARCHED_PROPERTIES);
        pairs.filter(move |[key, _]| self.string(key) == name).map(move |[_, value]| self.string(value))
    }

    /// The indexes of this node and all below it.
    pub fn span(self) -> Range<usize> {
        self.index..self.slot().end.min(self.tree.slots.len())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let at = move |index| self.span().contains(&index).then_some(Self { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| at(child.span().end))
    }

    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.index + 1..self.span().end).map(move |index| Self { index, ..self })
    }

    /// Finds a child by name, among the first [`MAX_SEARCHED_PROPERTIES`].
    pub fn child(self, name: &str) -> Option<Self> {
        self.children().take(MAX_SEARCHED_PROPERTIES).find(|node| node.name() == name)
    }

    pub fn find_all(self, name: &str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    pub fn find(self, name: &str) -> Option<Self> {
        self.find_all(name).next()
    }

    pub fn text(self) -> String {
        self.descendants().filter_map(Self::as_text).collect()
    }
}
