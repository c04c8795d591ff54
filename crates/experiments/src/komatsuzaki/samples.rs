//! Flat samples beside hierarchical ones, by each way of sampling, and beside real lines.

use gistr_trainable::architectures::latent::Kind;
use gistr_trainable::text::UNKNOWN_WORD;

use super::{BASELINE, Outcome, System, remembered};
use crate::Reproduction;
use crate::komatsuzaki::generate::{DEFAULT_JUDGE, Generation, Judge, Measures, Sample, Sampler};
use gistr_eval::perplexity::USUAL_FACTOR;
use gistr_train::data::lines;
use gistr_train::{Error, Plan, Preset, Tell};

/// The most texts of each kind.
const COUNT: usize = 500;
const SAMPLERS: [(&str, Sampler); 3] = [
    ("top-k 10", Sampler::TOP_TEN),
    ("top-p 0.9", Sampler { top_k: None, top_p: Some(0.9), min_p: None }),
    ("min-p 0.1", Sampler { top_k: None, top_p: None, min_p: Some(0.1) }),
];

fn planner() -> String {
    System::latent(Kind::Tfidf, USUAL_FACTOR).name
}

impl Reproduction {
    /// It is loaded before any training, so that one which cannot be had costs no hours.
    pub(super) fn judge(&self, plans: &[(System, Plan)], tell: Tell<'_>) -> Result<Option<Judge>, Error> {
        let name = self.judge.as_deref().or((self.preset != Preset::Tiny).then_some(DEFAULT_JUDGE));
        let name =
            name.filter(|&name| name != "none" && plans.iter().any(|(system, _)| system.name == planner()));
        name.map(|name| Judge::load(name, self.run.threads, tell)).transpose()
    }

    /// Empty if the model that writes from keywords is not among `outcomes`.
    pub(super) fn compare_samples(
        &self,
        outcomes: &[Outcome],
        test: &[String],
        judge: Option<&Judge>,
        tell: Tell<'_>,
    ) -> Result<Vec<Measures>, Error> {
        let Some(planner) = outcomes.iter().find(|outcome| outcome.system == planner()) else {
            return Ok(Vec::new());
        };
        let judge_name = judge.map(Judge::name);
        let key =
            format!("{} {} {} {judge_name:?}", outcomes[0].version, planner.version, lines::digest(test));
        remembered(&self.run.out, "generation", &key, || {
            // Generated text has no unknown word.
            let count = test.len().min(COUNT);
            let real = test.iter().filter(|line| !line.contains(UNKNOWN_WORD)).take(count);
            let (real, mut all) = (Vec::from_iter(real.map(|line| Sample::of_line(line))), Vec::new());
            for (name, sampler) in SAMPLERS {
                let (seed, threads) = (self.run.seed, self.run.threads);
                let mut draw = |model: &str| {
                    Generation {
                        model: self.run.out.join(model),
                        count,
                        seed,
                        sampler,
                        keywords: None,
                        most_words: None,
                        threads,
                    }
                    .run(tell)
                };
                let (flat, planned) = (draw(BASELINE)?, draw(&planner.system)?);
                for (kind, samples) in [("flat", &flat), ("keywords first", &planned)] {
                    all.push(Measures::new(&format!("{kind}, {name}"), samples, &planned, judge, tell)?);
                }
            }
            all.extend(
                (!real.is_empty())
                    .then(|| Measures::new("test lines", &real, &[], judge, tell))
                    .transpose()?,
            );
            Ok(all)
        })
    }
}
