//! The models and tokenizers that `serve` and `mcp` load at start-up.

use gistr::{Options, Summarizer};
use gistr_server::ModelRegistry;

use super::{HardwareArgs, RunArgs, values};
use crate::failure::Failure;
use crate::progress::ModelBar;

/// The flags that fill a [`ModelRegistry`].
#[derive(clap::Args)]
#[command(next_help_heading = "Loaded at start-up (a request can use no others; each is repeatable)")]
pub struct RegistryArgs {
    /// A method that needs a model; its default model is loaded
    #[arg(short, long, value_name = "M")]
    method: Vec<String>,
    /// A Hugging Face id or a model's folder; it implies its method
    #[arg(long, value_name = "ID|DIR")]
    model: Vec<String>,
    /// A tokenizer.json or a Hugging Face id, beside the two that are built in
    #[arg(long, value_name = "T")]
    tokenizer: Vec<String>,
    /// The maximum size of a request's text, decompressed and decoded
    #[arg(long, value_name = "SIZE", value_parser = values::size, default_value = "64M", help_heading = "Limits")]
    max_size: usize,
    #[command(flatten)]
    hardware: HardwareArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

impl RegistryArgs {
    /// Loads every method, model and tokenizer that was named.
    pub fn load(&self) -> Result<ModelRegistry, Failure> {
        type Field = fn(&mut Options) -> &mut Option<String>;
        let named: [(&[String], Field); 3] = [
            (&self.model, |options| &mut options.model),
            (&self.method, |options| &mut options.method),
            (&self.tokenizer, |options| &mut options.tokenizer),
        ];
        let (mut base, mut loaded) = (Options::default(), Vec::new());
        self.hardware.apply(&mut base);
        base.threads = self.run.threads;
        for (name, field) in
            named.iter().flat_map(|(names, field)| names.iter().map(move |name| (name, field)))
        {
            let mut options = base.clone();
            *field(&mut options) = Some(name.clone());
            // So `-m rerank --model mine` loads one model, as it does in the other commands.
            if Summarizer::sharing(options.clone(), &loaded).is_err() {
                loaded.push(Summarizer::with_progress(
                    options,
                    ModelBar::for_downloads(self.run.quiet).callback(),
                )?);
            }
        }
        Ok(ModelRegistry::new(loaded, base, self.max_size))
    }
}
