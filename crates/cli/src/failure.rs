//! The ways that a command ends badly, by exit code.

use gistr_api::{Fault, Kind};

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// Exit 2.
    Usage(String),
    /// Exit 1.
    Failed(String),
    /// Exit 1, with the causes already told.
    Reported,
    /// Exit 0: whoever read the output has had enough.
    ClosedPipe,
    /// By a signal, with the work saved.
    #[cfg(feature = "train")]
    Stopped(String),
}

#[cfg(feature = "train")]
impl Failure {
    /// The exit code that a shell gives for Ctrl-C.
    pub const STOPPED: u8 = 130;
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        if fault.kind == Kind::Usage { Self::Usage(fault.message) } else { Self::Failed(fault.message) }
    }
}

impl From<gistr::Error> for Failure {
    fn from(error: gistr::Error) -> Self {
        Fault::from(error).into()
    }
}

impl From<gistr_corpus::Error> for Failure {
    fn from(error: gistr_corpus::Error) -> Self {
        if error.is_broken_pipe() {
            Self::ClosedPipe
        } else if error.is_usage() {
            Self::Usage(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}
