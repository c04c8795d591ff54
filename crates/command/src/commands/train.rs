//! `gistr train`

use std::path::PathBuf;

use clap::ValueEnum;
use gistr_api::parallel;
use gistr_train::{IfExists, Run, TrainRequest};

use crate::args::{DeviceArgs, RowArgs, RunArgs, values};
use crate::failure::Failure;
use crate::training::{ExtractionArgs, SettingArgs, TrainingProgress};

#[derive(Clone, Copy, ValueEnum)]
enum ArchitectureArg {
    /// The model behind the method auto
    Salience,
    /// Cheng & Lapata's sentence extractor
    NnSe,
    /// Cheng & Lapata's word extractor, for `gistr write`
    NnWe,
    /// The word extractor's open-vocabulary variant, for `gistr write`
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
    /// Liu et al.'s Transformer encoder-decoder, for the same task
    #[value(name = "t-ed")]
    TEd,
    /// Liu et al.'s decoder-only Transformer
    #[value(name = "t-d")]
    TD,
    /// The decoder-only Transformer with local and memory-compressed attention, for long input
    #[value(name = "t-dmca")]
    TDmca,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For latent")]
struct LatentArgs {
    /// Where the symbols come from [default: tfidf]
    #[arg(long, value_name = "L", value_parser = ["none", "lead", "random", "tfidf", "lm", "bi-lm", "auto", "rl", "vq-vae", "semhash"])]
    latent: Option<String>,
    /// The compression factor: a text gets one symbol for every K units of the longest text [default: 8]
    #[arg(long, value_name = "K", value_parser = values::count)]
    factor: Option<usize>,
    /// Keep words of sentences, or sentences of paragraphs [default: word]
    #[arg(short, long, value_name = "U", value_parser = ["word", "sentence"])]
    unit: Option<String>,
    /// The trained language model of the latent lm or bi-lm [default: one is trained first]
    #[arg(long, value_name = "DIR")]
    scorer: Option<PathBuf>,
}

/// The arguments of `gistr train`.
#[derive(clap::Args)]
pub struct Args {
    /// What to train
    #[arg(value_name = "ARCH")]
    architecture: ArchitectureArg,
    /// Rows with summaries, or those that `gistr label` made; salience also takes a query and answers. For language models and latent, a sentence a line
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    data: Vec<PathBuf>,
    /// Validation rows, for choosing the best weights and for early stopping [default: the last weights are kept]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    valid: Vec<PathBuf>,
    /// The model folder to make
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// For encoder, a BERT-like model [default: sentence-transformers/all-MiniLM-L6-v2]; for salience, `auto` or a folder
    #[arg(long, value_name = "ID|DIR")]
    from: Option<String>,
    /// Resume from the checkpoint in DIR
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
    device: DeviceArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// Runs `gistr train`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let mut progress = TrainingProgress::new(args.run.quiet);
    let run = Run {
        data: args.data.clone(),
        valid: args.valid.clone(),
        read_options: args.rows.options(true, None),
        out: args.out.clone(),
        seed: args.settings.seed,
        if_exists: match (args.resume, args.overwrite) {
            (true, _) => IfExists::Resume,
            (_, true) => IfExists::Overwrite,
            _ => IfExists::Refuse,
        },
        threads: parallel::thread_count(args.run.threads),
        device: args.device.open()?,
        stop: progress.stop_on_signal(),
    };
    let LatentArgs { latent, factor, unit, scorer } = &args.latent;
    let mut request = TrainRequest {
        architecture: args
            .architecture
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default(),
        preset: args.settings.preset(),
        overrides: args.settings.overrides()?,
        from: args.from.clone(),
        embeddings: args.settings.embeddings.clone(),
        scorer: scorer.clone(),
    };
    let text = |count: &Option<usize>| count.map(|count| count.to_string());
    let options = [
        ("latent", latent.clone()),
        ("factor", text(factor)),
        ("unit", unit.clone()),
        ("experts", text(&args.experts)),
    ];
    for (key, value) in options.into_iter().chain(args.extraction.given()) {
        value.map_or(Ok(()), |value| request.set_option(key, &value))?;
    }
    request.run(&run, &mut |event| progress.show(event))?;
    progress.failed.outcome("was left out of the training")
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    #[test]
    fn the_command_offers_every_architecture() {
        for architecture in gistr_train::Architecture::ALL {
            assert!(
                super::ArchitectureArg::from_str(architecture.name(), false).is_ok(),
                "{}",
                architecture.name()
            );
        }
    }
}
