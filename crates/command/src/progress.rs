//! A bar for downloads and for a model's work.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use gistr::{Progress, Stage};
use indicatif::{HumanBytes, ProgressBar};

use crate::terminal;

/// A progress bar that shows the current stage, and disappears when the stage ends.
#[derive(Clone)]
pub struct ModelBar {
    quiet: bool,
    shows_work: bool,
    current: Arc<Mutex<Option<(Stage, ProgressBar)>>>,
}

impl ModelBar {
    pub(crate) fn new(quiet: bool) -> Self {
        Self { quiet, shows_work: true, current: Arc::default() }
    }

    /// Makes a bar that shows only downloads, for a caller that reports the rest of its progress itself.
    pub fn for_downloads(quiet: bool) -> Self {
        Self { shows_work: false, ..Self::new(quiet) }
    }

    /// Returns the progress callback to pass to the library. It also stops work that has been cancelled.
    pub fn callback(&self) -> impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + use<> {
        let this = self.clone();
        move |progress| {
            if !this.quiet && (this.shows_work || progress.stage == Stage::Downloading) {
                this.show(progress);
            }
            gistr_api::stop::flow()
        }
    }

    fn show(&self, progress: Progress<'_>) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(stage, bar)| *stage != progress.stage || bar.length() != progress.total);
        let (_, bar) = current.get_or_insert_with(|| {
            let size = progress.total.map(|total| format!(", {}", HumanBytes(total))).unwrap_or_default();
            let message = match progress.stage {
                Stage::Downloading => format!("downloading {}{size}", progress.name),
                Stage::Reading => "reading".to_owned(),
                _ => "writing".to_owned(),
            };
            let bar = terminal::progress_bar(false, progress.total).with_position(progress.done);
            (progress.stage, bar.with_message(gistr_api::escape_controls(&message).into_owned()))
        });
        bar.set_position(progress.done);
        // A bar clears its line when it is dropped.
        current.take_if(|_| progress.total == Some(progress.done));
    }

    /// Runs `print` with the bar out of the way.
    #[cfg(feature = "models")]
    pub(crate) fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &*self.current.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((_, bar)) => bar.suspend(print),
            None => print(),
        }
    }

    pub(crate) fn clear(&self) {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
