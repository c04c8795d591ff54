//! Reading documents through the public interface. One binary, since each takes seconds to link.

mod email;
mod encodings;
#[cfg(feature = "fetch")]
mod facts;
mod fetch;
mod format_detection;
mod html;
mod limits;
mod notebook;
mod office;
mod pdf;
mod subtitles;
mod support;
