//! Komatsuzaki 2018: its three tables, two plots, and the comparison of generated text that it left unmeasured.

pub mod generate;
mod prepare;
mod report;
mod samples;

use gistr_trainable::architectures::latent::Kind;
use gistr_trainable::{Architecture, Folder};
use serde::Serialize;
use serde_json::json;

pub use self::prepare::Preparation;
use crate::reproduction::{Reproduction, TEST, TRAIN, Training, VALID, naming_once, remembered, train};
use gistr_eval::perplexity::lines::{load, score};
use gistr_eval::perplexity::{OfLines, USUAL_FACTOR};
use gistr_train::data::lines;
use gistr_train::files::{lock, pretty, write_whole};
use gistr_train::run::on_threads;
use gistr_train::trainer::Schedule;
use gistr_train::{Error, Event, Plan, Run, Tell};

const BASELINE: &str = "transformer-lm";
const BI_LM: &str = "bi-lm";
const LARGE_BATCH: &str = "transformer-lm-4x";
/// Those of Table 2, in its order, and then ours.
const LATENTS: [Kind; 9] = [
    Kind::VqVae,
    Kind::Lead,
    Kind::Lm,
    Kind::BiLm,
    Kind::Tfidf,
    Kind::Rl,
    Kind::Semhash,
    Kind::Random,
    Kind::Auto,
];
/// The lines of the plot against K, and their other points.
const PLOTTED: [Kind; 2] = [Kind::Lead, Kind::Tfidf];
const OTHER_FACTORS: [usize; 2] = [4, 16];

/// A model to train.
struct System {
    name: String,
    architecture: Architecture,
    latent: Option<(Kind, usize)>,
}

impl System {
    fn latent(kind: Kind, factor: usize) -> Self {
        Self {
            name: format!("{}-k{factor}", kind.name()),
            architecture: Architecture::Latent,
            latent: Some((kind, factor)),
        }
    }

    /// In the order of training: a scorer before its latent, and the slowest last.
    fn all() -> Vec<Self> {
        let plain =
            |(name, architecture): (&str, _)| Self { name: name.to_owned(), architecture, latent: None };
        let first = [(BASELINE, Architecture::TransformerLm), (BI_LM, Architecture::BiLm)];
        let last = [
            ("lstm-lm", Architecture::LstmLm),
            (LARGE_BATCH, Architecture::TransformerLm),
            ("cot", Architecture::Cot),
        ];
        let plotted =
            PLOTTED.into_iter().flat_map(|kind| OTHER_FACTORS.map(|factor| Self::latent(kind, factor)));
        let latents = LATENTS.into_iter().map(|kind| Self::latent(kind, USUAL_FACTOR)).chain(plotted);
        first.into_iter().map(plain).chain(latents).chain(last.map(plain)).collect()
    }

    /// With the one that Table 2 has for it.
    fn names(&self) -> impl Iterator<Item = &str> {
        let short = self.latent.filter(|&(kind, factor)| factor == USUAL_FACTOR && kind != Kind::BiLm);
        [&*self.name].into_iter().chain(short.map(|(kind, _)| kind.name()))
    }

    fn scorer(&self) -> Option<&'static str> {
        match self.latent? {
            (Kind::Lm, _) => Some(BASELINE),
            (Kind::BiLm, _) => Some(BI_LM),
            _ => None,
        }
    }
}

/// A trained model's scores.
#[derive(Serialize)]
struct Outcome {
    system: String,
    test: OfLines,
    second_test: Option<OfLines>,
    training: Training,
    /// Differs if the model does.
    #[serde(skip)]
    version: String,
}

