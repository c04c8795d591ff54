//! Tests that the token is sent only to the endpoint, and that no file is written outside the cache.

use std::fs;

use gistr_hub::{Error, Repository};

use crate::mock::*;

#[test]
fn the_token_follows_a_redirect_only_within_the_endpoint() {
    let storage = MockHub::new(|request| Reply::file(request).with("etag", "f".repeat(64)));
    let stored = format!("{}/blob", storage.endpoint);
    let hub = MockHub::new(move |request| match request.path.as_str() {
        "/renamed" => (Reply::status(302).with("location", &stored))
            .with("x-repo-commit", COMMIT)
            .with("x-linked-etag", etag())
            .with("x-linked-size", SIZE),
        _ => Reply::status(307).with("location", "/renamed"),
    });
    hub.write_partial(&weights()[..1000]);
    let repository = hub.repository_with(|settings| settings.token = Some("sesame".into()));
    assert!(fs::read(repository.get("weights", &no_progress).unwrap()).unwrap() == weights());
    assert!(hub.requests().iter().all(|request| request.authorization.as_deref() == Some("Bearer sesame")));
    let [request] = &storage.requests()[..] else { panic!("{:?}", storage.requests()) };
    assert_eq!((&request.authorization, request.offset), (&None, Some(1000)));
}

#[test]
fn the_token_file_is_used_unless_a_token_is_given() {
    let hub = MockHub::new(|_| Reply::status(404));
    let token_file = hub.scratch.path().join("token");
    fs::write(&token_file, "stored\n").unwrap();
    for (token, expected) in [(None, "Bearer stored"), (Some("given".to_owned()), "Bearer given")] {
        let repository = hub.repository_with(|settings| {
            (settings.token, settings.token_file) = (token, Some(token_file.clone()));
        });
        repository.get_optional("a", &no_progress).unwrap();
        assert_eq!(hub.requests().pop().unwrap().authorization.unwrap(), expected);
    }
}

#[test]
fn no_message_shows_a_token_or_a_password() {
    let hub = MockHub::new(|_| Reply::status(401));
    for token in ["sesame", "sesame\nsesame"] {
        let repository = hub.repository_with(|settings| {
            settings.token = Some(token.into());
            settings.endpoint = hub.endpoint.replace("//", "//user:sesame@");
        });
        let error = repository.get("a", &no_progress).unwrap_err();
        assert!(!format!("{repository:?} {error:?} {error}").contains("sesame"));
    }
}

#[test]
fn an_etag_or_commit_that_is_a_path_is_refused() {
    for header in ["etag", "x-linked-etag", "x-repo-commit"] {
        for value in ["../../../escaped", "\"../x\"", "..", "a\\b", "a.incomplete", "\"\""] {
            let hub = MockHub::new(move |_| {
                Reply::status(200).with("etag", "a").with("x-repo-commit", COMMIT).with(header, value)
            });
            assert!(matches!(hub.fetches("weights"), Err(Error::BadResponse { .. })), "{header}: {value}");
            assert_eq!(fs::read_dir(hub.scratch.path()).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_name_that_leaves_the_repository_is_refused() {
    let hub = MockHub::new(Reply::file);
    for file in ["", "..", "../a", "a/../../b", "/a", "a//b", "a/", "..\\a", "C:a", ".. /a", "a\nb"] {
        assert!(matches!(hub.fetches(file), Err(Error::InvalidFile { .. })), "{file}");
    }
    assert!(matches!(Repository::with_settings("../a", hub.settings()), Err(Error::InvalidId)));
    assert!(hub.requests().is_empty());
}

#[test]
fn a_redirect_loop_ends() {
    let hub = MockHub::new(|_| Reply::status(302).with("location", "/again"));
    assert!(hub.fetches("a").unwrap_err().to_string().contains("redirects too many times"));
}

#[test]
fn a_refused_token_is_not_reported_as_a_missing_model() {
    let hub = MockHub::new(|_| Reply::status(401));
    let error = |token: Option<&str>| {
        hub.repository_with(|settings| settings.token = token.map(Into::into)).get("a", &no_progress)
    };
    assert!(matches!(
        [error(Some("old")), error(None)],
        [Err(Error::TokenRefused { .. }), Err(Error::NotFound { .. })]
    ));
    let hub = MockHub::new(|_| {
        Reply::status(403).with("x-error-message", "Enable access in the token's settings.")
    });
    let error = hub.repository_with(|settings| settings.token = Some("narrow".into())).get("a", &no_progress);
    assert!(matches!(error, Err(Error::TokenLacksPermission { .. })));
}

#[test]
fn a_server_that_asks_for_a_long_wait_is_not_asked_again() {
    for (header, value, requests) in
        [("retry-after", "240", 1), ("ratelimit", "r=0;t=240", 1), ("retry-after", "0", 4)]
    {
        let hub = MockHub::new(move |_| Reply::status(429).with(header, value));
        assert!(hub.fetches("weights").unwrap_err().to_string().contains("asks for a wait"));
        assert_eq!(hub.requests().len(), requests);
    }
}
