//! Samples, and the medians that are reported of them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Figures(BTreeMap<String, Samples>);

#[derive(Default)]
struct Samples {
    unit: &'static str,
    values: Vec<f64>,
    baselines: Vec<f64>,
}

impl Figures {
    /// Adds a sample, with the baseline's sample from the same round if the figure has one.
    pub fn add(&mut self, figure: &str, unit: &'static str, value: f64, baseline: Option<f64>) {
        let samples = self.0.entry(figure.to_owned()).or_default();
        samples.unit = unit;
        samples.values.push(value);
        samples.baselines.extend(baseline);
    }

    pub fn add_time(&mut self, figure: &str, value: Duration, baseline: Option<Duration>) {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
        self.add(figure, "ms", milliseconds(value), baseline.map(milliseconds));
    }

    pub fn json(&self) -> Value {
        let figure = |samples: &Samples| {
            let [value, baseline, ratio] = samples.summary();
            json!({"value": value, "baseline": baseline, "ratio": ratio, "unit": samples.unit})
        };
        self.0.iter().map(|(name, samples)| (name, figure(samples))).collect()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:28} {:>10} {:>10} {:>7}  unit", "figure", "value", "baseline", "ratio")?;
        for (name, samples) in &self.0 {
            let [value, baseline, ratio] =
                samples.summary().map(|cell| cell.map_or("-".into(), |n| format!("{n:.2}")));
            writeln!(out, "{name:28} {value:>10} {baseline:>10} {ratio:>7}  {}", samples.unit)?;
        }
        Ok(())
    }
}

impl Samples {
    /// The value, the baseline and their ratio.
    fn summary(&self) -> [Option<f64>; 3] {
        let (value, baseline) = (median(&self.values), median(&self.baselines));
        [value, baseline, value.zip(baseline).map(|(value, baseline)| value / baseline)]
    }
}

fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let lower = sorted.get(sorted.len().checked_sub(1)? / 2)?;
    Some(lower.midpoint(sorted[sorted.len() / 2]))
}
