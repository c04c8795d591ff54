//! The names that become paths in the cache. None that passes here can lead out of it.

/// Whether `name` has the form `model` or `owner/model`, and is not a file's.
pub fn is_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    // `a--b` would share a cache folder with `a/b`.
    name.split('/').count() <= 2
        && name.split('/').all(is_part)
        && !name.contains("--")
        && !name.ends_with(".json")
}

pub(crate) fn is_file(file: &str) -> bool {
    // Windows reads `\` and `:` as parts of a path, and drops a name's last dots and spaces.
    !file.contains(|c: char| c.is_control() || c == '\\' || c == ':')
        && file.split('/').all(|part| !part.trim_end_matches(['.', ' ']).is_empty())
}

pub(crate) fn is_commit(commit: &str) -> bool {
    (1..=64).contains(&commit.len()) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An etag without its quotes and weakness mark, if it is fit to name a blob.
pub(crate) fn blob_name(etag: &str) -> Option<&str> {
    let name = etag.trim_start_matches("W/").trim_matches('"');
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_plain && (1..=128).contains(&name.len())).then_some(name)
}

pub(crate) fn is_sha256(etag: &str) -> bool {
    etag.len() == 64 && etag.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_told_from_a_path() {
        for id in ["gpt2", "Qwen/Qwen2.5-0.5B", "a_b/c"] {
            assert!(is_id(id), "{id}");
        }
        for other in ["", "/a", "a/", "./a", "../a", "a/b/c", "a/tokenizer.json", "a b", "a--b", "C:\\a"] {
            assert!(!is_id(other), "{other}");
        }
    }

    #[test]
    fn an_etag_loses_its_quotes_and_weakness_mark() {
        assert_eq!(["\"ab-1\"", "W/\"ab-1\"", "ab-1"].map(blob_name), [Some("ab-1"); 3]);
    }
}
