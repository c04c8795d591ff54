//! The little that must be known of a language: its comments, and how it nests.

use gistr_sync::LazyLock;
use regex::bytes::Regex;

use crate::detect::{has_share, is_prose, share_of};
use crate::lines::{lines, pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A program whose comments start with this.
    Program(&'static str),
    /// A style sheet, which has only `/* */`.
    Style,
    Xml,
    Yaml,
    /// TOML and INI.
    Toml,
}

/// Each dialect, with its extensions and whole file names.
const NAMES: [(Dialect, &str); 9] = [
    (
        Dialect::Program("#"),
        "py pyi pyx rb rake sh bash zsh fish ps1 pl pm r jl ex exs nim cr tf hcl nix cmake mk bzl awk graphql gd conf makefile dockerfile gemfile rakefile justfile cmakelists.txt",
    ),
    (
        Dialect::Program("//"),
        "rs c h cc cpp cxx hpp hh cu m mm java kt kts scala groovy gradle cs fs go js mjs cjs jsx ts tsx mts swift dart php zig v sv proto sol scss less vue svelte jsonc json5 mod sum map",
    ),
    (Dialect::Program("--"), "sql lua hs elm adb ads vhd"),
    (Dialect::Program(";"), "clj cljs el lisp scm rkt asm"),
    (Dialect::Program("%"), "erl hrl"),
    (Dialect::Style, "css"),
    (Dialect::Xml, "csproj plist xsd xaml pom.xml"),
    (Dialect::Yaml, "yml yaml"),
    (Dialect::Toml, "toml ini cfg env properties lock"),
];

impl Dialect {
    /// `name` is a file's, in lower case.
    pub fn by_name(name: &str) -> Option<Self> {
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        let is_it = |listed: &str| {
            Some(listed) == extension || listed == name && (name.ends_with("file") || name.contains('.'))
        };
        NAMES.iter().find(|(_, names)| names.split(' ').any(is_it)).map(|(dialect, _)| *dialect)
    }

    /// The dialect of a text that is clearly code or configuration.
    pub fn by_content(head: &str) -> Option<Self> {
        static BRACES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(\{|\);|^\s*\}[,;)]*|=.*;|^\s*(use|import|return|package) .*;|^#include .*)\s*$")
        });
        static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^\s*((async )?def \w+\(|class \w+(\(.*\))?:|import [\w.]+\s*$|from [\w.]+ import )|^\s+((if|for|while|with|elif|else|try|except)\b.*:\s*$|(return|raise)\b|[\w.\[\]]+ [-+]?= )",
            )
        });
        static YAML: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\s*(- )?[a-z_][\w./-]*:(\s|$)|^\s+- |^---|^\s*#"));
        static TOML: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[.+\]\s*$|^[\w.-]+ ?= ?\S|^\s*#"));
        static DOCKER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^(FROM|RUN|COPY|ADD|ARG|ENV|WORKDIR|USER|EXPOSE|CMD|ENTRYPOINT|LABEL|VOLUME|HEALTHCHECK|SHELL) |^#",
            )
        });
        static MAKE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^[\w.%$(){}/ -]+(:|\s*[?+]?=)|^#|^(-?include|ifn?eq|ifn?def|else|endif)\b")
        });
        // A long value may hold anything, but it is indented, so the lines in the margin tell more.
        let fills_margin = |regex: &Regex| {
            let is_in_margin = |line: &str| !line.starts_with([' ', '\t', ']', '}', '#']);
            let matching = share_of(head, |line| is_in_margin(line) && regex.is_match(line.as_bytes()));
            matching > 0.85 * share_of(head, is_in_margin)
        };
        let share = |regex: &Regex| share_of(head, |line| regex.is_match(line.as_bytes()));
        let has = |test: fn(&str) -> bool| lines(head).any(|line| test(line.text));
        let is_nested = has(|line| line.starts_with([' ', '\t']));
        let has_keys =
            || lines(head).filter(|line| line.text.starts_with(char::is_lowercase)).nth(1).is_some();
        let has_variable = || ["$(", "$@", ".PHONY"].iter().any(|sign| head.contains(sign));
        let is_makefile = has(|line| line.starts_with('\t')) && has_variable() && fills_margin(&MAKE);
        if is_makefile
            || has(|line| line.starts_with("FROM "))
                && has(|line| !line.starts_with(['F', '#']))
                && fills_margin(&DOCKER)
        {
            Some(Self::Program("#"))
        } else if lines(head).nth(2).is_none()
            || has_share(head, 0.15f32.next_up(), is_prose)
            || !is_nested && !head.contains(['=', '{'])
        {
            None
        } else if has(|line| line.starts_with('['))
            && has(|line| line.contains('='))
            && (share(&TOML) >= 0.7 || fills_margin(&TOML))
        {
            Some(Self::Toml)
        } else if has(|line| line.trim_end().ends_with(':'))
            && is_nested
            && (share(&YAML) >= 0.8 || has_keys() && fills_margin(&YAML))
        {
            Some(Self::Yaml)
        } else if share(&BRACES) >= 0.3 {
            Some(Self::Program("//"))
        } else {
            let has_keyword =
                has(|line| ["def ", "class ", "import ", "from "].iter().any(|word| line.starts_with(word)));
            (has_keyword
                && share(&PYTHON) >= 0.2 * share_of(head, |line| !line.trim_start().starts_with('#')))
            .then_some(Self::Program("#"))
        }
    }

    /// The best guess for a text that is said to be code.
    pub fn guess(text: &str) -> Self {
        let head = &text[..text.floor_char_boundary(32 << 10)];
        let has_braces = share_of(head, |line| {
            line.trim_end().ends_with([';', '{']) || line.trim_start().starts_with("//")
        }) > 0.1;
        let other = if head.starts_with('<') {
            Self::Xml
        } else {
            Self::Program(if has_braces && !head.starts_with("#!") { "//" } else { "#" })
        };
        Self::by_content(head).unwrap_or(other)
    }

    /// What opens and what closes a comment.
    pub fn comment(self) -> (&'static str, &'static str) {
        match self {
            Self::Program(start) => (start, ""),
            Self::Style => ("/*", " */"),
            Self::Xml => ("<!--", " -->"),
            Self::Yaml | Self::Toml => ("#", ""),
        }
    }

    pub fn is_configuration(self) -> bool {
        matches!(self, Self::Yaml | Self::Toml)
    }
}
