//! Asks the Hub whether a file exists, and what it is, without fetching it.

use ureq::http::Method;

use crate::client::{Answer, Client};
use crate::{Error, names};

pub(crate) const MAIN: &str = "main";

/// A file on the server.
pub(crate) struct Remote {
    /// What the server answered to: the commit, or `main`.
    pub(crate) revision: String,
    pub(crate) commit: String,
    pub(crate) etag: String,
    pub(crate) size: Option<u64>,
}

pub(crate) enum Location {
    Found(Remote),
    /// The Hub says that this commit has no such file, which stays true.
    AbsentFrom(String),
    /// Refused without a reason, as by a mirror that holds only some of a model's files.
    Unavailable,
}

/// Looks at the `pinned` commit, else at `main`. The caller checks which commit answered.
pub(crate) fn locate(client: &Client<'_>, pinned: Option<&str>) -> Result<Location, Error> {
    match pinned.map(|commit| locate_with_retries(client, commit)) {
        // A mirror may know no revision but `main`.
        None | Some(Ok(Location::Unavailable) | Err(Error::BadAnswer { .. })) => {
            locate_with_retries(client, MAIN)
        }
        Some(location) => location,
    }
}

fn locate_with_retries(client: &Client<'_>, revision: &str) -> Result<Location, Error> {
    let mut retries = 0;
    loop {
        match client.request(Method::HEAD, revision, 0).and_then(|answer| read(client, revision, &answer)) {
            Ok(location) => return Ok(location),
            Err(error) => client.pause_to_retry(error, &mut retries)?,
        }
    }
}

fn read(client: &Client<'_>, revision: &str, answer: &Answer) -> Result<Location, Error> {
    let commit = answer.earliest_header("x-repo-commit").filter(|commit| names::is_commit(commit));
    let commit = commit.map(str::to_owned);
    match (answer.status(), answer.header("x-error-code")) {
        (200 | 300..=399, _) => {
            let commit = commit.ok_or_else(|| client.bad_answer("the answer names no valid commit"))?;
            // The linked headers are the file's; the plain ones may be a storage server's own.
            let linked_or = |linked, plain| answer.earliest_header(linked).or_else(|| answer.header(plain));
            let etag = linked_or("x-linked-etag", "etag").and_then(names::blob_name);
            let etag = etag.ok_or_else(|| client.bad_answer("the answer has no valid etag"))?.to_owned();
            let size = linked_or("x-linked-size", "content-length").and_then(|size| size.parse().ok());
            Ok(Location::Found(Remote { revision: revision.to_owned(), commit, etag, size }))
        }
        // A storage server's refusal says nothing about the repository.
        _ if !answer.is_from_endpoint => Err(client.unexpected_status(answer)),
        (_, Some("GatedRepo")) => Err(Error::Gated { host: client.host() }),
        (401, _) | (_, Some("RepoNotFound")) => {
            Err(Error::NotFound { host: client.host(), file: client.file.to_owned() })
        }
        (404, Some("EntryNotFound")) => Ok(commit.map_or(Location::Unavailable, Location::AbsentFrom)),
        (403 | 404, _) => Ok(Location::Unavailable),
        _ => Err(client.unexpected_status(answer)),
    }
}
