//! The crate's error type.

/// Why a model could not be built, loaded or run. Each message is worded to follow the model's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file in the model's folder is missing or invalid.
    #[error("its {name} {problem}; copy or train it again")]
    File {
        /// The file's name.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A model nested in the folder could not be loaded.
    #[error("in its {name}, {cause}")]
    Submodel {
        /// The name of its subfolder.
        name: &'static str,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A text could not be segmented or ranked.
    #[error("{0}")]
    Text(String),
    /// The folder holds another kind of model, such as a pretrained or a salience model.
    #[error("it is not one of the systems that `gistr train` makes")]
    OtherModelKind,
    /// A later release of gistr wrote the folder.
    #[error("{0}; upgrade gistr")]
    NewerFormat(String),
    /// A setting is out of range.
    #[error("{0}")]
    Setting(String),
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] gistr_autograd::DeviceError),
    /// Tokenization or decoding failed, or the model's output is not finite.
    #[error(transparent)]
    Model(#[from] gistr_pretrained::Error),
}
