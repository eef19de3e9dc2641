//! Reviews over one kept-alive TLS connection, to a webhook that knows 100 machines and to one
//! that knows 10,000.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use caplv_crds::{LibvirtMachine, defaults};
use caplv_lab::namespace::Namespace;
use caplv_lab::object::{CAPLV, api};
use caplv_lab::process::cpu_time;
use caplv_lab::webhook::{Webhook, head, review_of};
use kube::api::PostParams;
use serde_json::json;

use super::{FEW, Figures, MANY, ROUNDS, machine};

const REVIEWS_PER_ROUND: usize = 4000;

struct Review {
    request: String,
    /// A part of the right answer.
    answer: &'static str,
}

pub async fn run(
    figures: &mut Figures,
    fleet: &Namespace,
    small: &Webhook,
    large: &Webhook,
) -> Result<()> {
    let reviews = mix(fleet).await?;
    for _ in 0..ROUNDS {
        let (few, _) = round(small, &reviews).await?;
        let (many, cpu) = round(large, &reviews).await?;
        let milliseconds = |times: &[Duration], percentile: usize| {
            times.get(times.len() * percentile / 100).map_or(f64::NAN, |it| it.as_secs_f64() * 1e3)
        };
        figures.add("review_p99_ms", "ms", milliseconds(&many, 99), None);
        figures.add("review_growth", "ms", milliseconds(&many, 50), Some(milliseconds(&few, 50)));
        let rate = REVIEWS_PER_ROUND as f64 / cpu.as_secs_f64();
        figures.add("reviews_per_cpu_second", "1/s", rate, None);
    }
    Ok(())
}

/// New machines, each sent to both hooks. Half are admitted, a quarter have a mistake of their
/// own, and a quarter ask for an address that is taken.
async fn mix(fleet: &Namespace) -> Result<Vec<Review>> {
    let machines = api(&fleet.client, CAPLV, "LibvirtMachine", Some(&fleet.name))?;
    let mut reviews = Vec::new();
    for number in 0..FEW {
        let taken = machine(number, &json!({}))["spec"].get("network").cloned();
        let (patch, answer) = match number % 4 {
            0 => (json!({"rootDisk": {"size": "20GB"}}), "did you mean"),
            1 => (json!({"network": taken}), "is held by"),
            _ => (json!({}), r#""allowed":true}"#),
        };
        // The API server adds what a real review carries, such as managed fields.
        let options = PostParams { dry_run: true, ..PostParams::default() };
        let manifest = serde_json::from_value(machine(MANY + number, &patch))?;
        let mut object = json!(machines.create(&options, &manifest).await?);
        let post = |path, review: String| head(path, review.len()) + &review;
        reviews.push(Review { request: post("/mutate", review_of(&object)), answer: "JSONPatch" });
        defaults::apply::<LibvirtMachine>(object.get_mut("spec").context("no spec")?, None);
        reviews.push(Review { request: post("/validate", review_of(&object)), answer });
    }
    Ok(reviews)
}

/// Each review's time, sorted, and the CPU time that the server took for all.
async fn round(webhook: &Webhook, reviews: &[Review]) -> Result<(Vec<Duration>, Duration)> {
    let mut connection = webhook.connect().await?;
    let (mut times, cpu_before) = (Vec::new(), cpu_time(webhook.process.pid())?);
    for Review { request, answer } in reviews.iter().cycle().take(REVIEWS_PER_ROUND) {
        let start = Instant::now();
        connection.send(request.as_bytes()).await?;
        let (_, body) = connection.reply().await?;
        times.push(start.elapsed());
        ensure!(body.contains(answer), "expected {answer} in {body}");
    }
    times.sort();
    Ok((times, cpu_time(webhook.process.pid())? - cpu_before))
}
