//! `gistr methods`

use gistr::Unit;

use crate::args::{PlainFormat, PlainOutputArgs};
use crate::failure::Failure;
use crate::output::Output;

/// The arguments of `gistr methods`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    out: PlainOutputArgs,
}

/// Runs `gistr methods`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let output = Output::new(args.out.output.as_deref(), &[])?;
    if args.out.format == PlainFormat::Json {
        return output.json(&serde_json::json!({ "methods": gistr::methods() }));
    }
    let rows = gistr::methods().into_iter().map(|method| {
        let units = if method.units.contains(&Unit::Word) {
            "word, sentence, paragraph"
        } else {
            "sentence, paragraph"
        };
        let query = if method.uses_query { "yes" } else { "no" };
        let model = method.default_model.unwrap_or(if method.needs_model { "give --model" } else { "" });
        [method.name, units, query, method.paper, method.about, model].map(str::to_owned).to_vec()
    });
    let header = ["method", "units", "query", "paper", "keeps", "model"].map(str::to_owned).to_vec();
    output.lines(gistr_eval::table::aligned(std::iter::once(header).chain(rows).collect()))
}
