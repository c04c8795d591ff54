//! A run's log, `metrics.jsonl`, and its plot, `loss.svg`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::files::write_whole;
use crate::plot::plot;

pub const METRICS_FILE: &str = "metrics.jsonl";
pub const PLOT_FILE: &str = "loss.svg";

/// A line of the log. The loss and the norm are means over the steps since the line before.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub step: usize,
    train_loss: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid_loss: Option<f32>,
    gradient_norm: f32,
    rate: f32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    gauges: BTreeMap<String, f32>,
    #[serde(flatten)]
    pub spent: Spent,
}

/// The time of all steps so far.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
    pub seconds: f32,
    /// Summed over the threads, and so not raised by other work on the machine.
    pub processor_seconds: f32,
}

pub(super) struct Clock {
    earlier: Spent,
    started: Instant,
    processor: Option<ProcessTime>,
}

impl Clock {
    pub fn read(&self) -> Spent {
        let processor = self.processor.and_then(|started| started.try_elapsed().ok()).unwrap_or_default();
        Spent {
            seconds: self.earlier.seconds + self.started.elapsed().as_secs_f32(),
            processor_seconds: self.earlier.processor_seconds + processor.as_secs_f32(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    records: Vec<Record>,
    /// Since the last record: the sums of the losses and of the norms, and the number of steps.
    sums: [f32; 3],
    pub spent: Spent,
}

impl History {
    pub fn clock(&self) -> Clock {
        Clock { earlier: self.spent, started: Instant::now(), processor: ProcessTime::try_now().ok() }
    }

    pub fn add(&mut self, loss: f32, norm: f32) {
        self.sums
            .iter_mut()
            .zip([loss, norm, 1.0])
            .for_each(|(sum, value)| *sum = (*sum + value).min(f32::MAX));
    }

    /// Returns the record's train loss.
    pub fn record(
        &mut self,
        step: usize,
        rate: f32,
        valid_loss: Option<f32>,
        gauges: &[(&str, f32)],
        spent: Spent,
    ) -> f32 {
        let [loss, norm, steps] = std::mem::take(&mut self.sums);
        self.records.push(Record {
            step,
            train_loss: loss / steps,
            valid_loss,
            gradient_norm: norm / steps,
            rate,
            gauges: gauges.iter().map(|&(name, value)| (name.to_owned(), value)).collect(),
            spent,
        });
        loss / steps
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let lines = self.records.iter().map(|record| serde_json::to_string(record).map(|json| json + "\n"));
        write_whole(folder, METRICS_FILE, lines.collect::<Result<String, _>>())?;
        write_whole(folder, PLOT_FILE, self.plot())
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
