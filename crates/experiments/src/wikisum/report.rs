//! The results as Markdown, as JSON and as a plot, beside the published figures.

use gistr_eval::table;
use gistr_eval::{Estimate, mean};
use gistr_rouge::stats::ratio_interval;
use gistr_train::Preset;
use gistr_train::plot::plot;
use gistr_trainable::Architecture;
use gistr_trainable::articles::Corpus;
use serde_json::{Value, json};

use super::Outcome;
use super::systems::{ARCHITECTURES, DEFAULT_EXTRACTOR, System};
use crate::scores::{Scores, TestSet, percent};

const SCORES: &str = "log-perplexity | difference from the baseline | ROUGE-L";

pub(super) struct Report<'a> {
    pub extracts: &'a [(&'a str, Scores)],
    /// The baseline is the first.
    pub outcomes: &'a [Outcome],
    pub test: &'a TestSet,
    /// The budget of every text.
    pub words: usize,
    pub preset: Preset,
    /// The prefix of the plot's file name.
    pub prefix: &'a str,
}

/// The published log-perplexity / ROUGE-L in Table 3.
fn published_for_extraction(system: System) -> &'static str {
    match (system.extractor, system.corpus) {
        ("cheating", Corpus::Combined) => "1.73 / 59.3",
        ("tfidf", Corpus::Combined) => "2.47 / 34.2",
        ("tfidf", Corpus::Citations) => "3.04 / 22.6",
        ("tfidf", Corpus::Search) => "3.57 / 2.8",
        ("identity", Corpus::Combined) => "4.80 / 4.0",
        _ => "",
    }
}

/// The published log-perplexity / ROUGE-L in Table 4, which has each architecture at its best L, and that L.
fn published_for_architecture(system: System) -> (&'static str, usize) {
    match (system.architecture, system.has_experts) {
        (Architecture::Seq2seqAtt, _) => ("5.05 / 12.7", 500),
        (Architecture::TEd, _) => ("2.47 / 34.2", 500),
        (Architecture::TD, _) => ("2.22 / 33.6", 4000),
        (_, false) => ("2.05 / 36.2", 11_000),
        (_, true) => ("1.93 / 37.9, 128 experts", 11_000),
    }
}

fn rouge(scores: &Scores) -> [Estimate; 3] {
    [0, 1, 2].map(|index| percent(&Vec::from_iter(scores.rows.iter().map(|row| row.f1[index]))))
}

fn words(scores: &Scores) -> f64 {
    mean(&Vec::from_iter(scores.rows.iter().map(|row| row.words as f64)))
}

/// Formats a text as a code block, so that Markdown shows it verbatim.
fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", line.replace(char::is_control, " "))).collect()
}

