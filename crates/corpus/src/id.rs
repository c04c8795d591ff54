//! A row's id, carried from input to output unchanged.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// Any JSON value, with its numbers exactly as they were written.
///
/// A [`Value`] rounds integers beyond 64 bits, and the feature that stops it doing so would change
/// how every other crate of the build reads numbers.
///
/// It serializes as that value, and displays as JSON, except that a string has no quotes.
#[derive(Clone, Debug, Default)]
pub struct Id(Box<RawValue>);

impl Id {
    pub(crate) fn from_json(json: &RawValue) -> Self {
        if let Ok(text) = serde_json::from_str::<String>(json.get()) {
            return text.as_str().into();
        }
        // A list or object may span lines in the input, and must not in the output.
        RawValue::from_string(json.get().replace(['\r', '\n'], "")).map(Self).unwrap_or_default()
    }

    /// The id as one line of JSON.
    pub fn as_json(&self) -> &str {
        self.0.get()
    }

    /// The id as a [`Value`]. An integer too big for one becomes the string of its digits.
    pub fn to_value(&self) -> Value {
        match serde_json::from_str(self.as_json()) {
            Ok(Value::Number(number)) if number.is_f64() && self.is_integer() => self.as_json().into(),
            Ok(value) => value,
            Err(_) => self.as_json().into(),
        }
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.as_json().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    }
}

impl From<Value> for Id {
    fn from(value: Value) -> Self {
        serde_json::value::to_raw_value(&value).map(Self).unwrap_or_default()
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Value::from(text).into()
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Value::from(number).into()
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.as_json() == other.as_json()
    }
}

impl Eq for Id {}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(serde_json::from_str::<String>(self.as_json()).as_deref().unwrap_or(self.as_json()))
    }
}
