//! The formats that are read, and their names.

use std::fmt;
use std::str::FromStr;

use gistr_structure::Family;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// A kind of document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Plain text.
    Text,
    /// Markdown.
    Markdown,
    /// A web page.
    Html,
    /// A PDF with text in it.
    Pdf,
    /// A Word document.
    Docx,
    /// An OpenDocument text.
    Odt,
    /// An e-book.
    Epub,
    /// One email message.
    Email,
    /// SubRip subtitles.
    Srt,
    /// WebVTT subtitles.
    Vtt,
    /// A log, or a command's output.
    Log,
    /// Source code or configuration.
    Code,
    /// A unified diff.
    Diff,
    /// JSON or JSON Lines.
    Json,
    /// CSV or TSV.
    Csv,
    /// A PowerPoint deck.
    Pptx,
    /// A Jupyter notebook.
    Ipynb,
    /// A mailbox of several messages.
    Mbox,
    /// An Excel workbook.
    Xlsx,
    /// A chat or a meeting, as Slack, WhatsApp, Zoom or Teams exports it.
    Chat,
}

/// The formats that are cut along their own structure.
const FAMILIES: [(Format, Family); 5] = [
    (Format::Log, Family::Log),
    (Format::Code, Family::Code),
    (Format::Diff, Family::Diff),
    (Format::Json, Family::Json),
    (Format::Csv, Family::Table),
];

impl Format {
    /// Every format.
    pub const ALL: [Self; 20] = {
        use Format::*;
        [
            Text, Markdown, Html, Pdf, Docx, Odt, Epub, Email, Srt, Vtt, Log, Code, Diff, Json, Csv, Pptx,
            Ipynb, Mbox, Xlsx, Chat,
        ]
    };

    /// The name that `--from` takes and JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Markdown => "markdown",
            Self::Html => "html",
            Self::Pdf => "pdf",
            Self::Docx => "docx",
            Self::Odt => "odt",
            Self::Epub => "epub",
            Self::Email => "email",
            Self::Srt => "srt",
            Self::Vtt => "vtt",
            Self::Log => "log",
            Self::Code => "code",
            Self::Diff => "diff",
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Pptx => "pptx",
            Self::Ipynb => "ipynb",
            Self::Mbox => "mbox",
            Self::Xlsx => "xlsx",
            Self::Chat => "chat",
        }
    }

    /// The format that a file name's extension suggests, looking past `.gz`.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let mut extensions = name.rsplit('.').take(name.matches('.').count());
        let extension = extensions.find(|extension| !extension.eq_ignore_ascii_case("gz"));
        gistr_structure::by_name(name)
            .and_then(Self::of_family)
            .or_else(|| extension.and_then(Self::from_alias))
    }

    pub(crate) fn of_family(family: Family) -> Option<Self> {
        FAMILIES.iter().find(|pair| pair.1 == family).map(|pair| pair.0)
    }

    pub(crate) fn family(self) -> Option<Family> {
        FAMILIES.iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }

    fn from_alias(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "text" | "txt" | "plain" => Self::Text,
            "markdown" | "md" | "mdown" | "mkd" | "mdx" | "rmd" | "qmd" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "word" => Self::Docx,
            "odt" => Self::Odt,
            "epub" => Self::Epub,
            "email" | "eml" | "mail" | "mht" | "mhtml" => Self::Email,
            "srt" | "subrip" => Self::Srt,
            "vtt" | "webvtt" => Self::Vtt,
            "log" => Self::Log,
            "code" => Self::Code,
            "diff" | "patch" => Self::Diff,
            "json" | "jsonl" => Self::Json,
            "csv" | "tsv" => Self::Csv,
            "pptx" | "pptm" | "ppsx" => Self::Pptx,
            "ipynb" => Self::Ipynb,
            "mbox" => Self::Mbox,
            "xlsx" | "xlsm" => Self::Xlsx,
            "chat" => Self::Chat,
            _ => return None,
        })
    }

    /// Whether its files are bytes with a structure of their own, not encoded text.
    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Self::Pdf | Self::Docx | Self::Odt | Self::Epub | Self::Pptx | Self::Xlsx)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::from_alias(name.trim().trim_start_matches('.')).ok_or_else(|| Error::UnknownFormat(name.into()))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_from_json() {
        for format in Format::ALL {
            let json = serde_json::to_string(&format).unwrap();
            assert_eq!(json, format!("\"{format}\""));
            assert_eq!(serde_json::from_str::<Format>(&json).unwrap(), format);
        }
    }

    #[test]
    fn an_unknown_name_is_answered_with_the_known_ones() {
        assert_eq!("MD".parse::<Format>().unwrap(), Format::Markdown);
        assert!("rtf".parse::<Format>().unwrap_err().to_string().contains("text, markdown, html, pdf"));
    }

    #[test]
    fn an_extension_is_found_behind_gz_and_in_any_case() {
        assert_eq!(Format::from_file_name("a.b/NOTES.MD.gz"), Some(Format::Markdown));
        assert_eq!(Format::from_file_name("html"), None);
        assert_eq!(Format::from_file_name("html.gz"), None);
    }
}
