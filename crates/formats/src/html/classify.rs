//! Classifies an element by its name and attributes.

use gistr_text::Kind;

use crate::tree::Node;
use crate::word_lists::{
    ADMONITION_WORDS, BOILERPLATE_CLASSES, BOILERPLATE_WORDS, CAPTION_WORDS, HIDDEN_CLASSES,
    INLINE_BOILERPLATE_WORDS,
};

pub(super) fn is_heading(name: &str) -> bool {
    matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

pub(super) fn is_block(name: &str) -> bool {
    is_heading(name)
        || matches!(
            name,
            "address"
                | "article"
                | "aside"
                | "blockquote"
                | "body"
                | "caption"
                | "center"
                | "dd"
                | "details"
                | "dialog"
                | "div"
                | "dl"
                | "dt"
                | "fieldset"
                | "figcaption"
                | "figure"
                | "footer"
                | "form"
                | "header"
                | "hgroup"
                | "hr"
                | "legend"
                | "li"
                | "main"
                | "menu"
                | "nav"
                | "ol"
                | "p"
                | "pre"
                | "section"
                | "summary"
                | "table"
                | "tbody"
                | "td"
                | "tfoot"
                | "th"
                | "thead"
                | "tr"
                | "ul"
                | "xmp"
        )
}

fn tokens<'a>(node: Node<'a>, attribute: &str) -> impl Iterator<Item = &'a str> {
    node.attribute(attribute).unwrap_or_default().split_ascii_whitespace()
}

/// Returns the element's ARIA roles and EPUB types, which use the same vocabulary.
fn roles(node: Node<'_>) -> impl Iterator<Item = &str> {
    tokens(node, "role").map(|role| role.trim_start_matches("doc-")).chain(tokens(node, "epub:type"))
}

/// Whether `node` is never content, wherever it appears: a script, a style, a control, a hidden element,
/// struck-out text or a footnote marker.
pub(super) fn is_non_content(node: Node) -> bool {
    let by_name = matches!(
        node.name(),
        "annotation"
            | "annotation-xml"
            | "audio"
            | "button"
            | "canvas"
            | "datalist"
            | "del"
            | "s"
            | "strike"
            | "iframe"
            | "noembed"
            | "noframes"
            | "object"
            | "rp"
            | "rt"
            | "script"
            | "select"
            | "style"
            | "svg"
            | "template"
            | "textarea"
            | "title"
            | "video"
            | "xml"
    );
    // A page that builds its article with a script may have all of it here, where others only ask for scripts.
    by_name
        || (node.name() == "noscript" && !has_paragraphs(node))
        || is_pop_up(node)
        || (node.name() != "body" && is_hidden(node))
        || tokens(node, "class").any(|class| HIDDEN_CLASSES.contains(class))
        || roles(node)
            .any(|role| matches!(role, "noteref" | "backlink" | "pagebreak" | "toc" | "copyright-page"))
        || is_footnote_marker(node)
}

fn has_paragraphs(node: Node) -> bool {
    node.find_all("p").nth(2).is_some()
}

/// Whether `node` shows only while the pointer is on something else. A class such as `tooltip` is often on that trigger,
/// so it takes a second word to name the pop-up itself.
fn is_pop_up(node: Node) -> bool {
    let names_pop_up = |class: &str| {
        let name = class.replace(['-', '_'], "").to_ascii_lowercase();
        let rest = ["tooltip", "popover", "rollover", "hovercard"]
            .iter()
            .find_map(|word| Some(name.split_once(word)?.1));
        rest.is_some_and(|rest| ["text", "content", "body", "block", "box", "inner"].contains(&rest))
    };
    let may_name_one = |class: &&str| class.len() > 10 && (class.contains("ip") || class.contains("over"));
    node.attribute("popover").is_some()
        || roles(node).any(|role| role == "tooltip")
        || tokens(node, "class").filter(may_name_one).any(names_pop_up)
}

