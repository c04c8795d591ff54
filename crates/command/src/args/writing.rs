//! The flags of the commands that have a model write.

use gistr::Options;

use super::values;

/// The flags for what a model reads, and for how it writes.
#[derive(clap::Args)]
#[command(next_help_heading = "Writing (the defaults are the model's own)")]
pub struct WritingArgs {
    /// Write with this OpenAI-compatible server, whose model --model names; the key is read from GISTR_API_KEY or OPENAI_API_KEY
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The model of the method that chooses what the writer reads
    #[arg(long, value_name = "ID|DIR")]
    extract_model: Option<String>,
    /// At most N of the model's tokens for it to read [default: its window, up to 2048]
    #[arg(long, value_name = "N", value_parser = values::count)]
    input_tokens: Option<usize>,
    /// The prompt, with {text} for the extract
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The width of the beam search; 1 is greedy
    #[arg(long, alias = "beam", value_name = "N", value_parser = values::count)]
    beams: Option<usize>,
    /// Higher makes beam search prefer longer text
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
    /// Forbid repeating any N-gram of tokens; 0 allows all
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,
    /// Sample each token from the K most probable, with --seed
    #[arg(long, value_name = "K", value_parser = values::count)]
    top_k: Option<usize>,
    /// Sample from the smallest set of tokens whose total probability is P
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    top_p: Option<f64>,
    /// Sample from the tokens with at least P times the top token's probability
    #[arg(long, value_name = "P", value_parser = values::ratio, allow_negative_numbers = true)]
    min_p: Option<f64>,
}

impl WritingArgs {
    /// Copies these flags into `options`.
    pub fn apply(&self, options: &mut Options) {
        (options.endpoint, options.extract_model) = (self.endpoint.clone(), self.extract_model.clone());
        (options.input_tokens, options.prompt) = (self.input_tokens, self.prompt.clone());
        (options.beams, options.length_penalty) = (self.beams, self.length_penalty);
        (options.no_repeat_ngram, options.top_k) = (self.no_repeat_ngram, self.top_k);
        [options.top_p, options.min_p] = [self.top_p, self.min_p].map(|p| p.map(|p| p as f32));
    }
}
