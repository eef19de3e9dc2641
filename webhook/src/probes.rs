//! `/healthz` and `/readyz`, in plain HTTP for the kubelet.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

/// Whether the process should get traffic. It starts out false.
#[derive(Clone, Debug, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    pub fn set(&self, ready: bool) {
        self.0.store(ready, Ordering::Relaxed);
    }

    /// Answers probes on `listener` for as long as the process lives.
    pub fn serve(&self, listener: tokio::net::TcpListener) {
        let ready = self.0.clone();
        let readyz = async move || match ready.load(Ordering::Relaxed) {
            true => (StatusCode::OK, "ok\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
        };
        let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readyz));
        tokio::spawn(axum::serve(listener, routes).into_future());
    }
}
