//! Liu et al. 2018: extraction alone, its tables of extractors and of architectures, and perplexity against L.

mod prepare;
mod report;
mod systems;

use gistr::Options;
use gistr_corpus::ROW_EXTENSIONS;
use gistr_eval::perplexity::ArticlePerplexity;
use gistr_eval::perplexity::articles::{self, RowLosses};
use gistr_text::count_words;
use gistr_train::files::{lock, pretty, write_atomically};
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, Event, OnEvent, Overrides, Plan, Run};
use gistr_trainable::Architecture;
use gistr_trainable::articles::{Corpus, EXTRACTORS, Extraction};

pub use self::prepare::WikisumPreparation;
use self::report::Report;
use self::systems::{ARCHITECTURES, System, sizes};
use crate::reproduction::{Reproduction, TEST, TRAIN, TrainingStats, VALID, cached, dedup_bad_rows, train};
use crate::scores::{Scores, SystemConfig, SystemKind, TestSet};

/// The name, for `only`, of the rows that need no model.
const EXTRACTION: &str = "extraction";
/// This many training rows are read to find the mean target length and the corpora that are present.
const SURVEY_ROWS: usize = 1000;

/// A trained model's scores.
struct Outcome {
    system: System,
    test: ArticlePerplexity,
    losses: RowLosses,
    scores: Scores,
    training: TrainingStats,
}

