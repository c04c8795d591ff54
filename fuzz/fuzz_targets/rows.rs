//! Any bytes as a corpus: reading ends, never panics, and every row can be written back.

#![no_main]

use gistr_corpus::{OutputFormat, ReadOptions, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Parquet and gzip are parsed by libraries. The reader catches the former's panics, but the fuzzer aborts first.
    if bytes.starts_with(b"PAR") || bytes.starts_with(b"\x1f\x8b") {
        return;
    }
    // The small limit reaches the code that skips over-long rows.
    for max_row_bytes in [48, 1 << 20] {
        let options = ReadOptions { max_row_bytes, needs_references: true, ..ReadOptions::default() };
        let Ok(reader) = Reader::from_bytes(bytes.to_vec(), &options) else { continue };
        for (index, record) in reader.flatten().enumerate() {
            assert!(index < 3 * bytes.len(), "more rows than the input could hold");
            let (id, message) = match record.parse() {
                Ok(row) => (row.id, row.title.unwrap_or_default()),
                Err(error) => (error.id.clone(), error.to_string()),
            };
            assert!(!id.as_json().contains(['\n', '\r']));
            assert!(OutputFormat::Csv.encode(&id, Err::<&(), _>(&message)).is_error());
        }
    }
});
