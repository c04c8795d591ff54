//! The results as Markdown and as plots, beside the published figures.

use gistr_eval::perplexity::{DEFAULT_FACTOR, LinePerplexity};
use gistr_eval::table;
use gistr_train::Preset;
use gistr_train::plot::plot;
use gistr_trainable::architectures::latent::Kind;

use super::{BASELINE, BI_LM, LARGE_BATCH, LATENTS, OTHER_FACTORS, Outcome, PLOTTED, System};
use crate::komatsuzaki::generate::{self, Judge, SampleMetrics};

/// The published log-perplexities of Table 1, adjusted and unadjusted.
const TABLE_1: [(&str, &str); 4] = [
    ("lstm-lm", "4.49 / 2.39"),
    ("cot", "4.02 / 2.14"),
    (BASELINE, "3.84 / 2.04"),
    (LARGE_BATCH, "3.59 / 1.91"),
];
/// The published log-perplexities of Table 2, for the first six of [`LATENTS`].
const TABLE_2: [&str; 6] = ["3.08", "2.71", "2.61", "2.32", "2.36", "3.02"];

type Svg = Result<String, Box<dyn std::error::Error>>;

pub(super) struct Report<'a> {
    /// The baseline is the first.
    pub outcomes: &'a [Outcome],
    pub samples: &'a [SampleMetrics],
    pub judge: Option<&'a Judge>,
    pub preset: Preset,
    /// The prefix of the plots' file names.
    pub prefix: &'a str,
}

fn cell(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.2}")).unwrap_or_default()
}

impl Outcome {
    fn second(&self, value: fn(&LinePerplexity) -> Option<f64>) -> String {
        cell(self.second_test.as_ref().and_then(value))
    }
}

