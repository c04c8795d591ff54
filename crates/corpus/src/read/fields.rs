//! Chooses the fields that hold a row's text, id, references and so on, by their names.

use super::ReadOptions;
use crate::error::Problem;

/// The usual names of a field, grouped by priority. The first tier with a match wins, and two matches in one
/// tier are ambiguous.
type NameTiers = &'static [&'static [&'static str]];

const TEXT: NameTiers = &[
    &["document", "documents"],
    &["text", "article", "body", "content", "fulltext", "articletext", "dialogue", "transcript"],
    &["passage", "context", "story", "report", "review", "src", "input"],
];
/// A labelled row needs no other text than its sentences.
const TEXT_OR_SENTENCES: NameTiers = &[TEXT[0], TEXT[1], TEXT[2], &["sentences"]];
const LABELS: [NameTiers; 3] = [&[&["sentences"]], &[&["labels"]], &[&["wordsummary"]]];
const SUMMARIES: NameTiers = &[
    &["summaries"],
    &["summary"],
    &["highlights", "abstract", "reference", "references", "target", "tgt", "tldr"],
];
const ID: NameTiers = &[&["id"], &["docid", "documentid", "articleid", "uid", "uuid", "guid"]];
const TITLE: NameTiers = &[&["title"]];
const QUERY: NameTiers = &[&["query"], &["question"]];
const LANG: NameTiers = &[&["lang"]];
const ANSWERS: NameTiers = &[&["answers"], &["answer"]];

/// The maximum number of field names that an error message lists.
const MAX_NAMES_LISTED: usize = 40;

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

/// The rules for choosing fields, with the user's options applied.
#[derive(Debug)]
pub(super) struct Fields {
    text: NameableField,
    id: NameableField,
    summaries: NameableField,
    needs_references: bool,
    reads_labels: bool,
}

/// A field that the user may name.
#[derive(Debug)]
struct NameableField {
    description: &'static str,
    option: &'static str,
    usual: NameTiers,
    named: Option<String>,
}

impl Fields {
    pub fn new(options: &ReadOptions) -> Self {
        let role = |description, option, usual, named: &Option<String>| NameableField {
            description,
            option,
            usual,
            named: named.clone(),
        };
        Self {
            text: role(
                "text",
                "text_field",
                if options.reads_labels { TEXT_OR_SENTENCES } else { TEXT },
                &options.text_field,
            ),
            id: role("id", "id_field", ID, &options.id_field),
            summaries: role("summary", "summary_field", SUMMARIES, &options.summary_field),
            needs_references: options.needs_references,
            reads_labels: options.reads_labels,
        }
    }

    pub fn id(&self, names: &[impl AsRef<str>]) -> Option<usize> {
        self.id.matches(names, None).first().copied()
    }

    /// Chooses the fields of one row. Only the text is required.
    pub fn choose(&self, names: &[impl AsRef<str>]) -> Result<Columns, Problem> {
        let named_summary =
            self.summaries.named.as_ref().and_then(|_| self.summaries.matches(names, None).pop());
        let text = self.text.single(names, named_summary)?.ok_or_else(|| self.text.missing(names))?;
        let summaries = match self.summaries.single(names, Some(text)) {
            Err(problem) if self.needs_references => return Err(problem),
            summaries => summaries.unwrap_or_default(),
        };
        // A title that is the reference must not also steer the summary.
        let first = |tiers| find_usual(tiers, names, &[Some(text), summaries]).first().copied();
        Ok(Columns {
            text,
            id: self.id(names),
            title: first(TITLE),
            query: first(QUERY),
            lang: first(LANG),
            summaries,
            answers: first(ANSWERS),
            labels: LABELS
                .map(|tiers| self.reads_labels.then(|| find_usual(tiers, names, &[]).pop()).flatten()),
            needs_references: self.needs_references,
        })
    }

    /// Chooses the fields of a whole file, which must have every field that the user named.
    pub fn choose_for_file(&self, names: &[impl AsRef<str>]) -> Result<Columns, Problem> {
        for role in [&self.id, &self.summaries] {
            if role.named.is_some() && role.matches(names, None).is_empty() {
                return Err(role.missing(names));
            }
        }
        self.choose(names)
    }

    /// Scores `names` as a header: 0 if there is no text field, 1 if the text field has a name from the last
    /// tier (which could just be a word in the data), and 2 otherwise.
    pub fn header_score(&self, names: &[impl AsRef<str>]) -> u8 {
        match self.text.matches(names, None).first() {
            None => 0,
            Some(_) if self.text.named.is_none() && find_usual(&TEXT[..2], names, &[]).is_empty() => 1,
            Some(_) => 2,
        }
    }

    /// Whether a row could be made from a field of this name.
    pub fn may_use(&self, name: &str) -> bool {
        [&self.text, &self.id, &self.summaries].iter().any(|role| !role.matches(&[name], None).is_empty())
            || [TITLE, QUERY, LANG, ANSWERS]
                .iter()
                .chain(LABELS.iter().filter(|_| self.reads_labels))
                .any(|tiers| !find_usual(tiers, &[name], &[]).is_empty())
    }
}

impl NameableField {
    /// A field that is `taken` by another role is passed over, unless the user named it for this one too.
    fn matches(&self, names: &[impl AsRef<str>], taken: Option<usize>) -> Vec<usize> {
        let Some(wanted) = &self.named else { return find_usual(self.usual, names, &[taken]) };
        let indices =
            |test: &dyn Fn(&str) -> bool| (0..names.len()).filter(|&at| test(names[at].as_ref())).collect();
        let exact: Vec<usize> = indices(&|name| name == wanted);
        if exact.is_empty() {
            indices(&|name| !name.is_empty() && normalized_name(name).eq(normalized_name(wanted)))
        } else {
            exact
        }
    }

    fn single(&self, names: &[impl AsRef<str>], taken: Option<usize>) -> Result<Option<usize>, Problem> {
        match self.matches(names, taken)[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            ref several => Err(Problem::Ambiguous {
                role: self.description,
                option: self.option,
                candidates: format_names(&several.iter().map(|&index| &names[index]).collect::<Vec<_>>()),
                names: format_names(names),
            }),
        }
    }

    fn missing(&self, names: &[impl AsRef<str>]) -> Problem {
        match self.named.clone() {
            Some(wanted) => Problem::NoSuchField { wanted, option: self.option, names: format_names(names) },
            None => Problem::NoUsualField {
                role: self.description,
                option: self.option,
                names: format_names(names),
            },
        }
    }
}

/// Returns the indices of the names in the first tier that has a match, skipping those in `taken`.
fn find_usual(tiers: &[&[&str]], names: &[impl AsRef<str>], taken: &[Option<usize>]) -> Vec<usize> {
    let free = || (0..names.len()).filter(|&index| !taken.contains(&Some(index)));
    let in_tier = |tier: &[&str], index: usize| {
        tier.iter().any(|usual| normalized_name(names[index].as_ref()).eq(usual.chars()))
    };
    let mut matches =
        tiers.iter().map(|tier| free().filter(|&index| in_tier(tier, index)).collect::<Vec<_>>());
    matches.find(|indices| !indices.is_empty()).unwrap_or_default()
}

/// A name without its case and its word separators.
fn normalized_name(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase)
}

fn format_names(names: &[impl AsRef<str>]) -> String {
    let short = |name: &str| format!("{:?}", &name[..name.floor_char_boundary(60)]);
    let listed: Vec<String> = names.iter().take(MAX_NAMES_LISTED).map(|name| short(name.as_ref())).collect();
    match names.len() {
        0 => "none".to_owned(),
        count if count <= MAX_NAMES_LISTED => listed.join(", "),
        count => format!("{} and {} more", listed.join(", "), count - MAX_NAMES_LISTED),
    }
}
