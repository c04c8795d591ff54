//! Asks the Hub whether a file exists and for its metadata, without downloading it.

use ureq::http::Method;

use crate::client::{Client, HubResponse};
use crate::{Error, names};

const MAIN: &str = "main";

/// The metadata of a file on the server.
pub(crate) struct FileMetadata {
    /// The revision that the server accepted: a commit, a branch or a tag.
    pub(crate) revision: String,
    pub(crate) commit: String,
    pub(crate) etag: String,
    pub(crate) size: Option<u64>,
}

pub(crate) enum Lookup {
    Found(FileMetadata),
    /// The Hub says that this commit has no such file. Commits are immutable, so this can be cached.
    MissingAt(String),
    /// The server refused without a reason, as a mirror does if it has only some of a model's files.
    Unavailable,
}

/// Looks the file up at the `pinned` commit, falling back to the `revision` that was asked for. The caller must check
/// which commit the result is for.
pub(crate) fn fetch_metadata(
    client: &Client<'_>,
    pinned: Option<&str>,
    revision: &str,
) -> Result<Lookup, Error> {
    match pinned.map(|commit| head_with_retries(client, commit)) {
        // A mirror may serve files only by a branch's name.
        None | Some(Ok(Lookup::Unavailable) | Err(Error::BadResponse { .. } | Error::NoRevision { .. })) => {
            head_with_retries(client, if names::is_full_commit(revision) { MAIN } else { revision })
        }
        Some(lookup) => lookup,
    }
}

fn head_with_retries(client: &Client<'_>, revision: &str) -> Result<Lookup, Error> {
    let mut retries = 0;
    loop {
        match client
            .request(Method::HEAD, revision, 0)
            .and_then(|response| parse_response(client, revision, &response))
        {
            Ok(lookup) => return Ok(lookup),
            Err(error) => client.backoff(error, &mut retries)?,
        }
    }
}

fn parse_response(client: &Client<'_>, revision: &str, response: &HubResponse) -> Result<Lookup, Error> {
    let commit = response.earliest_header("x-repo-commit").filter(|commit| names::is_commit(commit));
    let commit = commit.map(str::to_owned);
    match (response.status(), response.header("x-error-code")) {
        (200 | 300..=399, _) => {
            let commit = commit.ok_or_else(|| client.bad_response("the answer names no valid commit"))?;
            // The `x-linked-` headers describe the file. The standard ones may be a storage server's own.
            let linked_or =
                |linked, standard| response.earliest_header(linked).or_else(|| response.header(standard));
            let etag = linked_or("x-linked-etag", "etag").and_then(names::blob_name);
            let etag = etag.ok_or_else(|| client.bad_response("the answer has no valid etag"))?.to_owned();
            let size = linked_or("x-linked-size", "content-length").and_then(|size| size.parse().ok());
            Ok(Lookup::Found(FileMetadata { revision: revision.to_owned(), commit, etag, size }))
        }
        // A storage server's refusal says nothing about the repository.
        _ if !response.is_from_endpoint => Err(client.unexpected_status(response)),
        (_, Some("GatedRepo")) => Err(Error::Gated { host: client.host() }),
        // With a valid token, a model that is missing or private is a 404.
        (401, _) if client.has_token() => Err(Error::TokenRefused { host: client.host() }),
        (401, _) | (_, Some("RepoNotFound")) => {
            Err(Error::NotFound { host: client.host(), file: client.file.to_owned() })
        }
        (404, Some("RevisionNotFound")) => {
            Err(Error::NoRevision { host: client.host(), revision: revision.to_owned() })
        }
        (404, Some("EntryNotFound")) => Ok(commit.map_or(Lookup::Unavailable, Lookup::MissingAt)),
        // A mirror may answer 403 for a file that it lacks, but gives no reason.
        (403, _) if client.has_token() && response.header("x-error-message").is_some() => {
            Err(Error::TokenLacksPermission { host: client.host() })
        }
        (403 | 404, _) => Ok(Lookup::Unavailable),
        _ => Err(client.unexpected_status(response)),
    }
}
