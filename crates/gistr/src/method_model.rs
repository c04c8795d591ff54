//! Resolves the options to a method, and loads the model that it runs.

use std::path::Path;

use gistr_extract::salience::Model;
use gistr_extract::{CUSTOM, Method, Pretrained};
use gistr_message::{Message, message};

use crate::progress::ProgressCallback;
use crate::{Error, ErrorKind, Options, methods, pretrained};

/// Returns the method that the options name, or else the one that their model is for.
pub(crate) fn method(options: &Options, progress: &ProgressCallback) -> Result<&'static Method, Error> {
    let method = match (&options.method, &options.model) {
        (None, Some(model)) if !is_salience_model(model) => {
            methods::for_model(pretrained::kind_of(model, progress)?)
        }
        _ => named_method(options)?,
    };
    methods::check_unit(method, options.granularity()).map(|()| method)
}

/// Returns the method that the options name, or the default, without looking at their model.
pub(crate) fn named_method(options: &Options) -> Result<&'static Method, Error> {
    match options.scorer {
        Some(_) => Ok(&CUSTOM),
        None => methods::find(options.method.as_deref().unwrap_or("auto")),
    }
}

/// Whether `name` is a folder that `gistr train salience` made.
fn is_salience_model(name: &str) -> bool {
    let config = std::fs::read(Path::new(name).join("config.json")).unwrap_or_default();
    serde_json::from_slice(&config)
        .is_ok_and(|config: serde_json::Value| config["architecture"] == Model::ARCHITECTURE)
}

/// The salience model of `auto`, unless it is the built-in one, and the model that the method itself runs.
pub(crate) type Models = (Option<Model>, Option<Box<dyn Pretrained + Send>>);

pub(crate) fn load(method: &Method, options: &Options, progress: &ProgressCallback) -> Result<Models, Error> {
    let (name, model_name) = (method.name, options.model.as_deref());
    match (method.model_kind(), model_name) {
        (None, None) => Ok((None, None)),
        (None, Some(model)) if matches!(name, "auto" | "quick") && !is_salience_model(model) => {
            Err(methods::mismatch(model, pretrained::kind_of(model, progress)?, name))
        }
        (None, Some(folder)) if matches!(name, "auto" | "quick") => Ok((
            Some(
                Model::load(Path::new(folder))
                    .map_err(|error| Error::new(ErrorKind::Model, Message::from_error(error)))?,
            ),
            None,
        )),
        (None, Some(_)) => Err(Error::usage(format_args!(
            "{name} takes no model; leave out the method, and the model implies its own"
        ))),
        (Some(kind), _) => {
            let model = model_name.or(methods::default_model(kind));
            let model = model.ok_or_else(|| {
                Error::usage(message!(
                    "{name} has no default model; name a folder that `gistr train {name}` made with " [model]
                    ", or to write with " [extract_model]
                ))
            })?;
            // A model may work for a method that its config does not name, so its kind is checked only after it fails
            // to load.
            let explain_mismatch = |error: Error| match pretrained::kind_of(model, progress) {
                Ok(actual) if actual != kind && error.kind() == ErrorKind::Model => {
                    methods::mismatch(model, actual, name)
                }
                _ => error,
            };
            if is_salience_model(model) {
                return Err(Error::usage(format_args!(
                    "model {model} is for the method auto, not for {name}"
                )));
            }
            pretrained::load(model, kind, options, progress).map_err(explain_mismatch)
        }
    }
}
