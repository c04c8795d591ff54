//! Compares flat generation, keywords-first generation and real lines, for each sampling strategy.

use gistr_eval::perplexity::DEFAULT_FACTOR;
use gistr_train::data::lines;
use gistr_train::{Error, OnEvent, Plan, Preset};
use gistr_trainable::architectures::latent::Kind;
use gistr_trainable::text::UNKNOWN_WORD;

use super::{BASELINE, Outcome, System, cached};
use crate::Reproduction;
use crate::komatsuzaki::generate::{DEFAULT_JUDGE, Generation, Judge, Sample, SampleMetrics, Sampler};

/// The maximum number of texts of each kind.
const MAX_TEXTS: usize = 500;
const SAMPLERS: [(&str, Sampler); 3] = [
    ("top-k 10", Sampler::TOP_TEN),
    ("top-p 0.9", Sampler { top_k: None, top_p: Some(0.9), min_p: None }),
    ("min-p 0.1", Sampler { top_k: None, top_p: None, min_p: Some(0.1) }),
];

fn planner() -> String {
    System::latent(Kind::Tfidf, DEFAULT_FACTOR).name
}

impl Reproduction {
    /// Loads the judge, if one is needed. This comes before training, so that a missing judge fails early.
    pub(super) fn judge(
        &self,
        plans: &[(System, Plan)],
        on_event: OnEvent<'_>,
    ) -> Result<Option<Judge>, Error> {
        let name = self.judge.as_deref().or((self.preset != Preset::Tiny).then_some(DEFAULT_JUDGE));
        let name =
            name.filter(|&name| name != "none" && plans.iter().any(|(system, _)| system.name == planner()));
        name.map(|name| Judge::load(name, self.run.threads, on_event)).transpose()
    }

    /// Generates texts and measures them. The result is empty if the keyword model is not among `outcomes`.
    pub(super) fn compare_samples(
        &self,
        outcomes: &[Outcome],
        test: &[String],
        judge: Option<&Judge>,
        on_event: OnEvent<'_>,
    ) -> Result<Vec<SampleMetrics>, Error> {
        let Some(planner) = outcomes.iter().find(|outcome| outcome.system == planner()) else {
            return Ok(Vec::new());
        };
        let judge_name = judge.map(Judge::name);
        let key =
            format!("{} {} {} {judge_name:?}", outcomes[0].version, planner.version, lines::digest(test));
        cached(&self.run.out, "generation", &key, || {
            // Generated text has no unknown word.
            let count = test.len().min(MAX_TEXTS);
            let real = test.iter().filter(|line| !line.contains(UNKNOWN_WORD)).take(count);
            let (real, mut all) = (Vec::from_iter(real.map(|line| Sample::from_line(line))), Vec::new());
            for (name, sampler) in SAMPLERS {
                let (seed, threads) = (self.run.seed, self.run.threads);
                let mut generate = |model: &str| {
                    Generation {
                        model: self.run.out.join(model),
                        count,
                        seed,
                        sampler,
                        keywords: None,
                        max_words: None,
                        threads,
                        device: self.run.device.clone(),
                    }
                    .run(on_event)
                };
                let (flat, planned) = (generate(BASELINE)?, generate(&planner.system)?);
                for (kind, samples) in [("flat", &flat), ("keywords first", &planned)] {
                    all.push(SampleMetrics::new(
                        &format!("{kind}, {name}"),
                        samples,
                        &planned,
                        judge,
                        on_event,
                    )?);
                }
            }
            all.extend(
                (!real.is_empty())
                    .then(|| SampleMetrics::new("test lines", &real, &[], judge, on_event))
                    .transpose()?,
            );
            Ok(all)
        })
    }
}
