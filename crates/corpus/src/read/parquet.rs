//! Reads the rows of a Parquet file. Each is converted to JSON, so that both formats follow the same rules.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};

use super::record::{Context, Payload};
use super::{Progress, RawRows};
use crate::Error;
use crate::error::Problem;

/// How many rows are decoded at once. The library's default would hold 1,024 documents in memory.
const BATCH_ROWS: usize = 64;

pub(super) fn open(file: File, context: &Arc<Context>) -> Result<(RawRows, Progress), Error> {
    let reader = catch_errors(context, || SerializedFileReader::new(file))?;
    let metadata = reader.metadata().file_metadata();
    let progress = Progress { total: metadata.num_rows().try_into().ok(), ..Progress::default() };
    let schema = metadata.schema_descr_ptr();
    let columns = catch_errors(context, || Ok(schema.root_schema().get_fields()))?;

    let mut names: Vec<&str> = columns.iter().map(|column| column.name()).collect();
    // A table that mixes single-document and multi-document rows has both columns, with one null in each row.
    if names.contains(&"document") && context.fields.choose(&names).is_err() {
        names.retain(|&name| name != "documents");
    }
    context.fields.choose_for_file(&names).map_err(|problem| context.field_error(&problem))?;

    let wanted = columns.iter().filter(|column| context.fields.may_use(column.name())).cloned().collect();
    let mut rows = catch_errors(context, || {
        let projection = Type::group_type_builder(schema.name()).with_fields(wanted).build()?;
        Ok(RowIter::from_file_into(Box::new(reader)).project(Some(projection))?.with_batch_size(BATCH_ROWS))
    })?;

    let (context, done) = (Arc::clone(context), Arc::clone(&progress.done));
    let raw_rows = std::iter::from_fn(move || {
        let payload =
            catch_errors(&context, || Ok(rows.next().transpose()?.map(|row| to_json(&row, &context))));
        done.fetch_add(1, Ordering::Relaxed);
        payload.transpose().map(|payload| Ok((None, payload?)))
    });
    Ok((Box::new(raw_rows), progress))
}

/// Turns an error or a panic into an [`Error`]. The library panics on some damaged files and unknown types.
fn catch_errors<T>(context: &Context, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Error> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged, or a column has an unsupported type".to_owned(),
    };
    let remedy = "export it again, unencrypted, with snappy, gzip, zstd, lz4 or no compression";
    Err(context.malformed(format!(
        "cannot read this Parquet file ({:.200}); {remedy}",
        cause.escape_debug().to_string()
    )))
}

fn to_json(row: &Row, context: &Context) -> Payload {
    let mut json = Vec::new();
    let members = row.get_column_iter().map(|(name, field)| (name, Json(field)));
    match serde_json::Serializer::new(&mut json).collect_map(members) {
        Ok(()) if json.len() <= context.max_row_bytes => Payload::Json(json),
        Ok(()) => Payload::BadJson(json, Problem::TooLong(context.max_row_bytes)),
        Err(_) => Payload::BadJson(json, Problem::Encoding),
    }
}

struct Json<'a>(&'a Field);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Field::Null => serializer.serialize_unit(),
            Field::Bool(value) => value.serialize(serializer),
            Field::Byte(value) => value.serialize(serializer),
            Field::Short(value) => value.serialize(serializer),
            Field::Int(value) => value.serialize(serializer),
            Field::Long(value) => value.serialize(serializer),
            Field::UByte(value) => value.serialize(serializer),
            Field::UShort(value) => value.serialize(serializer),
            Field::UInt(value) => value.serialize(serializer),
            Field::ULong(value) => value.serialize(serializer),
            Field::Float(value) => value.serialize(serializer),
            Field::Double(value) => value.serialize(serializer),
            Field::Str(text) => text.serialize(serializer),
            // Older writers do not mark their text as text. Sixteen bytes that are not text are a UUID.
            Field::Bytes(bytes) => match (str::from_utf8(bytes.data()), bytes.data().try_into()) {
                (Ok(text), _) => text.serialize(serializer),
                (_, Ok(uuid)) => {
                    let hex = format!("{:032x}", u128::from_be_bytes(uuid));
                    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]]
                        .join("-")
                        .serialize(serializer)
                }
                (Err(error), _) => Err(S::Error::custom(error)),
            },
            Field::Decimal(_) => self.0.to_string().trim_end_matches('.').serialize(serializer),
            Field::ListInternal(list) => serializer.collect_seq(list.elements().iter().map(Json)),
            Field::Group(group) => {
                serializer.collect_map(group.get_column_iter().map(|(name, field)| (name, Json(field))))
            }
            other => serializer.collect_str(other),
        }
    }
}
