//! Turns the files, folders, addresses and `-` of a command line into documents.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use gistr::{Document, Options, Source, Warning};
use gistr_api::parallel;

use crate::args::RunArgs;
use crate::failure::Failure;
use crate::output::Output;
use crate::terminal;

/// The documents that could be read. The errors of the others have been printed.
pub struct Inputs {
    pub documents: Vec<Document>,
    has_failed: bool,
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
        options: &Options,
        output: &Output,
        run: &RunArgs,
    ) -> Result<Self, Failure> {
        refuse_a_terminal(paths)?;
        output.refuse_inputs(options.idf.as_slice())?;
        output.refuse_inputs(Vec::from_iter(paths.is_empty().then(|| "-".into())).as_slice())?;
        let mut sources = Vec::new();
        for path in paths {
            let before = sources.len();
            add_sources(path, &mut sources);
            if sources.len() == before {
                terminal::warn(
                    run.quiet,
                    format_args!("{} has no files, hidden and ignored ones aside", path.display()),
                );
            }
        }
        sources.extend(paths.is_empty().then(|| Ok(Source::stdin())));

        let (mut documents, mut errors, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
        let count = sources.len();
        let bar = terminal::progress_bar(run.quiet || count < 2, Some(count as u64));
        let threads = if count > 1 { parallel::thread_count(run.threads).min(count) } else { 1 };
        let Ok(()) = parallel::map_in_order(
            threads,
            sources.into_iter(),
            |source| source.map(&read),
            |read| {
                bar.inc(1);
                match read {
                    Ok(Ok(document)) => documents.push(document),
                    Ok(Err(error)) => errors.push(error),
                    Err(cause) => unlisted.push(format!("skipped {cause}")),
                }
                Ok::<_, Infallible>(())
            },
        );
        bar.finish_and_clear();
        let causes = match count {
            1 => Vec::from_iter(errors.iter().map(ToString::to_string)),
            _ => Warning::for_skipped(errors).iter().map(ToString::to_string).collect(),
        };
        let has_failed =
            causes.len() + unlisted.len() > 0 && (!options.skip_unreadable || documents.is_empty());
        for cause in unlisted.into_iter().chain(causes) {
            if has_failed { terminal::say(cause) } else { terminal::warn(run.quiet, cause) }
        }
        let inputs = Self { documents, has_failed };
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
        if self.has_failed { Err(Failure::Reported) } else { Ok(()) }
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

pub fn is_url(name: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| name.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

fn add_sources(path: &Path, sources: &mut Vec<Result<Source, String>>) {
    let name = path.to_string_lossy();
    if name == "-" {
        sources.push(Ok(Source::stdin()));
    } else if is_url(&name) {
        sources.push(Ok(Source::url(name)));
    } else if path.is_dir() {
        let files = gistr_corpus::files_under(path);
        sources.extend(files.map(|file| file.map(Source::file).map_err(|error| error.to_string())));
    } else {
        sources.push(Ok(Source::file(path)));
    }
}
