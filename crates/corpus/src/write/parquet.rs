//! Converts JSON result rows to a Parquet file.

use std::fs::File;
use std::io::{self, BufRead, Seek, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::encode::TableRow;
use super::fingerprint::buffered;
use crate::Id;

/// A row group is closed after this many bytes of JSON, which bounds the memory.
const GROUP_BYTES: usize = 4 << 20;

/// The parts of a result that stay JSON.
#[derive(Deserialize)]
struct Details {
    /// For written text, these are the spans that the model read.
    #[serde(alias = "extract")]
    spans: Option<Box<RawValue>>,
    sources: Option<Box<RawValue>>,
}

pub(super) fn write(rows: &File, output: impl Write + Send) -> io::Result<()> {
    write_table(rows, output).map_err(|error| match error {
        // A full disk and a closed pipe must stay recognizable.
        ParquetError::External(cause) => {
            cause.downcast::<io::Error>().map_or_else(io::Error::other, |cause| *cause)
        }
        other => io::Error::other(other),
    })
}

fn write_table(mut rows: &File, output: impl Write + Send) -> Result<(), ParquetError> {
    let integer_ids = has_only_integer_ids(rows)?;
    rows.rewind()?;
    let id = if integer_ids { "int64 id" } else { "binary id (STRING)" };
    let schema = parse_message_type(&format!(
        "message gistr {{
            optional {id}; optional binary text (STRING); optional binary error (STRING); optional binary method (STRING);
            optional int64 input_words; optional int64 output_words; optional int64 input_tokens; optional int64 output_tokens;
            optional int64 version; optional binary spans (STRING); optional binary sources (STRING);
        }}"
    ))?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .build();
    let mut writer = SerializedFileWriter::new(output, Arc::new(schema), Arc::new(properties))?;

    let mut lines = buffered(rows).lines().peekable();
    while lines.peek().is_some() {
        let (mut table, mut details, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(line) = lines.next_if(|_| bytes < GROUP_BYTES).transpose()? {
            bytes += line.len();
            table.push(serde_json::from_str(&line).map_err(io::Error::from)?);
            details.push(serde_json::from_str(&line).map_err(io::Error::from)?);
        }
        write_group(writer.next_row_group()?, &table, &details, integer_ids)?;
    }
    writer.close().map(drop)
}

/// A column has one type, so ids are integers only if they all are.
fn has_only_integer_ids(rows: &File) -> io::Result<bool> {
    for line in buffered(rows).lines() {
        let line = line?;
        let id = line.strip_prefix(r#"{"id":"#).and_then(|rest| rest.split(',').next());
        if id.is_none_or(|id| id.parse::<i64>().is_err()) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn write_group<W: Write + Send>(
    mut group: SerializedRowGroupWriter<'_, W>,
    table: &[TableRow],
    details: &[Details],
    integer_ids: bool,
) -> Result<(), ParquetError> {
    if integer_ids {
        write_column::<Int64Type, W>(&mut group, table.iter().map(|row| row.id.get().parse().ok()))?;
    } else {
        let ids = table.iter().map(|row| Some(Id::from_json(&row.id).to_string().into_bytes().into()));
        write_column::<ByteArrayType, W>(&mut group, ids)?;
    }
    let texts: [fn(&TableRow) -> &Option<String>; 3] = [|row| &row.text, |row| &row.error, |row| &row.method];
    for text in texts {
        write_column::<ByteArrayType, W>(
            &mut group,
            table.iter().map(|row| text(row).as_deref().map(ByteArray::from)),
        )?;
    }
    let numbers: [fn(&TableRow) -> Option<i64>; 5] = [
        |row| row.input.words,
        |row| row.output.words,
        |row| row.input.tokens,
        |row| row.output.tokens,
        |row| row.version,
    ];
    for number in numbers {
        write_column::<Int64Type, W>(&mut group, table.iter().map(number))?;
    }
    let parts: [fn(&Details) -> Option<&RawValue>; 2] =
        [|row| row.spans.as_deref(), |row| row.sources.as_deref()];
    for part in parts {
        write_column::<ByteArrayType, W>(
            &mut group,
            details.iter().map(|row| part(row).map(|json| json.get().into())),
        )?;
    }
    group.close().map(drop)
}

/// Writes the schema's next column.
fn write_column<T: DataType, W: Write + Send>(
    group: &mut SerializedRowGroupWriter<'_, W>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<(), ParquetError> {
    let mut present = Vec::new();
    let values: Vec<T::T> = cells.inspect(|cell| present.push(i16::from(cell.is_some()))).flatten().collect();
    let mut column =
        group.next_column()?.ok_or_else(|| ParquetError::General("too few columns".to_owned()))?;
    column.typed::<T>().write_batch(&values, Some(&present), None)?;
    column.close()
}
