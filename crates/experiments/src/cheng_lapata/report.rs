//! Cheng & Lapata's results, as Markdown and as JSON.

use gistr_eval::{Estimate, mean};
use gistr_train::Preset;
use serde_json::{Value, json};

use super::Outcome;
use crate::scores::{RowScore, percent};

impl Outcome {
    fn estimates(&self, statistic: fn(&RowScore) -> [f64; 3]) -> [Estimate; 3] {
        [0, 1, 2].map(|index| {
            percent(&self.scores.rows.iter().map(|row| statistic(row)[index]).collect::<Vec<_>>())
        })
    }

    /// Estimates the paired difference from `other`, in the mean of the three F1 scores.
    fn difference_from(&self, other: &Self) -> Estimate {
        percent(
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

/// Returns a JSON object for each system. The first of `outcomes` must be `lead`.
pub(super) fn json(outcomes: &[Outcome]) -> Vec<Value> {
    let to_json = |outcome: &Outcome| {
        json!({
            "system": outcome.name,
            "rows": outcome.scores.rows.len(),
            "words": outcome.words(),
            "f1": outcome.estimates(|row| row.f1),
            "over_lead": outcome.difference_from(&outcomes[0]),
            "recall_75_bytes": outcome.estimates(|row| row.recall),
            "published": { "daily_mail": outcome.daily_mail, "duc_2002": outcome.duc },
            "training": outcome.training,
        })
    };
    outcomes.iter().map(to_json).collect()
}

pub(super) fn markdown(outcomes: &[Outcome], preset: Preset) -> String {
    let table = |header: &str, cells: &dyn Fn(&Outcome) -> Option<String>| {
        let row = |outcome: &Outcome| Some(format!("`{}` | {}", outcome.name, cells(outcome)?));
        gistr_eval::table::markdown(&format!("system | {header}"), outcomes.iter().filter_map(row))
    };
    let format_three =
        |estimates: [Estimate; 3]| estimates.map(|estimate| format!("{estimate:.1}")).join(" | ");
    let published =
        |figures: &[f64]| figures.iter().map(|figure| format!("{figure:.1}")).collect::<Vec<_>>().join(" / ");
    let full_length = table("ROUGE-1 | ROUGE-2 | ROUGE-Lsum | mean, over `lead` | words", &|outcome| {
        let over = if outcome.name == outcomes[0].name {
            String::new()
        } else {
            format!("{:+.2}", outcome.difference_from(&outcomes[0]))
        };
        Some(format!("{} | {over} | {:.0}", format_three(outcome.estimates(|row| row.f1)), outcome.words()))
    });
    let limited_length = table(
        "ROUGE-1 | ROUGE-2 | ROUGE-L | published: DailyMail | published: DUC 2002, 100 words",
        &|outcome| {
            Some(format!(
                "{} | {} | {}",
                format_three(outcome.estimates(|row| row.recall)),
                published(outcome.daily_mail),
                published(outcome.duc)
            ))
        },
    );
    let models = table(
        "parameters | batch | steps | best step | minutes | CPU minutes | test log-perplexity",
        &|outcome| {
            let run = outcome.training.as_ref()?;
            let log_ppl = run.log_ppl.map(|value| format!("{value:.2}")).unwrap_or_default();
            let (minutes, cpu_minutes) = (run.minutes, run.cpu_minutes);
            Some(format!(
                "{} | {} | {} | {} | {minutes:.1} | {cpu_minutes:.1} | {log_ppl}",
                run.parameters, run.batch_size, run.steps, run.best_step
            ))
        },
    );
    format!(
        "# Cheng & Lapata 2016\n\n{} test rows, stemmed, in %, ± half of a 95% bootstrap interval. Each system has three \
         sentences, but `ilp` 75 words.\n\n## Full-length F1\n\n{full_length}\n## Recall at 75 bytes\n\nThe best sentence is put first, and \
         the scores are those of ROUGE-1.5.5, which cuts the reference too.\n\n{limited_length}\n\
         ## Models, at the `{}` preset\n\n{models}",
        outcomes[0].scores.rows.len(),
        preset.name()
    )
}
