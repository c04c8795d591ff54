//! Reads a Jupyter notebook as Markdown, with its code and what that printed in fenced blocks.

use gistr_structure::log::as_displayed;
use serde_json::Value;

use crate::{Error, Format, html};

/// Whether JSON text has the keys of a notebook, which has its version at its start or at its end.
pub(crate) fn is_notebook(text: &str) -> bool {
    let ends = [
        &text[..text.floor_char_boundary(4096)],
        &text[text.floor_char_boundary(text.len().saturating_sub(4096))..],
    ];
    text.starts_with('{')
        && ["\"cells\"", "\"nbformat\""].iter().all(|key| ends.iter().any(|end| end.contains(key)))
        && serde_json::from_str::<Value>(text)
            .is_ok_and(|json| json["cells"].is_array() && json["nbformat"].is_number())
}

pub(crate) fn to_markdown(text: &str) -> Result<String, Error> {
    let notebook: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::damaged(Format::Ipynb, error))?;
    let cells = notebook["cells"].as_array().ok_or(Error::Unsupported {
        what: "not a notebook of version 4",
        remedy: "open it in Jupyter and save it again",
    })?;
    let mut blocks = Vec::new();
    for cell in cells {
        let source = joined(&cell["source"]);
        blocks.push(if cell["cell_type"] == "markdown" { source } else { fenced(&source) });
        blocks.extend(cell["outputs"].as_array().into_iter().flatten().map(printed));
    }
    Ok(Vec::from_iter(blocks.iter().map(|block| block.trim_end()).filter(|block| !block.is_empty()))
        .join("\n\n")
        + "\n")
}

/// A notebook stores a text whole, or as a list of its lines.
fn joined(text: &Value) -> String {
    let lines = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    lines.iter().filter_map(Value::as_str).collect()
}

fn printed(output: &Value) -> String {
    let data = &output["data"];
    match output["output_type"].as_str() {
        Some("stream") => stream(&as_displayed(joined(&output["text"])).0),
        Some("error") => fenced(&format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]))),
        _ if !data["text/markdown"].is_null() => joined(&data["text/markdown"]),
        // A picture's text only names the object that drew it.
        _ if data.as_object().is_some_and(|data| data.keys().any(|kind| kind.starts_with("image/"))) => {
            String::new()
        }
        _ => fenced(&rich_text(data).unwrap_or_else(|| joined(&data["text/plain"]))),
    }
}

/// A few lines in words, such as "Test accuracy: 0.61", report a result, and so are prose that a summary can keep.
fn stream(text: &str) -> String {
    const MAX_LINES: usize = 4;
    let lines = Vec::from_iter(text.lines().map(str::trim_end).filter(|line| !line.is_empty()));
    let is_in_words = |line: &&str| {
        line.starts_with(char::is_uppercase)
            && line.contains(' ')
            && !line.contains("  ")
            && !line.contains(['[', '{', '<', '|', '*', '`', '\t'])
    };
    if lines.len() <= MAX_LINES && lines.iter().all(is_in_words) { lines.join("\n\n") } else { fenced(text) }
}

/// Reads the HTML of an output whose plain text only names an object.
fn rich_text(data: &Value) -> Option<String> {
    let plain = joined(&data["text/plain"]);
    let is_name = plain.is_empty() || plain.starts_with('<') && plain.ends_with('>');
    let page = data.get("text/html").filter(|_| is_name)?;
    html::plain_text(&joined(page), &|_| false).ok()
}

fn fenced(code: &str) -> String {
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    if code.trim().is_empty() { String::new() } else { format!("{fence}\n{}\n{fence}", code.trim_end()) }
}
