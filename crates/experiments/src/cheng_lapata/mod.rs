//! Cheng & Lapata 2016, Table 1.

mod report;

use gistr::{Options, Unit};
use gistr_corpus::ROW_EXTENSIONS;
use gistr_eval::mean;
use gistr_eval::perplexity;
use gistr_train::files::{lock, pretty, write_atomically};
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, Event, OnEvent, Plan, Run};
use gistr_trainable::{Architecture, Folder};
use serde_json::json;

use crate::reproduction::{Reproduction, TEST, TRAIN, TrainingStats, VALID, dedup_bad_rows, train};
use crate::scores::{Scores, SystemConfig, SystemKind, TestSet};

const SENTENCES: usize = 3;
/// Woodsend & Lapata's own limit, since `ilp` chooses clauses.
const ILP_WORDS: usize = 75;

/// Each system, and its published ROUGE-1, -2 and -L recall: on DailyMail at 75 bytes, and on DUC 2002.
const SYSTEMS: [(&str, &[f64], &[f64]); 11] = [
    ("lead", &[20.4, 7.7, 11.4], &[43.6, 21.0, 40.2]),
    ("lreg", &[18.5, 6.9, 10.2], &[43.8, 20.7, 40.3]),
    ("ilp", &[], &[45.4, 21.3, 42.8]),
    ("tgraph", &[], &[48.1, 24.3]),
    ("urank", &[], &[48.5, 21.5]),
    ("nn-se", &[21.2, 8.3, 12.0], &[47.4, 23.0, 43.5]),
    ("nn-we", &[15.7, 6.4, 9.8], &[27.0, 7.9, 22.8]),
    ("nn-abs", &[7.8, 1.7, 7.1], &[15.8, 5.2, 13.8]),
    ("auto", &[], &[]),
    ("encoder", &[], &[]),
    ("oracle", &[], &[]),
];

/// A row of the table.
pub(super) struct Outcome {
    pub name: &'static str,
    pub daily_mail: &'static [f64],
    pub duc: &'static [f64],
    pub scores: Scores,
    pub training: Option<TrainingStats>,
}

impl Reproduction {
    /// Reproduces Cheng & Lapata 2016. Writes `table.md` and `table.json`, and returns the Markdown. If `only` is set,
    /// the files are `part.md` and `part.json`.
    pub fn cheng_lapata(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        self.check_flags("cheng-lapata")?;
        let names = SYSTEMS.map(|(name, ..)| name);
        self.check_only(&names)?;
        let is_wanted =
            |name: &str| name == "lead" || self.only.is_empty() || self.only.iter().any(|only| only == name);
        let plans = self.plans(
            Architecture::ALL
                .into_iter()
                .filter(|kind| names.contains(&kind.name()) && is_wanted(kind.name()))
                .collect(),
        )?;
        let run = Run {
            data: self.split(TRAIN, &ROW_EXTENSIONS)?,
            valid: self.split(VALID, &ROW_EXTENSIONS)?,
            ..self.run.clone()
        };
        let on_event = &mut dedup_bad_rows(on_event);
        let test_files = self.split(TEST, &ROW_EXTENSIONS)?;
        let test = with_thread_pool(run.threads, || {
            TestSet::read(&test_files, &run.read_options, self.test_rows, on_event)
        })?;
        let (_lock, mut outcomes) = (lock(&run.out)?, Vec::new());
        self.mark_stale(plans.iter().map(|plan| plan.architecture.name()))?;
        for (name, daily_mail, duc) in SYSTEMS.into_iter().filter(|(name, ..)| is_wanted(name)) {
            let mut options = Options::default();
            (options.sentences, options.threads) = (Some(SENTENCES), Some(run.threads));
            let (system, training) =
                if let Some(plan) = plans.iter().find(|plan| plan.architecture.name() == name) {
                    let (folder, version) = train(&run, name, plan, on_event)?;
                    options.model = Some(folder.path.to_string_lossy().into_owned());
                    let system = SystemConfig {
                        kind: if plan.architecture.generates_summaries() {
                            SystemKind::Writer(options)
                        } else {
                            SystemKind::Method(options)
                        },
                        version,
                    };
                    (system, Some(self.training_stats(&folder, &test, on_event)?))
                } else {
                    options.method = Some(name.to_owned());
                    if name == "ilp" {
                        (options.sentences, options.words, options.unit) =
                            (None, Some(ILP_WORDS), Some(Unit::Word));
                    }
                    (SystemConfig { kind: SystemKind::Method(options), version: String::new() }, None)
                };
            on_event(Event::Status(&format!("scoring {name}")));
            let scores = with_thread_pool(run.threads, || test.scores(name, &system, &run.out, on_event))?;
            on_event(Event::Note(&format!("{name}: mean ROUGE F1 {:.2}", 100.0 * mean(&scores.mean_f1s()))));
            outcomes.push(Outcome { name, daily_mail, duc, scores, training });
        }
        let (markdown, systems) = (report::markdown(&outcomes, self.preset), report::json(&outcomes));
        let json = json!({ "format_version": 1, "preset": self.preset.name(), "seed": run.seed, "systems": systems });
        let name = if self.only.is_empty() { "table" } else { "part" };
        write_atomically(&run.out, &format!("{name}.json"), pretty(&json))?;
        write_atomically(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    fn plans(&self, architectures: Vec<Architecture>) -> Result<Vec<Plan>, Error> {
        let plan = |(&architecture, overrides): (&Architecture, _)| {
            let has_embeddings = !matches!(architecture, Architecture::Lreg | Architecture::Encoder);
            let from = self.from.clone().filter(|_| architecture == Architecture::Encoder);
            let embeddings = self.embeddings.clone().filter(|_| has_embeddings);
            let plan = Plan { architecture, preset: self.preset, overrides, from, embeddings, scorer: None };
            plan.settings().map(|_| plan)
        };
        architectures.iter().zip(self.overrides.split_among(&architectures)?).map(plan).collect()
    }

    fn training_stats(
        &self,
        folder: &Folder,
        test: &TestSet,
        on_event: OnEvent<'_>,
    ) -> Result<TrainingStats, Error> {
        let measure =
            || with_thread_pool(self.run.threads, || perplexity::summaries::score(folder, &test.0, on_event));
        let log_ppl =
            folder.architecture.generates_summaries().then(measure).transpose()?.map(|result| result.log_ppl);
        Ok(TrainingStats { log_ppl, ..TrainingStats::of(folder) })
    }
}
