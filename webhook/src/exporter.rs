//! `/metrics`, in plain HTTP, for either process.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Where metrics are served, if anywhere.
pub struct Exporter(pub Option<TcpListener>);

impl Exporter {
    /// Answers scrapes for as long as the process lives. `describe` fills a new registry for each.
    pub fn serve(self, describe: impl Fn(&mut Registry) + Send + Sync + 'static) {
        let Some(listener) = self.0 else { return };
        let describe = Arc::new(describe);
        let scrape = async move || {
            let mut registry = Registry::with_prefix("caplv");
            let build = Family::<_, Gauge>::default();
            build.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
            registry.register("build_info", "The running version", build);
            describe(&mut registry);
            let mut text = String::new();
            encode(&mut text, &registry)
                .map(|()| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
                .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        };
        let routes = Router::new().route("/metrics", get(scrape));
        tokio::spawn(axum::serve(listener, routes).into_future());
    }
}
