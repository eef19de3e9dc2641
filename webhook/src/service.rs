//! `POST /v1/validate`. It has no access to the caches, so it can reveal nothing of the cluster.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use caplv_crds::bundle::{Bundle, Report};

use crate::body::{Intake, Refusal, refusal};

/// As many real machines as fit in the largest body.
const MOST_OBJECTS: usize = 15_000;

pub(crate) async fn validate(
    State(intake): State<Arc<Intake>>,
    body: Body,
) -> Result<(StatusCode, Json<Report>), Refusal> {
    let body = intake.receive(body).await?;
    // Even a small body goes aside, since aliases can make much work of it.
    let report = intake.aside(&body, |body| {
        let mut bundle = Bundle::new("default", MOST_OBJECTS);
        bundle.add("-", body).map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
        if bundle.is_empty() {
            return Err(refusal(StatusCode::BAD_REQUEST, "the body holds no objects"));
        }
        Ok(bundle.validate())
    });
    let report = report.await?;
    let status = if report.errors == 0 { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    Ok((status, Json(report)))
}
