//! `gistr generate`

use std::path::PathBuf;

use gistr_api::parallel;
use gistr_experiments::komatsuzaki::generate::{
    DEFAULT_JUDGE, Generation, Judge, Sample, SampleMetrics, Sampler, table,
};
use gistr_train::{Error, OnEvent};
use serde_json::json;

use crate::args::{DeviceArgs, PlainFormat, PlainOutputArgs, RunArgs, values};
use crate::failure::Failure;
use crate::output::Output;
use crate::training::{TrainingProgress, model_files};

/// A limit is needed because all texts stay in memory until the last is done.
const MAX_TEXTS: u64 = 1_000_000;

/// The arguments of `gistr generate`.
#[derive(clap::Args)]
pub struct Args {
    /// A folder that `gistr train latent` made, or one of transformer-lm, lstm-lm or cot, which write without a plan
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Write from these words, in this order; for a model of paragraphs, from this sentence
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    keywords: Option<String>,
    /// How many texts, one a line [default: 1, or 500 with --compare]
    #[arg(short = 'n', long, value_name = "N", aliases = ["samples", "sentences"], value_parser = clap::value_parser!(u64).range(1..=MAX_TEXTS))]
    count: Option<u64>,
    /// The maximum number of words and punctuation marks in each [default: the longest in training]
    #[arg(short, long, value_name = "N", value_parser = values::count)]
    words: Option<usize>,
    /// Put each text's plan before it, and a tab
    #[arg(long, conflicts_with = "compare")]
    plan: bool,
    /// Instead of printing the texts, compare their metrics with those of this other model
    #[arg(long, value_name = "DIR")]
    compare: Option<PathBuf>,
    /// The pretrained model that scores both, or none [default: openai-community/gpt2]
    #[arg(long, value_name = "ID|DIR", requires = "compare")]
    judge: Option<String>,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    out: PlainOutputArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling (all that are given hold; default: --top-k 10)")]
struct SamplingArgs {
    /// Sample from the K most probable words
    #[arg(long, value_name = "K", value_parser = values::count, allow_negative_numbers = true)]
    top_k: Option<usize>,
    /// Sample from the smallest set of words whose total probability is P; 1 is all
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    top_p: Option<f64>,
    /// Sample from the words with at least P times the top word's probability
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    min_p: Option<f64>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// Runs `gistr generate`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let output =
        Output::new(args.out.output.as_deref(), &model_files(args.compare.iter().chain([&args.model])))?;
    output.check_folder()?;
    let SamplingArgs { top_k, top_p, min_p, seed } = args.sampling;
    let given = Sampler { top_k, top_p: top_p.map(|p| p as f32), min_p: min_p.map(|p| p as f32) };
    let generation = Generation {
        model: args.model.clone(),
        count: args.count.unwrap_or(if args.compare.is_some() { 500 } else { 1 }) as usize,
        seed,
        sampler: if given == Sampler::default() { Sampler::TOP_TEN } else { given },
        keywords: args.keywords.clone(),
        max_words: args.words,
        threads: parallel::thread_count(args.run.threads),
        device: args.device.open()?,
    };
    let mut progress = TrainingProgress::new(args.run.quiet);
    let samples = generation.run(&mut |event| progress.show(event))?;
    let compared = |other| compare(args, &generation, &samples, other, &mut |event| progress.show(event));
    let metrics = args.compare.clone().map(compared).transpose()?;
    drop(progress);
    match (metrics, args.out.format) {
        (Some(metrics), PlainFormat::Json) => output.json(&json!({ "measures": metrics })),
        (Some(metrics), PlainFormat::Text) => output.text(&table(&metrics)),
        (None, PlainFormat::Json) => {
            let text = Vec::from_iter(samples.iter().map(|sample| &*sample.text)).join("\n");
            output.json(&json!({ "text": text, "samples": samples }))
        }
        (None, PlainFormat::Text) => output.lines(samples.iter().map(|sample| {
            let plan = sample.keywords.iter().cloned().chain(sample.codes.iter().map(u32::to_string));
            if args.plan {
                format!("{}\t{}", Vec::from_iter(plan).join(" "), sample.text)
            } else {
                sample.text.clone()
            }
        })),
    }
}

fn compare(
    args: &Args,
    generation: &Generation,
    samples: &[Sample],
    other: PathBuf,
    on_event: OnEvent<'_>,
) -> Result<Vec<SampleMetrics>, Error> {
    let names = [&args.model, &other].map(|path| path.display().to_string());
    let others = Generation { model: other, keywords: None, ..generation.clone() }.run(on_event)?;
    let judge = Some(args.judge.as_deref().unwrap_or(DEFAULT_JUDGE)).filter(|&name| name != "none");
    let judge = judge.map(|name| Judge::load(name, generation.threads, on_event)).transpose()?;
    let sets = [samples, &others];
    let measure = |index: usize| {
        let planned = if sets[index].iter().all(|sample| sample.keywords.is_empty()) {
            sets[1 - index]
        } else {
            sets[index]
        };
        SampleMetrics::new(&names[index], sets[index], planned, judge.as_ref(), on_event)
    };
    (0..2).map(measure).collect()
}
