//! Replaces `pretrained.rs` in a build without the `models` feature. Every function returns an error.

use gistr_extract::ModelKind;

use crate::method_model::Models;
use crate::progress::ProgressCallback;
use crate::{Error, ErrorKind, Options};

pub(crate) const REMEDY: &str = match cfg!(target_family = "wasm") {
    true => "use the command, the server or the Python package",
    false => "install gistr with its default features",
};

pub(crate) fn kind_of(name: &str, _: &ProgressCallback) -> Result<ModelKind, Error> {
    Err(unavailable(name))
}

pub(crate) fn load(name: &str, _: ModelKind, _: &Options, _: &ProgressCallback) -> Result<Models, Error> {
    Err(unavailable(name))
}

fn unavailable(name: &str) -> Error {
    let cause = "this slim build runs only the folders of `gistr train salience`";
    Error::new(ErrorKind::Model, format_args!("model {name}: {cause}; {REMEDY}"))
}
