//! The crate's error type. Each message is written to follow the model's name.

use std::io;
use std::path::{Path, PathBuf};

/// Why a file could not be fetched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages show what each field is")]
pub enum Error {
    /// The environment names a proxy that cannot be used.
    #[error(transparent)]
    Proxy(#[from] gistr_http::InvalidProxy),
    /// The progress callback asked to stop.
    #[error("the download was stopped; run again to resume it")]
    Stopped,
    /// The repository or the file is missing or private. The Hub does not say which.
    #[error(
        "{host} has no public model of that name with a {file}; check the name, or set HF_TOKEN if it is private"
    )]
    NotFound { host: String, file: String },
    #[error(
        "{host} has no revision {revision} of it; after the @, give a branch, a tag or a commit that it has"
    )]
    NoRevision { host: String, revision: String },
    #[error("it is gated; accept its terms on its page at {host}, and set HF_TOKEN to that account's token")]
    Gated { host: String },
    #[error(
        "{file} is not in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set; unset that, or give a path"
    )]
    Offline { file: String },
    #[error("that is not a model's id; write it as `owner/model`, or give a path")]
    InvalidId,
    #[error("{file:?} is not a path inside a repository; use a relative one without `..`")]
    InvalidFile { file: String },
    #[error("HF_ENDPOINT is not an http or https address; correct it, or unset it")]
    InvalidEndpoint,
    #[error("the access token has characters that no token has; correct HF_TOKEN, or run `hf auth login`")]
    InvalidToken,
    #[error(
        "{host} refused the access token, which may have expired; renew or unset HF_TOKEN, or run `hf auth login`"
    )]
    TokenRefused { host: String },
    #[error(
        "{host} does not let the access token read it; give the token that permission, or set another in HF_TOKEN"
    )]
    TokenLacksPermission { host: String },
    #[error("there is no home folder to keep it in; set HF_HOME")]
    NoHome,
    /// The connection or the server failed in a way that may be temporary.
    #[error(
        "cannot get {file} from {host}: {cause}; check the connection and run again to resume, \
         or set HF_HUB_OFFLINE=1 to use only what is cached"
    )]
    Network { host: String, file: String, cause: String },
    /// The server's response is not one that the Hub would send.
    #[error("cannot get {file} from {host}: {cause}; check HF_ENDPOINT and any proxy, or give a path")]
    BadResponse { host: String, file: String, cause: String },
    #[error("{file} arrived with the wrong {property} and was discarded; try again, or check HF_ENDPOINT")]
    Corrupt { file: String, property: &'static str },
    /// The file is available only at a different commit from the model's other files.
    #[error(
        "it has changed, and {host} no longer serves {file} of commit {commit}; \
         to use the new version, delete {} if it exists and run again", ref_path.display()
    )]
    RevisionChanged { host: String, file: String, commit: String, ref_path: PathBuf },
    #[error(
        "cannot write to {}: {cause}; free some space, or set HF_HUB_CACHE to a folder that you can write to",
        path.display()
    )]
    Cache { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Cache { path: path.to_owned(), cause }
    }
}
