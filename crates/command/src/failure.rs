//! The errors that end a command, and their exit codes.

use gistr_api::{ApiError, Kind};

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// The command line is wrong. Exits with 2.
    Usage(String),
    /// An input or the work failed. Exits with 1.
    Failed(String),
    /// Some inputs failed, and their errors are already printed. Exits with 1.
    Reported,
    /// The reader of the output closed the pipe. Exits with 0.
    ClosedPipe,
    /// A signal interrupted training, and a checkpoint is saved. Exits with [`Self::STOPPED`].
    #[cfg(feature = "train")]
    Stopped(String),
}

#[cfg(feature = "train")]
impl Failure {
    /// The exit code that a shell gives for Ctrl-C.
    pub const STOPPED: u8 = 130;
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        if error.kind == Kind::Usage {
            Self::Usage(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

impl From<gistr::Error> for Failure {
    fn from(error: gistr::Error) -> Self {
        ApiError::from(error).into()
    }
}

impl From<gistr_corpus::Error> for Failure {
    fn from(error: gistr_corpus::Error) -> Self {
        if error.is_broken_pipe() { Self::ClosedPipe } else { ApiError::from(error).into() }
    }
}
