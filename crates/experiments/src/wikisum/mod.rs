//! Liu et al. 2018: extraction alone, its tables of extractors and of architectures, and perplexity against L.

mod prepare;
mod report;
mod systems;

use gistr::Options;
use gistr_text::count_words;
use gistr_trainable::Architecture;
use gistr_trainable::articles::{Corpus, EXTRACTORS, Extraction};

pub use self::prepare::Wikisum;
use self::report::Report;
use self::systems::{ARCHITECTURES, System, sizes};
use crate::reproduction::{Reproduction, TEST, TRAIN, Training, VALID, naming_once, remembered, train};
use crate::scores::{By, Scores, Summaries, TestSet};
use gistr_eval::perplexity::OfArticles;
use gistr_eval::perplexity::articles::{self, RowLosses};
use gistr_train::data::texts::ROW_FILES;
use gistr_train::files::{lock, pretty, write_whole};
use gistr_train::run::on_threads;
use gistr_train::{Error, Event, Overrides, Plan, Run, Tell};

/// The name, for `only`, of the rows that need no model.
const EXTRACTION: &str = "extraction";
/// The first so many train rows give the targets' length, and say which corpora there are.
const SURVEYED: usize = 1000;

/// A trained model's scores.
struct Outcome {
    system: System,
    test: OfArticles,
    losses: RowLosses,
    scores: Scores,
    training: Training,
}

impl Reproduction {
    /// Writes `table.md`, `table.json` and `length.svg`, and returns the first. With only some of the systems, each name
    /// starts with `part`.
    pub fn wikisum(&self, tell: Tell<'_>) -> Result<String, Error> {
        self.check_flags("wikisum")?;
        if let Some(name) =
            ["extractor", "input_tokens", "corpus"].into_iter().find(|name| self.overrides.has(name))
        {
            return Err(Error::Usage(format!(
                "the tables decide the setting {name}; leave it out, or use `gistr train`"
            )));
        }
        let lengths = if self.input_tokens.is_empty() { sizes(self.preset).0 } else { &self.input_tokens };
        let usual: Extraction = self.article_plan(System::baseline(lengths[0]))?.settings()?.typed()?;
        let (data, tell) = (self.split(TRAIN, &ROW_FILES)?, &mut naming_once(tell));
        let mut read = |files: &[_], most| {
            on_threads(self.run.threads, || TestSet::read(files, &self.run.reading, most, tell))
        };
        let (words, mut corpora) = survey(&read(&data, Some(SURVEYED))?);
        let test = read(&self.split(TEST, &ROW_FILES)?, self.test_rows)?;
        for corpus in corpora
            .extract_if(.., |corpus| !test.0.iter().any(|row| row.sources_in(*corpus).next().is_some()))
        {
            tell(Event::Note(&format!(
                "no test row has the corpus {}, so its model is left out",
                corpus.name()
            )));
        }
        let plans = self.article_plans(lengths, &corpora)?;
        let valid = if plans.is_empty() { Vec::new() } else { self.split(VALID, &ROW_FILES)? };
        let run = Run { data, valid, ..self.run.clone() };

        let (_lock, mut extracts, mut outcomes) = (lock(&run.out)?, Vec::new(), Vec::new());
        self.mark_old(
            Vec::from_iter(plans.iter().map(|(system, _)| system.name())).iter().map(String::as_str),
        )?;
        for name in EXTRACTORS {
            tell(Event::Doing(&format!("scoring {name}")));
            let version = format!("{words} {}", usual.passage_words);
            let by = By::Ranking(Extraction { extractor: name.to_owned(), ..usual.clone() }, words);
            extracts.push((
                name,
                on_threads(run.threads, || test.scores(name, &Summaries { by, version }, &run.out, tell))?,
            ));
        }
        for (at, (system, plan)) in plans.iter().enumerate() {
            let outcome = article_outcome(&run, *system, plan, &test, words, tell)?;
            let (name, log_ppl) = (system.name(), outcome.test.log_ppl);
            tell(Event::Note(&format!(
                "model {} of {}, {name}: log-perplexity {log_ppl:.3}",
                at + 1,
                plans.len()
            )));
            outcomes.push(outcome);
        }

        let (name, start) = if self.only.is_empty() { ("table", "") } else { ("part", "part-") };
        let report = Report {
            extracts: &extracts,
            outcomes: &outcomes,
            test: &test,
            words,
            preset: self.preset,
            start,
        };
        if !outcomes.is_empty() {
            write_whole(&run.out, &format!("{start}length.svg"), report.by_length())?;
        }
        write_whole(&run.out, &format!("{name}.json"), pretty(&report.json(run.seed)))?;
        let markdown = report.markdown();
        write_whole(&run.out, &format!("{name}.md"), Ok::<_, Error>(&markdown))?;
        Ok(markdown)
    }

    /// The models that are wanted, with the baseline first if there are any.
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
        self.overrides.shared_out(&ARCHITECTURES)?;
        systems.into_iter().map(|system| Ok((system, self.article_plan(system)?))).collect()
    }

    fn article_plan(&self, system: System) -> Result<Plan, Error> {
        let (architecture, mut overrides) =
            (system.architecture, self.overrides.known_to(system.architecture));
        overrides.set("extractor", system.extractor);
        overrides.set("input_tokens", &system.input_tokens.to_string());
        overrides.set("corpus", system.corpus.name());
        // A number of experts that is given is for the one model that has them.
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

/// The mean words of a target, and the corpora that have some of the sources but not all.
fn survey(TestSet(rows): &TestSet) -> (usize, Vec<Corpus>) {
    let words: usize = rows.iter().flat_map(|row| row.summaries.first()).map(|text| count_words(text)).sum();
    let count = |corpus| rows.iter().map(|row| row.sources_in(corpus).count()).sum::<usize>();
    let is_there = |corpus: &Corpus| (1..count(Corpus::Combined)).contains(&count(*corpus));
    (words.div_ceil(rows.len()), [Corpus::Citations, Corpus::Search].into_iter().filter(is_there).collect())
}

fn article_outcome(
    run: &Run,
    system: System,
    plan: &Plan,
    test: &TestSet,
    words: usize,
    tell: Tell<'_>,
) -> Result<Outcome, Error> {
    let name = system.name();
    let (folder, version) = train(run, &name, plan, tell)?;
    let own = TestSet(test.0.iter().map(|row| row.within(system.corpus)).collect());
    tell(Event::Doing(&format!("scoring {name}")));
    let (test, losses) =
        remembered(&run.out, &format!("{name}.losses"), &format!("{version} {}", own.key()), || {
            on_threads(run.threads, || articles::of_rows(&folder, &Overrides::default(), &own.0, tell))
        })?;
    let mut options = Options::default();
    (options.model, options.extractor) =
        (Some(folder.path.to_string_lossy().into_owned()), Some(system.extractor.to_owned()));
    (options.words, options.threads) = (Some(words), Some(run.threads));
    let summaries = Summaries { by: By::Writer(options), version: format!("{version} {words}") };
    let scores = on_threads(run.threads, || own.scores(&name, &summaries, &run.out, tell))?;
    Ok(Outcome {
        system,
        training: Training { log_ppl: Some(test.log_ppl), ..Training::of(&folder) },
        test,
        losses,
        scores,
    })
}
