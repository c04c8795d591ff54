//! Reading documents through the public interface. One binary, since each takes seconds to link.

mod chat;
mod email;
mod encodings;
mod facts;
#[cfg(feature = "fetch")]
mod fetch;
mod format_detection;
mod html;
mod limits;
mod notebook;
mod office;
mod pdf;
mod sheets;
mod subtitles;
mod support;