impl Reproduction {
    /// Reproduces Liu et al. 2018. Writes `table.md`, `table.json` and `length.svg`, and returns the Markdown. If
    /// `only` is set, each file name starts with `part`.
    pub fn wikisum(&self, on_event: OnEvent<'_>) -> Result<String, Error> {
        self.check_flags("wikisum")?;
        if let Some(name) =
            ["extractor", "input_tokens", "corpus"].into_iter().find(|name| self.overrides.has(name))
        {
            return Err(Error::usage(format!(
                "the tables decide the setting {name}; leave it out, or use `gistr train`"
            )));
        }
        let lengths = if self.input_tokens.is_empty() { sizes(self.preset).0 } else { &self.input_tokens };
        let default_extraction: Extraction =
            self.article_plan(System::baseline(lengths[0]))?.settings()?.typed()?;
        let (data, on_event) = (self.split(TRAIN, &ROW_EXTENSIONS)?, &mut dedup_bad_rows(on_event));
        let mut read = |files: &[_], max_rows| {
            with_thread_pool(self.run.threads, || {
                TestSet::read(files, &self.run.read_options, max_rows, on_event)
            })
        };
        let (words, mut corpora) = survey(&read(&data, Some(SURVEY_ROWS))?);
        let test = read(&self.split(TEST, &ROW_EXTENSIONS)?, self.test_rows)?;
        for corpus in corpora
            .extract_if(.., |corpus| !test.0.iter().any(|row| row.sources_in(*corpus).next().is_some()))
        {
            on_event(Event::Note(&format!(
                "no test row has the corpus {}, so its model is left out",
                corpus.name()
            )));
        }
        let plans = self.article_plans(lengths, &corpora)?;
        let valid = if plans.is_empty() { Vec::new() } else { self.split(VALID, &ROW_EXTENSIONS)? };
        let run = Run { data, valid, ..self.run.clone() };

        let (_lock, mut extracts, mut outcomes) = (lock(&run.out)?, Vec::new(), Vec::new());
        self.mark_stale(
            Vec::from_iter(plans.iter().map(|(system, _)| system.name())).iter().map(String::as_str),
        )?;
        for name in EXTRACTORS {
            on_event(Event::Status(&format!("scoring {name}")));
            let version = format!("{words} {}", default_extraction.passage_words);
            let kind = SystemKind::Ranking(
                Extraction { extractor: name.to_owned(), ..default_extraction.clone() },
                words,
            );
            extracts.push((
                name,
                with_thread_pool(run.threads, || {
                    test.scores(name, &SystemConfig { kind, version }, &run.out, on_event)
                })?,
            ));
        }
        for (index, (system, plan)) in plans.iter().enumerate() {
            let outcome = article_outcome(&run, *system, plan, &test, words, on_event)?;
            let (name, log_ppl) = (system.name(), outcome.test.log_ppl);
            on_event(Event::Note(&format!(
                "model {} of {}, {name}: log-perplexity {log_ppl:.3}",
                index + 1,
                plans.len()
            )));
            outcomes.push(outcome);
        }

        let (name, prefix) = if self.only.is_empty() { ("table", "") } else { ("part", "part-") };
        let report = Report {
            extracts: &extracts,
            outcomes: &outcomes,
            test: &test,
            words,
            preset: self.preset,
            prefix,
        };
        if !outcomes.is_empty() {
            write_atomically(&run.out, &format!("{prefix}length.svg"), report.by_length())?;
        }
        write_atomically(&run.out, &format!("{name}.json"), pretty(&report.json(run.seed)))?;
        let markdown = report.markdown();
        write_atomically(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    /// Plans the requested models, with the baseline first if there are any.
    fn article_plans(&self, lengths: &[usize], corpora: &[Corpus]) -> Result<Vec<(System, Plan)>, Error> {
        let mut systems = System::all(lengths, corpora);
        let names = Vec::from_iter(systems.iter().map(|system| system.name()));
        let groups = ARCHITECTURES.map(Architecture::name).into_iter().chain([EXTRACTION]);
        self.check_only(&Vec::from_iter(groups.chain(names.iter().map(String::as_str))))?;
        let is_named = |system: &System| {
            self.only.is_empty()
                || self.only.iter().any(|only| *only == system.name() || only == system.architecture.name())
        };
        let baseline = systems.iter().any(is_named).then_some(systems[0]);
        systems.retain(|system| is_named(system) || Some(*system) == baseline);
        self.overrides.split_among(&ARCHITECTURES)?;
        systems.into_iter().map(|system| Ok((system, self.article_plan(system)?))).collect()
    }

    fn article_plan(&self, system: System) -> Result<Plan, Error> {
        let (architecture, mut overrides) =
            (system.architecture, self.overrides.known_to(system.architecture));
        overrides.set("extractor", system.extractor);
        overrides.set("input_tokens", &system.input_tokens.to_string());
        overrides.set("corpus", system.corpus.name());
        // An `experts` override applies only to the mixture-of-experts model.
        match (system.has_experts, overrides.has("experts")) {
            (true, false) => overrides.set("experts", &sizes(self.preset).1.to_string()),
            (false, true) => overrides.set("experts", "0"),
            _ => {}
        }
        let plan =
            Plan { architecture, preset: self.preset, overrides, from: None, embeddings: None, scorer: None };
        plan.settings().map(|_| plan)
    }
}

/// Returns the mean number of words in a target, and the corpora that have some of the sources but not all.
fn survey(TestSet(rows): &TestSet) -> (usize, Vec<Corpus>) {
    let words: usize = rows.iter().flat_map(|row| row.summaries.first()).map(|text| count_words(text)).sum();
    let count = |corpus| rows.iter().map(|row| row.sources_in(corpus).count()).sum::<usize>();
    let is_partial = |corpus: &Corpus| (1..count(Corpus::Combined)).contains(&count(*corpus));
    (words.div_ceil(rows.len()), [Corpus::Citations, Corpus::Search].into_iter().filter(is_partial).collect())
}

fn article_outcome(
    run: &Run,
    system: System,
    plan: &Plan,
    test: &TestSet,
    words: usize,
    on_event: OnEvent<'_>,
) -> Result<Outcome, Error> {
    let name = system.name();
    let (folder, version) = train(run, &name, plan, on_event)?;
    let test_set = TestSet(test.0.iter().map(|row| row.within(system.corpus)).collect());
    on_event(Event::Status(&format!("scoring {name}")));
    let (test, losses) =
        cached(&run.out, &format!("{name}.losses"), &format!("{version} {}", test_set.key()), || {
            with_thread_pool(run.threads, || {
                articles::score(&folder, &Overrides::default(), &test_set.0, on_event)
            })
        })?;
    let mut options = Options::default();
    (options.model, options.extractor) =
        (Some(folder.path.to_string_lossy().into_owned()), Some(system.extractor.to_owned()));
    (options.words, options.threads) = (Some(words), Some(run.threads));
    let config = SystemConfig { kind: SystemKind::Writer(options), version: format!("{version} {words}") };
    let scores = with_thread_pool(run.threads, || test_set.scores(&name, &config, &run.out, on_event))?;
    Ok(Outcome {
        system,
        training: TrainingStats { log_ppl: Some(test.log_ppl), ..TrainingStats::of(&folder) },
        test,
        losses,
        scores,
    })
}