impl Report<'_> {
    /// Returns the difference in log-perplexity from the baseline, and half of its interval. The interval is paired by
    /// row, which makes it far tighter than either model's own.
    fn over_baseline(&self, outcome: &Outcome) -> Option<(f64, f64)> {
        let baseline = &self.outcomes[0];
        let pairs = outcome.losses.iter().zip(&baseline.losses).map(|(row, base)| (row.0 - base.0, row.1));
        let (low, high) = ratio_interval(&Vec::from_iter(pairs), 0);
        let is_paired = outcome.system != baseline.system && outcome.losses.len() == baseline.losses.len();
        is_paired.then(|| (outcome.test.log_ppl - baseline.test.log_ppl, (high - low) / 2.0))
    }

    fn cells(&self, outcome: &Outcome) -> String {
        let over = self.over_baseline(outcome).map(|(mean, margin)| format!("{mean:+.3} ±{margin:.3}"));
        let (test, [.., rouge_l]) = (&outcome.test, rouge(&outcome.scores));
        format!("{:.3} ±{:.2} | {} | {rouge_l:.1}", test.log_ppl, test.margin, over.unwrap_or_default())
    }

    /// Returns the outcomes of `architecture` that have the baseline's extractor and corpus.
    fn of_architecture(&self, architecture: Architecture) -> Vec<&Outcome> {
        let wanted = (architecture, DEFAULT_EXTRACTOR, Corpus::Combined);
        let outcomes = self.outcomes.iter().filter(|Outcome { system, .. }| {
            (system.architecture, system.extractor, system.corpus) == wanted
        });
        let mut outcomes = Vec::from_iter(outcomes);
        outcomes.sort_by_key(|outcome| (outcome.system.has_experts, outcome.system.input_tokens));
        outcomes
    }

    pub fn markdown(&self) -> String {
        let extract = |(name, scores): &(&str, Scores)| {
            format!("`{name}` | {}", rouge(scores).map(|estimate| format!("{estimate:.1}")).join(" | "))
        };
        let first = format!(
            "# Liu et al. 2018\n\n{} test rows, ± half of a 95% bootstrap interval over them. ROUGE is F1 in %, stemmed, \
             with ROUGE-L a sentence at a time. Each text has at most {} words, the mean of the train targets.\n\n\
             ## Extraction alone\n\nThe first words in the order of rank.\n\n{}",
            self.test.0.len(),
            self.words,
            table::markdown("extractor | ROUGE-1 | ROUGE-2 | ROUGE-L", self.extracts.iter().map(extract))
        );
        let Some(baseline) = self.outcomes.first().map(|outcome| outcome.system) else { return first };
        format!(
            "{first}\n## Table 3: extractor and corpus\n\nT-ED at L = {}. Log-perplexity is in nats for each token of the \
             target. The baseline is `{}`, and a difference from it is taken row by row.\n\n{}\n\
             ## Table 4: architecture and L\n\n{}\n![Log-perplexity against L]({}length.svg)\n\n\
             ## Models, at the `{}` preset\n\n{}\n## The first test row\n\n{}",
            baseline.input_tokens,
            baseline.name(),
            self.extractors(baseline),
            self.architectures(),
            self.prefix,
            self.preset.name(),
            self.models(),
            self.sample()
        )
    }

    fn extractors(&self, baseline: System) -> String {
        let is_wanted = |Outcome { system, .. }: &&Outcome| {
            System { extractor: baseline.extractor, corpus: baseline.corpus, ..*system } == baseline
        };
        let mut outcomes = Vec::from_iter(self.outcomes.iter().filter(is_wanted));
        outcomes.sort_by(|a, b| a.test.log_ppl.total_cmp(&b.test.log_ppl));
        let row = |outcome: &Outcome| {
            let (system, cells) = (outcome.system, self.cells(outcome));
            format!(
                "`{}` | {} | {cells} | {}",
                system.extractor,
                system.corpus.name(),
                published_for_extraction(system)
            )
        };
        table::markdown(&format!("extractor | corpus | {SCORES} | published"), outcomes.into_iter().map(row))
    }

    fn architectures(&self) -> String {
        let all = Vec::from_iter(ARCHITECTURES.iter().flat_map(|&kind| self.of_architecture(kind)));
        let row = |outcome: &Outcome| {
            let (system, experts) = (outcome.system, outcome.test.expert_load.len());
            let experts = if experts > 0 { format!(", {experts} experts") } else { String::new() };
            let (scores, length) = published_for_architecture(system);
            let alike = all
                .iter()
                .map(|other| other.system)
                .filter(|other| published_for_architecture(*other).0 == scores);
            let is_nearest = alike.min_by_key(|other| other.input_tokens.abs_diff(length)) == Some(system);
            let published = if is_nearest { format!("{scores}, L = {length}") } else { String::new() };
            format!(
                "`{}`{experts} | {} | {} | {published}",
                system.architecture.name(),
                system.input_tokens,
                self.cells(outcome)
            )
        };
        table::markdown(&format!("model | L | {SCORES} | published"), all.iter().copied().map(row))
    }

    fn models(&self) -> String {
        let row = |Outcome { system, training: run, test, scores, .. }: &Outcome| {
            let loads = test.expert_load.iter().map(|load| 100.0 * load);
            let load = loads
                .clone()
                .reduce(f64::min)
                .map(|min| format!("{min:.0} to {:.0}", loads.fold(0.0, f64::max)));
            format!(
                "`{}` | {} | {} | {} | {:.1} | {:.1} | {:.0} | {:.0} | {}",
                system.name(),
                run.parameters,
                run.steps,
                run.best_step,
                run.minutes,
                run.cpu_minutes,
                test.source_tokens,
                words(scores),
                load.unwrap_or_default()
            )
        };
        let header = "model | parameters | steps | best step | minutes | CPU minutes | tokens read | words written | experts' load, % of the mean";
        table::markdown(header, self.outcomes.iter().map(row))
    }

    /// Shows the first test row, as written by the best model that reads all sources and does not use the `cheating`
    /// extractor.
    fn sample(&self) -> String {
        let eligible = self.outcomes.iter().filter(|outcome| {
            outcome.system.extractor != "cheating" && outcome.system.corpus == Corpus::Combined
        });
        let best =
            eligible.min_by(|a, b| a.test.log_ppl.total_cmp(&b.test.log_ppl)).unwrap_or(&self.outcomes[0]);
        let row = &self.test.0[0];
        format!(
            "Title:\n\n{}\nBy `{}`:\n\n{}\nThe target:\n\n{}",
            quoted(row.title.as_deref().unwrap_or_default()),
            best.system.name(),
            quoted(&best.scores.rows[0].summary),
            quoted(&row.summaries[0])
        )
    }

    pub fn json(&self, seed: u64) -> Value {
        let extract = |(name, scores): &(&str, Scores)| json!({ "extractor": name, "f1": rouge(scores), "words": words(scores) });
        let model = |outcome: &Outcome| {
            json!({
                "system": outcome.system.name(),
                "architecture": outcome.system.architecture.name(),
                "test": outcome.test,
                "over_baseline": self.over_baseline(outcome).map(|(mean, margin)| json!({ "mean": mean, "margin": margin })),
                "f1": rouge(&outcome.scores),
                "words": words(&outcome.scores),
                "training": outcome.training,
            })
        };
        json!({
            "format_version": 1,
            "preset": self.preset.name(),
            "seed": seed,
            "rows": self.test.0.len(),
            "words": self.words,
            "extraction": Vec::from_iter(self.extracts.iter().map(extract)),
            "systems": Vec::from_iter(self.outcomes.iter().map(model)),
        })
    }

    pub fn by_length(&self) -> Result<String, Box<dyn std::error::Error>> {
        let line = |name, architecture, has_experts| {
            let outcomes = self
                .of_architecture(architecture)
                .into_iter()
                .filter(|outcome| outcome.system.has_experts == has_experts);
            (name, outcomes.map(|outcome| (outcome.system.input_tokens, outcome.test.log_ppl)).collect())
        };
        let lines = ARCHITECTURES.into_iter().map(|kind| line(kind.name(), kind, false));
        plot(
            "L (tokens)",
            "log-perplexity (nats)",
            &Vec::from_iter(lines.chain([line("t-dmca, experts", Architecture::TDmca, true)])),
        )
    }
}
