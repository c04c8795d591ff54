//! Why a system could not be built, loaded or run.

/// Why a system could not be built, loaded or run. Each message reads on from the model's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the folder cannot be used.
    #[error("its {name} {problem}; copy or train it again")]
    File {
        /// The file.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A model inside the folder cannot be used.
    #[error("in its {name}, {cause}")]
    Part {
        /// Its subfolder.
        name: &'static str,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A text could not be segmented or ranked.
    #[error("{0}")]
    Text(String),
    /// The folder has a pretrained or a salience model.
    #[error("it is not one of the systems that `gistr train` makes")]
    Other,
    /// A later release made the folder.
    #[error("{0}; upgrade gistr")]
    Newer(String),
    /// A setting is out of range.
    #[error("{0}")]
    Setting(String),
    /// The tokenizer or the decoding failed, or the results are not numbers.
    #[error(transparent)]
    Model(#[from] gistr_pretrained::Error),
}
