//! Cancellation, with the interfaces' error.
//!
//! A model has one progress callback and many callers. The callback runs on the thread that made the call, so that
//! thread holds the flag.

use std::ops::ControlFlow;

use gistr_sync::cancel::Cancelled;
pub use gistr_sync::cancel::{CancelFlag, CancelOnDrop};

use crate::{ApiError, Kind, catch_panic};

impl From<Cancelled> for ApiError {
    fn from(_: Cancelled) -> Self {
        Self::new(Kind::Stopped, "it was stopped")
    }
}

/// Runs `work` under `flag` and [`catch_panic`], unless it is already cancelled.
pub fn run<T, E: From<ApiError>>(flag: &CancelFlag, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_panic(|| flag.run(work).map_err(ApiError::from)?)
}

/// Returns `Break` if this thread's work is cancelled. It is meant for progress callbacks.
pub fn flow() -> ControlFlow<()> {
    if CancelFlag::current().is_set() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// Fails if this thread's work is cancelled. Call it between the steps of long work.
pub fn check() -> Result<(), ApiError> {
    flow().continue_value().ok_or_else(|| Cancelled.into())
}

#[cfg(test)]
mod tests {
    use gistr::{Options, Source, Summarizer, Unit};

    use super::*;

    /// Cancels the work just before it starts, so only a check inside it can stop it.
    fn cancelled<T>(work: impl FnOnce() -> Result<T, gistr::Error>) -> Option<Kind> {
        let guard = CancelOnDrop::default();
        let outcome = run(&guard.flag(), || {
            drop(guard);
            work().map_err(ApiError::from)
        });
        outcome.err().map(|error| error.kind)
    }

    #[test]
    fn reading_stops_in_every_format() {
        let summarizer = Summarizer::new(Options::default()).unwrap();
        let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/tests/fixtures");
        let mut sources =
            Vec::from_iter(gistr_corpus::files_under(fixtures).map(|path| Source::file(path.unwrap())));
        sources.extend(
            ["a.log", "a.py", "a.json", "a.csv"].map(|name| Source::bytes("[1,\n2]\n").with_name(name)),
        );
        sources.retain(|source| summarizer.read(source.clone()).is_ok());
        assert!(sources.len() > 10);
        for source in sources {
            assert_eq!(cancelled(|| summarizer.read(source.clone())), Some(Kind::Stopped), "{source:?}");
        }
    }

    #[test]
    fn selection_stops_and_the_summarizer_still_works() {
        for unit in [Unit::Word, Unit::Sentence, Unit::Paragraph] {
            let summarizer = Summarizer::new(Options::builder().unit(unit).tokens(6).build()).unwrap();
            let documents =
                [summarizer.read(Source::text("The dam held.\n\nThe river fell by noon.")).unwrap()];
            let summarize = || summarizer.summarize_documents(&documents, &Default::default());
            assert_eq!(cancelled(summarize), Some(Kind::Stopped));
            assert!(!summarize().unwrap().text.is_empty());
        }
    }
}
