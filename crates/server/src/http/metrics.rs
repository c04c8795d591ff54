//! Request metrics for Prometheus.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};

const DURATION_BUCKETS: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];

pub(super) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    in_flight: IntGauge,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let durations = HistogramOpts::new(
            "gistr_request_duration_seconds",
            "Time from a request's headers to its answer.",
        );
        let metrics = Self {
            registry: Registry::new(),
            requests: IntCounterVec::new(
                Opts::new("gistr_requests_total", "Requests answered."),
                &["route", "status"],
            )?,
            durations: HistogramVec::new(durations.buckets(DURATION_BUCKETS.to_vec()), &["route"])?,
            in_flight: IntGauge::new(
                "gistr_requests_in_hand",
                "Requests being received, waiting or worked on.",
            )?,
        };
        metrics.registry.register(Box::new(metrics.requests.clone()))?;
        metrics.registry.register(Box::new(metrics.durations.clone()))?;
        metrics.registry.register(Box::new(metrics.in_flight.clone()))?;
        Ok(metrics)
    }

    pub fn record(&self, route: &str, status: StatusCode, duration: Duration) {
        self.requests.with_label_values(&[route, status.as_str()]).inc();
        self.durations.with_label_values(&[route]).observe(duration.as_secs_f64());
    }

    pub fn render(&self, in_flight: usize) -> Result<String> {
        self.in_flight.set(in_flight as i64);
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
