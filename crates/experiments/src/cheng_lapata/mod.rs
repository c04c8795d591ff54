//! Cheng & Lapata 2016, Table 1.

mod report;

use gistr::{Options, Unit};
use gistr_trainable::{Architecture, Folder};
use serde_json::json;

use crate::reproduction::{Reproduction, TEST, TRAIN, Training, VALID, naming_once, train};
use crate::scores::{By, Scores, Summaries, TestSet};
use gistr_eval::estimate::mean;
use gistr_eval::perplexity;
use gistr_train::data::texts::ROW_FILES;
use gistr_train::files::{lock, pretty, write_whole};
use gistr_train::run::on_threads;
use gistr_train::{Error, Event, Plan, Run, Tell};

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
    pub training: Option<Training>,
}

impl Reproduction {
    /// Writes `table.md` and `table.json`, and returns the first. Some of the systems go to `part.md` and `part.json`.
    pub fn cheng_lapata(&self, tell: Tell<'_>) -> Result<String, Error> {
        self.check_flags("cheng-lapata")?;
        let names = SYSTEMS.map(|(name, ..)| name);
        self.check_only(&names)?;
        let is_wanted =
            |name: &str| name == "lead" || self.only.is_empty() || self.only.iter().any(|only| only == name);
        let plans = self.plans(
            Architecture::ALL
                .into_iter()
                .filter(|one| names.contains(&one.name()) && is_wanted(one.name()))
                .collect(),
        )?;
        let run = Run {
            data: self.split(TRAIN, &ROW_FILES)?,
            valid: self.split(VALID, &ROW_FILES)?,
            ..self.run.clone()
        };
        let tell = &mut naming_once(tell);
        let test_files = self.split(TEST, &ROW_FILES)?;
        let test =
            on_threads(run.threads, || TestSet::read(&test_files, &run.reading, self.test_rows, tell))?;
        let (_lock, mut outcomes) = (lock(&run.out)?, Vec::new());
        self.mark_old(plans.iter().map(|plan| plan.architecture.name()))?;
        for (name, daily_mail, duc) in SYSTEMS.into_iter().filter(|(name, ..)| is_wanted(name)) {
            let mut options = Options::default();
            (options.sentences, options.threads) = (Some(SENTENCES), Some(run.threads));
            let (summaries, training) = if let Some(plan) =
                plans.iter().find(|plan| plan.architecture.name() == name)
            {
                let (folder, version) = train(&run, name, plan, tell)?;
                options.model = Some(folder.path.to_string_lossy().into_owned());
                let summaries = Summaries {
                    by: if plan.architecture.writes() { By::Writer(options) } else { By::Method(options) },
                    version,
                };
                (summaries, Some(self.training(&folder, &test, tell)?))
            } else {
                options.method = Some(name.to_owned());
                if name == "ilp" {
                    (options.sentences, options.words, options.unit) =
                        (None, Some(ILP_WORDS), Some(Unit::Word));
                }
                (Summaries { by: By::Method(options), version: String::new() }, None)
            };
            tell(Event::Doing(&format!("scoring {name}")));
            let scores = on_threads(run.threads, || test.scores(name, &summaries, &run.out, tell))?;
            tell(Event::Note(&format!("{name}: mean ROUGE F1 {:.2}", 100.0 * mean(&scores.mean_f1s()))));
            outcomes.push(Outcome { name, daily_mail, duc, scores, training });
        }
        let (markdown, systems) = (report::markdown(&outcomes, self.preset), report::json(&outcomes));
        let json = json!({ "format_version": 1, "preset": self.preset.name(), "seed": run.seed, "systems": systems });
        let name = if self.only.is_empty() { "table" } else { "part" };
        write_whole(&run.out, &format!("{name}.json"), pretty(&json))?;
        write_whole(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    fn plans(&self, architectures: Vec<Architecture>) -> Result<Vec<Plan>, Error> {
        let plan = |(&architecture, overrides): (&Architecture, _)| {
            let has_reader = !matches!(architecture, Architecture::Lreg | Architecture::Encoder);
            let from = self.from.clone().filter(|_| architecture == Architecture::Encoder);
            let embeddings = self.embeddings.clone().filter(|_| has_reader);
            let plan = Plan { architecture, preset: self.preset, overrides, from, embeddings, scorer: None };
            plan.settings().map(|_| plan)
        };
        architectures.iter().zip(self.overrides.shared_out(&architectures)?).map(plan).collect()
    }

    fn training(&self, folder: &Folder, test: &TestSet, tell: Tell<'_>) -> Result<Training, Error> {
        let measure =
            || on_threads(self.run.threads, || perplexity::summaries::of_rows(folder, &test.0, tell));
        let log_ppl = folder.architecture.writes().then(measure).transpose()?.map(|result| result.log_ppl);
        Ok(Training { log_ppl, ..Training::of(folder) })
    }
}
