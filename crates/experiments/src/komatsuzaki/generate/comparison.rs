//! Metrics for comparing sets of generated texts: keyword coverage, diversity, and perplexity under a larger model.

use std::ops::ControlFlow;

use gistr_pretrained::{Checkpoint, Hardware, Precision, Runtime, Task, TokenScorer};
use gistr_train::run::with_download_progress;
use gistr_train::{Error, Event, OnEvent};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Sample;

/// The model that texts are judged by, unless another is named.
pub const DEFAULT_JUDGE: &str = "openai-community/gpt2";

/// A pretrained causal language model that scores generated text.
pub struct Judge {
    scorer: TokenScorer,
    name: String,
}

impl Judge {
    /// Loads the model from a Hugging Face id or a folder.
    pub fn load(name: &str, threads: usize, on_event: OnEvent<'_>) -> Result<Self, Error> {
        let scorer = with_download_progress(on_event, |progress| {
            let runtime = Runtime::new(Hardware::Cpu(Precision::F32), Some(threads))?;
            TokenScorer::load(&Checkpoint::open(name, progress)?, Task::CausalLm, &runtime)
        });
        Ok(Self { scorer: scorer.map_err(|error| Error::model(name, error))?, name: name.to_owned() })
    }

    /// Returns the model's id or folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn perplexity(&self, samples: &[Sample], on_event: OnEvent<'_>) -> Result<f64, Error> {
        const CHUNK_SIZE: usize = 64;
        let (mut loss, mut tokens) = (0.0, 0.0);
        on_event(Event::Status(&format!("judging by {}", self.name)));
        for (index, chunk) in samples.chunks(CHUNK_SIZE).enumerate() {
            let texts = Vec::from_iter(chunk.iter().map(|sample| sample.text.clone()));
            let scored =
                self.scorer.score(&texts, None, &|_, _, _| ControlFlow::Continue(()), &mut |token| {
                    (loss, tokens) = (loss + f64::from(token.score), tokens + 1.0);
                });
            scored.map_err(|error| Error::model(&self.name, error))?;
            on_event(Event::Scored { done: index * CHUNK_SIZE + chunk.len(), total: samples.len() });
        }
        Ok((loss / f64::max(tokens, 1.0)).exp())
    }
}

/// The metrics of one set of texts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampleMetrics {
    /// The name of the texts' source.
    pub name: String,
    /// The number of texts.
    pub texts: usize,
    /// The mean number of words and punctuation marks in a text.
    pub tokens: f64,
    /// The fraction of the plans' words that appear in the corresponding text. For texts that were not generated from
    /// those plans, this is the random baseline.
    pub coverage: Option<f64>,
    /// Distinct-1, -2 and -3 (Li et al. 2016): the fraction of n-grams that are unique. It falls as texts are added.
    pub distinct: [f64; 3],
    /// The judge's perplexity, per token of its own tokenizer.
    pub judge_ppl: Option<f64>,
}

impl SampleMetrics {
    /// Measures `samples`. Coverage is measured against the plans of `planned`.
    pub fn new(
        name: &str,
        samples: &[Sample],
        planned: &[Sample],
        judge: Option<&Judge>,
        on_event: OnEvent<'_>,
    ) -> Result<Self, Error> {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let (mut found, mut wanted) = (0, 0);
        for (sample, planned) in samples.iter().zip(planned) {
            let mut unmatched = Vec::from_iter(&sample.tokens);
            let mut take = |word| {
                unmatched.iter().position(|&token| token == word).map(|index| unmatched.swap_remove(index))
            };
            found += planned.planned_tokens.iter().filter_map(&mut take).count();
            wanted += planned.planned_tokens.len();
        }
        let distinct = [1, 2, 3].map(|length| {
            let ngrams = samples.iter().flat_map(|sample| sample.tokens.windows(length));
            share(FxHashSet::from_iter(ngrams.clone()).len(), ngrams.count())
        });
        Ok(Self {
            name: name.to_owned(),
            texts: samples.len(),
            tokens: share(samples.iter().map(|sample| sample.tokens.len()).sum(), samples.len()),
            coverage: (wanted > 0).then(|| share(found, wanted)),
            distinct,
            judge_ppl: judge.map(|judge| judge.perplexity(samples, on_event)).transpose()?,
        })
    }
}

/// Formats the metrics as a Markdown table.
pub fn table(all: &[SampleMetrics]) -> String {
    let row = |metrics: &SampleMetrics| {
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        format!(
            "{} | {} | {:.1} | {} | {} | {}",
            metrics.name,
            metrics.texts,
            metrics.tokens,
            metrics.coverage.map(percent).unwrap_or_default(),
            metrics.distinct.map(percent).join(" / "),
            metrics.judge_ppl.map(|ppl| format!("{ppl:.0}")).unwrap_or_default()
        )
    };
    let header = "source | texts | tokens | coverage, % | distinct 1 / 2 / 3, % | judge's perplexity";
    gistr_eval::table::markdown(header, all.iter().map(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_covers_one_keyword_and_ngrams_are_counted_across_texts() {
        let samples = ["the dam held the water", "the dam broke"].map(Sample::from_line);
        let planned = ["dam dam water", "flood"]
            .map(|plan| Sample { planned_tokens: Sample::from_line(plan).tokens, ..Sample::default() });
        let metrics = SampleMetrics::new("", &samples, &planned, None, &mut |_| {}).unwrap();
        assert_eq!(
            (metrics.tokens, metrics.coverage, metrics.distinct),
            (4.0, Some(0.5), [5.0 / 8.0, 5.0 / 6.0, 1.0])
        );
    }
}
