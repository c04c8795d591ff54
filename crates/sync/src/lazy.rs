//! The standard library's lazy values, initialized under [`fork::delay`].

use std::ops::Deref;

use crate::fork;

/// Like [`std::sync::OnceLock`].
pub struct OnceLock<T>(std::sync::OnceLock<T>);

impl<T> OnceLock<T> {
    /// Makes an empty one.
    pub const fn new() -> Self {
        Self(std::sync::OnceLock::new())
    }

    /// Returns the value, which the first caller's `initialize` makes.
    #[inline]
    pub fn get_or_init(&self, initialize: impl FnOnce() -> T) -> &T {
        self.0.get().unwrap_or_else(|| self.initialize(initialize))
    }

    #[cold]
    fn initialize(&self, initialize: impl FnOnce() -> T) -> &T {
        fork::delay(|| self.0.get_or_init(initialize))
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Like [`std::sync::LazyLock`].
pub struct LazyLock<T> {
    value: OnceLock<T>,
    initialize: fn() -> T,
}

impl<T> LazyLock<T> {
    /// Makes one that calls `initialize` on its first use.
    pub const fn new(initialize: fn() -> T) -> Self {
        Self { value: OnceLock::new(), initialize }
    }
}

impl<T> Deref for LazyLock<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(self.initialize)
    }
}
