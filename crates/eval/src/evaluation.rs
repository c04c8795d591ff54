//! Runs systems on the rows of a corpus, and scores their summaries.

use std::time::Instant;

use gistr_api::rows::{self, ParsedRow, RowProgress};
use gistr_api::{ApiError, Kind, stop};
use gistr_corpus::{Reader, Row};
use gistr_message::message;
use gistr_rouge::{Config, Scorer};

use crate::comparison::{Comparison, Outcome};
use crate::judging::{Item, Sheet};
use crate::{Report, System};

/// A comparison of systems on one corpus.
pub struct Evaluation {
    /// At least one system. Each of the others is tested against the first.
    pub systems: Vec<System>,
    /// The ROUGE settings. With a limit on length, recall is reported in place of F1, as in the papers that use one.
    pub rouge: Config,
    /// Scores only this many rows, drawn at random.
    pub sample: Option<usize>,
    /// A blind sheet to write the outputs to. Rows then need no reference.
    pub sheet: Option<Sheet>,
    /// The seed of the sample and of the resampling.
    pub seed: u64,
    /// The number of rows that are worked on at once. With one, the calling thread does the work.
    pub threads: usize,
}

/// An event that [`Evaluation::run`] reports.
pub enum Event {
    /// A row is left out for every system, for this reason.
    FailedRow(ApiError),
    /// More rows are done.
    Progress(RowProgress),
    /// The blind sheet is written. The text says what to do with it.
    WroteSheet(String),
}

impl Evaluation {
    /// Scores every row of `reader`, which messages call `name`. An error from `on_event` ends the run.
    pub fn run(
        mut self,
        mut reader: Reader,
        name: &str,
        mut on_event: impl FnMut(Event) -> Result<(), ApiError> + Send,
    ) -> Result<Report, ApiError> {
        if let Some(count) = self.sample {
            reader = reader.sample(count, self.seed)?;
        }
        let row_scorer = RowScorer {
            systems: &self.systems,
            by_recall: self.rouge.limit.is_some(),
            scorer: Scorer::new(self.rouge),
            has_sheet: self.sheet.is_some(),
            shows_reference: self.sheet.as_ref().is_some_and(Sheet::has_reference),
        };
        let names = Vec::from_iter(self.systems.iter().map(|system| system.name().to_owned()));
        let mut comparison = Comparison::new(&names, &row_scorer.scorer, row_scorer.by_recall);
        let flag = stop::CancelFlag::current();
        let work = |parsed: ParsedRow| {
            let mut row = parsed.map_err(|(_, error)| error)?;
            stop::run(&flag, || row_scorer.score_row(&mut row))
                .map_err(|error| error.at(format_args!("row {}", row.id.as_json())))
        };
        let is_slow = self.threads == 1 || self.systems.iter().any(System::runs_model);
        rows::map(reader, self.threads, is_slow, work, |results, progress| {
            for result in results {
                match result {
                    Ok((outcomes, item)) => {
                        comparison.add(outcomes);
                        self.sheet.iter_mut().zip(item).for_each(|(sheet, item)| sheet.add(item));
                    }
                    Err(error) if error.kind == Kind::Stopped => return Err(error),
                    Err(error) => on_event(Event::FailedRow(error))?,
                }
            }
            on_event(Event::Progress(progress))
        })?;
        if comparison.is_empty() {
            return Err(ApiError::input(message!(
                "{name}: no row could be scored; give rows with `summary`, `summaries` or `answers`, "
                "or name the field with " [summary_field]
            )));
        }
        if let Some(sheet) = self.sheet {
            on_event(Event::WroteSheet(sheet.finish(names)?))?;
        }
        Ok(comparison.report(self.seed))
    }
}

struct RowScorer<'a> {
    systems: &'a [System],
    scorer: Scorer,
    by_recall: bool,
    has_sheet: bool,
    shows_reference: bool,
}

impl RowScorer<'_> {
    /// Returns each system's scores on `row`, and the row's item for the sheet if there is a sheet.
    fn score_row(&self, row: &mut Row) -> Result<(Vec<Outcome>, Option<Item>), ApiError> {
        if self.shows_reference && row.summaries.is_empty() {
            return Err(ApiError::input(
                message!("it has no reference summary, which " [with_reference] " needs"),
            ));
        }
        if row.summaries.is_empty() && row.answers.is_empty() && !self.has_sheet {
            return Err(ApiError::input("it has no reference summary and no answer"));
        }
        let started = Instant::now();
        let (documents, mut request) = rows::read_row(row, |source| self.systems[0].read(source))?;
        let read_time = started.elapsed();
        let references = request.references.clone();
        if references.is_empty() {
            request.references.clone_from(&row.answers);
        }
        let normalized = |text: &str| Vec::from_iter(text.to_lowercase().split_whitespace()).join(" ");
        let score = |system: &System| {
            let output = system.run(&documents, &request)?;
            let scores = if references.is_empty() {
                Vec::new()
            } else {
                self.scorer.score(&output.scored_text, &references)
            };
            let kept = normalized(&output.text);
            let outcome = Outcome {
                rouge: scores
                    .iter()
                    .map(|score| if self.by_recall { score.recall } else { score.f1 })
                    .collect(),
                has_answer: (!row.answers.is_empty())
                    .then(|| row.answers.iter().any(|answer| kept.contains(&normalized(answer)))),
                words: output.words,
                seconds: (output.elapsed + read_time).as_secs_f64(),
            };
            Ok((outcome, output.text))
        };
        let (outcomes, mut texts): (Vec<_>, Vec<_>) =
            self.systems.iter().map(score).collect::<Result<_, ApiError>>()?;
        texts.extend(references.into_iter().take(usize::from(self.shows_reference)));
        Ok((outcomes, self.has_sheet.then(|| Item::new(&row.id, &request, &documents, texts))))
    }
}
