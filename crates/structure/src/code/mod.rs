//! Parses source code and configuration in any language, by indentation and brackets. Its priors give an outline:
//! signatures, then the first lines of their docs, and bodies last.

mod dialect;
mod statements;
mod tree;

use gistr_sync::LazyLock;
use gistr_text::{Node, Role, Structure, Syntax};
use regex::bytes::Regex;

pub(crate) use self::dialect::Dialect;
use self::statements::{Class, Statement, statements};
use crate::detect::file_name;
use crate::lines::{NONE, count_lines, pattern};

/// Statements outside functions are found in groups of up to this many.
const GROUP_STATEMENTS: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Definition {
    Function,
    /// A class, a module or the like, whose members are found one by one.
    Type,
}

/// What a statement that starts with `head` defines.
fn definition(head: &str) -> Option<Definition> {
    const MODIFIERS: &str = r#"^((export|default|pub(\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed|open|data|async|const|unsafe|extern( "\w+")?|override|local|inline|typedef|partial|suspend) +)*"#;
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"{MODIFIERS}((class|struct|enum|trait|interface|mod|module|defmodule|namespace|object|union|record|extension|protocol|message|service|type) +\w|impl\b|describe\b)"
        ))
    });
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"{MODIFIERS}((def|defp|fn|func|function\*?|fun|sub|proc|macro_rules!|CREATE) +[\w(<]|(const|let|var) +\w+.*(=>|function\b)|(it|test)\(|([\w:<>,.\[\]]+[ *&]+)+[\w:~]+ *\([^;]*$|[\w:~]+ *\([^;]*\)[^;=]*\{{$)"
        ))
    });
    static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(if|else|elif|for|foreach|while|switch|match|case|catch|except|with|return|raise|throw|new|await|yield|assert|print|from|import|let|not|and|or|del|using|lock|go|defer)\b",
        )
    });
    let head = &head.as_bytes()[..head.len().min(200)];
    if TYPE.is_match(head) && !FUNCTION.is_match(head) || head.starts_with(b"class ") {
        Some(Definition::Type)
    } else {
        (FUNCTION.is_match(head)
            && (!CONTROL.is_match(head) || head.starts_with(b"let ") && head.ends_with(b"=> {")))
        .then_some(Definition::Function)
    }
}

pub(crate) fn parse(text: &str, name: &str) -> Structure {
    let dialect = Dialect::by_name(&file_name(name)).unwrap_or_else(|| Dialect::guess(text));
    let statements = statements(text, dialect);
    let (mut nodes, links) = tree::nest(&statements, dialect);
    let mut ends = Vec::from_iter(0..nodes.len());
    for (index, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.parent != NONE) {
        ends[node.parent as usize] = ends[node.parent as usize].max(ends[index]);
    }
    let mut outline = Outline { statements: &statements, nodes: &mut nodes, ends, dialect };
    let mut index = 0;
    while index < statements.len() {
        index = outline.add_group(index);
    }
    let (open, close) = dialect.comment();
    Structure {
        is_generated: false,
        syntax: Syntax::Code(open, close),
        nodes,
        links,
        length: count_lines(text),
    }
}

struct Outline<'a> {
    statements: &'a [Statement<'a>],
    nodes: &'a mut [Node],
    /// For each node, the last one inside it.
    ends: Vec<usize>,
    dialect: Dialect,
}

impl Outline<'_> {
    /// Whether the statement after `index` is on the next line.
    fn touches_next(&self, index: usize) -> bool {
        self.statements
            .get(index + 1)
            .is_some_and(|next| next.first.number == self.statements[index].last_line + 1)
    }

    /// Groups and weighs the statement at `start`, or the one that the comments and attributes there lead to. Returns the
    /// index after the group.
    fn add_group(&mut self, start: usize) -> usize {
        let mut main = start;
        while (self.statements[main].class == Class::Comment || is_attribute(self.statements[main].head()))
            && self.touches_next(self.ends[main])
        {
            main = self.ends[main] + 1;
        }
        let (statement, parent) = (&self.statements[main], self.nodes[main].parent);
        let is_code = statement.class == Class::Code && !tree::completes(statement.head());
        let defined = definition(statement.head()).filter(|_| is_code && !self.dialect.is_configuration());
        let is_small = self.ends[main] - main < GROUP_STATEMENTS as usize
            && defined.is_none()
            && !self.dialect.is_configuration();
        let is_whole = defined == Some(Definition::Function)
            || is_small
            || statement.class == Class::Comment
            || is_doc_string(statement);
        let end = 1 + if is_whole { self.ends[main] } else { main };

        let outer = self.nodes.get(parent as usize).map_or(1.0, |parent| 0.85 * parent.prior);
        let prior = outer * self.weight(main, defined);
        let joins_previous = is_small && start > 0 && self.touches_next(start - 1) && {
            let group = self.nodes[start - 1].group;
            let first = &self.nodes[group as usize];
            first.parent == parent
                && start as u32 - group < GROUP_STATEMENTS
                && self.nodes[group as usize..start].iter().all(|node| node.role == Role::Plain)
        };
        let group = if joins_previous { self.nodes[start - 1].group } else { start as u32 };
        for index in start..end {
            let own = &self.statements[index];
            let is_summary = || {
                own.head().contains(char::is_alphabetic)
                    && (index == start || !self.statements[index - 1].head().contains(char::is_alphabetic))
            };
            let is_doc = if index < main {
                own.class != Class::Code && is_summary()
            } else {
                index == main + 1 && is_doc_string(own)
                    || index == main + 2 && self.statements[index - 1].head().len() == 3
            };
            self.nodes[index].group = group;
            self.nodes[index].prior = match index {
                _ if index == main => prior,
                _ if is_doc => 0.45 * prior,
                _ if index < main && own.class == Class::Code => 0.2 * prior,
                _ => (0.02 * outer).min(0.9 * prior),
            };
        }
        if is_code && (defined.is_some() || self.dialect.is_configuration()) {
            self.nodes[main].role = Role::Definition;
        }
        end
    }

    /// The prior of the statement at `index`, relative to its parent's.
    fn weight(&self, index: usize, defined: Option<Definition>) -> f32 {
        let (statement, head) = (&self.statements[index], self.statements[index].head());
        let is_private = || {
            head.contains(" _") && !head.contains(" __init__")
                || head.starts_with("private ")
                || head.contains("mod tests")
        };
        let is_import = || {
            ["import ", "from ", "use ", "#include", "using ", "require"]
                .iter()
                .any(|word| head.starts_with(word))
        };
        match defined {
            Some(_) if is_private() => 0.55,
            Some(_) if self.dialect == Dialect::Program("//") && head.starts_with("fn ") => 0.8,
            Some(_) => 1.0,
            None if is_doc_string(statement) => 0.5,
            None if statement.class != Class::Code => {
                if index == 0 && !head.contains("opyright") {
                    0.4
                } else {
                    0.03
                }
            }
            None if self.dialect.is_configuration() => {
                if head.starts_with("- ") {
                    0.7
                } else {
                    1.0
                }
            }
            None if is_import() => 0.04,
            // What holds definitions, such as `if TYPE_CHECKING:`, passes its prior on to them.
            None if self.ends[index] - index >= GROUP_STATEMENTS as usize => 0.3,
            None => 0.12,
        }
    }
}

fn is_attribute(head: &str) -> bool {
    head.starts_with('@') || head.starts_with("#[")
}

fn is_doc_string(statement: &Statement<'_>) -> bool {
    statement.class == Class::Code
        && ["\"\"\"", "'''"].iter().any(|quotes| statement.head().trim_start_matches('r').starts_with(quotes))
}
