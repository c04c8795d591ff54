//! The crate's error type.

/// Why an operation failed: its operands' shapes do not fit, or the device failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// The result of an operation.
pub type Result<T> = std::result::Result<T, Error>;

#[cfg(feature = "device")]
impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self(error.to_string())
    }
}

macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error(format!($($message)*)))
    };
}
pub(crate) use bail;
