//! Files from the Hugging Face Hub, kept in the cache that its Python library uses.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use ureq::ResponseExt;
use ureq::config::RedirectAuthHeaders;

const LARGEST_FILE: u64 = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Whether `name` has the form `model` or `owner/model`, and is not a file's.
pub(crate) fn is_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split('/').count() <= 2 && name.split('/').all(is_part) && !name.ends_with(".json")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn cache() -> Result<PathBuf, String> {
    let under = |name: &str, rest: &str| variable(name).map(|base| Path::new(&base).join(rest));
    (variable("HF_HUB_CACHE").map(PathBuf::from))
        .or_else(|| under("HF_HOME", "hub"))
        .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| env::home_dir().map(|home| home.join(".cache/huggingface/hub")))
        .ok_or_else(|| "there is no home folder to keep it in; set HF_HOME".to_owned())
}

/// The path of `file` of model `id`, downloaded unless the cache has it.
pub(crate) fn fetch(id: &str, file: &str) -> Result<PathBuf, String> {
    let repository = cache()?.join(format!("models--{}", id.replace('/', "--")));
    let in_snapshot = |commit: &str| repository.join("snapshots").join(commit.trim()).join(file);
    let head = repository.join("refs/main");
    if let Some(cached) =
        fs::read_to_string(&head).ok().map(|commit| in_snapshot(&commit)).filter(|path| path.is_file())
    {
        return Ok(cached);
    }
    if variable("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
    {
        return Err(
            "it is not in the cache, and HF_HUB_OFFLINE is set; unset that, or give a path".to_owned()
        );
    }
    let (commit, bytes) = download(id, file)?;
    let path = in_snapshot(&commit);
    let stored = write_whole(&path, &bytes).and_then(|()| write_whole(&head, commit.as_bytes()));
    stored.map_err(|error| {
        format!(
            "cannot write to {}: {error}; set HF_HOME to a folder that you can write to",
            repository.display()
        )
    })?;
    Ok(path)
}

/// The commit that `main` is at, and the file's bytes.
fn download(id: &str, file: &str) -> Result<(String, Vec<u8>), String> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let endpoint = endpoint.trim_end_matches('/');
    let get = |revision: &str, redirects: u32| {
        let config = gistr_formats::http_config(TIME_LIMIT)
            .max_redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        let mut request =
            config.build().new_agent().get(format!("{endpoint}/{id}/resolve/{revision}/{file}"));
        if let Some(token) = variable("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        request.call().map_err(|error| match error {
            ureq::Error::StatusCode(401 | 403 | 404) => {
                format!("it is no file here, and {endpoint} has no public model of that name with a {file}; check the name, or set HF_TOKEN")
            }
            error => format!("cannot download it from {endpoint}: {error}; check the connection, or give a path"),
        })
    };
    // Only the first answer names the commit; the file itself may be a redirect away.
    let first = get("main", 0)?;
    let commit_of = |response: &ureq::http::Response<ureq::Body>| {
        let header = response.headers().get("x-repo-commit")?.to_str().ok()?;
        (!header.is_empty() && header.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| header.to_owned())
    };
    let commit = commit_of(&first);
    let mut response = if first.status().is_redirection() { get("main", 10)? } else { first };
    let commit = commit.or_else(|| commit_of(&response)).unwrap_or_else(|| "main".to_owned());
    let host = response.get_uri().host().unwrap_or_default().to_owned();
    let bytes = response.body_mut().with_config().limit(LARGEST_FILE).read_to_vec();
    Ok((commit, bytes.map_err(|error| format!("the download from {host} broke off: {error}; try again"))?))
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    let staged = staging.path().join("file");
    fs::write(&staged, bytes)?;
    fs::rename(staged, path)
}
