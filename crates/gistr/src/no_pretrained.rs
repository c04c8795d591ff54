//! What a build without models says when one is asked for.

use gistr_extract::ModelKind;

use crate::method_model::Models;
use crate::progress::Listener;
use crate::{Error, ErrorKind, Options};

pub(crate) fn kind_of(name: &str, _: &Listener) -> Result<ModelKind, Error> {
    Err(absent(name))
}

pub(crate) fn load(name: &str, _: ModelKind, _: &Options, _: &Listener) -> Result<Models, Error> {
    Err(absent(name))
}

fn absent(name: &str) -> Error {
    let cause = "this slim build runs only the folders of `gistr train salience`; install gistr with its default features";
    Error::new(ErrorKind::Model, format_args!("model {name}: {cause}"))
}
