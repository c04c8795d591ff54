//! Which method the options mean, and the model that it runs.

use std::path::Path;

use gistr_extract::salience::Model;
use gistr_extract::{Method, ModelKind, Pretrained};

use crate::progress::Listener;
use crate::{Error, ErrorKind, Options, methods, pretrained};

/// The one that is named, or else the one that the model is for.
pub(crate) fn method(options: &Options, listener: &Listener) -> Result<&'static Method, Error> {
    Ok(match (&options.method, &options.model) {
        (None, Some(model)) if !is_salience(model) => {
            methods::for_model(pretrained::kind_of(model, listener)?)
        }
        (name, _) => methods::find(name.as_deref().unwrap_or("auto"), options.granularity())?,
    })
}

/// Whether `name` is a folder that `gistr train salience` made.
fn is_salience(name: &str) -> bool {
    let config = std::fs::read(Path::new(name).join("config.json")).unwrap_or_default();
    serde_json::from_slice(&config)
        .is_ok_and(|config: serde_json::Value| config["architecture"] == Model::ARCHITECTURE)
}

/// The model of `auto`, if it is not the built-in one, and the method's own.
pub(crate) type Models = (Option<Model>, Option<Box<dyn Pretrained + Send>>);

pub(crate) fn load(method: &Method, options: &Options, listener: &Listener) -> Result<Models, Error> {
    let (name, given) = (method.name, options.model.as_deref());
    match (method.model_kind(), given) {
        (None, None) => Ok((None, None)),
        (None, Some(model)) if name == "auto" && !is_salience(model) => {
            Err(methods::mismatch(model, pretrained::kind_of(model, listener)?, name))
        }
        (None, Some(folder)) if name == "auto" => Ok((
            Some(Model::load(Path::new(folder)).map_err(|error| Error::new(ErrorKind::Model, error))?),
            None,
        )),
        (None, Some(_)) => Err(Error::usage(format_args!(
            "{name} takes no model; leave out the method, and the model implies its own"
        ))),
        (Some(kind), _) => {
            let model = given.or(methods::default_model(kind));
            let model = model.ok_or_else(|| {
                let wanted = match kind {
                    ModelKind::Classifier => "a BERT token classifier".to_owned(),
                    _ => format!("a folder that `gistr train {name}` made"),
                };
                Error::usage(format_args!("{name} has no default model; name {wanted} with --model, or to write with --extract-model"))
            })?;
            // A model may do for a method that its config does not name, so that is asked only of one that fails.
            let explained = |error: Error| match pretrained::kind_of(model, listener) {
                Ok(own) if own != kind && error.kind() == ErrorKind::Model => {
                    methods::mismatch(model, own, name)
                }
                _ => error,
            };
            if is_salience(model) {
                return Err(Error::usage(format_args!(
                    "model {model} is for the method auto, not for {name}"
                )));
            }
            pretrained::load(model, kind, options, listener).map_err(explained)
        }
    }
}
