//! Parses one JSON object into a row. Values stay slices of the input until they are known to be wanted.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::values::{self, Cell};
use super::{Fields, json_rows, python_json};
use crate::error::Problem;
use crate::{Id, MAX_DEPTH, Row};

/// Sets `id` as soon as it is known, so that an error row can have it too.
pub(super) fn parse(text: &str, fields: &Fields, id: &mut Option<Id>) -> Result<Row, Problem> {
    parse_strictly(text, fields, id)
        .or_else(|problem| parse_strictly(&python_json::repair(text).ok_or(problem)?, fields, id))
}

fn parse_strictly(text: &str, fields: &Fields, id: &mut Option<Id>) -> Result<Row, Problem> {
    let mut object = Object::default();
    let outcome = object.read(text);
    *id = object.id(text, fields);
    outcome?;
    if object.values.iter().any(|value| json_rows::depth(value.get()) >= MAX_DEPTH) {
        return Err(Problem::TooDeep);
    }
    let columns = object.choose(|names| fields.choose(names))?;
    values::build_row(&columns, &object.names, |index| object.values.get(index).copied().map(Cell::Json))
}

/// The id of a row that cannot be parsed, if it comes before the damage.
pub(super) fn recover_id(bytes: &[u8], fields: &Fields) -> Option<Id> {
    let text = bytes.utf8_chunks().next()?.valid();
    let mut object = Object::default();
    // The caller already has the error, and only needs the fields that precede it.
    object.read(text).ok();
    object.id(text, fields)
}

/// Whether the row has the fields asked for, or `None` if it is not an object at all.
pub(super) fn check_fields(bytes: &[u8], fields: &Fields) -> Option<Result<(), Problem>> {
    let text = String::from_utf8_lossy(bytes);
    let mut object = Object::default();
    object.read(&text).ok()?;
    Some(object.choose(|names| fields.choose_for_file(names)).map(drop))
}

#[derive(Default)]
struct Object<'a> {
    names: Vec<Cow<'a, str>>,
    values: Vec<&'a RawValue>,
}

impl<'a> Object<'a> {
    /// On an error, the fields before it are kept.
    fn read(&mut self, text: &'a str) -> Result<(), Problem> {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.deserialize_map(self).and_then(|()| parser.end()).map_err(|error| {
            if error.is_data() {
                return Problem::NotAnObject;
            }
            // The parser counts lines from the row's start, which would contradict the line of the file.
            Problem::Json(match error.to_string().rsplit_once(" at line ") {
                Some((cause, _)) if error.line() == 1 => format!("{cause}, at byte {} of it", error.column()),
                Some((cause, _)) => format!("{cause}, on line {} of it", error.line()),
                None => error.to_string(),
            })
        })
    }

    /// Tables exported as JSON give every row every field, so one that is null does not compete with the others.
    fn choose<T>(&self, choose: impl Fn(&[&str]) -> Result<T, Problem>) -> Result<T, Problem> {
        let mut names: Vec<&str> = self.names.iter().map(|name| &**name).collect();
        choose(&names).or_else(|problem| {
            names
                .iter_mut()
                .zip(&self.values)
                .filter(|(_, value)| value.get() == "null")
                .for_each(|(name, _)| *name = "");
            choose(&names).map_err(|_| problem)
        })
    }

    fn id(&self, text: &str, fields: &Fields) -> Option<Id> {
        let value = self.values[fields.id(&self.names)?];
        // A number at the very end of a truncated row may have lost digits.
        let may_be_cut = value.get().as_bytes().as_ptr_range().end == text.as_bytes().as_ptr_range().end;
        let is_usable = !may_be_cut && json_rows::depth(value.get()) < MAX_DEPTH;
        is_usable.then(|| Cell::Json(value).id())?
    }
}

impl<'a> Visitor<'a> for &mut Object<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Name(name), value)) = map.next_entry()? {
            self.names.push(name);
            self.values.push(value);
        }
        Ok(())
    }
}
