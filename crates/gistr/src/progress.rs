//! Progress reports for long work, through which the caller can also cancel it.

use std::ops::ControlFlow;
use std::sync::Arc;

/// A part of the work that can take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// A file is being downloaded. Progress is counted in bytes.
    Downloading,
    /// A model is processing its input. Progress is counted in tokens.
    Reading,
    /// A model is generating text. Progress is counted in tokens, and may end before the total.
    Writing,
}

/// A progress report for one [`Stage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The stage that is running.
    pub stage: Stage,
    /// The name of the file or the model.
    pub name: &'a str,
    /// The bytes or tokens that are done so far.
    pub done: u64,
    /// The total number of bytes or tokens, if it is known.
    pub total: Option<u64>,
}

/// The caller's progress callback, shared by everything that a summarizer loads.
#[derive(Clone)]
pub(crate) struct ProgressCallback(Arc<dyn Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync>);

impl ProgressCallback {
    pub fn new(callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }

    /// Adapts the callback to the signature that the model `name` and its downloads take.
    #[cfg_attr(not(feature = "huggingface"), expect(dead_code))]
    pub fn for_model<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Fn(&str, u64, Option<u64>) -> ControlFlow<()> + Sync + 'a {
        move |task, done, total| {
            let (stage, name) = match task {
                "reading" => (Stage::Reading, name),
                "writing" => (Stage::Writing, name),
                file => (Stage::Downloading, file),
            };
            (self.0)(Progress { stage, name, done, total })
        }
    }
}
