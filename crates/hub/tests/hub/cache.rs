//! Tests the cache's layout, and that all files come from one commit.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use gistr_hub::{Error, Repository, Settings};

use crate::mock::*;

#[test]
fn a_file_is_laid_out_as_python_does_and_fetched_once() {
    let hub = MockHub::new(Reply::file);
    let path = hub.repository().get("pool/weights", &no_progress).unwrap();
    assert_eq!(path, hub.cached(&format!("snapshots/{COMMIT}/pool/weights")));
    #[cfg(unix)]
    assert_eq!(fs::read_link(&path).unwrap().to_str().unwrap(), format!("../../../blobs/{}", etag()));
    assert_eq!(fs::read_to_string(hub.cached("refs/main")).unwrap(), COMMIT);
    assert!(hub.cached(&format!("../.locks/models--harbour--words/{}.lock", etag())).is_file());
    assert!(hub.fetches("pool/weights").unwrap() && !hub.partial().exists());
    let requests: Vec<_> =
        hub.requests().into_iter().map(|request| (request.is_head, request.path)).collect();
    assert_eq!(requests, [true, false].map(|head| (head, "/harbour/words/resolve/main/pool/weights".into())));
}

#[test]
fn a_link_whose_blob_was_deleted_is_repaired() {
    let hub = MockHub::new(Reply::file);
    hub.fetches("weights").unwrap();
    fs::remove_dir_all(hub.cached("blobs")).unwrap();
    assert!(hub.fetches("weights").unwrap());
}

#[test]
fn offline_mode_uses_only_the_cache() {
    let hub = MockHub::new(Reply::file);
    let offline = hub.repository_with(|settings| settings.offline = true);
    assert!(matches!(offline.get("weights", &no_progress), Err(Error::Offline { .. })));
    assert_eq!(offline.get_optional("weights", &no_progress).unwrap(), None);
    assert!(hub.requests().is_empty() && !hub.settings().cache_dir.exists());
    let path = hub.repository().get("weights", &no_progress).unwrap();
    assert_eq!(offline.get("weights", &no_progress).unwrap(), path);
}

#[test]
fn a_cache_with_plain_files_is_read_without_a_write() {
    let hub = MockHub::new(|_| Reply::status(500));
    for (path, bytes) in [("refs/main".into(), COMMIT.into()), (format!("snapshots/{COMMIT}/w"), weights())] {
        fs::create_dir_all(hub.cached(&path).parent().unwrap()).unwrap();
        fs::write(hub.cached(&path), bytes).unwrap();
    }
    assert!(hub.fetches("w").unwrap());
    assert_eq!([".", ".."].map(|folder| fs::read_dir(hub.cached(folder)).unwrap().count()), [2, 1]);
}

#[test]
fn entry_not_found_is_cached() {
    let hub = MockHub::new(|_| {
        Reply::status(404).with("x-error-code", "EntryNotFound").with("x-repo-commit", COMMIT)
    });
    assert_eq!(hub.repository().get_optional("a/b", &no_progress).unwrap(), None);
    assert!(hub.cached(&format!(".no_exist/{COMMIT}/a/b")).is_file());
    assert!(matches!(hub.fetches("a/b"), Err(Error::NotFound { .. })));
    assert_eq!(hub.requests().len(), 1);
}

#[test]
fn a_403_or_404_without_an_error_code_counts_as_missing_but_is_not_cached() {
    for status in [403, 404] {
        let hub = MockHub::new(move |_| Reply::status(status).with("x-repo-commit", COMMIT));
        assert_eq!(hub.repository().get_optional("a", &no_progress).unwrap(), None);
        assert!(matches!(hub.fetches("a"), Err(Error::NotFound { .. })));
        assert!(!hub.settings().cache_dir.exists());
    }
}

#[test]
fn a_private_or_gated_repository_or_a_server_error_is_not_a_missing_file() {
    let error = |status, code: &'static str| {
        let hub = MockHub::new(move |_| Reply::status(status).with("x-error-code", code));
        hub.repository().get_optional("a", &no_progress).unwrap_err()
    };
    assert!(matches!(error(401, "RepoNotFound"), Error::NotFound { .. }));
    assert!(matches!(error(403, "GatedRepo"), Error::Gated { .. }));
    assert!(matches!(error(503, "Busy"), Error::Network { .. }));
}

