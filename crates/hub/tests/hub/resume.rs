//! Downloads that break, stop, or meet another.

use std::ops::ControlFlow;
use std::time::Duration;
use std::{fs, thread};

use gistr_hub::Error;

use crate::mock::*;

#[test]
fn a_cut_connection_is_resumed_for_as_long_as_it_gets_further() {
    let hub = Hub::new(|request| Reply { cut_after: Some(100_000), ..Reply::file(request) });
    assert!(hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [0, 100_000, 200_000, 300_000, 400_000, 500_000]);
}

#[test]
fn a_download_that_gets_no_further_gives_up_and_keeps_its_part() {
    let hub = Hub::new(|_| Reply { cut_after: Some(1000), ..Reply::whole_file() });
    assert!(matches!(hub.fetches("weights"), Err(Error::Network { .. })));
    assert_eq!(fs::read(hub.part()).unwrap(), weights()[..1000]);
    assert!(!hub.cached("snapshots").exists());
}

#[test]
fn a_silent_connection_is_dropped_and_resumed() {
    let hub = Hub::new(|request| match request.offset {
        None => Reply { cut_after: Some(1000), stalls: !request.is_head, ..Reply::file(request) },
        Some(_) => Reply::file(request),
    });
    let repository = hub.repository_with(|settings| settings.stall_limit = Duration::from_secs(1));
    assert!(fs::read(repository.get("weights", &go_on).unwrap()).unwrap() == weights());
    assert!(hub.offsets().contains(&1000));
}

#[test]
fn a_server_that_ignores_the_range_replaces_the_part() {
    let hub = Hub::new(|_| Reply::whole_file());
    hub.leave_part(&weights()[..1000]);
    assert!(hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [1000]);
}

#[test]
fn a_refused_or_misplaced_range_starts_the_file_again() {
    for status in [416, 206] {
        let hub = Hub::new(move |request| match request.offset {
            Some(_) => Reply::status(status).with("content-range", "bytes 5-9/10"),
            None => Reply::whole_file(),
        });
        hub.leave_part(&weights()[..1000]);
        assert!(hub.fetches("weights").unwrap());
        assert_eq!(hub.offsets(), [1000, 0]);
    }
}

#[test]
fn a_whole_part_is_used_and_a_damaged_one_replaced() {
    for (part, offsets) in [(weights(), vec![]), (vec![7; 1000], vec![1000, 0]), (vec![7; SIZE + 1], vec![0])]
    {
        let hub = Hub::new(Reply::file);
        hub.leave_part(&part);
        assert!(hub.fetches("weights").unwrap());
        assert_eq!(hub.offsets(), offsets);
    }
}

#[test]
fn a_wrong_hash_or_size_leaves_nothing() {
    for (length, expected) in [(SIZE, "SHA-256"), (SIZE + 1, "size")] {
        let hub = Hub::new(move |_| {
            Reply { body: vec![7; length], ..Reply::whole_file() }.with("x-linked-size", SIZE)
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
    let hub = Hub::new(Reply::file);
    let stop_once_begun = |file: &str, done, total| {
        assert_eq!((file, total), ("weights", Some(SIZE as u64)));
        if done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert!(matches!(hub.repository().get("weights", &stop_once_begun), Err(Error::Stopped)));
    let kept = fs::read(hub.part()).unwrap().len();
    assert!(kept > 0 && hub.fetches("weights").unwrap());
    assert_eq!(hub.offsets(), [0, kept]);
}

#[test]
fn rivals_download_a_file_once() {
    let hub = Hub::new(Reply::file);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(hub.fetches("weights").unwrap()));
        }
    });
    assert_eq!(hub.offsets(), [0]);
}

#[test]
fn waiting_for_a_rival_can_be_stopped() {
    let hub = Hub::new(Reply::file);
    let waiter = hub.repository();
    let while_locked = |_: &str, _, _| {
        assert!(matches!(waiter.get("weights", &|_, _, _| ControlFlow::Break(())), Err(Error::Stopped)));
        ControlFlow::Break(())
    };
    assert!(matches!(hub.repository().get("weights", &while_locked), Err(Error::Stopped)));
}
