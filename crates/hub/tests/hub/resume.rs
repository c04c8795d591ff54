//! Tests downloads that are interrupted, cancelled or concurrent.

use std::ops::ControlFlow;
use std::time::Duration;
use std::{fs, thread};

use gistr_hub::Error;

use crate::mock::*;

#[test]
fn a_dropped_connection_is_resumed_while_it_makes_progress() {
    let hub = MockHub::new(|request| Reply { truncate_after: Some(100_000), ..Reply::file(request) });
    assert!(hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [0, 100_000, 200_000, 300_000, 400_000, 500_000]);
}

#[test]
fn a_download_without_progress_fails_and_keeps_the_partial_file() {
    let hub = MockHub::new(|_| Reply { truncate_after: Some(1000), ..Reply::full_file() });
    assert!(matches!(hub.fetches("weights"), Err(Error::Network { .. })));
    assert_eq!(fs::read(hub.partial()).unwrap(), weights()[..1000]);
    assert!(!hub.cached("snapshots").exists());
}

#[test]
fn an_idle_connection_times_out_and_is_resumed() {
    let hub = MockHub::new(|request| match request.offset {
        None => Reply { truncate_after: Some(1000), stalls: !request.is_head, ..Reply::file(request) },
        Some(_) => Reply::file(request),
    });
    let repository = hub.repository_with(|settings| settings.timeout = Duration::from_secs(1));
    assert!(fs::read(repository.get("weights", &no_progress).unwrap()).unwrap() == weights());
    assert!(hub.offsets().contains(&1000));
}

#[test]
fn a_server_that_ignores_the_range_replaces_the_partial_file() {
    let hub = MockHub::new(|_| Reply::full_file());
    hub.write_partial(&weights()[..1000]);
    assert!(hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [1000]);
}

#[test]
fn a_refused_or_misplaced_range_starts_the_file_again() {
    for status in [416, 206] {
        let hub = MockHub::new(move |request| match request.offset {
            Some(_) => Reply::status(status).with("content-range", "bytes 5-9/10"),
            None => Reply::full_file(),
        });
        hub.write_partial(&weights()[..1000]);
        assert!(hub.fetches("weights").unwrap());
        assert_eq!(hub.offsets(), [1000, 0]);
    }
}

#[test]
fn a_complete_partial_file_is_used_and_a_corrupt_one_replaced() {
    for (partial, offsets) in
        [(weights(), vec![]), (vec![7; 1000], vec![1000, 0]), (vec![7; SIZE + 1], vec![0])]
    {
        let hub = MockHub::new(Reply::file);
        hub.write_partial(&partial);
        assert!(hub.fetches("weights").unwrap());
        assert_eq!(hub.offsets(), offsets);
    }
}

#[test]
fn a_wrong_hash_or_size_leaves_nothing() {
    for (length, expected) in [(SIZE, "SHA-256"), (SIZE + 1, "size")] {
        let hub = MockHub::new(move |_| {
            Reply { body: vec![7; length], ..Reply::full_file() }.with("x-linked-size", SIZE)
        });
        assert!(
            matches!(hub.fetches("weights"), Err(Error::Corrupt { property, .. }) if property == expected)
        );
        assert_eq!(fs::read_dir(hub.cached("blobs")).unwrap().count(), 0);
        assert!(!hub.cached("snapshots").exists());
    }
}

#[test]
fn a_stopped_download_is_resumed_by_the_next() {
    let hub = MockHub::new(Reply::file);
    let stop_once_begun = |file: &str, done, total| {
        assert_eq!((file, total), ("weights", Some(SIZE as u64)));
        if done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert!(matches!(hub.repository().get("weights", &stop_once_begun), Err(Error::Stopped)));
    let kept = fs::read(hub.partial()).unwrap().len();
    assert!(kept > 0 && hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [0, kept]);
}

#[test]
fn concurrent_callers_download_a_file_once() {
    let hub = MockHub::new(Reply::file);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(hub.fetches("weights").unwrap()));
        }
    });
    assert_eq!(hub.offsets(), [0]);
}

#[test]
fn waiting_for_the_lock_can_be_stopped() {
    let hub = MockHub::new(Reply::file);
    let waiter = hub.repository();
    let while_locked = |_: &str, _, _| {
        assert!(matches!(waiter.get("weights", &|_, _, _| ControlFlow::Break(())), Err(Error::Stopped)));
        ControlFlow::Break(())
    };
    assert!(matches!(hub.repository().get("weights", &while_locked), Err(Error::Stopped)));
}
