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

/// The system in which `lreg` reranks the scores of `nn-se`.
const RERANKED: &str = "nn-se-reranked";

/// Each system, and its published ROUGE-1, -2 and -L recall: on DailyMail at 75 bytes, and on DUC 2002.
const SYSTEMS: [(&str, &[f64], &[f64]); 12] = [
    ("lead", &[20.4, 7.7, 11.4], &[43.6, 21.0, 40.2]),
    ("lreg", &[18.5, 6.9, 10.2], &[43.8, 20.7, 40.3]),
    ("ilp", &[], &[45.4, 21.3, 42.8]),
    ("tgraph", &[], &[48.1, 24.3]),
    ("urank", &[], &[48.5, 21.5]),
    ("nn-se", &[21.2, 8.3, 12.0], &[47.4, 23.0, 43.5]),
    (RERANKED, &[], &[]),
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
        let is_named = |name: &str| self.only.is_empty() || self.only.iter().any(|only| only == name);
        let is_wanted =
            |name: &str| name == "lead" || is_named(name) || name == "nn-se" && is_named(RERANKED);
        let plans = self.plans(names.into_iter().filter(|name| is_wanted(name)))?;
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
        self.mark_stale(plans.iter().map(|(name, _)| *name))?;
        for (name, daily_mail, duc) in SYSTEMS.into_iter().filter(|(name, ..)| is_wanted(name)) {
            let mut options = Options::default();
            (options.sentences, options.threads) = (Some(SENTENCES), Some(run.threads));
            let (system, training) = if let Some((_, plan)) = plans.iter().find(|(system, _)| *system == name)
            {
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

    /// Returns a plan for each of `systems` that is trained.
    fn plans<'a>(&self, systems: impl Iterator<Item = &'a str>) -> Result<Vec<(&'a str, Plan)>, Error> {
        let architecture_of = |name| match name {
            RERANKED => Some(Architecture::Lreg),
            _ => Architecture::ALL.into_iter().find(|kind| kind.name() == name),
        };
        let (names, architectures): (Vec<_>, Vec<_>) =
            systems.filter_map(|name| Some((name, architecture_of(name)?))).unzip();
        let plan = |((name, &architecture), overrides): ((&'a str, &Architecture), _)| {
            let has_embeddings = !matches!(architecture, Architecture::Lreg | Architecture::Encoder);
            let from = self.from.clone().filter(|_| architecture == Architecture::Encoder);
            let embeddings = self.embeddings.clone().filter(|_| has_embeddings);
            let plan = Plan { architecture, preset: self.preset, overrides, from, embeddings, scorer: None };
            // The scorer is not trained yet, so the settings are checked without it.
            let scorer = (name == RERANKED).then(|| self.run.out.join(Architecture::NnSe.name()));
            plan.settings().map(|_| (name, Plan { scorer, ..plan }))
        };
        names
            .into_iter()
            .zip(&architectures)
            .zip(self.overrides.split_among(&architectures)?)
            .map(plan)
            .collect()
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
