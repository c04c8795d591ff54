//! `gistr perplexity`

use std::path::PathBuf;

use gistr_api::parallel;
use gistr_eval::perplexity::{ArticlePerplexity, LinePerplexity, Measurement, Perplexity};
use gistr_train::Overrides;

use crate::args::{DeviceArgs, PlainFormat, PlainOutputArgs, RowArgs, RunArgs, values};
use crate::failure::Failure;
use crate::output::Output;
use crate::training::{ExtractionArgs, TrainingProgress, model_files};

/// The arguments of `gistr perplexity`.
#[derive(clap::Args)]
pub struct Args {
    /// For a language model, a sentence a line; for a writer, rows with summaries
    file: PathBuf,
    /// A language model, latent model or writer that `gistr train` made
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// For a latent: a language model of the same lines, for DSAE and the LEAD bound
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// For a language model: the K of the LEAD bound [default: 8]
    #[arg(long, value_name = "K", value_parser = values::count)]
    factor: Option<usize>,
    /// For a language model: also list the mean loss at each position, which JSON always has
    #[arg(long)]
    by_position: bool,
    #[command(flatten)]
    extraction: ExtractionArgs,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr perplexity`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let mut inputs = model_files(args.baseline.iter().chain([&args.model]));
    inputs.push(args.file.clone());
    let output = Output::new(args.out.output.as_deref(), &inputs)?;
    output.check_folder()?;
    let mut progress = TrainingProgress::new(args.run.quiet);
    let mut extraction = Overrides::default();
    args.extraction
        .given()
        .iter()
        .for_each(|(name, value)| value.iter().for_each(|value| extraction.set(name, value)));
    let measurement = Measurement {
        model: args.model.clone(),
        data: args.file.clone(),
        read_options: args.rows.options(true, None),
        baseline: args.baseline.clone(),
        factor: args.factor,
        extraction,
        threads: parallel::thread_count(args.run.threads),
        device: args.device.open()?,
    };
    let result = measurement.run(&mut |event| progress.show(event))?;
    let outcome = progress.failed.outcome("is left out");
    drop(progress);
    match (args.out.format, &result) {
        (PlainFormat::Json, _) => output.json(&result)?,
        (PlainFormat::Text, Perplexity::Lines(result)) => {
            output.lines(line_report(result, args.by_position))?
        }
        (PlainFormat::Text, Perplexity::Articles(result)) => output.lines(article_report(result))?,
        (PlainFormat::Text, Perplexity::Summaries(result)) => output.lines([format!(
            "log-perplexity {:.4} (perplexity {:.2}), over {} tokens of {} rows",
            result.log_ppl, result.ppl, result.tokens, result.rows
        )])?,
    }
    outcome
}

fn article_report(result: &ArticlePerplexity) -> Vec<String> {
    let ArticlePerplexity { log_ppl, margin, ppl, tokens, rows, extraction, source_tokens, expert_load } =
        result;
    let mut lines = vec![
        format!(
            "log-perplexity {log_ppl:.4} ±{margin:.4} (perplexity {ppl:.2}), over {tokens} target tokens of {rows} rows"
        ),
        format!(
            "extractor {}, L = {}, corpus {}: {source_tokens:.0} tokens read for a row",
            extraction.extractor,
            extraction.input_tokens,
            extraction.corpus.name()
        ),
    ];
    let loads = Vec::from_iter(expert_load.iter().map(|load| format!("{:.0}", 100.0 * load)));
    lines.extend(
        (!loads.is_empty()).then(|| format!("each expert's load, in % of the mean: {}", loads.join(" "))),
    );
    lines
}

fn line_report(result: &LinePerplexity, by_position: bool) -> Vec<String> {
    let LinePerplexity { log_ppl, margin, ppl, tokens, rows, unadjusted_log_ppl, padded_length, .. } = result;
    let mut lines = vec![
        format!(
            "log-perplexity {log_ppl:.4} ±{margin:.4} (perplexity {ppl:.2}), over {tokens} tokens of {rows} lines, {:.1}% unknown",
            100.0 * result.unknown
        ),
        format!("unadjusted {unadjusted_log_ppl:.4}, with lines padded to {padded_length} tokens"),
    ];
    if let Some(latent) = &result.latent {
        let (name, usage) = (latent.name.name(), latent.usage);
        lines.push(format!(
            "latent {name}: {:.1} symbols a line; {} of {} used, with a perplexity of {:.1}",
            latent.symbols, usage.used, latent.size, usage.perplexity
        ));
        lines.extend(
            latent
                .prior_log_ppl
                .map(|prior| format!("with the prior's loss on the symbols, {:.4}", log_ppl + prior)),
        );
    }
    lines.extend(result.dsae.map(|dsae| {
        format!(
            "DSAE {:.3} by padded length and {:.3} by true length, against {:.4}",
            dsae.padded, dsae.true_length, dsae.baseline_log_ppl
        )
    }));
    lines.extend(result.lead.map(|lead| {
        format!(
            "LEAD bound {:.4} for {} tokens, and {:.4} by their own losses",
            lead.bound, lead.symbols, lead.estimate
        )
    }));
    if by_position {
        lines.push("position\tloss\tlines".to_owned());
        let each = (1..).zip(result.by_position.iter().zip(&result.rows_by_position));
        lines.extend(each.map(|(position, (loss, rows))| format!("{position}\t{loss:.4}\t{rows}")));
    }
    lines
}
