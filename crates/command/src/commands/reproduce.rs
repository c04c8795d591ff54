//! `gistr reproduce`

use std::path::PathBuf;

use clap::ValueEnum;
use gistr_api::parallel;
use gistr_experiments::Reproduction;
use gistr_train::{IfExists, Run, device};

use crate::args::{DeviceArgs, RowArgs, RunArgs, values};
use crate::failure::Failure;
use crate::output::Output;
use crate::training::{SettingArgs, TrainingProgress};

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Cheng & Lapata 2016, "Neural Summarization by Extracting Sentences and Words"
    ChengLapata,
    /// Komatsuzaki 2018, "Extractive Summary as Discrete Latent Variables"
    Komatsuzaki,
    /// Liu et al. 2018, "Generating Wikipedia by Summarizing Long Sequences"
    #[value(alias = "liu")]
    Wikisum,
}

/// The arguments of `gistr reproduce`.
#[derive(clap::Args)]
pub struct Args {
    /// The paper
    table: Table,
    /// A folder of files whose names start with train, valid and test: rows with summaries, or for komatsuzaki sentences
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The folder for the models, the scores and table.md; a run resumes from what is there
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only these systems, and the baseline [default: all]
    #[arg(long, value_name = "S1,S2", value_delimiter = ',')]
    only: Vec<String>,
    /// Score only the first N test rows
    #[arg(long, value_name = "N", value_parser = values::count)]
    test_rows: Option<usize>,
    /// The model that encoder starts from [default: sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, value_name = "ID|DIR")]
    from: Option<String>,
    /// For komatsuzaki: sentences from elsewhere, to score on as well
    #[arg(long, value_name = "FILE")]
    second_test: Option<PathBuf>,
    /// For komatsuzaki: the model that scores generated text, or none [default: openai-community/gpt2; none for tiny]
    #[arg(long, value_name = "ID|DIR")]
    judge: Option<String>,
    /// For wikisum: the L of the tables, and then those of the plot [default: 500,100,2000]
    #[arg(long, value_name = "L1,L2", value_delimiter = ',', value_parser = values::count)]
    input_tokens: Vec<usize>,
    /// Resume from what is in DIR, which is the default
    #[arg(long)]
    resume: bool,
    /// Train the models again
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr reproduce`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let mut progress = TrainingProgress::new(args.run.quiet);
    let reproduction = Reproduction {
        data: args.data.clone(),
        run: Run {
            read_options: args.rows.options(true, None),
            out: args.out.clone(),
            seed: args.settings.seed,
            if_exists: if args.overwrite { IfExists::Overwrite } else { IfExists::Resume },
            threads: parallel::thread_count(args.run.threads),
            device: args.device.open()?,
            stop: progress.stop_on_signal(),
            ..Run::default()
        },
        preset: args.settings.preset(),
        overrides: args.settings.overrides()?,
        from: args.from.clone(),
        embeddings: args.settings.embeddings.clone(),
        only: args.only.clone(),
        test_rows: args.test_rows,
        second_test: args.second_test.clone(),
        judge: args.judge.clone(),
        input_tokens: args.input_tokens.clone(),
    };
    let table = match args.table {
        Table::ChengLapata => reproduction.cheng_lapata(&mut |event| progress.show(event)),
        Table::Wikisum => reproduction.wikisum(&mut |event| progress.show(event)),
        Table::Komatsuzaki => reproduction.komatsuzaki(&mut |event| progress.show(event)),
    };
    let table = device::checked(reproduction.run.device.as_ref(), table)?;
    let outcome = progress.failed.outcome("was left out");
    drop(progress);
    Output::stdout().text(&table)?;
    outcome
}
