//! Decides, by name, which field holds what.

use super::ReadOptions;
use crate::error::Problem;

/// Usual names, in ranks. The first rank with a match decides, and two matches in it are ambiguous.
type Ranks = &'static [&'static [&'static str]];

const TEXT: Ranks = &[
    &["document", "documents"],
    &["text", "article", "body", "content", "fulltext", "articletext", "dialogue", "transcript"],
    &["passage", "context", "story", "report", "review", "src", "input"],
];
/// A labelled row needs no other text than its sentences.
const TEXT_OR_SENTENCES: Ranks = &[TEXT[0], TEXT[1], TEXT[2], &["sentences"]];
const LABELS: [Ranks; 3] = [&[&["sentences"]], &[&["labels"]], &[&["wordsummary"]]];
const SUMMARIES: Ranks = &[
    &["summaries"],
    &["summary"],
    &["highlights", "abstract", "reference", "references", "target", "tgt", "tldr"],
];
const ID: Ranks = &[&["id"], &["docid", "documentid", "articleid", "uid", "uuid", "guid"]];
const TITLE: Ranks = &[&["title"]];
const QUERY: Ranks = &[&["query"], &["question"]];
const LANG: Ranks = &[&["lang"]];
const ANSWERS: Ranks = &[&["answers"], &["answer"]];

/// The most names that a message lists.
const NAMES_LISTED: usize = 40;

/// The index of each field that a row is made from.
#[derive(Debug)]
pub(super) struct Columns {
    pub text: usize,
    pub id: Option<usize>,
    pub title: Option<usize>,
    pub query: Option<usize>,
    pub lang: Option<usize>,
    pub summaries: Option<usize>,
    pub answers: Option<usize>,
    /// `sentences`, `labels` and `word_summary`.
    pub labels: [Option<usize>; 3],
    pub needs_references: bool,
}

#[derive(Debug)]
pub(super) struct Fields {
    text: Role,
    id: Role,
    summaries: Role,
    needs_references: bool,
    reads_labels: bool,
}

/// A field that the user may name.
#[derive(Debug)]
struct Role {
    what: &'static str,
    flag: &'static str,
    usual: Ranks,
    named: Option<String>,
}

impl Fields {
    pub fn new(options: &ReadOptions) -> Self {
        let role =
            |what, flag, usual, named: &Option<String>| Role { what, flag, usual, named: named.clone() };
        Self {
            text: role(
                "text",
                "--text-field",
                if options.reads_labels { TEXT_OR_SENTENCES } else { TEXT },
                &options.text_field,
            ),
            id: role("id", "--id-field", ID, &options.id_field),
            summaries: role("summary", "--summary-field", SUMMARIES, &options.summary_field),
            needs_references: options.needs_references,
            reads_labels: options.reads_labels,
        }
    }

    pub fn id(&self, names: &[impl AsRef<str>]) -> Option<usize> {
        self.id.matches(names, None).first().copied()
    }

    /// Chooses for one row, which need only have its text.
    pub fn choose(&self, names: &[impl AsRef<str>]) -> Result<Columns, Problem> {
        let named_summary =
            self.summaries.named.as_ref().and_then(|_| self.summaries.matches(names, None).pop());
        let text = self.text.single(names, named_summary)?.ok_or_else(|| self.text.missing(names))?;
        let summaries = match self.summaries.single(names, Some(text)) {
            Err(problem) if self.needs_references => return Err(problem),
            summaries => summaries.unwrap_or_default(),
        };
        // A title that is the reference must not also steer the summary.
        let first = |ranks| usual(ranks, names, &[Some(text), summaries]).first().copied();
        Ok(Columns {
            text,
            id: self.id(names),
            title: first(TITLE),
            query: first(QUERY),
            lang: first(LANG),
            summaries,
            answers: first(ANSWERS),
            labels: LABELS.map(|ranks| self.reads_labels.then(|| usual(ranks, names, &[]).pop()).flatten()),
            needs_references: self.needs_references,
        })
    }

    /// Chooses for a whole file, which must have every field that the user named.
    pub fn choose_strictly(&self, names: &[impl AsRef<str>]) -> Result<Columns, Problem> {
        for role in [&self.id, &self.summaries] {
            if role.named.is_some() && role.matches(names, None).is_empty() {
                return Err(role.missing(names));
            }
        }
        self.choose(names)
    }

    /// How surely these are a header's names: 0 without a text field, 1 if that may be any word, or else 2.
    pub fn header_evidence(&self, names: &[impl AsRef<str>]) -> u8 {
        match self.text.matches(names, None).first() {
            None => 0,
            Some(_) if self.text.named.is_none() && usual(&TEXT[..2], names, &[]).is_empty() => 1,
            Some(_) => 2,
        }
    }

    /// Whether a row could be made from a field of this name.
    pub fn may_use(&self, name: &str) -> bool {
        [&self.text, &self.id, &self.summaries].iter().any(|role| !role.matches(&[name], None).is_empty())
            || [TITLE, QUERY, LANG, ANSWERS]
                .iter()
                .chain(LABELS.iter().filter(|_| self.reads_labels))
                .any(|ranks| !usual(ranks, &[name], &[]).is_empty())
    }
}

impl Role {
    /// A field that is `taken` by another role is passed over, unless the user named it for this one too.
    fn matches(&self, names: &[impl AsRef<str>], taken: Option<usize>) -> Vec<usize> {
        let Some(wanted) = &self.named else { return usual(self.usual, names, &[taken]) };
        let indices =
            |test: &dyn Fn(&str) -> bool| (0..names.len()).filter(|&at| test(names[at].as_ref())).collect();
        let exact: Vec<usize> = indices(&|name| name == wanted);
        if exact.is_empty() {
            indices(&|name| !name.is_empty() && loose(name).eq(loose(wanted)))
        } else {
            exact
        }
    }

    fn single(&self, names: &[impl AsRef<str>], taken: Option<usize>) -> Result<Option<usize>, Problem> {
        match self.matches(names, taken)[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            ref several => Err(Problem::Ambiguous {
                role: self.what,
                flag: self.flag,
                candidates: list(&several.iter().map(|&index| &names[index]).collect::<Vec<_>>()),
                names: list(names),
            }),
        }
    }

    fn missing(&self, names: &[impl AsRef<str>]) -> Problem {
        match self.named.clone() {
            Some(wanted) => Problem::NoSuchField { wanted, flag: self.flag, names: list(names) },
            None => Problem::NoUsualField { role: self.what, flag: self.flag, names: list(names) },
        }
    }
}

fn usual(ranks: &[&[&str]], names: &[impl AsRef<str>], taken: &[Option<usize>]) -> Vec<usize> {
    let free = || (0..names.len()).filter(|&index| !taken.contains(&Some(index)));
    let in_rank =
        |rank: &[&str], index: usize| rank.iter().any(|usual| loose(names[index].as_ref()).eq(usual.chars()));
    let mut matches =
        ranks.iter().map(|rank| free().filter(|&index| in_rank(rank, index)).collect::<Vec<_>>());
    matches.find(|indices| !indices.is_empty()).unwrap_or_default()
}

/// A name without its case and its word separators.
fn loose(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase)
}

fn list(names: &[impl AsRef<str>]) -> String {
    let short = |name: &str| format!("{:?}", &name[..name.floor_char_boundary(60)]);
    let listed: Vec<String> = names.iter().take(NAMES_LISTED).map(|name| short(name.as_ref())).collect();
    match names.len() {
        0 => "none".to_owned(),
        count if count <= NAMES_LISTED => listed.join(", "),
        count => format!("{} and {} more", listed.join(", "), count - NAMES_LISTED),
    }
}
