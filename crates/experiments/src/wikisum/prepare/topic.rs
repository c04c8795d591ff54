//! An article and its sources as they are given: in a folder, or in a row.

use std::path::{Path, PathBuf};

use gistr_corpus::{RowDocument, files_under};
use gistr_text::{Document, Language, Layout};
use gistr_train::Error;
use gistr_trainable::articles::Corpus;

pub(super) const LAYOUT_HINT: &str = "give a folder for each, with a file article.* and the folders citations and search, or name files of rows whose summary is the article";

const LABELLED: [Corpus; 2] = [Corpus::Citations, Corpus::Search];

pub(super) struct Source {
    pub document: Document,
    pub id: Option<serde_json::Value>,
    pub title: Option<String>,
    /// `None` if it is not known.
    pub corpus: Option<Corpus>,
}

/// The article that a model should learn to write, before it is split into sections.
pub(super) struct TargetArticle {
    pub document: Document,
    pub is_markdown: bool,
    /// Whether headings were guessed from their shape, because none is marked.
    pub has_guessed_headings: bool,
}

/// A target article and its sources, before cleaning.
pub(super) struct Topic {
    pub id: serde_json::Value,
    /// The folder or row, for messages.
    pub location: String,
    /// An explicit title. It takes priority over the article's heading, which takes priority over `name`.
    pub title: Option<String>,
    pub name: Option<String>,
    pub lang: Option<String>,
    pub article: TargetArticle,
    pub sources: Vec<Source>,
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = folder.read_dir().map_err(|error| Error::file(folder, error))?.flatten();
    let mut paths = Vec::from_iter(
        entries
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
            .map(|entry| entry.path()),
    );
    paths.sort();
    Ok(paths)
}

fn is_article(path: &Path) -> bool {
    path.is_file() && path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("article"))
}

fn corpus_of(path: &Path, folder: &Path) -> Option<Corpus> {
    let first = path.strip_prefix(folder).ok()?.iter().next()?.to_str();
    LABELLED.into_iter().find(|corpus| corpus.includes(first))
}

/// Returns `folder` itself if it has an article, or else its subfolders.
pub(super) fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = entries(folder)?;
    if paths.iter().any(|path| is_article(path)) {
        return Ok(vec![folder.to_owned()]);
    }
    paths.retain(|path| path.is_dir());
    Ok(paths)
}

/// Parses an article. Wikitext's `== Headings ==` and Markdown's count as headings in any text file.
fn parse_article(text: String, layout: Layout, language: Option<Language>) -> Result<TargetArticle, String> {
    fn wiki_heading(line: &str) -> Option<String> {
        let name = line.trim().strip_prefix('=')?.strip_suffix('=')?;
        let (marks, name) = (if name.starts_with('=') { "##" } else { "#" }, name.trim_matches(['=', ' ']));
        (!name.is_empty()).then(|| format!("\n{marks} {name}\n"))
    }
    let is_markdown = layout == Layout::Markdown;
    let has_marks = text.lines().any(|line| line.starts_with("## ") || wiki_heading(line).is_some());
    let (text, layout) = if has_marks && !matches!(layout, Layout::Regions(_)) {
        // Only in Markdown does an indent make code.
        let line = |line: &str| {
            wiki_heading(line)
                .unwrap_or_else(|| format!("{}\n", if is_markdown { line } else { line.trim_start() }))
        };
        (text.lines().map(line).collect(), Layout::Markdown)
    } else {
        (text, layout)
    };
    let document = Document::new(text, &layout, language).map_err(|error| error.to_string())?;
    Ok(TargetArticle { document, is_markdown, has_guessed_headings: layout == Layout::Plain })
}

impl Topic {
    /// Reads an article's folder. If it has no `citations` or `search` folder, every other file outside `out` is a
    /// source. A crawl always has unreadable sources, so their errors go to `skipped`.
    pub fn from_folder(folder: &Path, out: &Path, skipped: &mut Vec<String>) -> Result<Self, String> {
        let location = folder.display().to_string();
        let articles = Vec::from_iter(
            entries(folder).map_err(|error| error.to_string())?.into_iter().filter(|path| is_article(path)),
        );
        let [article_path] = &articles[..] else {
            return Err(format!(
                "{location}: it has {} files named article.*, and needs one",
                articles.len()
            ));
        };
        let read = |path: &Path| {
            gistr_formats::read_file(path, &Default::default())
                .map_err(|error| Error::file(path, error).to_string())
        };
        let source = |path: PathBuf| {
            let (parsed, name) = (read(&path)?, path.strip_prefix(folder).unwrap_or(&path));
            let parts = Vec::from_iter(name.iter().map(|part| part.to_string_lossy()));
            Ok(Source {
                document: Document::new(parsed.text, &parsed.layout, None)
                    .map_err(|error| Error::file(&path, error).to_string())?,
                corpus: corpus_of(&path, folder),
                id: Some(parts.join("/").into()),
                title: None,
            })
        };
        let has_corpora =
            entries(folder).iter().flatten().any(|path| path.is_dir() && corpus_of(path, folder).is_some());
        let (out, mut sources) = (out.canonicalize().ok(), Vec::new());
        for path in files_under(folder).filter(|path| path.as_ref().ok() != Some(article_path)) {
            let result = match path {
                Err(error) => Err(error.to_string()),
                Ok(path) if path.parent().and_then(|parent| parent.canonicalize().ok()) == out => continue,
                Ok(path) if has_corpora && corpus_of(&path, folder).is_none() => {
                    Err(format!("{} is in neither citations nor search", path.display()))
                }
                Ok(path) => source(path),
            };
            sources.extend(result.map_err(|cause| skipped.push(cause)));
        }
        let absolute = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let (parsed, name) =
            (read(article_path)?, absolute.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let article = parse_article(parsed.text, parsed.layout, None)
            .map_err(|cause| format!("{location}: {cause}"))?;
        Ok(Self {
            name: Some(name.replace('_', " ")),
            id: name.into(),
            location,
            title: None,
            lang: None,
            article,
            sources,
        })
    }

    pub fn from_row(row: gistr_corpus::Row, file: &str) -> Result<Self, String> {
        let location = format!("{file}, row {}", row.id);
        let failed = |cause: &dyn std::fmt::Display| format!("{location}: {cause}");
        let language =
            row.lang.as_deref().map(str::parse::<Language>).transpose().map_err(|error| failed(&error))?;
        let text = row.summaries.into_iter().next();
        let text = text.ok_or_else(|| {
            failed(&"it has no article; put that in `summary`, or name its field with --summary-field")
        })?;
        let mut sources = Vec::new();
        for document in row.documents {
            let RowDocument::Text { text, id, title, corpus: label } = document else { continue };
            let corpus = LABELLED.into_iter().find(|corpus| corpus.includes(label.as_deref()));
            if let Some(label) = label
                .filter(|label| corpus.is_none() && !label.is_empty() && label != Corpus::Combined.name())
            {
                return Err(failed(&format_args!(
                    "a source's corpus is {label:?}, and must be citations or search"
                )));
            }
            sources.push(Source {
                document: Document::new(text, &Layout::Plain, language).map_err(|error| failed(&error))?,
                id,
                title,
                corpus,
            });
        }
        let article = parse_article(text, Layout::Plain, language).map_err(|cause| failed(&cause))?;
        Ok(Self {
            id: row.id.to_value(),
            location,
            title: row.title,
            name: None,
            lang: row.lang,
            article,
            sources,
        })
    }
}
