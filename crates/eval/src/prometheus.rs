//! Prometheus's text format, for a textfile collector or a push gateway.

use std::fmt::Write;

use crate::{Metric, Rate};

/// Gauges that share a prefix and some labels.
pub struct Gauges {
    prefix: &'static str,
    shared: String,
    text: String,
}

impl Gauges {
    pub fn new(prefix: &'static str, shared: &[(&str, &str)]) -> Self {
        Self { prefix, shared: labels(shared), text: String::new() }
    }

    /// Each sample has labels of its own, and a value.
    pub fn add<'a, L: AsRef<[(&'a str, &'a str)]>>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (L, f64)>,
    ) {
        let Self { prefix, shared, text } = self;
        let _ = writeln!(text, "# HELP {prefix}_{name} {help}\n# TYPE {prefix}_{name} gauge");
        for (own, value) in samples {
            let comma = if own.as_ref().is_empty() { "" } else { "," };
            let _ = writeln!(text, "{prefix}_{name}{{{shared}{comma}{}}} {value}", labels(own.as_ref()));
        }
    }

    pub fn add_metrics(&mut self, metrics: &[Metric]) {
        let mut each = |name, help, read: &dyn Fn(&Metric) -> Option<f64>| {
            self.add(name, help, metrics.iter().filter_map(|it| Some(([("metric", it.name.as_str())], read(it)?))));
        };
        let of_rate = |read: fn(Rate) -> f64| move |metric: &Metric| metric.rate.map(read);
        each("ratio", "A metric's value.", &of_rate(|rate| rate.value));
        each("low_ratio", "The lower end of its 95% interval.", &of_rate(|rate| rate.low));
        each("high_ratio", "The upper end of its 95% interval.", &of_rate(|rate| rate.high));
        each("numerator", "What the metric counted.", &|metric| Some(metric.count as f64));
        each("denominator", "What it counted among.", &|metric| Some(metric.total as f64));
    }

    pub fn finish(self) -> String {
        self.text
    }
}

fn labels(labels: &[(&str, &str)]) -> String {
    let label = |(name, value): &(&str, &str)| {
        format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    labels.iter().map(label).collect::<Vec<_>>().join(",")
}
