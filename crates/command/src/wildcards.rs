//! Expands wildcards in lists of files, which the shells of Windows leave to each program.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{ArgAction, CommandFactory};

use crate::args::Cli;
use crate::inputs::is_url;

/// Replaces each pattern among the paths of a command line by the files that match it. A query or a regular expression
/// is left alone, and so is a pattern that matches nothing.
pub fn expand(arguments: Vec<OsString>) -> Vec<OsString> {
    let root = Cli::command();
    let Ok(matches) = root.clone().try_get_matches_from(&arguments) else { return arguments };
    let (mut command, mut matches) = (&root, &matches);
    while let Some(inner) =
        matches.subcommand().and_then(|(name, own)| Some((command.find_subcommand(name)?, own)))
    {
        (command, matches) = inner;
    }
    let lists = command.get_arguments().filter(|argument| matches!(argument.get_action(), ArgAction::Append));
    let paths = lists.filter_map(|list| matches.try_get_many::<PathBuf>(list.get_id().as_str()).ok()?);
    let paths = Vec::from_iter(paths.flatten());
    let expand_one = |argument: OsString| {
        let is_path = paths.iter().any(|path| path.as_os_str() == argument);
        is_path.then(|| matching_files(&argument)).flatten().unwrap_or_else(|| vec![argument])
    };
    arguments.into_iter().flat_map(expand_one).collect()
}

fn matching_files(path: &OsStr) -> Option<Vec<OsString>> {
    let pattern = path.to_str().filter(|path| path.contains(['*', '?']) && !is_url(path))?;
    let options =
        glob::MatchOptions { case_sensitive: false, require_literal_leading_dot: true, ..Default::default() };
    // On Windows a bracket is part of a name.
    let files = glob::glob_with(&pattern.replace('[', "[[]"), options).ok()?;
    Some(Vec::from_iter(files.flatten().map(OsString::from))).filter(|files| !files.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lists_of_paths_are_expanded() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        for name in ["a [1].md", "B.MD", ".hidden.md", "c.txt"] {
            std::fs::write(path(name), "").unwrap();
        }
        let (markdown, texts, none) = (path("*.md"), path("*.txt"), path("*.pdf"));
        let (first, second) = (path("B.MD"), path("a [1].md"));
        let expanded = |words: &[&str]| expand(words.iter().map(OsString::from).collect());
        assert_eq!(
            expanded(&["gistr", &markdown, &none, "-q", &texts]),
            ["gistr", &first, &second, &none, "-q", &texts]
        );
        assert_eq!(expanded(&["gistr", "split", &path("? [1].*")]), ["gistr", "split", &second]);
    }
}
