//! The table of `gistr eval`. Every row's scores are kept, because the bootstrap and the paired tests need them.

use gistr_rouge::Scorer;
use gistr_rouge::stats::paired_p_value;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Estimate, table};

const ANSWERS: &str = "answers";

/// One system's scores on one row.
pub(crate) struct Outcome {
    /// One value for each metric, or none if the row has no reference.
    pub rouge: Vec<f64>,
    pub has_answer: Option<bool>,
    pub words: usize,
    pub seconds: f64,
}

struct SystemScores {
    method: String,
    /// The rows' values: a column for each ROUGE metric, and a last one for answers.
    columns: Vec<Vec<f64>>,
    words: usize,
    seconds: f64,
}

pub(crate) struct Comparison {
    column_names: Vec<String>,
    systems: Vec<SystemScores>,
    rows: usize,
    statistic: &'static str,
    signature: String,
}

/// Each system's scores, with intervals and paired tests. It serializes to the JSON of `gistr eval`.
#[derive(Serialize)]
pub struct Report {
    rows: usize,
    statistic: &'static str,
    signature: String,
    methods: Vec<Map<String, Value>>,
    #[serde(skip)]
    table: Vec<Vec<String>>,
}

impl Comparison {
    pub fn new(methods: &[String], scorer: &Scorer, by_recall: bool) -> Self {
        let column_names: Vec<String> =
            scorer.metrics().iter().map(ToString::to_string).chain([ANSWERS.to_owned()]).collect();
        let systems = methods.iter().map(|method| SystemScores {
            method: method.clone(),
            columns: vec![Vec::new(); column_names.len()],
            words: 0,
            seconds: 0.0,
        });
        let statistic = if by_recall { "recall" } else { "f1" };
        Self { systems: systems.collect(), column_names, rows: 0, statistic, signature: scorer.signature() }
    }

    /// Adds a row, with an outcome for each method.
    pub fn add(&mut self, outcomes: Vec<Outcome>) {
        self.rows += 1;
        for (system, outcome) in self.systems.iter_mut().zip(outcomes) {
            system.columns.iter_mut().zip(outcome.rouge).for_each(|(column, value)| column.push(value));
            system
                .columns
                .last_mut()
                .into_iter()
                .for_each(|column| column.extend(outcome.has_answer.map(f64::from)));
            system.words += outcome.words;
            system.seconds += outcome.seconds;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn report(self, seed: u64) -> Report {
        let first = &self.systems[0];
        let filled: Vec<usize> =
            (0..self.column_names.len()).filter(|&column| !first.columns[column].is_empty()).collect();
        let names = filled.iter().flat_map(|&column| [self.column_names[column].as_str(), "p"]);
        let mut table =
            vec![["method"].into_iter().chain(names).chain(["words", "rows/s"]).map(str::to_owned).collect()];
        let mut methods = Vec::new();
        for (index, system) in self.systems.iter().enumerate() {
            let mut cells = vec![system.method.clone()];
            let mut object = Map::from_iter([("method".to_owned(), json!(system.method))]);
            for &column in &filled {
                let values = &system.columns[column];
                let estimate @ Estimate { mean, low, high } = Estimate::of(values, seed);
                let p = (index > 0).then(|| paired_p_value(&first.columns[column], values, seed));
                cells.push(estimate.in_percent().with_bounds(2, 1));
                cells.push(p.map_or("-".to_owned(), table::p_value));
                object.insert(
                    self.column_names[column].clone(),
                    json!({ "mean": mean, "low": low, "high": high, "p": p, "rows": values.len() }),
                );
            }
            let (words, speed) =
                (system.words as f64 / self.rows as f64, self.rows as f64 / system.seconds.max(1e-9));
            cells.extend([format!("{words:.0}"), format!("{speed:.0}")]);
            object.extend([("words".to_owned(), json!(words)), ("rows_per_second".to_owned(), json!(speed))]);
            table.push(cells);
            methods.push(object);
        }
        Report { rows: self.rows, statistic: self.statistic, signature: self.signature, methods, table }
    }
}

impl Report {
    /// Formats the table for a terminal, followed by its legend.
    pub fn lines(&self) -> Vec<String> {
        let legend = format!(
            "\n{} rows. ROUGE {} and answers kept, in %, with 95% bootstrap intervals; p is a paired test against the\n\
             first method; rows/s is for one thread. {}",
            self.rows, self.statistic, self.signature
        );
        table::aligned(self.table.clone()).into_iter().chain([legend]).collect()
    }
}