/// Returns a mock Hub whose `main` moves to a newer commit after `requests` requests.
fn moving_hub(requests: usize, serves_commits: bool) -> MockHub {
    let seen = AtomicUsize::new(0);
    MockHub::new(move |request| {
        let has_moved = seen.fetch_add(1, Ordering::Relaxed) >= requests;
        match request.path.contains("/main/") {
            true if has_moved => Reply::file(request).with("x-repo-commit", NEWER_COMMIT),
            false if !serves_commits => Reply::status(404),
            _ => Reply::file(request),
        }
    })
}

#[test]
fn files_come_from_the_first_commit_after_main_moves_on() {
    let hub = moving_hub(1, true);
    assert!(hub.fetches("a").unwrap());
    assert_eq!(hub.requests().last().unwrap().path, format!("/harbour/words/resolve/{COMMIT}/a"));
    assert_eq!(
        hub.repository().get("b", &no_progress).unwrap(),
        hub.cached(&format!("snapshots/{COMMIT}/b"))
    );
}

#[test]
fn a_main_only_mirror_fails_once_main_moves_and_deleting_the_ref_recovers() {
    let hub = moving_hub(4, false);
    assert!(hub.fetches("a").unwrap() && hub.fetches("b").unwrap());
    let Err(Error::RevisionChanged { ref_path, .. }) = hub.fetches("c") else { panic!("commits were mixed") };
    fs::remove_file(ref_path).unwrap();
    let path = hub.repository().get("c", &no_progress).unwrap();
    assert_eq!(path, hub.cached(&format!("snapshots/{NEWER_COMMIT}/c")));
    assert_eq!(hub.offsets(), [0], "the unchanged blob is reused");
}

#[test]
#[ignore = "needs the network"]
fn downloads_a_small_real_file() {
    let scratch = tempfile::tempdir().unwrap();
    let mut settings = Settings::from_env().unwrap();
    settings.cache_dir = scratch.path().to_owned();
    let model = Repository::with_settings("sentence-transformers/all-MiniLM-L6-v2", settings).unwrap();
    let path = model.get("1_Pooling/config.json", &no_progress).unwrap();
    assert!(fs::read_to_string(path).unwrap().contains("pooling_mode_mean_tokens"));
    assert_eq!(model.get_optional("generation_config.json", &no_progress).unwrap(), None);
}

#[test]
fn a_revision_is_asked_for_and_recorded_under_its_own_name() {
    for (revision, in_url) in [("v1.0", "v1.0"), ("refs/pr/3", "refs%2Fpr%2F3"), (COMMIT, COMMIT)] {
        let hub = MockHub::new(Reply::file);
        let get = |offline| {
            let mut settings = hub.settings();
            settings.offline = offline;
            Repository::with_settings(&format!("harbour/words@{revision}"), settings)
                .unwrap()
                .get("w", &no_progress)
        };
        assert_eq!(get(false).unwrap(), hub.cached(&format!("snapshots/{COMMIT}/w")));
        assert!(get(true).is_ok() && !hub.cached("refs/main").exists());
        assert!(
            hub.requests().iter().all(|request| request.path == format!("/harbour/words/resolve/{in_url}/w"))
        );
    }
}

#[test]
fn another_commit_never_stands_in_for_a_missing_revision() {
    let hub = MockHub::new(|request| match request.path.contains("/main/") {
        true => Reply::file(request),
        false => Reply::status(404).with("x-error-code", "RevisionNotFound"),
    });
    for revision in ["v9", &"9".repeat(40)] {
        let repository =
            Repository::with_settings(&format!("harbour/words@{revision}"), hub.settings()).unwrap();
        let error = repository.get("w", &no_progress).unwrap_err();
        assert!(error.to_string().contains(&format!("no revision {revision}")), "{error}");
    }
}
