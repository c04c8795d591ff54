//! A client for the chat completions route of an OpenAI-compatible server, such as Ollama, llama.cpp or vLLM.

mod address;
mod client;
mod error;
mod reply;

pub use self::client::{Endpoint, KEY_VARIABLES, Sampling};
pub use self::error::Error;
pub use self::reply::Ending;
