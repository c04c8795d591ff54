//! The summarizers and language models that users train.
//!
//! Each architecture is a file of `architectures`, written once on a [`Tape`](gistr_autograd::Tape) for both training and
//! use. It names its weights to a [`Builder`], which draws them at random or reads them from a [`Folder`].

pub mod architectures;
pub mod articles;
mod builder;
mod error;
mod folder;
mod layers;
pub mod lines;
pub mod text;

pub use architectures::{Architecture, Config, Objective, Target};
pub use builder::Builder;
pub use error::Error;
pub use folder::{CONFIG_FILE, FORMAT_VERSION, Folder, WEIGHTS_FILE, read_floats, to_safetensors};

type Result<T> = std::result::Result<T, Error>;