impl Report<'_> {
    fn named(&self, name: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.system == name)
    }

    fn latent(&self, kind: Kind) -> Option<&Outcome> {
        self.named(&System::latent(kind, DEFAULT_FACTOR).name)
    }

    pub fn markdown(&self) -> String {
        let (baseline, prefix) = (&self.outcomes[0], self.prefix);
        let about = |test: &LinePerplexity| {
            format!("{} lines, {:.1}% of their tokens unknown", test.rows, 100.0 * test.unknown)
        };
        let second = baseline
            .second_test
            .as_ref()
            .map(|test| format!(" The second test has {}.", about(test)))
            .unwrap_or_default();
        let margin = self.outcomes.iter().map(|outcome| outcome.test.margin).fold(0.0, f64::max);
        format!(
            "# Komatsuzaki 2018\n\nLog-perplexity in nats a token, each within ±{margin:.2} (95%, over lines). The test has {}.{second}\n\n\
             ## Table 1: language models\n\n{}\n## Table 2: latents, at K = {DEFAULT_FACTOR}\n\n{}\n\
             ## Table 3: on a substitute corpus\n\nThe published figures are of One Billion Words, and these are of the test above.\n\n{}\n\
             ## Plots\n\n![Log-perplexity against K]({prefix}factor.svg)\n\n![Loss by position]({prefix}position.svg)\n\n{}\
             ## Models, at the `{}` preset\n\n{}",
            about(&baseline.test),
            self.language_models(),
            self.latents(),
            self.efficiencies(),
            self.generation(),
            self.preset.name(),
            self.models()
        )
    }

    fn language_models(&self) -> String {
        let row = |(name, published)| {
            let outcome = self.named(name)?;
            let (test, second) = (
                &outcome.test,
                [
                    outcome.second(|test| Some(test.log_ppl)),
                    outcome.second(|test| Some(test.unadjusted_log_ppl)),
                ],
            );
            let second = if outcome.second_test.is_some() { second.join(" / ") } else { String::new() };
            Some(format!(
                "`{name}` | {:.2} / {:.2} | {second} | {published}",
                test.log_ppl, test.unadjusted_log_ppl
            ))
        };
        table::markdown(
            "model | test, adjusted / unadjusted | second test | published",
            TABLE_1.into_iter().filter_map(row),
        )
    }

    fn latents(&self) -> String {
        let baseline = &self.outcomes[0];
        let row = |name: &str, outcome: &Outcome, published: &str| {
            let (test, latent) = (&outcome.test, outcome.test.latent.as_ref());
            let with_prior =
                latent.map_or(Some(0.0), |latent| latent.prior_log_ppl).map(|prior| prior + test.log_ppl);
            let used = latent.map(|latent| {
                format!("{} of {} / {:.0}", latent.usage.used, latent.size, latent.usage.perplexity)
            });
            format!(
                "`{name}` | {:.2} | {} | {published} | {} | {} | {}",
                test.log_ppl,
                outcome.second(|test| Some(test.log_ppl)),
                cell(latent.map(|_| baseline.test.log_ppl - test.log_ppl)),
                cell(with_prior),
                used.unwrap_or_default()
            )
        };
        let bound = |test: &LinePerplexity| test.lead.map(|lead| lead.bound);
        let latents = LATENTS.iter().enumerate().filter_map(|(index, &kind)| {
            Some(row(kind.name(), self.latent(kind)?, TABLE_2.get(index).unwrap_or(&"")))
        });
        let first = [
            row("none", baseline, "3.84"),
            format!("LEAD bound | {} | {} | 2.84 | | |", cell(bound(&baseline.test)), baseline.second(bound)),
        ];
        table::markdown(
            "latent | test | second test | published | under the baseline | with the prior's loss | symbols used / their perplexity",
            first.into_iter().chain(latents),
        )
    }

    fn efficiencies(&self) -> String {
        let published = [
            (Kind::Lead, "under 2.66 | over 0.72"),
            (Kind::Semhash, "2.82 | 0.55"),
            (Kind::VqVae, "|"),
            (Kind::Tfidf, "|"),
            (Kind::BiLm, "|"),
        ];
        let row = |(kind, published): (Kind, _)| {
            let test = &self.latent(kind)?.test;
            Some(format!(
                "`{}` | {:.2} | {:.2} | {:.2} | {published}",
                kind.name(),
                test.log_ppl,
                test.dsae?.padded,
                test.dsae?.true_length
            ))
        };
        let first = format!("`none` | {:.2} | 0 | 0 | 3.59 | 0", self.outcomes[0].test.log_ppl);
        table::markdown(
            "latent | test | DSAE, padded length | DSAE, true length | published | published DSAE",
            [first].into_iter().chain(published.into_iter().filter_map(row)),
        )
    }

    fn generation(&self) -> String {
        let judge = self.judge.map(|judge| format!(" The judge is {}.", judge.name())).unwrap_or_default();
        match self.samples {
            [] => String::new(),
            samples => format!(
                "## Generation\n\nFlat texts are the baseline's, and the others `tfidf`'s.{judge}\n\n{}\n",
                generate::table(samples)
            ),
        }
    }

    fn models(&self) -> String {
        let row = |Outcome { system, training: run, test, .. }: &Outcome| {
            format!(
                "`{system}` | {} | {} | {} | {:.1} | {:.1} | {:.2}",
                run.parameters, run.batch_size, run.steps, run.minutes, run.cpu_minutes, test.log_ppl
            )
        };
        table::markdown(
            "model | parameters | batch | steps | minutes | CPU minutes | test",
            self.outcomes.iter().map(row),
        )
    }

    pub fn by_factor(&self) -> Svg {
        let factors = [OTHER_FACTORS[0], DEFAULT_FACTOR, OTHER_FACTORS[1]];
        let line = |kind: Kind| {
            let point = |factor| Some((factor, self.named(&System::latent(kind, factor).name)?.test.log_ppl));
            (kind.name(), factors.into_iter().filter_map(point).collect())
        };
        let baseline = ("no latent", factors.map(|factor| (factor, self.outcomes[0].test.log_ppl)).into());
        plot("K", "log-perplexity (nats)", &Vec::from_iter(PLOTTED.map(line).into_iter().chain([baseline])))
    }

    pub fn by_position(&self) -> Svg {
        let line = |name| {
            let test = &self.named(name)?.test;
            // The mean of a few lines is noise.
            let count = test.rows_by_position.partition_point(|&rows| 100 * rows >= test.rows);
            Some((name, (1..).zip(test.by_position.iter().copied()).take(count).collect()))
        };
        plot("position", "loss (nats)", &Vec::from_iter([BASELINE, BI_LM].into_iter().filter_map(line)))
    }
}
