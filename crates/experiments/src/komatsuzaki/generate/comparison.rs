//! Sets of texts side by side: how much of a plan they have, how varied they are, and how likely a larger model finds them.

use std::ops::ControlFlow;

use gistr_pretrained::{Checkpoint, Hardware, Precision, Role, Runtime, TokenScorer};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Sample;
use gistr_train::run::downloading;
use gistr_train::{Error, Event, Tell};

/// The model that texts are judged by, unless another is named.
pub const DEFAULT_JUDGE: &str = "openai-community/gpt2";

/// A pretrained causal model.
pub struct Judge {
    scorer: TokenScorer,
    name: String,
}

impl Judge {
    /// From a Hugging Face id or a folder.
    pub fn load(name: &str, threads: usize, tell: Tell<'_>) -> Result<Self, Error> {
        let scorer = downloading(tell, |progress| {
            let runtime = Runtime::new(Hardware::Cpu(Precision::F32), Some(threads))?;
            TokenScorer::load(&Checkpoint::open(name, progress)?, Role::Causal, &runtime)
        });
        Ok(Self { scorer: scorer.map_err(|error| Error::model(name, error))?, name: name.to_owned() })
    }

    /// Its id or folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn perplexity(&self, samples: &[Sample], tell: Tell<'_>) -> Result<f64, Error> {
        const STRIDE: usize = 64;
        let (mut loss, mut tokens) = (0.0, 0.0);
        tell(Event::Doing(&format!("judging by {}", self.name)));
        for (at, some) in samples.chunks(STRIDE).enumerate() {
            let texts = Vec::from_iter(some.iter().map(|sample| sample.text.clone()));
            let scored =
                self.scorer.score(&texts, None, &|_, _, _| ControlFlow::Continue(()), &mut |token| {
                    (loss, tokens) = (loss + f64::from(token.score), tokens + 1.0);
                });
            scored.map_err(|error| Error::model(&self.name, error))?;
            tell(Event::Scored { done: at * STRIDE + some.len(), total: samples.len() });
        }
        Ok((loss / f64::max(tokens, 1.0)).exp())
    }
}

/// Of one set of texts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measures {
    /// What wrote them.
    pub name: String,
    /// How many they are.
    pub texts: usize,
    /// Their mean number of words and marks.
    pub tokens: f64,
    /// The share of the plans' words that are in the text of the same number. For texts that were not written from those
    /// plans, it is what chance gives.
    pub coverage: Option<f64>,
    /// Of their runs of one, two and three tokens, the share that are different (Li et al. 2016). It falls as texts are added.
    pub distinct: [f64; 3],
    /// The judge's perplexity of a token of its own.
    pub judge_ppl: Option<f64>,
}

impl Measures {
    /// Of `samples`, with the plans of `planned`.
    pub fn new(
        name: &str,
        samples: &[Sample],
        planned: &[Sample],
        judge: Option<&Judge>,
        tell: Tell<'_>,
    ) -> Result<Self, Error> {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let (mut found, mut wanted) = (0, 0);
        for (sample, planned) in samples.iter().zip(planned) {
            let mut left = Vec::from_iter(&sample.tokens);
            let mut take = |word| left.iter().position(|&own| own == word).map(|at| left.swap_remove(at));
            found += planned.planned_tokens.iter().filter_map(&mut take).count();
            wanted += planned.planned_tokens.len();
        }
        let distinct = [1, 2, 3].map(|length| {
            let runs = samples.iter().flat_map(|sample| sample.tokens.windows(length));
            share(FxHashSet::from_iter(runs.clone()).len(), runs.count())
        });
        Ok(Self {
            name: name.to_owned(),
            texts: samples.len(),
            tokens: share(samples.iter().map(|sample| sample.tokens.len()).sum(), samples.len()),
            coverage: (wanted > 0).then(|| share(found, wanted)),
            distinct,
            judge_ppl: judge.map(|judge| judge.perplexity(samples, tell)).transpose()?,
        })
    }
}

/// As Markdown.
pub fn table(all: &[Measures]) -> String {
    let row = |measures: &Measures| {
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        format!(
            "| {} | {} | {:.1} | {} | {} | {} |\n",
            measures.name,
            measures.texts,
            measures.tokens,
            measures.coverage.map(percent).unwrap_or_default(),
            measures.distinct.map(percent).join(" / "),
            measures.judge_ppl.map(|ppl| format!("{ppl:.0}")).unwrap_or_default()
        )
    };
    let rows = String::from_iter(all.iter().map(row));
    format!(
        "| source | texts | tokens | coverage, % | distinct 1 / 2 / 3, % | judge's perplexity |\n|---|---|---|---|---|---|\n{rows}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_covers_one_of_the_plans_and_runs_are_counted_across_texts() {
        let samples = ["the dam held the water", "the dam broke"].map(Sample::of_line);
        let planned = ["dam dam water", "flood"]
            .map(|plan| Sample { planned_tokens: Sample::of_line(plan).tokens, ..Sample::default() });
        let measures = Measures::new("", &samples, &planned, None, &mut |_| {}).unwrap();
        assert_eq!(
            (measures.tokens, measures.coverage, measures.distinct),
            (4.0, Some(0.5), [5.0 / 8.0, 5.0 / 6.0, 1.0])
        );
    }
}
