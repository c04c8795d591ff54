//! Komatsuzaki 2018: its three tables, two plots, and the comparison of generated text that it left unmeasured.

pub mod generate;
mod prepare;
mod report;
mod samples;

use gistr_eval::perplexity::lines::{load, score};
use gistr_eval::perplexity::{DEFAULT_FACTOR, LinePerplexity};
use gistr_train::data::lines;
use gistr_train::files::{lock, pretty, write_atomically};
use gistr_train::run::with_thread_pool;
use gistr_train::trainer::Schedule;
use gistr_train::{Error, Event, OnEvent, Plan, Run};
use gistr_trainable::architectures::latent::Kind;
use gistr_trainable::{Architecture, Folder};
use serde::Serialize;
use serde_json::json;

pub use self::prepare::Preparation;
use crate::reproduction::{Reproduction, TEST, TRAIN, TrainingStats, VALID, cached, dedup_bad_rows, train};

const BASELINE: &str = "transformer-lm";
const BI_LM: &str = "bi-lm";
const LARGE_BATCH: &str = "transformer-lm-4x";
/// The latents of Table 2 in its order, followed by those that gistr adds.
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
/// The latents that are plotted against K. Each is also trained at [`OTHER_FACTORS`].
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

    /// Lists the systems in training order: a scorer before its latent, and the slowest last.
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
        let latents = LATENTS.into_iter().map(|kind| Self::latent(kind, DEFAULT_FACTOR)).chain(plotted);
        first.into_iter().map(plain).chain(latents).chain(last.map(plain)).collect()
    }

    /// Returns the names that select this system: its own, and its short name in Table 2.
    fn names(&self) -> impl Iterator<Item = &str> {
        let short = self.latent.filter(|&(kind, factor)| factor == DEFAULT_FACTOR && kind != Kind::BiLm);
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
    test: LinePerplexity,
    second_test: Option<LinePerplexity>,
    training: TrainingStats,
    /// A hash of the weights, for cache keys.
    #[serde(skip)]
    version: String,
}

impl Reproduction {
    /// Reproduces Komatsuzaki 2018. Writes `table.md`, `table.json`, `factor.svg` and `position.svg`, and returns the
    /// Markdown. If `only` is set, each file name starts with `part`.
    pub fn komatsuzaki(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        let mut plans = self.line_plans()?;
        let files = |prefixes| self.split(prefixes, &[".txt"]);
        let run = Run { data: files(TRAIN)?, valid: files(VALID)?, ..self.run.clone() };
        let on_event = &mut dedup_bad_rows(on_event);
        let max_rows = self.test_rows.unwrap_or(usize::MAX);
        let test = lines::read(&files(TEST)?, &run.read_options, max_rows, on_event)?;
        let second = self
            .second_test
            .as_ref()
            .map(|path| lines::read(&[path], &run.read_options, max_rows, on_event))
            .transpose()?;
        let schedule: Schedule = plans[0].1.settings()?.typed()?;
        let mut train_lines = 0;
        lines::for_each(&run.data, &run.read_options, schedule.max_rows(), on_event, |_| train_lines += 1)?;
        let steps = schedule.steps_for(train_lines);
        let judge = self.judge(&plans, on_event)?;

        let (_lock, mut outcomes) = (lock(&run.out)?, Vec::<Outcome>::new());
        self.mark_stale(plans.iter().map(|(system, _)| &*system.name))?;
        for (index, (system, plan)) in plans.iter_mut().enumerate() {
            plan.overrides.set("steps", &steps.to_string());
            plan.scorer = system.scorer().map(|name| run.out.join(name));
            let (folder, version) = train(&run, &system.name, plan, on_event)?;
            let mut scores = |lines, name: &str| {
                self.scores(&folder, &version, lines, &format!("{}{name}", system.name), on_event)
            };
            let (mut test, mut second_test) =
                (scores(&test, "")?, second.as_ref().map(|lines| scores(lines, ".second")).transpose()?);
            if let Some(baseline) = outcomes.first() {
                test.dsae = test.dsae_against(baseline.test.log_ppl);
                for (result, baseline) in second_test.iter_mut().zip(&baseline.second_test) {
                    result.dsae = result.dsae_against(baseline.log_ppl);
                }
            } else {
                let symbols = load(&folder)?.config.max_length.div_ceil(DEFAULT_FACTOR);
                [&mut test]
                    .into_iter()
                    .chain(&mut second_test)
                    .for_each(|result| result.lead = Some(result.lead_with(symbols)));
            }
            on_event(Event::Note(&format!(
                "model {}, {}: log-perplexity {:.3}",
                index + 1,
                system.name,
                test.log_ppl
            )));
            let training = TrainingStats { log_ppl: Some(test.log_ppl), ..TrainingStats::of(&folder) };
            outcomes.push(Outcome { system: system.name.clone(), test, second_test, training, version });
        }
        let samples = self.compare_samples(&outcomes, &test, judge.as_ref(), on_event)?;

        let (name, prefix) = if self.only.is_empty() { ("table", "") } else { ("part", "part-") };
        let report = report::Report {
            outcomes: &outcomes,
            samples: &samples,
            judge: judge.as_ref(),
            preset: self.preset,
            prefix,
        };
        let json = json!({ "format_version": 1, "preset": self.preset.name(), "seed": run.seed, "systems": outcomes, "generation": samples });
        let markdown = report.markdown();
        write_atomically(&run.out, &format!("{prefix}factor.svg"), report.by_factor())?;
        write_atomically(&run.out, &format!("{prefix}position.svg"), report.by_position())?;
        write_atomically(&run.out, &format!("{name}.json"), pretty(&json))?;
        write_atomically(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    /// Plans the requested systems and those that they depend on, with the baseline first, and checks their settings.
    fn line_plans(&self) -> Result<Vec<(System, Plan)>, Error> {
        let mut systems = System::all();
        self.check_only(&Vec::from_iter(systems.iter().flat_map(System::names)))?;
        self.check_flags("komatsuzaki")?;
        if let Some(name) =
            ["latent", "factor", "unit", "prior"].into_iter().find(|name| self.overrides.has(name))
        {
            return Err(Error::usage(format!(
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
        let overrides =
            self.overrides.split_among(&Vec::from_iter(systems.iter().map(|system| system.architecture)))?;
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
                plan.overrides.set("prior", &(factor == DEFAULT_FACTOR).to_string());
            } else if system.name == LARGE_BATCH {
                plan.overrides
                    .set("batch", &(4 * plan.settings()?.typed::<Schedule>()?.batch_size).to_string());
            }
            plan.settings().map(|_| (system, plan))
        };
        systems.into_iter().zip(overrides).map(plan).collect()
    }

    fn scores(
        &self,
        folder: &Folder,
        version: &str,
        lines: &[String],
        name: &str,
        on_event: OnEvent<'_>,
    ) -> Result<LinePerplexity, Error> {
        let key = format!("{version} {}", lines::digest(lines));
        cached(&self.run.out, name, &key, || {
            with_thread_pool(self.run.threads, || score(folder, &load(folder)?, lines, on_event))
        })
    }
}
