//! `gistr train`

use std::path::PathBuf;

use clap::ValueEnum;
use gistr_train::Error;
use gistr_train::salience::{Event, IfExists, Run, Start};

use crate::args::{RowArgs, RunArgs, values};
use crate::corpus::FailedRows;
use crate::failure::Failure;
use crate::{parallel, terminal};

#[derive(Clone, Copy, ValueEnum)]
enum Architecture {
    /// The model behind the method auto
    Salience,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Preset {
    /// 40 steps, to try the command out
    Tiny,
    /// Two passes over the rows, in 300 to 20,000 steps
    #[default]
    Cpu,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to train
    #[arg(value_name = "ARCH")]
    architecture: Architecture,
    /// Rows with summaries, or with a query and answers; each file is drawn from by the square root of its size
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    data: Vec<PathBuf>,
    /// Rows to choose the best checkpoint by [default: the last is taken]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    valid: Vec<PathBuf>,
    /// The model folder to make
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Start from a model folder, or with `auto` from the built-in model [default: from scratch]
    #[arg(long, value_name = "auto|DIR")]
    from: Option<PathBuf>,
    /// How long to train
    #[arg(long, value_enum, default_value_t)]
    preset: Preset,
    /// The number of batches of 16 rows, in place of the preset's
    #[arg(long, value_name = "N", value_parser = values::count)]
    steps: Option<usize>,
    /// Decides the first weights and the order of the rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Go on from the checkpoint in DIR
    #[arg(long)]
    resume: bool,
    /// Replace the model in DIR
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let Architecture::Salience = args.architecture;
    let run = Run {
        data: args.data.clone(),
        valid: args.valid.clone(),
        reading: args.rows.options(true, None),
        out: args.out.clone(),
        steps: args.steps.or(matches!(args.preset, Preset::Tiny).then_some(40)),
        seed: args.seed,
        start: match &args.from {
            None => Start::Scratch,
            Some(name) if name.as_os_str() == "auto" => Start::BuiltIn,
            Some(folder) => Start::Folder(folder.clone()),
        },
        if_exists: match (args.resume, args.overwrite) {
            (true, _) => IfExists::Resume,
            (_, true) => IfExists::Overwrite,
            _ => IfExists::Refuse,
        },
        threads: parallel::thread_count(args.run.threads),
    };
    let quiet = args.run.quiet;
    let bar = terminal::progress_bar(quiet, Some(1));
    let mut failed = FailedRows { count: 0, quiet };
    let result = run.train(|event| match event {
        Event::Reading(path) => {
            bar.set_message(format!("reading {}", terminal::harmless(&path.to_string_lossy())))
        }
        Event::BadRow { path, cause } => failed.add(&format!("{}: {cause}", path.display()), &bar),
        Event::Step { done, total } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(format!("step {done}"));
        }
        Event::Checkpoint { .. } if quiet => {}
        Event::Checkpoint { step, train_loss, valid_loss } => {
            let valid = valid_loss.map(|loss| format!(", valid loss {loss:.4}")).unwrap_or_default();
            bar.suspend(|| terminal::say(format_args!("step {step}: train loss {train_loss:.4}{valid}")));
        }
    });
    bar.finish_and_clear();
    result.map_err(|error| match error {
        Error::Rows(error) => error.into(),
        Error::Exists(_) | Error::Resume { .. } => Failure::Usage(error.to_string()),
        _ => Failure::Failed(error.to_string()),
    })?;
    failed.outcome("was left out of the training")
}
