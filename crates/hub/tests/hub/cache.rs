//! What is kept, where, and at which commit.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use gistr_hub::{Error, Repository, Settings};

use crate::mock::*;

#[test]
fn a_file_is_laid_out_as_python_does_and_fetched_once() {
    let hub = Hub::new(Reply::file);
    let path = hub.repository().get("pool/weights", &go_on).unwrap();
    assert_eq!(path, hub.cached(&format!("snapshots/{COMMIT}/pool/weights")));
    #[cfg(unix)]
    assert_eq!(fs::read_link(&path).unwrap().to_str().unwrap(), format!("../../../blobs/{}", etag()));
    assert_eq!(fs::read_to_string(hub.cached("refs/main")).unwrap(), COMMIT);
    assert!(hub.cached(&format!("../.locks/models--harbour--words/{}.lock", etag())).is_file());
    assert!(hub.fetches("pool/weights").unwrap() && !hub.part().exists());
    let asked: Vec<_> = hub.requests().into_iter().map(|request| (request.is_head, request.path)).collect();
    assert_eq!(asked, [true, false].map(|head| (head, "/harbour/words/resolve/main/pool/weights".into())));
}

#[test]
fn a_link_whose_blob_was_deleted_is_mended() {
    let hub = Hub::new(Reply::file);
    hub.fetches("weights").unwrap();
    fs::remove_dir_all(hub.cached("blobs")).unwrap();
    assert!(hub.fetches("weights").unwrap());
}

#[test]
fn offline_only_the_cache_answers() {
    let hub = Hub::new(Reply::file);
    let offline = hub.repository_with(|settings| settings.offline = true);
    assert!(matches!(offline.get("weights", &go_on), Err(Error::Offline { .. })));
    assert_eq!(offline.get_optional("weights", &go_on).unwrap(), None);
    assert!(hub.requests().is_empty() && !hub.settings().cache.exists());
    let path = hub.repository().get("weights", &go_on).unwrap();
    assert_eq!(offline.get("weights", &go_on).unwrap(), path);
}

#[test]
fn a_cache_with_plain_files_is_read_without_a_write() {
    let hub = Hub::new(|_| Reply::status(500));
    for (path, bytes) in [("refs/main".into(), COMMIT.into()), (format!("snapshots/{COMMIT}/w"), weights())] {
        fs::create_dir_all(hub.cached(&path).parent().unwrap()).unwrap();
        fs::write(hub.cached(&path), bytes).unwrap();
    }
    assert!(hub.fetches("w").unwrap());
    assert_eq!([".", ".."].map(|folder| fs::read_dir(hub.cached(folder)).unwrap().count()), [2, 1]);
}

#[test]
fn an_absence_that_the_hub_vouches_for_is_remembered() {
    let hub =
        Hub::new(|_| Reply::status(404).with("x-error-code", "EntryNotFound").with("x-repo-commit", COMMIT));
    assert_eq!(hub.repository().get_optional("a/b", &go_on).unwrap(), None);
    assert!(hub.cached(&format!(".no_exist/{COMMIT}/a/b")).is_file());
    assert!(matches!(hub.fetches("a/b"), Err(Error::NotFound { .. })));
    assert_eq!(hub.requests().len(), 1);
}

#[test]
fn a_bare_refusal_is_an_absence_that_is_not_remembered() {
    for status in [403, 404] {
        let hub = Hub::new(move |_| Reply::status(status).with("x-repo-commit", COMMIT));
        assert_eq!(hub.repository().get_optional("a", &go_on).unwrap(), None);
        assert!(matches!(hub.fetches("a"), Err(Error::NotFound { .. })));
        assert!(!hub.settings().cache.exists());
    }
}

#[test]
fn a_closed_repository_or_a_failing_server_is_not_an_absence() {
    let error = |status, code: &'static str| {
        let hub = Hub::new(move |_| Reply::status(status).with("x-error-code", code));
        hub.repository().get_optional("a", &go_on).unwrap_err()
    };
    assert!(matches!(error(401, "RepoNotFound"), Error::NotFound { .. }));
    assert!(matches!(error(403, "GatedRepo"), Error::Gated { .. }));
    assert!(matches!(error(503, "Busy"), Error::Network { .. }));
}

/// A Hub whose `main` moves on after `requests` requests.
fn moving_hub(requests: usize, serves_commits: bool) -> Hub {
    let seen = AtomicUsize::new(0);
    Hub::new(move |request| {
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
    assert_eq!(hub.repository().get("b", &go_on).unwrap(), hub.cached(&format!("snapshots/{COMMIT}/b")));
}

#[test]
fn a_mirror_of_main_serves_until_it_moves_on_and_the_remedy_works() {
    let hub = moving_hub(4, false);
    assert!(hub.fetches("a").unwrap() && hub.fetches("b").unwrap());
    let Err(Error::Moved { reference, .. }) = hub.fetches("c") else { panic!("commits were mixed") };
    fs::remove_file(reference).unwrap();
    let path = hub.repository().get("c", &go_on).unwrap();
    assert_eq!(path, hub.cached(&format!("snapshots/{NEWER_COMMIT}/c")));
    assert_eq!(hub.offsets(), [0], "the unchanged blob is reused");
}

#[test]
#[ignore = "needs the network"]
fn downloads_a_small_real_file() {
    let scratch = tempfile::tempdir().unwrap();
    let mut settings = Settings::from_environment().unwrap();
    settings.cache = scratch.path().to_owned();
    let model = Repository::with_settings("sentence-transformers/all-MiniLM-L6-v2", settings).unwrap();
    let path = model.get("1_Pooling/config.json", &go_on).unwrap();
    assert!(fs::read_to_string(path).unwrap().contains("pooling_mode_mean_tokens"));
    assert_eq!(model.get_optional("generation_config.json", &go_on).unwrap(), None);
}
