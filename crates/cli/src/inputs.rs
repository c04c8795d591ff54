//! Turns the files, folders, addresses and `-` of a command line into documents.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use gistr::{Document, Source};
use gistr_api::parallel;

use crate::args::RunArgs;
use crate::failure::Failure;
use crate::output::Output;
use crate::terminal;

/// The documents that could be read. The errors of the others have been printed.
pub struct Inputs {
    pub documents: Vec<Document>,
    skipped: usize,
}

impl Inputs {
    /// Fails if there is plainly nothing to read.
    #[cfg(feature = "models")]
    pub fn check_present(paths: &[PathBuf]) -> Result<(), Failure> {
        let is_absent = |path: &PathBuf| {
            path.as_os_str() != "-"
                && !is_url(&path.to_string_lossy())
                && path.try_exists().is_ok_and(|exists| !exists)
        };
        match paths {
            [first, ..] if paths.iter().all(is_absent) => {
                Err(Failure::Failed(format!("{}: no such file or folder", first.display())))
            }
            _ => refuse_a_terminal(paths),
        }
    }

    /// Reads `paths` in parallel, or standard input if there are none. An unreadable input is reported and skipped.
    pub fn read(
        paths: &[PathBuf],
        read: impl Fn(Source) -> Result<Document, gistr::Error> + Sync,
        output: &Output,
        run: &RunArgs,
    ) -> Result<Self, Failure> {
        refuse_a_terminal(paths)?;
        let mut sources = Vec::new();
        for path in paths {
            let before = sources.len();
            add_sources(path, output.path(), &mut sources);
            if sources.len() == before {
                terminal::warn(
                    run.quiet,
                    format_args!("{} has no files, hidden and ignored ones aside", path.display()),
                );
            }
        }
        sources.extend(paths.is_empty().then(|| Ok(Source::stdin())));

        let mut inputs = Self { documents: Vec::new(), skipped: 0 };
        let count = sources.len();
        let bar = terminal::progress_bar(run.quiet || count < 2, Some(count as u64));
        let threads = if count > 1 { parallel::thread_count(run.threads).min(count) } else { 1 };
        let read = |source: Result<Source, String>| read(source?).map_err(|error| error.to_string());
        let Ok(()) = parallel::map_in_order(threads, sources.into_iter(), read, |read| {
            bar.inc(1);
            match read {
                Ok(document) => inputs.documents.push(document),
                Err(cause) => {
                    inputs.skipped += 1;
                    bar.suspend(|| terminal::say(if count > 1 { format!("skipped {cause}") } else { cause }));
                }
            }
            Ok::<_, Infallible>(())
        });
        bar.finish_and_clear();
        if inputs.documents.is_empty() {
            inputs.outcome()?
        }
        Ok(inputs)
    }

    /// Prints the warnings from reading the documents.
    pub fn print_warnings(&self, run: &RunArgs) {
        self.documents
            .iter()
            .flat_map(Document::warnings)
            .for_each(|warning| terminal::warn(run.quiet, warning));
    }

    /// Fails if an input was skipped. Call it after the output is written.
    pub fn outcome(&self) -> Result<(), Failure> {
        if self.skipped > 0 { Err(Failure::Reported) } else { Ok(()) }
    }
}

fn refuse_a_terminal(paths: &[PathBuf]) -> Result<(), Failure> {
    if paths.is_empty() && std::io::stdin().is_terminal() {
        return Err(Failure::Usage(
            "no input; name a file or folder, pipe text in, or see `gistr --help`".to_owned(),
        ));
    }
    Ok(())
}

fn is_url(name: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| name.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

fn add_sources(path: &Path, output: Option<&Path>, sources: &mut Vec<Result<Source, String>>) {
    let name = path.to_string_lossy();
    if name == "-" {
        sources.push(Ok(Source::stdin()));
    } else if is_url(&name) {
        sources.push(Ok(Source::url(name)));
    } else if path.is_dir() {
        let is_output = |file: &PathBuf| {
            output.is_some_and(|output| {
                output.is_file() && same_file::is_same_file(file, output).unwrap_or(false)
            })
        };
        let files = gistr_corpus::files_under(path).filter(|file| !file.as_ref().is_ok_and(is_output));
        sources.extend(files.map(|file| file.map(Source::file).map_err(|error| error.to_string())));
    } else {
        sources.push(Ok(Source::file(path)));
    }
}
