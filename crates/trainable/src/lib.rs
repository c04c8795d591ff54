//! The summarizers and language models that users train.
//!
//! Each architecture is one file in [`architectures`]. Its forward pass is written once, on an autograd
//! [`Tape`](gistr_autograd::Tape), and serves both training and inference. It requests its parameters by name
//! from a [`Builder`], which initializes them at random or loads them from a [`Folder`].

pub mod architectures;
pub mod articles;
mod builder;
mod error;
mod folder;
pub mod hashes;
mod layers;
pub mod lines;
pub mod text;

pub use architectures::{Architecture, Config, Objective, TrainingExample};
pub use builder::Builder;
pub use error::Error;
pub use folder::{CONFIG_FILE, FORMAT_VERSION, Folder, WEIGHTS_FILE, read_f32_tensor, to_safetensors};

type Result<T> = std::result::Result<T, Error>;
