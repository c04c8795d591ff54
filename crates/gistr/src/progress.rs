//! News of long work, and the way to stop it.

use std::ops::ControlFlow;
use std::sync::Arc;

/// A part of the work that can take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// A file is being downloaded. It is counted in bytes.
    Downloading,
    /// A model is reading. It is counted in tokens.
    Reading,
    /// A model is writing. It is counted in tokens, and may end before the total.
    Writing,
}

/// How far a stage is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done.
    pub stage: Stage,
    /// The name of the file or the model.
    pub name: &'a str,
    /// How much is done.
    pub done: u64,
    /// How much there is, if that is known.
    pub total: Option<u64>,
}

/// The caller's callback.
#[derive(Clone)]
pub(crate) struct Listener(Arc<dyn Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync>);

impl Listener {
    pub fn new(callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }

    /// A callback in the form that downloads and the model `name` take.
    #[cfg_attr(not(feature = "huggingface"), expect(dead_code))]
    pub fn about<'a>(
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
