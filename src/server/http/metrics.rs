//! The engine's and the server's counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use annal::operations::Nothing;
use annal::{Histogram, JobState, ListJobs, Result};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::{Schema, SchemaGenerator, json_schema};

use super::routes::{Context, Reply};

/// Replies, by operation and status.
#[derive(Default)]
pub struct Requests(Mutex<BTreeMap<(&'static str, u16), u64>>);

impl Requests {
    pub fn count(&self, operation: &'static str, status: StatusCode) {
        *self.counts().entry((operation, status.as_u16())).or_default() += 1;
    }

    fn counts(&self) -> MutexGuard<'_, BTreeMap<(&'static str, u16), u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// No label holds a user's text, so none needs escaping.
#[derive(Default)]
pub struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    fn family(&mut self, kind: &str, name: &'static str, help: &str) -> &mut Self {
        self.family = name;
        self.text += &format!("# HELP annal_{name} {help}\n# TYPE annal_{name} {kind}\n");
        self
    }

    fn sample(&mut self, suffix: &str, value: impl Display) -> &mut Self {
        self.text += &format!("annal_{}{suffix} {value}\n", self.family);
        self
    }

    fn labelled(&mut self, label: &str, text: impl Display, value: u64) -> &mut Self {
        self.sample(&format!("{{{label}=\"{text}\"}}"), value)
    }

    /// `per_unit` of the histogram's values make one of the metric's unit.
    fn histogram(&mut self, histogram: &Histogram, per_unit: f64) {
        self.series("", &histogram.buckets, histogram.count, histogram.sum, per_unit);
    }

    /// One of a family's histograms. Its `labels` are written out, and may be none.
    fn series(
        &mut self,
        labels: &str,
        buckets: &[(u64, u64)],
        count: u64,
        sum: u64,
        per_unit: f64,
    ) {
        let (before_bound, alone) = match labels {
            "" => Default::default(),
            _ => (format!("{labels},"), format!("{{{labels}}}")),
        };
        for &(bound, count) in buckets {
            let bound = bound as f64 / per_unit;
            self.sample(&format!("_bucket{{{before_bound}le=\"{bound}\"}}"), count);
        }
        self.sample(&format!("_bucket{{{before_bound}le=\"+Inf\"}}"), count)
            .sample(&format!("_sum{alone}"), sum as f64 / per_unit)
            .sample(&format!("_count{alone}"), count);
    }
}

impl Reply for Exposition {
    const MEDIA_TYPE: &str = "text/plain";

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }

    fn respond(self) -> Response {
        let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
        (kind, self.text).into_response()
    }
}

pub async fn expose(Context { call, server, .. }: Context, _: Nothing) -> Result<Exposition> {
    let jobs = call.list_jobs(ListJobs::default().all_projects(true).limit(1_usize)).await?.counts;
    let (log, it) = (call.upstream_status().await?, call.metrics()?);
    let mut out = Exposition::default();
    out.family("histogram", "commit_duration_seconds", "From taking a batch to having it on disk.")
        .histogram(&it.commit_microseconds, 1e6);
    out.family("histogram", "commit_batch_size", "The commands that shared a commit.")
        .histogram(&it.batch_sizes, 1.0);
    out.family("gauge", "write_queue_depth", "Writes that are admitted and not yet answered.")
        .sample("", it.writes_in_flight);
    out.family("gauge", "queue_jobs", "The store's generation jobs.");
    for state in JobState::ALL {
        out.labelled("state", state, jobs.get(state).copied().unwrap_or(0));
    }
    out.family("counter", "cache_hits_total", "Reads that a cache answered.")
        .labelled("cache", "related", it.related_cache.hits)
        .labelled("cache", "tree", it.tree_cache.hits);
    out.family("counter", "cache_misses_total", "Reads that it did not.")
        .labelled("cache", "related", it.related_cache.misses)
        .labelled("cache", "tree", it.tree_cache.misses);
    out.family("counter", "budgets_total", "Replies that were fitted to a budget.")
        .labelled("kind", "context", it.contexts.served)
        .labelled("kind", "pack", it.packs.served);
    out.family(
        "counter",
        "budgets_trimmed_total",
        "Those that left something out for lack of room.",
    )
    .labelled("kind", "context", it.contexts.trimmed)
    .labelled("kind", "pack", it.packs.trimmed);
    out.family("counter", "context_tokens_total", "The tokens of contexts.")
        .sample("", it.context_tokens);
    out.family(
        "counter",
        "context_reused_tokens_total",
        "Those in a prefix that was served before.",
    )
    .sample("", it.reused_tokens);
    out.family("gauge", "log_position", "The position of the last record.")
        .sample("", log.position);
    if let Some(lag) = log.lag_ms {
        out.family(
            "gauge",
            "upstream_lag_seconds",
            "The replica has every record older than this.",
        )
        .sample("", lag as f64 / 1e3);
        out.family("gauge", "upstream_following", "1 while the replica follows its upstream.")
            .sample("", u8::from(log.failure.is_none()));
    }
    out.family("gauge", "http_connections", "Open connections.")
        .sample("", server.connections.open());
    out.family("counter", "http_requests_total", "Requests that were answered.");
    for ((operation, status), count) in server.requests.counts().iter() {
        out.sample(&format!("{{operation=\"{operation}\",status=\"{status}\"}}"), count);
    }
    out.family(
        "histogram",
        "http_request_duration_seconds",
        "From a request's headers to those of its reply.",
    );
    for ((route, method), it) in server.latencies.by_route().iter() {
        let labels = format!("method=\"{method}\",route=\"{route}\"");
        out.series(&labels, &it.buckets, it.count, it.sum, 1e6);
    }
    Ok(out)
}