impl Reproduction {
    /// Writes `table.md`, `table.json`, `factor.svg` and `position.svg`, and returns the first. With only some of the
    /// systems, each name starts with `part`.
    pub fn komatsuzaki(&self, tell: Tell<'_>) -> Result<String, Error> {
        let mut plans = self.line_plans()?;
        let files = |starts| self.split(starts, &[".txt"]);
        let run = Run { data: files(TRAIN)?, valid: files(VALID)?, ..self.run.clone() };
        let tell = &mut naming_once(tell);
        let most = self.test_rows.unwrap_or(usize::MAX);
        let test = lines::read(&files(TEST)?, &run.reading, most, tell)?;
        let second = self
            .second_test
            .as_ref()
            .map(|path| lines::read(&[path], &run.reading, most, tell))
            .transpose()?;
        let schedule: Schedule = plans[0].1.settings()?.typed()?;
        let steps =
            schedule.steps_for(lines::read(&run.data, &run.reading, schedule.most_rows(), tell)?.len());
        let judge = self.judge(&plans, tell)?;

        let (_lock, mut outcomes) = (lock(&run.out)?, Vec::<Outcome>::new());
        self.mark_old(plans.iter().map(|(system, _)| &*system.name))?;
        for (at, (system, plan)) in plans.iter_mut().enumerate() {
            plan.overrides.set("steps", &steps.to_string());
            plan.scorer = system.scorer().map(|name| run.out.join(name));
            let (folder, version) = train(&run, &system.name, plan, tell)?;
            let mut scores = |lines, name: &str| {
                self.scores(&folder, &version, lines, &format!("{}{name}", system.name), tell)
            };
            let (mut test, mut second_test) =
                (scores(&test, "")?, second.as_ref().map(|lines| scores(lines, ".second")).transpose()?);
            if let Some(baseline) = outcomes.first() {
                test.dsae = test.dsae_against(baseline.test.log_ppl);
                for (own, baseline) in second_test.iter_mut().zip(&baseline.second_test) {
                    own.dsae = own.dsae_against(baseline.log_ppl);
                }
            } else {
                let symbols = load(&folder)?.config.longest.div_ceil(USUAL_FACTOR);
                [&mut test]
                    .into_iter()
                    .chain(&mut second_test)
                    .for_each(|own| own.lead = Some(own.lead_with(symbols)));
            }
            tell(Event::Note(&format!(
                "model {}, {}: log-perplexity {:.3}",
                at + 1,
                system.name,
                test.log_ppl
            )));
            let training = Training { log_ppl: Some(test.log_ppl), ..Training::of(&folder) };
            outcomes.push(Outcome { system: system.name.clone(), test, second_test, training, version });
        }
        let samples = self.compare_samples(&outcomes, &test, judge.as_ref(), tell)?;

        let (name, start) = if self.only.is_empty() { ("table", "") } else { ("part", "part-") };
        let report = report::Report {
            outcomes: &outcomes,
            samples: &samples,
            judge: judge.as_ref(),
            preset: self.preset,
            start,
        };
        let json = json!({ "format_version": 1, "preset": self.preset.name(), "seed": run.seed, "systems": outcomes, "generation": samples });
        let markdown = report.markdown();
        write_whole(&run.out, &format!("{start}factor.svg"), report.by_factor())?;
        write_whole(&run.out, &format!("{start}position.svg"), report.by_position())?;
        write_whole(&run.out, &format!("{name}.json"), pretty(&json))?;
        write_whole(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    /// The systems that are wanted or needed, the baseline first, with their settings checked.
    fn line_plans(&self) -> Result<Vec<(System, Plan)>, Error> {
        let mut systems = System::all();
        self.check_only(&Vec::from_iter(systems.iter().flat_map(System::names)))?;
        self.check_flags("komatsuzaki")?;
        if let Some(name) =
            ["latent", "factor", "unit", "prior"].into_iter().find(|name| self.overrides.has(name))
        {
            return Err(Error::Usage(format!(
                "the tables decide the setting {name}; leave it out, or use `gistr train latent`"
            )));
        }
        let is_named = |system: &System| {
            self.only.is_empty() || system.names().any(|name| self.only.iter().any(|only| only == name))
        };
        let needed = Vec::from_iter(
            systems.iter().filter(|system| is_named(system)).filter_map(System::scorer).chain([BASELINE]),
        );
        systems.retain(|system| is_named(system) || needed.contains(&&*system.name));
        let each =
            self.overrides.shared_out(&Vec::from_iter(systems.iter().map(|system| system.architecture)))?;
        let plan = |(system, overrides): (System, _)| {
            let mut plan = Plan {
                architecture: system.architecture,
                preset: self.preset,
                overrides,
                from: None,
                embeddings: None,
                scorer: None,
            };
            if let Some((kind, factor)) = system.latent {
                plan.overrides.set("latent", kind.name());
                plan.overrides.set("factor", &factor.to_string());
                plan.overrides.set("prior", &(factor == USUAL_FACTOR).to_string());
            } else if system.name == LARGE_BATCH {
                plan.overrides.set("batch", &(4 * plan.settings()?.typed::<Schedule>()?.batch).to_string());
            }
            plan.settings().map(|_| (system, plan))
        };
        systems.into_iter().zip(each).map(plan).collect()
    }

    fn scores(
        &self,
        folder: &Folder,
        version: &str,
        lines: &[String],
        name: &str,
        tell: Tell<'_>,
    ) -> Result<OfLines, Error> {
        let key = format!("{version} {}", lines::digest(lines));
        remembered(&self.run.out, name, &key, || {
            on_threads(self.run.threads, || score(folder, &load(folder)?, lines, tell))
        })
    }
}
