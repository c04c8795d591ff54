//! The table of `gistr eval`. Each row's figures are kept, so that intervals and paired tests come last.

use gistr_rouge::Scorer;
use gistr_rouge::stats::{bootstrap_interval, paired_p_value};
use serde::Serialize;
use serde_json::{Map, Value, json};

const ANSWERS: &str = "answers";

/// How one method did on one row.
pub struct Outcome {
    /// One for each metric, or none if the row has no reference.
    pub rouge: Vec<f64>,
    pub has_answer: Option<bool>,
    pub words: usize,
    pub seconds: f64,
}

struct Tally {
    method: String,
    /// For each metric, and then for answers, the rows' values.
    columns: Vec<Vec<f64>>,
    words: usize,
    seconds: f64,
}

pub struct Comparison {
    column_names: Vec<String>,
    tallies: Vec<Tally>,
    rows: usize,
    statistic: &'static str,
    signature: String,
}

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
    pub fn new(methods: impl Iterator<Item = String>, scorer: &Scorer, by_recall: bool) -> Self {
        let column_names: Vec<String> =
            scorer.metrics().iter().map(ToString::to_string).chain([ANSWERS.to_owned()]).collect();
        let tallies = methods.map(|method| Tally {
            method,
            columns: vec![Vec::new(); column_names.len()],
            words: 0,
            seconds: 0.0,
        });
        let statistic = if by_recall { "recall" } else { "f1" };
        Self { tallies: tallies.collect(), column_names, rows: 0, statistic, signature: scorer.signature() }
    }

    /// Adds a row, with an outcome for each method.
    pub fn add(&mut self, outcomes: Vec<Outcome>) {
        self.rows += 1;
        for (tally, outcome) in self.tallies.iter_mut().zip(outcomes) {
            tally.columns.iter_mut().zip(outcome.rouge).for_each(|(column, value)| column.push(value));
            tally
                .columns
                .last_mut()
                .into_iter()
                .for_each(|column| column.extend(outcome.has_answer.map(f64::from)));
            tally.words += outcome.words;
            tally.seconds += outcome.seconds;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn report(self, seed: u64) -> Report {
        let first = &self.tallies[0];
        let filled: Vec<usize> =
            (0..self.column_names.len()).filter(|&column| !first.columns[column].is_empty()).collect();
        let names = filled.iter().flat_map(|&column| [self.column_names[column].as_str(), "p"]);
        let mut table =
            vec![["method"].into_iter().chain(names).chain(["words", "rows/s"]).map(str::to_owned).collect()];
        let mut methods = Vec::new();
        for (index, tally) in self.tallies.iter().enumerate() {
            let mut cells = vec![tally.method.clone()];
            let mut object = Map::from_iter([("method".to_owned(), json!(tally.method))]);
            for &column in &filled {
                let values = &tally.columns[column];
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                let (low, high) = bootstrap_interval(values, seed);
                let p = (index > 0).then(|| paired_p_value(&first.columns[column], values, seed));
                cells.push(format!("{:.2} ({:.1}-{:.1})", 100.0 * mean, 100.0 * low, 100.0 * high));
                cells.push(p.map_or("-".to_owned(), super::p_value));
                object.insert(
                    self.column_names[column].clone(),
                    json!({ "mean": mean, "low": low, "high": high, "p": p, "rows": values.len() }),
                );
            }
            let (words, speed) =
                (tally.words as f64 / self.rows as f64, self.rows as f64 / tally.seconds.max(1e-9));
            cells.extend([format!("{words:.0}"), format!("{speed:.0}")]);
            object.extend([("words".to_owned(), json!(words)), ("rows_per_second".to_owned(), json!(speed))]);
            table.push(cells);
            methods.push(object);
        }
        Report { rows: self.rows, statistic: self.statistic, signature: self.signature, methods, table }
    }
}

impl Report {
    pub fn lines(self) -> Vec<String> {
        let key = format!(
            "\n{} rows. ROUGE {} and answers kept, in %, with 95% bootstrap intervals; p is a paired test against the\n\
             first method; rows/s is for one thread. {}",
            self.rows, self.statistic, self.signature
        );
        super::table(self.table).into_iter().chain([key]).collect()
    }
}
