//! The webhook's metrics. Every label has a fixed set of values.

use std::time::Duration;

use caplv_certs::ServingCert;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

#[derive(Clone, Copy)]
pub(crate) enum Verdict {
    Admitted,
    Warned,
    Refused,
    /// A live read failed, or the review could not be read.
    Undecided,
}

impl Verdict {
    const ALL: [Self; 4] = [Self::Admitted, Self::Warned, Self::Refused, Self::Undecided];

    fn label(self) -> [(&'static str, &'static str); 1] {
        let value = match self {
            Self::Admitted => "admitted",
            Self::Warned => "warned",
            Self::Refused => "refused",
            Self::Undecided => "undecided",
        };
        [("verdict", value)]
    }
}

#[derive(Clone)]
pub(crate) struct Metrics {
    reviews: Family<[(&'static str, &'static str); 1], Counter>,
    seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = Histogram::new(exponential_buckets(0.000_25, 4.0, 9));
        let metrics = Self { reviews: Family::default(), seconds };
        // A series that starts at 1 shows no increase.
        for verdict in Verdict::ALL {
            metrics.reviews.get_or_create_owned(&verdict.label());
        }
        metrics
    }
}

impl Metrics {
    pub fn reviewed(&self, verdict: Verdict, took: Duration) {
        self.reviews.get_or_create(&verdict.label()).inc();
        self.seconds.observe(took.as_secs_f64());
    }

    pub fn describe(&self, certificate: &ServingCert, registry: &mut Registry) {
        let Self { reviews, seconds } = self.clone();
        registry.register("admission_reviews", "Validating reviews", reviews);
        registry.register("admission_review_seconds", "Time to answer one", seconds);
        if let Some(expiry) = certificate.expiry() {
            registry.register(
                "certificate_expiry_timestamp_seconds",
                "When the certificate in use expires",
                ConstGauge::new(expiry.as_second()),
            );
        }
    }
}
