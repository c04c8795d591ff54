//! Writes a formula on one line, such as `3/4`, `x²` or `√(a+b)`. It reads MathML and Word's OMML.

use crate::clean::superscript;
use crate::tree::Node;

/// Appends the formula `root` to `text`.
pub(crate) fn push_formula(text: &mut String, root: Node) {
    append(text, &linear(root));
}

/// Keeps the two parts of a mixed number apart, or 1¾ would read as 13/4.
fn append(text: &mut String, part: &str) {
    let after_digits = part.trim_start_matches(|c: char| c.is_ascii_digit());
    if text.ends_with(|c: char| c.is_ascii_digit())
        && after_digits.len() < part.len()
        && after_digits.starts_with('/')
    {
        text.push(' ');
    }
    text.push_str(part);
}

fn elements(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.children().filter(|child| child.as_text().is_none() && !child.name().ends_with("Pr"))
}

fn linear(node: Node) -> String {
    let nth = |index| elements(node).nth(index).map(linear).unwrap_or_default();
    let named = |name| node.child(name).map(linear).unwrap_or_default();
    let joined = |separator: &str| Vec::from_iter(elements(node).map(linear)).join(separator);
    let property = |name| {
        let properties = node.children().find(|child| child.name().ends_with("Pr"));
        properties.and_then(|properties| properties.child(name)?.attribute("val"))
    };
    match node.name() {
        "t" => node.text(),
        "mtext" => node.text().replace('\u{a0}', " "),
        // The invisible operators: a function's application, and a product or a sum that is only implied.
        "mi" | "mn" | "mo" | "ms" => {
            node.text().trim().replace('\u{2061}', " ").replace(['\u{2062}', '\u{2063}', '\u{2064}'], "")
        }
        "mspace" => " ".into(),
        "del" | "annotation" | "annotation-xml" | "mphantom" => String::new(),
        "f" if property("type") == Some("noBar") => joined("; "),
        "mfrac" if node.attribute("linethickness").is_some_and(is_zero) => joined("; "),
        "f" | "mfrac" => format!("{}/{}", grouped(nth(0)), grouped(nth(1))),
        "sSup" | "msup" | "limUpp" | "mover" => grouped(nth(0)) + &raised(nth(1)),
        "sSub" | "msub" | "limLow" | "munder" => nth(0) + &lowered(nth(1)),
        "sSubSup" | "msubsup" | "munderover" => nth(0) + &lowered(nth(1)) + &raised(nth(2)),
        "sPre" => lowered(named("sub")) + &raised(named("sup")) + &named("e"),
        "rad" => root(named("deg"), named("e")),
        "mroot" => root(nth(1), nth(0)),
        "msqrt" => root(String::new(), sequence(node)),
        "nary" => format!(
            "{}{}{} {}",
            property("chr").unwrap_or("∫"),
            lowered(named("sub")),
            raised(named("sup")),
            named("e")
        ),
        "func" => joined(" "),
        "acc" => named("e") + property("chr").unwrap_or("\u{302}"),
        "d" => {
            let inner = joined(property("sepChr").unwrap_or("|"));
            [property("begChr").unwrap_or("("), &inner, property("endChr").unwrap_or(")")].concat()
        }
        "mfenced" => {
            [node.attribute("open").unwrap_or("("), &joined(", "), node.attribute("close").unwrap_or(")")]
                .concat()
        }
        "m" | "eqArr" | "mtable" | "oMathPara" => joined("; "),
        "mr" | "mtr" => joined(", "),
        _ => sequence(node),
    }
}

fn is_zero(length: &str) -> bool {
    length.trim_end_matches(char::is_alphabetic).parse() == Ok(0.0)
}

fn sequence(node: Node) -> String {
    let (mut text, mut fraction_start) = (String::new(), None);
    for child in elements(node) {
        let (part, is_fraction) = (linear(child), is_fraction(child));
        // Otherwise a half of x would read as 1/2x.
        if let Some(start) =
            fraction_start.filter(|_| part.starts_with(|c: char| c.is_alphanumeric() || "(√".contains(c)))
        {
            text.insert(start, '(');
            text.push(')');
        }
        append(&mut text, &part);
        fraction_start = is_fraction.then(|| text.len() - part.len());
    }
    text
}

/// Looks through the rows that only wrap one element.
fn is_fraction(node: Node) -> bool {
    let mut inner = elements(node);
    match (node.name(), inner.next(), inner.next()) {
        ("f" | "mfrac", ..) => true,
        ("mrow" | "mstyle", Some(only), None) => is_fraction(only),
        _ => false,
    }
}

/// Puts brackets around anything but one number, one symbol or what has them already.
fn grouped(text: String) -> String {
    let text = text.trim();
    let is_number = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if is_number || text.chars().count() == 1 || inner.is_some_and(|inner| !inner.contains(')')) {
        text.into()
    } else {
        format!("({text})")
    }
}

fn raised(text: String) -> String {
    let as_superscript: Option<String> = text.chars().map(superscript).collect();
    match as_superscript {
        Some(digits) => digits,
        None if text.chars().all(|c| "′″'°".contains(c)) => text,
        None => format!("^{}", grouped(text)),
    }
}

fn lowered(text: String) -> String {
    if text.is_empty() { text } else { format!("_{}", grouped(text)) }
}

fn root(degree: String, radicand: String) -> String {
    match degree.as_str() {
        "" | "2" => format!("√{}", grouped(radicand)),
        _ => format!("{}^(1/{})", grouped(radicand), grouped(degree)),
    }
}