/// Returns the MathML of a formula. Wikipedia, KaTeX and MathJax hide it beside a picture or styled text.
pub(super) fn formula_of(node: Node<'_>) -> Option<Node<'_>> {
    let is_wrapper = node.name() == "mjx-container"
        || tokens(node, "class").any(|class| matches!(class, "katex" | "mwe-math-element"));
    if node.name() == "math" { Some(node) } else { is_wrapper.then(|| node.find("math"))? }
}

/// Whether `node` is not shown, or is struck out by its style.
fn is_hidden(node: Node) -> bool {
    let hides = |style: &str| {
        let style = style.replace(' ', "").to_ascii_lowercase();
        ["display:none", "visibility:hidden", "line-through"].iter().any(|rule| style.contains(rule))
    };
    // KaTeX hides the formula that it shows from screen readers, and gives them a second copy.
    let is_decoration = node.attribute("aria-hidden") == Some("true")
        && !is_block(node.name())
        && node.attribute("class") != Some("katex-html");
    // React sends the late parts of a page hidden, with ids such as `S:0`, and a script then moves them into place.
    let is_streamed = || node.attribute("id").is_some_and(|id| id.starts_with("S:"));
    node.attribute("hidden").is_some_and(|value| value != "until-found" && !is_streamed())
        || node.attribute("style").is_some_and(hides)
        || is_decoration
}

fn is_footnote_marker(node: Node) -> bool {
    let links_within = |link: Node| link.attribute("href").is_some_and(|href| href.contains('#'));
    let is_symbol = |text: &str| matches!(text.trim(), "¶" | "#" | "§" | "^" | "↑" | "↩" | "↩\u{fe0e}");
    match node.name() {
        "sup" => node.child("a").is_some_and(links_within),
        "a" if links_within(node) => {
            node.children().all(|child| child.name() == "sup" || child.as_text().is_some_and(is_symbol))
        }
        _ => false,
    }
}

/// The kind that a block element gives to the text inside it, if any.
pub(super) fn kind_of(node: Node) -> Option<Kind> {
    let by_word = |word: &str| match word {
        "footnote" | "footnotes" | "endnote" | "endnotes" | "rearnote" | "rearnotes" => Some(Kind::Footnote),
        "references" | "reflist" | "ref-list" | "bibliography" | "biblioentry" | "ltx_biblist" => {
            Some(Kind::Reference)
        }
        "caption" | "wp-caption-text" | "thumbcaption" | "image-caption" => Some(Kind::Caption),
        _ => None,
    };
    match node.name() {
        "pre" | "xmp" => Some(Kind::Code),
        "figcaption" | "caption" => Some(Kind::Caption),
        name if is_heading(name) || matches!(name, "summary" | "legend") => Some(Kind::Heading),
        _ if node.attribute("id").is_some_and(|id| id.starts_with("sdfootnote")) => Some(Kind::Footnote),
        _ => roles(node)
            .chain(tokens(node, "class"))
            .find_map(by_word)
            .or_else(|| is_caption(node).then_some(Kind::Caption)),
    }
}

/// Whether it is a picture's caption or credit, by a class such as `media-caption` or by being a figure's only text.
fn is_caption(node: Node) -> bool {
    const MAX_NODES: usize = 40;
    let names_one =
        |class: &str| !class.starts_with("has-") && words(class).any(|word| CAPTION_WORDS.contains(word));
    let is_content = |inner: Node| {
        is_heading(inner.name()) || matches!(inner.name(), "table" | "pre" | "blockquote" | "ul" | "ol")
    };
    node.span().len() <= MAX_NODES
        && (tokens(node, "class").any(names_one) || (node.name() == "figure" && node.find("img").is_some()))
        && !node.descendants().any(is_content)
}

/// Whether its name says that it holds an article's text, as `<article>` and `class="entry-content"` do.
pub(super) fn is_body_by_name(node: Node) -> bool {
    let names_body = |name: &str| {
        let has = |any: &[&str]| any.iter().any(|word| name.to_ascii_lowercase().contains(word));
        has(&["article", "entry", "post", "story", "news", "blog", "rich"])
            && has(&["body", "content", "text"])
    };
    node.name() == "article"
        || node.attribute("itemprop") == Some("articleBody")
        || tokens(node, "class").chain(node.attribute("id")).any(names_body)
}

/// Whether an inline element is a credit, a date line or a control, and not words of a sentence.
pub(super) fn is_inline_boilerplate(node: Node) -> bool {
    matches!(node.name(), "span" | "a" | "small" | "time" | "label")
        && tokens(node, "class").flat_map(words).any(|word| INLINE_BOILERPLATE_WORDS.contains(word))
}

pub(super) fn is_main(node: Node) -> bool {
    node.name() == "main"
        || roles(node).any(|role| role == "main")
        || node.attribute("itemprop") == Some("articleBody")
}

/// How likely an element is to be boilerplate, such as a menu, a sidebar or a comment thread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Boilerplate {
    No,
    /// Its name fits a wrapper around the whole page too, as in `class="sidebar-layout"`.
    Maybe,
    Certain,
}

