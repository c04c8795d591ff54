//! Any bytes as a chat's export, and as a notebook.

#![no_main]

mod formats_check;

use gistr_formats::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    formats_check::check(data.to_vec(), Format::Chat);
    formats_check::check(data.to_vec(), Format::Ipynb);
});
