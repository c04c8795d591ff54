//! Cheng & Lapata's results, as Markdown and as JSON.

use serde_json::{Value, json};

use super::Outcome;
use crate::scores::Scored;
use gistr_eval::estimate::{Estimate, mean};
use gistr_train::Preset;

impl Outcome {
    fn each(&self, statistic: fn(&Scored) -> [f64; 3]) -> [Estimate; 3] {
        [0, 1, 2].map(|at| {
            Estimate::of(&self.scores.rows.iter().map(|row| statistic(row)[at]).collect::<Vec<_>>())
        })
    }

    /// Row by row, in the mean of the three F1s.
    fn over(&self, other: &Self) -> Estimate {
        Estimate::of(
            &self
                .scores
                .mean_f1s()
                .iter()
                .zip(other.scores.mean_f1s())
                .map(|(a, b)| a - b)
                .collect::<Vec<_>>(),
        )
    }

    fn words(&self) -> f64 {
        mean(&self.scores.rows.iter().map(|row| row.words as f64).collect::<Vec<_>>())
    }
}

/// The first of `outcomes` is `lead`.
pub(super) fn json(outcomes: &[Outcome]) -> Vec<Value> {
    let one = |outcome: &Outcome| {
        json!({
            "system": outcome.name,
            "rows": outcome.scores.rows.len(),
            "words": outcome.words(),
            "f1": outcome.each(|row| row.f1),
            "over_lead": outcome.over(&outcomes[0]),
            "recall_75_bytes": outcome.each(|row| row.recall),
            "published": { "daily_mail": outcome.daily_mail, "duc_2002": outcome.duc },
            "training": outcome.training,
        })
    };
    outcomes.iter().map(one).collect()
}

pub(super) fn markdown(outcomes: &[Outcome], preset: Preset) -> String {
    let table = |head: &str, cells: &dyn Fn(&Outcome) -> Option<String>| {
        let row = |outcome: &Outcome| Some(format!("`{}` | {}", outcome.name, cells(outcome)?));
        gistr_eval::markdown::table(&format!("system | {head}"), outcomes.iter().filter_map(row))
    };
    let three = |estimates: [Estimate; 3]| estimates.map(|estimate| format!("{estimate:.1}")).join(" | ");
    let published =
        |figures: &[f64]| figures.iter().map(|figure| format!("{figure:.1}")).collect::<Vec<_>>().join(" / ");
    let whole = table("ROUGE-1 | ROUGE-2 | ROUGE-Lsum | mean, over `lead` | words", &|outcome| {
        let over = if outcome.name == outcomes[0].name {
            String::new()
        } else {
            format!("{:+.2}", outcome.over(&outcomes[0]))
        };
        Some(format!("{} | {over} | {:.0}", three(outcome.each(|row| row.f1)), outcome.words()))
    });
    let start = table(
        "ROUGE-1 | ROUGE-2 | ROUGE-Lsum | published: DailyMail | published: DUC 2002, 100 words",
        &|outcome| {
            Some(format!(
                "{} | {} | {}",
                three(outcome.each(|row| row.recall)),
                published(outcome.daily_mail),
                published(outcome.duc)
            ))
        },
    );
    let models = table(
        "weights | batch | steps | best step | minutes | processor minutes | test log-perplexity",
        &|outcome| {
            let run = outcome.training.as_ref()?;
            let log_ppl = run.log_ppl.map(|value| format!("{value:.2}")).unwrap_or_default();
            let (minutes, processor) = (run.minutes, run.processor_minutes);
            Some(format!(
                "{} | {} | {} | {} | {minutes:.1} | {processor:.1} | {log_ppl}",
                run.weights, run.batch, run.steps, run.best_step
            ))
        },
    );
    format!(
        "# Cheng & Lapata 2016\n\n{} test rows, stemmed, in %, ± half of a 95% bootstrap interval. Each system has three \
         sentences, but `ilp` 75 words.\n\n## Full-length F1\n\n{whole}\n## Recall at 75 bytes\n\nThe best sentence is put first, and \
         both the summary and the reference are cut.\n\n{start}\n\
         ## Models, at the `{}` preset\n\n{models}",
        outcomes[0].scores.rows.len(),
        preset.name()
    )
}
