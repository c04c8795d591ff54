//! Reading documents through the public interface. One binary, since each takes seconds to link.

mod email;
mod encodings;
#[cfg(feature = "fetch")]
mod fetch;
mod html;
mod limits;
mod office;
mod pdf;
mod subtitles;
mod support;
mod telling_formats;
