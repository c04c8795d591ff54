//! `gistr generate`

use std::path::PathBuf;

use gistr_api::parallel;
use gistr_experiments::komatsuzaki::generate::{
    DEFAULT_JUDGE, Generation, Judge, Measures, Sample, Sampler, table,
};
use gistr_train::{Error, Tell};
use serde_json::json;

use crate::args::{PlainFormat, PlainOutputArgs, RunArgs, values};
use crate::failure::Failure;
use crate::output::Output;
use crate::training::{Watcher, model_files};

/// All texts are held until the last is done.
const MOST_TEXTS: u64 = 1_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `gistr train latent` made, or one of transformer-lm, lstm-lm or cot, which write without a plan
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Write from these words, in this order; for a model of paragraphs, from this sentence
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    keywords: Option<String>,
    /// How many texts, one a line [default: 1, or 500 with --compare]
    #[arg(short = 'n', long, value_name = "N", aliases = ["samples", "sentences"], value_parser = clap::value_parser!(u64).range(1..=MOST_TEXTS))]
    count: Option<u64>,
    /// The most words and marks of each [default: as the longest in training]
    #[arg(short, long, value_name = "N", value_parser = values::count)]
    words: Option<usize>,
    /// Put each text's plan before it, and a tab
    #[arg(long, conflicts_with = "compare")]
    plan: bool,
    /// In place of the texts, measure them beside those of this other model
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
    run: RunArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling (all that are given hold; default: --top-k 10)")]
struct SamplingArgs {
    /// Draw from the K likeliest words
    #[arg(long, value_name = "K", value_parser = values::count, allow_negative_numbers = true)]
    top_k: Option<usize>,
    /// From the fewest that have this share of the chances; 1 is all
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    top_p: Option<f64>,
    /// From those with this share of the likeliest one's chance
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    min_p: Option<f64>,
    /// Decides the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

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
        most_words: args.words,
        threads: parallel::thread_count(args.run.threads),
    };
    let mut watcher = Watcher::new(args.run.quiet);
    let samples = generation.run(&mut |event| watcher.hear(event))?;
    let compared = |other| compare(args, &generation, &samples, other, &mut |event| watcher.hear(event));
    let measures = args.compare.clone().map(compared).transpose()?;
    drop(watcher);
    match (measures, args.out.format) {
        (Some(measures), PlainFormat::Json) => output.json(&json!({ "measures": measures })),
        (Some(measures), PlainFormat::Text) => output.text(&table(&measures)),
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
    tell: Tell<'_>,
) -> Result<Vec<Measures>, Error> {
    let names = [&args.model, &other].map(|path| path.display().to_string());
    let others = Generation { model: other, keywords: None, ..generation.clone() }.run(tell)?;
    let judge = Some(args.judge.as_deref().unwrap_or(DEFAULT_JUDGE)).filter(|&name| name != "none");
    let judge = judge.map(|name| Judge::load(name, generation.threads, tell)).transpose()?;
    let sets = [samples, &others];
    let measure = |at: usize| {
        let planned =
            if sets[at].iter().all(|sample| sample.keywords.is_empty()) { sets[1 - at] } else { sets[at] };
        Measures::new(&names[at], sets[at], planned, judge.as_ref(), tell)
    };
    (0..2).map(measure).collect()
}
