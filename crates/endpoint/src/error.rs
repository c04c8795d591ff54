//! Why a server wrote no text.

use serde_json::Value;

/// Why a server wrote no text. Where a variant holds the server's own words, the key is removed from them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The address or the key cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The server cannot be reached, or stopped answering.
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    /// The server refused the key, or the lack of one.
    #[error("it answered {0}")]
    Unauthorized(String),
    /// The server does not have the route or the model.
    #[error("it answered {0}")]
    NotFound(String),
    /// The server is busy or failing, and retrying did not help.
    #[error("it answered {0}")]
    Busy(String),
    /// The server asks for a pause, or for payment, so no other request would do better.
    #[error("it answered {0}")]
    Limited(String),
    /// The prompt is longer than the model's context window.
    #[error("the prompt is too long for its model ({0})")]
    ContextOverflow(String),
    /// The server rejected this request for another reason.
    #[error("it answered {0}")]
    Rejected(String),
    /// The model or a content filter declined to write.
    #[error("its model refused to write ({0})")]
    Refused(String),
    /// The reply stopped before its end.
    #[error("its reply broke off: {0}")]
    CutOff(String),
    /// The reply is not a chat completion.
    #[error("its reply is not an OpenAI-compatible chat completion")]
    Malformed,
    /// The caller asked to stop.
    #[error("stopped")]
    Stopped,
}

/// Returns the message of an error body. Servers nest it in several ways.
pub(crate) fn message_of(body: &Value) -> Option<&str> {
    [
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        &body["detail"],
        &body[0]["error"]["message"],
    ]
    .into_iter()
    .find_map(Value::as_str)
}

/// Whether an error body says that the prompt is too long. There is no standard code for that.
pub(crate) fn is_overflow(body: &str) -> bool {
    const SIGNS: [&str; 7] = [
        "context length",
        "context size",
        "context window",
        "prompt is too long",
        "input is too long",
        "maximum model length",
        "maximum number of tokens",
    ];
    let body = body.to_lowercase().replace('_', " ");
    SIGNS.iter().any(|sign| body.contains(sign))
}
