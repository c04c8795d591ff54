//! Validates the names that become paths in the cache, so that none can escape it.

/// Splits `owner/model@revision`. Without a revision it is `main`.
pub(crate) fn split_revision(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}

/// Returns whether `name` has the form `model` or `owner/model`, with or without `@revision`, and does not look like a
/// JSON file's path.
pub fn is_repo_id(name: &str) -> bool {
    let (name, revision) = split_revision(name);
    let is_valid_segment = |segment: &str| {
        segment.starts_with(|c: char| c.is_ascii_alphanumeric())
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    // `a--b` would share a cache folder with `a/b`.
    name.split('/').count() <= 2
        && name.split('/').all(is_valid_segment)
        && !name.contains("--")
        && revision.split('/').all(is_valid_segment)
        && ![name, revision].iter().any(|part| part.ends_with(".json"))
}

/// Returns whether `file` is a relative path that stays inside the repository on every platform.
pub(crate) fn is_safe_path(file: &str) -> bool {
    // Windows treats `\` and `:` as path syntax, and drops trailing dots and spaces from a name.
    !file.contains(|c: char| c.is_control() || c == '\\' || c == ':')
        && file.split('/').all(|segment| !segment.trim_end_matches(['.', ' ']).is_empty())
}

pub(crate) fn is_commit(commit: &str) -> bool {
    (1..=64).contains(&commit.len()) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn is_full_commit(revision: &str) -> bool {
    revision.len() == 40 && is_commit(revision)
}

/// Strips an etag's quotes and weak prefix (`W/`). Returns `None` if the rest is not a safe file name.
pub(crate) fn blob_name(etag: &str) -> Option<&str> {
    let name = etag.trim_start_matches("W/").trim_matches('"');
    let is_safe = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_safe && (1..=128).contains(&name.len())).then_some(name)
}

pub(crate) fn is_sha256(etag: &str) -> bool {
    etag.len() == 64 && etag.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repo_id_is_distinguished_from_a_path() {
        for id in ["gpt2", "Qwen/Qwen2.5-0.5B", "a_b/c", "a/b@v1.2", "a@refs/pr/3"] {
            assert!(is_repo_id(id), "{id}");
        }
        for other in [
            "",
            "a@",
            "a@../b",
            "a@b@c",
            "/a",
            "a/",
            "./a",
            "../a",
            "a/b/c",
            "a/tokenizer.json",
            "a b",
            "a--b",
            "C:\\a",
        ] {
            assert!(!is_repo_id(other), "{other}");
        }
    }

    #[test]
    fn an_etag_loses_its_quotes_and_weak_prefix() {
        assert_eq!(["\"ab-1\"", "W/\"ab-1\"", "ab-1"].map(blob_name), [Some("ab-1"); 3]);
    }
}
