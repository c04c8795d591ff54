//! Any bytes as subtitles. One parser reads both SubRip and WebVTT.

#![no_main]

mod formats_check;

use gistr_formats::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats_check::check(data.to_vec(), Format::Vtt));
