//! One row: a target, and the sources that are left once clones and junk are gone.

use gistr_extract::unwrap_lines;
use gistr_rouge::{Config, Metric, Scorer};
use gistr_text::{Document, Kind, Span, count_words, each_word, ends_sentence, fold};
use gistr_trainable::articles::Corpus;
use pulldown_cmark::{Event, Options, Parser};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::Value;

use super::topic::{TargetArticle, Topic};

/// A paragraph with fewer words is junk. A section with fewer distinct words cannot identify a clone, since any page
/// may have them.
const MIN_WORDS: usize = 6;

#[derive(Serialize)]
pub(super) struct CleanSource {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<Corpus>,
    text: String,
    #[serde(skip)]
    pub words: usize,
}

#[derive(Serialize)]
pub(super) struct Cluster {
    id: Value,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    lang: Option<String>,
    pub summary: String,
    pub documents: Vec<CleanSource>,
    #[serde(skip)]
    pub clones: usize,
    #[serde(skip)]
    pub junk: usize,
    /// The share of the target's words that the sources have.
    #[serde(skip)]
    pub recall: f64,
    #[serde(skip)]
    pub has_guessed_headings: bool,
}

#[derive(Default)]
struct Section {
    heading: Option<String>,
    /// A sentence a line, and a blank line between paragraphs.
    text: String,
}

impl Cluster {
    pub fn new(topic: Topic, whole_article: bool) -> Result<Self, String> {
        let Topic { id, location, title, name, lang, article, mut sources } = topic;
        // As in the paper, `identity` reads the citations first.
        sources.sort_by_key(|source| source.corpus != Some(Corpus::Citations));
        let (heading, sections) = sections(&article, title.as_deref());
        let has_guessed_headings = article.has_guessed_headings && sections.len() > 1;
        let title = title.or(heading).or(name).ok_or_else(|| format!("{location}: it has no title"))?;
        let summary = target(&sections, whole_article);
        if summary.is_empty() {
            return Err(format!(
                "{location}: its article has no {}",
                if whole_article { "text" } else { "text before the first section" }
            ));
        }
        let sections = Vec::from_iter(
            sections.iter().map(|section| unigrams(&section.text)).filter(|words| words.len() >= MIN_WORDS),
        );
        let (mut documents, mut clones, mut junk) = (Vec::new(), 0, 0);
        for source in sources {
            if source.corpus == Some(Corpus::Search) && is_clone(&source.document, &sections) {
                clones += 1;
                continue;
            }
            let blocks = source.document.blocks();
            let paragraphs =
                with_full_sentence(&source.document).map(|span| unwrapped(&source.document, span));
            let kept = Vec::from_iter(
                paragraphs
                    .filter(|text| count_words(text) >= MIN_WORDS && text.contains(char::is_alphabetic)),
            );
            junk += blocks.len() - kept.len();
            let text = kept.join("\n\n");
            documents.extend((!kept.is_empty()).then(|| CleanSource {
                id: source.id,
                title: source.title,
                corpus: source.corpus,
                words: count_words(&text),
                text,
            }));
        }
        if documents.is_empty() {
            return Err(format!(
                "{location}: it has no source, once {clones} clones and {junk} paragraphs of junk are dropped"
            ));
        }
        let all = Vec::from_iter(documents.iter().map(|kept| &*kept.text)).join("\n");
        let recall = Scorer::new(Config { metrics: vec![Metric::N(1)], ..Config::default() })
            .score(&all, &[&summary])[0]
            .recall;
        Ok(Self { id, title, lang, summary, documents, clones, junk, recall, has_guessed_headings })
    }
}

/// Returns the paragraphs that have a sentence with a closing mark. Thai and Lao have no such mark.
fn with_full_sentence(document: &Document) -> impl Iterator<Item = Span> {
    let is_full = |text: &str| ends_sentence(text) || text.contains(|c| matches!(c, '\u{e00}'..='\u{eff}'));
    let paragraphs = document.sentences().chunk_by(|a, b| a.block == b.block);
    paragraphs
        .filter(move |sentences| sentences.iter().any(|sentence| is_full(document.slice(sentence.span))))
        .map(|sentences| document.blocks()[sentences[0].block as usize].span)
}

fn unwrapped(document: &Document, span: Span) -> String {
    let mut text = String::new();
    unwrap_lines(document.slice(span), &mut text);
    text
}

/// Strips link addresses, emphasis and footnote marks.
fn without_markup(markdown: &str) -> String {
    let events = Parser::new_ext(markdown, Options::ENABLE_OLD_FOOTNOTES);
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        Event::SoftBreak | Event::HardBreak => Some(" ".to_owned()),
        _ => None,
    };
    events.filter_map(text).collect()
}

/// Splits an article into its title heading and its sections. The first section is the lead, and may be empty.
fn sections(article: &TargetArticle, given_title: Option<&str>) -> (Option<String>, Vec<Section>) {
    let (mut title, mut done, mut current, document) =
        (None, Vec::new(), Section::default(), &article.document);
    for sentences in document.sentences().chunk_by(|a, b| a.block == b.block) {
        let block = &document.blocks()[sentences[0].block as usize];
        let line = document.slice(block.span).lines().next().unwrap_or_default().trim();
        let is_first = title.is_none() && done.is_empty() && current.text.is_empty();
        // A guessed heading is really text if it follows a colon, or if it comes first and is not the title.
        let is_text = article.has_guessed_headings
            && (current.text.ends_with(":\n")
                || is_first && given_title.is_some_and(|given| fold(given) != fold(line)));
        if block.kind == Kind::Heading && !is_text {
            let heading = Some(if line.starts_with('#') { without_markup(line) } else { line.to_owned() });
            if is_first && !line.starts_with("##") {
                title = heading;
            } else {
                done.push(std::mem::replace(&mut current, Section { heading, text: String::new() }));
            }
        } else if matches!(block.kind, Kind::Prose | Kind::ListItem | Kind::Turn | Kind::Heading) {
            current.text.extend((!current.text.is_empty() && !block.continues).then_some('\n'));
            let texts = sentences.iter().map(|sentence| unwrapped(document, sentence.span));
            current.text.extend(
                texts.map(|text| if article.is_markdown { without_markup(&text) } else { text } + "\n"),
            );
        }
    }
    done.push(current);
    (title, done)
}

fn target(sections: &[Section], whole_article: bool) -> String {
    let wanted = sections
        .iter()
        .take(if whole_article { usize::MAX } else { 1 })
        .filter(|section| !section.text.is_empty());
    let with_heading = |Section { heading, text }: &Section| {
        heading.iter().map(|name| format!("== {name} ==\n\n")).collect::<String>() + text
    };
    Vec::from_iter(wanted.map(with_heading)).join("\n").trim_end().to_owned()
}

fn unigrams(text: &str) -> FxHashSet<String> {
    let mut words = FxHashSet::default();
    each_word(text, |word| _ = words.insert(fold(text[word].trim_matches(|c: char| !c.is_alphanumeric()))));
    words.remove("");
    words
}

/// Whether `source` has over half of the distinct words of any section.
fn is_clone(source: &Document, sections: &[FxHashSet<String>]) -> bool {
    let words = unigrams(source.text());
    sections.iter().any(|section| 2 * section.intersection(&words).count() > section.len())
}
