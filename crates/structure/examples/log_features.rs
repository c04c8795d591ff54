//! Gives `scripts/logs` the features to train on: `log_features < logs.jsonl`.
//!
//! Each line of the input is a log, as a JSON string. For each it prints its lines as JSON, and then their features as
//! little-endian floats.

use std::io::{self, BufRead, Write};

use gistr_structure::log;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let (text, colours) = log::as_displayed(serde_json::from_str(&line?)?);
        let examples = log::examples(&text, &colours);
        let lines = Vec::from_iter(examples.iter().map(|(span, _)| &text[span.range()]));
        let width = examples.first().map_or(0, |(_, features)| features.len());
        writeln!(out, "{}", serde_json::json!({"lines": lines, "width": width}))?;
        examples
            .iter()
            .flat_map(|(_, features)| features)
            .try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
    }
    Ok(out.flush()?)
}