/// Whether it is an aside that says it is a note, a warning or the like.
pub(super) fn is_admonition(node: Node) -> bool {
    node.name() == "aside"
        && roles(node)
            .chain(tokens(node, "class").flat_map(words))
            .any(|word| ADMONITION_WORDS.contains(word))
}

/// Rates `node` as boilerplate. In a content section, neither the id nor being an `<aside>` counts as
/// evidence.
pub(super) fn boilerplate(node: Node, is_content_section: bool) -> Boilerplate {
    let name = node.name();
    if !(is_block(name) || name.contains('-'))
        || name == "body"
        || is_heading(name)
        || kind_of(node).is_some()
    {
        return Boilerplate::No;
    }
    let has_role = roles(node).any(|role| {
        matches!(
            role,
            "navigation"
                | "banner"
                | "contentinfo"
                | "complementary"
                | "search"
                | "dialog"
                | "alertdialog"
                | "menu"
        )
    });
    if has_role
        || matches!(name, "nav" | "footer" | "dialog" | "menu")
        || (name == "aside" && !is_content_section)
    {
        return Boilerplate::Certain;
    }
    // A blog puts a post's topics, and a theme its state, into class names.
    let describes = |class: &&str| {
        ["tag-", "category-", "has-", "no-", "with-"].iter().any(|start| class.starts_with(start))
            || ["-open", "-closed", "-enabled"].iter().any(|end| class.ends_with(end))
            || class.to_ascii_lowercase().ends_with("--ads")
    };
    let id = node
        .attribute("id")
        .filter(|id| !((is_content_section && name != "aside") || is_section_anchor(node, id)));
    let mut verdict = if name == "form" { Boilerplate::Maybe } else { Boilerplate::No };
    let classes = || tokens(node, "class").filter(|class| !describes(class));
    if classes().flat_map(words).any(|word| BOILERPLATE_CLASSES.contains(word)) {
        verdict = Boilerplate::Maybe;
    }
    for word in classes().chain(id).flat_map(words) {
        // Names such as `commentlist` and `footer2` run their words together.
        let starts =
            |start: &&str| word.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
        if ["comments", "commentli", "cookie", "consent"].iter().any(starts) {
            return Boilerplate::Certain;
        } else if (BOILERPLATE_WORDS.contains(word)
            || ["related", "footer", "social", "sidebar"].iter().any(starts))
            && !(word == "paywall" && has_paragraphs(node))
        {
            verdict = Boilerplate::Maybe;
        }
    }
    verdict
}

/// An id made from the section's heading, such as `related-work`, names its topic and not its role.
fn is_section_anchor(node: Node, id: &str) -> bool {
    let Some(heading) = node.children().take(6).find(|child| is_heading(child.name())) else { return false };
    let links_to_itself =
        |link: Node| link.attribute("href").and_then(|href| href.strip_prefix('#')) == Some(id);
    heading.children().any(links_to_itself)
        || (node.name() == "section"
            && id.contains('-')
            && node.child("p").is_some()
            && node.child("form").is_none())
            && heading.text().trim().replace(' ', "-").eq_ignore_ascii_case(id)
}

/// The words of `site-footer`, `site_footer` or `siteFooter`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(same_word).filter_map(|word| str::from_utf8(word).ok())
}
