//! `gistr train`

use std::path::PathBuf;

use clap::ValueEnum;
use gistr_api::parallel;
use gistr_train::salience::Start;
use gistr_train::{Architecture, IfExists, Plan, Preset, Run};

use crate::args::{RowArgs, RunArgs, values};
use crate::failure::Failure;
use crate::training::{ExtractionArgs, SettingArgs, Watcher};

#[derive(Clone, Copy, ValueEnum)]
enum ArchitectureArg {
    /// The model behind the method auto
    Salience,
    /// Cheng & Lapata's sentence extractor
    NnSe,
    /// Their word extractor, for `gistr write`
    NnWe,
    /// Its twin with an open vocabulary, for `gistr write`
    NnAbs,
    /// Logistic regression on five features
    Lreg,
    /// A pretrained encoder, fine-tuned to choose sentences
    Encoder,
    /// An LSTM language model
    LstmLm,
    /// A Transformer language model
    TransformerLm,
    /// An LSTM language model, by cooperative training
    Cot,
    /// Two Transformers that predict a word from both sides
    BiLm,
    /// A Transformer that predicts a text from a few symbols, for `gistr generate`
    Latent,
    /// Liu et al.'s LSTM with attention, which writes an article from many sources, for `gistr write`
    Seq2seqAtt,
    /// The same with a Transformer's encoder and decoder
    #[value(name = "t-ed")]
    TEd,
    /// The same with its decoder alone
    #[value(name = "t-d")]
    TD,
    /// That decoder with local and memory-compressed attention, for long input
    #[value(name = "t-dmca")]
    TDmca,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For latent")]
struct LatentArgs {
    /// Where the symbols come from [default: tfidf]
    #[arg(long, value_name = "L", value_parser = ["none", "lead", "random", "tfidf", "lm", "bi-lm", "auto", "rl", "vq-vae", "semhash"])]
    latent: Option<String>,
    /// A text has as many symbols as the longest has units, over K [default: 8]
    #[arg(long, value_name = "K", value_parser = values::count)]
    factor: Option<usize>,
    /// Keep words of sentences, or sentences of paragraphs [default: word]
    #[arg(short, long, value_name = "U", value_parser = ["word", "sentence"])]
    unit: Option<String>,
    /// The trained language model of the latent lm or bi-lm [default: one is trained first]
    #[arg(long, value_name = "DIR")]
    scorer: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to train
    #[arg(value_name = "ARCH")]
    architecture: ArchitectureArg,
    /// Rows with summaries, or those that `gistr label` made; salience also takes a query and answers. For language models and latent, a sentence a line
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    data: Vec<PathBuf>,
    /// Rows to choose the best weights by, and to stop early by [default: the last are taken]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    valid: Vec<PathBuf>,
    /// The model folder to make
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// For encoder, a BERT-like model [default: sentence-transformers/all-MiniLM-L6-v2]; for salience, `auto` or a folder
    #[arg(long, value_name = "ID|DIR")]
    from: Option<String>,
    /// Go on from the checkpoint in DIR
    #[arg(long)]
    resume: bool,
    /// Replace the model in DIR
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
    #[command(flatten)]
    latent: LatentArgs,
    #[command(flatten)]
    extraction: ExtractionArgs,
    /// For t-ed, t-d and t-dmca: a sparse mixture of N experts in the middle layer
    #[arg(long, value_name = "N")]
    experts: Option<usize>,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let mut watcher = Watcher::new(args.run.quiet);
    let mut run = Run {
        data: args.data.clone(),
        valid: args.valid.clone(),
        reading: args.rows.options(true, None),
        out: args.out.clone(),
        seed: args.settings.seed,
        if_exists: match (args.resume, args.overwrite) {
            (true, _) => IfExists::Resume,
            (_, true) => IfExists::Overwrite,
            _ => IfExists::Refuse,
        },
        threads: parallel::thread_count(args.run.threads),
        stop: Default::default(),
    };
    let architecture = args.architecture.to_possible_value();
    let architecture = Architecture::ALL
        .into_iter()
        .find(|one| architecture.iter().any(|given| given.get_name() == one.name()));
    let LatentArgs { latent, factor, unit, scorer } = &args.latent;
    let text = |count: &Option<usize>| count.map(|count| count.to_string());
    let (is_latent, reads_ranked) =
        (architecture == Some(Architecture::Latent), architecture.is_some_and(Architecture::reads_ranked));
    let groups = [
        (
            &[("latent", latent.clone()), ("factor", text(factor)), ("unit", unit.clone())][..],
            is_latent,
            "latent",
        ),
        (&args.extraction.given(), reads_ranked, "seq2seq-att`, `t-ed`, `t-d` or `t-dmca"),
        (
            &[("experts", text(&args.experts))],
            reads_ranked && architecture != Some(Architecture::Seq2seqAtt),
            "t-ed`, `t-d` or `t-dmca",
        ),
    ];
    let mut given = Vec::new();
    for (flags, fit, takers) in groups {
        for (name, value) in flags.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
            if !fit {
                return Err(Failure::Usage(format!("--{name} is for `gistr train {takers}`")));
            }
            given.push((name, value));
        }
    }
    if scorer.is_some() && !is_latent {
        return Err(Failure::Usage("--scorer is for `gistr train latent`".to_owned()));
    }
    let Some(architecture) = architecture else { return salience(args, &run, watcher) };
    let mut overrides = args.settings.overrides()?;
    given.into_iter().for_each(|(name, value)| overrides.set(name, value));
    let plan = Plan {
        architecture,
        preset: args.settings.preset(),
        overrides,
        from: args.from.clone(),
        embeddings: args.settings.embeddings.clone(),
        scorer: scorer.clone(),
    };
    run.stop = watcher.stop_on_signal();
    run.train(&plan, &mut |event| watcher.hear(event))?;
    watcher.failed.outcome("was left out of the training")
}

fn salience(args: &Args, run: &Run, mut watcher: Watcher) -> Result<(), Failure> {
    let settings = &args.settings;
    if !settings.are_few() || settings.preset() == Preset::Paper {
        return Err(Failure::Usage(
            "of the settings, salience takes only --preset tiny or cpu, --steps and --seed".to_owned(),
        ));
    }
    let start = match args.from.as_deref() {
        None => Start::Scratch,
        Some("auto") => Start::BuiltIn,
        Some(folder) => Start::Folder(folder.into()),
    };
    let steps = settings.steps.or((settings.preset() == Preset::Tiny).then_some(40));
    run.train_salience(&start, steps, &mut |event| watcher.hear(event))?;
    watcher.failed.outcome("was left out of the training")
}
