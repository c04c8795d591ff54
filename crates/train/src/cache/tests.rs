use super::*;
use crate::Event;

/// Squares 5,000 numbers, and stops before the chunk that starts at `stop_at`. Returns the table's records, the numbers
/// that this run was given, and the bad rows that it reported.
fn squares(out: &Path, input: &Path, stop_at: Option<u64>) -> (Result<Vec<u64>, Error>, usize, usize) {
    let (mut given, mut bad_rows) = (0, 0);
    let on_event = &mut |event: Event<'_>| bad_rows += usize::from(matches!(event, Event::BadRow(_)));
    let result = Cache::scoped(out, &[input.to_owned()], "settings", |cache| {
        let (table, sum) = cache.table::<u64, u64>("squares", on_event, |pass| {
            pass.consume("squaring", (0..5000).map(|number| Ok((number, 1))), |pass, chunk| {
                let is_stopped = Some(chunk[0]) == stop_at;
                given += chunk.len();
                pass.report(Event::BadRow("one in each chunk"));
                for number in chunk {
                    pass.push(&(number * number), number as usize)?;
                    pass.state += number;
                }
                if is_stopped { Err(Error::Stopped(0)) } else { pass.save().map(|()| true) }
            })
        })?;
        assert_eq!((sum, table.get(4321)?, table.length(4321)?), (4999 * 2500, 4321 * 4321, 4321));
        table.scan(|records| records.collect())
    });
    (result, given, bad_rows)
}

#[test]
fn a_pass_resumes_after_its_last_save_unless_the_input_or_the_cache_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (out, input) = (folder.path().join("out"), folder.path().join("input"));
    let records = out.join(CACHE_FOLDER).join("squares.records");
    let changes: [(&dyn Fn(), usize); 3] = [
        (&|| (), 5000 - 2048),
        (&|| fs::write(&input, "longer").unwrap(), 5000),
        (&|| fs::write(&records, "").unwrap(), 5000),
    ];
    for (change, expected) in changes {
        fs::write(&input, "text").unwrap();
        assert!(matches!(squares(&out, &input, Some(2048)).0, Err(Error::Stopped(_))));
        change();
        let (table, given, bad_rows) = squares(&out, &input, None);
        assert!(table.unwrap().into_iter().eq((0..5000).map(|number| number * number)));
        assert_eq!((given, bad_rows, out.join(CACHE_FOLDER).exists()), (expected, 3, false));
    }
}

#[test]
fn the_cache_outlasts_a_full_disk_but_not_an_error_that_would_come_again() {
    let full = Error::Write { path: "a".into(), source: std::io::ErrorKind::StorageFull.into() };
    for (error, is_kept) in [(full, true), (Error::NoExamples("a".into()), false)] {
        let out = tempfile::tempdir().unwrap();
        assert!(Cache::scoped::<()>(out.path(), &[], "", |_| Err(error)).is_err());
        assert_eq!(out.path().join(CACHE_FOLDER).exists(), is_kept);
    }
}

#[test]
fn counts_that_went_to_disk_are_exact() {
    let folder = tempfile::tempdir().unwrap();
    let words = (0..9000u32).map(|index| Ok((format!("w{}", (index % 100).isqrt()), 1)));
    let best = Cache::scoped(folder.path(), &[], "", |cache| {
        let each =
            |chunk: Vec<String>, count: &mut dyn FnMut(&str)| chunk.iter().for_each(|word| count(word));
        WordCounts::new(cache, words, &mut |_| (), each)?.most_frequent(3)
    });
    assert_eq!(
        best.unwrap(),
        [("w9", 19 * 90), ("w8", 17 * 90), ("w7", 15 * 90)].map(|(w, n)| (w.to_owned(), n))
    );
}

#[test]
fn a_folder_of_that_name_with_other_files_is_left_alone() {
    let out = tempfile::tempdir().unwrap();
    let notes = out.path().join(CACHE_FOLDER).join("notes.txt");
    fs::create_dir(out.path().join(CACHE_FOLDER)).and_then(|()| fs::write(&notes, "mine")).unwrap();
    assert!(Cache::scoped(out.path(), &[], "", |_| Ok(())).is_err() && notes.exists());
}
