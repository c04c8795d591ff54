//! A run's log, `metrics.jsonl`, and its plot, `loss.svg`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::files::write_atomically;
use crate::plot::plot;

/// The name of a run's log, which has a [`Record`] on each line.
pub const METRICS_FILE: &str = "metrics.jsonl";
pub(crate) const PLOT_FILE: &str = "loss.svg";

/// A line of the log. The training loss and the gradient norm are means over the steps since the previous line.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The number of steps taken.
    pub step: usize,
    train_loss: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid_loss: Option<f32>,
    gradient_norm: f32,
    #[serde(rename = "rate")]
    learning_rate: f32,
    #[serde(rename = "gauges", default, skip_serializing_if = "BTreeMap::is_empty")]
    metrics: BTreeMap<String, f32>,
    /// The training time up to this step.
    #[serde(flatten)]
    pub elapsed: Elapsed,
}

/// The time that a run has spent training, across resumes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Elapsed {
    /// The wall-clock time.
    pub seconds: f32,
    /// The CPU time of all threads, which other work on the machine does not inflate.
    #[serde(rename = "processor_seconds")]
    pub cpu_seconds: f32,
}

pub(crate) struct Clock {
    earlier: Elapsed,
    started: Instant,
    cpu: Option<ProcessTime>,
}

impl Clock {
    pub fn read(&self) -> Elapsed {
        let cpu = self.cpu.and_then(|started| started.try_elapsed().ok()).unwrap_or_default();
        Elapsed {
            seconds: self.earlier.seconds + self.started.elapsed().as_secs_f32(),
            cpu_seconds: self.earlier.cpu_seconds + cpu.as_secs_f32(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    records: Vec<Record>,
    /// Since the last record: the sums of the losses and of the norms, and the number of steps.
    sums: [f32; 3],
    #[serde(rename = "spent")]
    pub elapsed: Elapsed,
}

impl History {
    pub fn clock(&self) -> Clock {
        Clock { earlier: self.elapsed, started: Instant::now(), cpu: ProcessTime::try_now().ok() }
    }

    pub fn add(&mut self, loss: f32, norm: f32) {
        self.sums
            .iter_mut()
            .zip([loss, norm, 1.0])
            .for_each(|(sum, value)| *sum = (*sum + value).min(f32::MAX));
    }

    /// Appends a record, and returns its training loss.
    pub fn record(
        &mut self,
        step: usize,
        learning_rate: f32,
        valid_loss: Option<f32>,
        metrics: &[(&str, f32)],
        elapsed: Elapsed,
    ) -> f32 {
        let [loss, norm, steps] = std::mem::take(&mut self.sums);
        // Every batch since the last record may have been empty.
        let steps = steps.max(1.0);
        self.records.push(Record {
            step,
            train_loss: loss / steps,
            valid_loss,
            gradient_norm: norm / steps,
            learning_rate,
            metrics: metrics.iter().map(|&(name, value)| (name.to_owned(), value)).collect(),
            elapsed,
        });
        loss / steps
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let lines = self.records.iter().map(|record| serde_json::to_string(record).map(|json| json + "\n"));
        write_atomically(folder, METRICS_FILE, lines.collect::<Result<String, _>>())?;
        write_atomically(folder, PLOT_FILE, self.plot())
    }

    fn plot(&self) -> Result<String, Box<dyn std::error::Error>> {
        let points = |loss: fn(&Record) -> Option<f32>| {
            self.records.iter().filter_map(|record| Some((record.step, f64::from(loss(record)?)))).collect()
        };
        let lines = [
            ("train", points(|record| Some(record.train_loss))),
            ("valid", points(|record| record.valid_loss)),
        ];
        plot("step", "loss (nats)", &lines)
    }
}
