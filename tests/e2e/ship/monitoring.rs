//! The alerts and the dashboard, against a real Prometheus.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use caplv_lab::kubectl::{documents, kubectl};
use caplv_lab::object::text;
use caplv_lab::paths::{cached, checkout};
use caplv_lab::pod::{Pod, http_get, items, words};
use caplv_lab::prelude::*;
use caplv_lab::process::{Daemon, free_port, run};
use tempfile::TempDir;
use tokio::process::Command;

fn program(name: &str, directory: &Path) -> Command {
    let mut command = Command::new(cached("release-checkers/bin").join(name));
    command.current_dir(directory);
    command
}

/// The rules and the dashboard, as the overlay installs them.
async fn overlay() -> Result<(Value, Value)> {
    let folder = checkout("deploy/monitoring");
    let objects = documents(&kubectl(&["kustomize", &folder.to_string_lossy()], "").await?.ok()?)?;
    let find = |kind| objects.iter().find(|object| object["kind"] == kind).context(kind);
    let dashboard = serde_json::from_str(text(find("ConfigMap")?, "/data/caplv-dashboard.json")?)?;
    Ok((find("PrometheusRule")?["spec"].clone(), dashboard))
}

#[tokio::test]
async fn promtool_finds_every_alert_quiet_in_health_and_firing_in_trouble() -> Result<()> {
    let (directory, (rules, _)) = (TempDir::new()?, overlay().await?);
    let count = items(&rules["groups"][0]["rules"]).count();
    // Each series, in health and in trouble, a minute apart.
    let series = [
        ("caplv_leader", "1x90", "0x90"),
        (r#"caplv_admission_reviews_total{verdict="undecided"}"#, "2x90", "0+1x70 stale"),
        ("caplv_certificate_expiry_timestamp_seconds", "2592000x90", "86400x90"),
        (r#"caplv_hosts{state="unreachable"}"#, "0x90", "1x90"),
        (r#"caplv_machines{state="failed"}"#, "0x90", "1x90"),
        (r#"caplv_machines{state="pending"}"#, "1x90", "1x90"),
        ("caplv_provision_seconds_count", "0+1x90", "3x90"),
        ("caplv_stalled_cleanups", "0x90", "1x90"),
        (r#"caplv_reconciles_total{result="error"}"#, "5x90", "0+1x90"),
    ];
    let test = |troubled: bool, firing: Value| {
        let input = series.map(|(series, health, trouble)| {
            json!({"series": series, "values": if troubled { trouble } else { health }})
        });
        let fired =
            r#"count(count by (alertname) (max_over_time(ALERTS{alertstate="firing"}[2h])))"#;
        json!({"interval": "1m", "input_series": input,
            "promql_expr_test": [{"expr": fired, "eval_time": "85m", "exp_samples": firing}]})
    };
    let tests = [test(false, json!([])), test(true, json!([{"labels": "{}", "value": count}]))];
    let tests = json!({"rule_files": ["rules.yaml"], "tests": tests});
    fs::write(directory.path().join("rules.yaml"), rules.to_string())?;
    fs::write(directory.path().join("tests.yaml"), tests.to_string())?;
    run(program("promtool", directory.path()).args(["check", "rules", "rules.yaml"])).await?;
    run(program("promtool", directory.path()).args(["test", "rules", "tests.yaml"])).await.map(drop)
}

/// Waits until a scrape has all these lines.
pub async fn shows(pod: &Pod, lines: &[&str]) -> Result<()> {
    let (url, mut scrape) = (format!("http://{}/metrics", pod.port("metrics")?), String::new());
    let what = format!("{lines:?}");
    let shown = eventually(&what, async || {
        scrape = http_get(&url).await?;
        Ok(lines.iter().all(|wanted| scrape.lines().any(|line| line == *wanted)).then_some(()))
    });
    shown.await.context(scrape)
}

/// Prometheus scrapes these pods, accepts each query, and has every metric that one names.
pub async fn check(pods: &[&Pod]) -> Result<()> {
    let (directory, port) = (TempDir::new()?, free_port());
    let targets = pods.iter().map(|pod| pod.port("metrics")).collect::<Result<Vec<_>>>()?;
    let job = json!({"job_name": "caplv", "scrape_interval": "1s", "static_configs": [{"targets": targets}]});
    fs::write(
        directory.path().join("prometheus.yml"),
        json!({"scrape_configs": [job]}).to_string(),
    )?;
    let mut prometheus = program("prometheus", directory.path());
    prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    let mut prometheus = Daemon::start(
        "prometheus",
        prometheus.arg(format!("--web.listen-address=127.0.0.1:{port}")),
    )?;
    let ask = async |path: &str, query: &str| {
        let url = format!("http://127.0.0.1:{port}/api/v1/{path}");
        let url = reqwest::Url::parse_with_params(&url, [("query", query)])?;
        anyhow::Ok(serde_json::from_str::<Value>(&http_get(url.as_str()).await?)?["data"].take())
    };
    let holds = async |query: &str| {
        ask("query", query).await.is_ok_and(|data| items(&data["result"]).next().is_some())
    };
    let all_up = format!("sum(up) == {}", pods.len());
    prometheus.ready_when(async || holds(&all_up).await).await?;

    let (rules, dashboard) = overlay().await?;
    let panels = items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"]));
    let names = ask("label/__name__/values", "").await?;
    let scraped = BTreeSet::from_iter(words(&names));
    for query in items(&rules["groups"][0]["rules"]).chain(panels) {
        let query = text(query, "/expr")?;
        ask("query", query).await?;
        let named = query.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        for metric in named.filter(|word| word.starts_with("caplv_")) {
            assert!(scraped.contains(metric), "{metric} is not among {scraped:?}");
        }
    }
    let manual = fs::read_to_string(checkout("docs/monitoring.md"))?;
    for metric in scraped.iter().filter(|name| name.starts_with("caplv_")) {
        let family = ["_bucket", "_sum", "_count"].iter().find_map(|it| metric.strip_suffix(it));
        assert!(manual.contains(family.unwrap_or(metric)), "{metric} is not in the manual");
    }
    for query in [
        r#"caplv_admission_reviews_total{verdict="refused"} == 1"#,
        r#"caplv_admission_reviews_total{verdict="warned"} > 0"#,
        r#"caplv_admission_reviews_total{verdict="admitted"} > 0"#,
        r#"caplv_reconciles_total{reconciler="machine",result="success"} > 0"#,
        "caplv_certificate_expiry_timestamp_seconds > time()",
        "caplv_staged_bytes_total > 1e6",
    ] {
        eventually(query, async || Ok(holds(query).await.then_some(()))).await?;
    }
    Ok(())
}
