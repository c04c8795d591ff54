//! Settings for a single call.

use crate::Budget;

/// The settings of a single call. A field that is set overrides the [`Options`](crate::Options).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// A question or some keywords. Methods that use a query prefer the text that is relevant to it.
    pub query: Option<String>,
    /// The title or topic of the text, which some methods use to judge relevance.
    pub title: Option<String>,
    /// Reference summaries. Only `oracle` and `cheating` see them.
    pub references: Vec<String>,
    /// The budget of this summary. It replaces all the limits of the options, and is not added to them.
    pub budget: Option<Budget>,
}

impl Request {
    /// Sets [`Self::query`].
    #[must_use]
    pub fn with_query(self, query: impl Into<String>) -> Self {
        Self { query: Some(query.into()), ..self }
    }

    /// Sets [`Self::title`].
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Sets the budget of this summary.
    #[must_use]
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }
}
