//! The webhook as a server: its caches, certificate, limits and shutdown.

use std::cell::Cell;
use std::fs;

use caplv_lab::authority;
use caplv_lab::cases::{cluster, host, host_status, machine};
use caplv_lab::prelude::*;
use caplv_lab::webhook::{Webhook, head, review_of};
use nix::sys::signal::Signal;
use tokio::io::AsyncReadExt;

use super::{purge, store, within};

/// Admitted with no look-up.
fn plain_review() -> String {
    review_of(&host(&json!({})))
}

async fn ensure_serving(webhook: &Webhook) -> Result<()> {
    let response = webhook.review(&host(&json!({}))).await?;
    anyhow::ensure!(response["allowed"] == true, "{response}");
    Ok(())
}

async fn logged(webhook: &Webhook, text: &str) -> Result<()> {
    eventually(text, async || Ok(webhook.log()?.contains(text).then_some(()))).await
}

#[tokio::test]
async fn it_is_not_ready_until_its_caches_have_synced() -> Result<()> {
    let mut webhook = Webhook::start_cut_off()?;
    logged(&webhook, "watch failed").await?;
    for (path, status) in [("healthz", 200), ("readyz", 503)] {
        let reply =
            reqwest::get(format!("http://127.0.0.1:{}/{path}", webhook.health_port)).await?;
        assert_eq!(reply.status(), status, "{path}");
    }
    webhook.uplink.restore();
    webhook.process.ready_on(webhook.health_port).await?;
    ensure_serving(&webhook).await
}

#[tokio::test]
async fn a_refusal_that_rests_on_a_cluster_is_confirmed_live() -> Result<()> {
    let namespace = Namespace::empty().await?;
    store(&namespace, host(&json!({}))).await?;
    let network = json!({"managedNetwork": {"name": "private", "subnet": "10.42.0.0/24"}});
    store(&namespace, cluster(&network)).await?;
    let webhook = Webhook::start().await?;
    let nic = json!({"type": "network", "name": "private", "addresses": ["10.43.0.5/24"], "gateway": null});
    let outside = within(&namespace, machine("m", &json!({"network": nic})));
    assert_eq!(webhook.review(&outside).await?["status"]["code"], 422);
    webhook.uplink.cut();
    assert_eq!(webhook.review(&outside).await?["status"]["code"], 503);
    Ok(())
}

#[tokio::test]
async fn a_stale_cache_refuses_nothing_and_a_failed_read_is_no_absence() -> Result<()> {
    let namespace = Namespace::empty().await?;
    let stored = store(&namespace, host(&json!({}))).await?;
    stored.patch_status(host_status(&json!({}))).await?;
    let holder = store(&namespace, machine("holder", &json!({}))).await?;
    let webhook = Webhook::start().await?;
    let asking = |patch: Value| {
        let own = json!({"network": {"addresses": ["198.51.100.30/24"]}});
        within(&namespace, machine("m", &caplv_lab::object::merged(own, &patch)))
    };
    let (new_pool, same_address) = (
        asking(json!({"rootDisk": {"storagePool": "new"}})),
        within(&namespace, machine("m", &json!({}))),
    );

    webhook.uplink.cut();
    assert_eq!(webhook.review(&asking(json!({}))).await?["allowed"], true, "from the cache alone");
    assert_eq!(webhook.review(&same_address).await?["status"]["code"], 422, "from the index alone");
    for doubtful in [&new_pool, &asking(json!({"hostRef": {"name": "unknown"}}))] {
        let response = webhook.review(doubtful).await?;
        assert_eq!(
            (&response["allowed"], &response["status"]["code"]),
            (&json!(false), &json!(503))
        );
        assert!(response.to_string().contains("could not read LibvirtHost"), "{response}");
    }

    let pools = json!([{"name": "new", "type": "dir", "active": true}]);
    stored.patch_status(json!({"inventory": {"pools": pools}})).await?;
    purge(&holder).await?;
    webhook.uplink.restore();
    assert_eq!(webhook.review(&new_pool).await?["allowed"], true, "before the watch is back");
    let same_address = caplv_lab::object::merged(
        same_address,
        &json!({"spec": {"rootDisk": {"storagePool": "new"}}}),
    );
    eventually("the index to drop what was deleted meanwhile", async || {
        Ok((webhook.review(&same_address).await?["allowed"] == true).then_some(()))
    })
    .await
}

#[tokio::test]
async fn the_service_knows_nothing_of_the_cluster() -> Result<()> {
    let namespace = Namespace::empty().await?;
    store(&namespace, host(&json!({}))).await?;
    store(&namespace, machine("holder", &json!({}))).await?;
    let webhook = Webhook::start().await?;
    let rival = within(&namespace, machine("rival", &json!({})));
    assert_eq!(webhook.review(&rival).await?["allowed"], false);

    let (status, body) =
        webhook.connect().await?.post("/v1/validate", rival.to_string().as_bytes()).await?;
    assert_eq!(status, 200, "{body}");
    assert!(body.contains("does not exist") && !body.contains("holder"), "{body}");
    Ok(())
}

#[tokio::test]
async fn the_certificate_is_replaced_under_load_with_no_failed_request() -> Result<()> {
    let webhook = Webhook::start().await?;
    let (done, answered) = (Cell::new(false), Cell::new(0));
    let load = async |reconnect: bool| {
        let mut connection = webhook.connect().await?;
        while !done.get() {
            if reconnect {
                connection = webhook.connect().await?;
            }
            let (status, body) = connection.post("/validate", plain_review().as_bytes()).await?;
            anyhow::ensure!(
                status == 200 && body.contains(r#""allowed":true"#),
                "{status}: {body}"
            );
            answered.set(answered.get() + 1);
        }
        Ok(())
    };
    let renew = async {
        let served = async || anyhow::Ok(webhook.connect().await?.certificate());
        let first = served().await?;
        let next = webhook.certificates.join("next");
        authority::issue(vec!["127.0.0.1".into()], &next)?;

        fs::rename(next.join("tls.crt"), webhook.certificates.join("tls.crt"))?;
        logged(&webhook, "keeping the certificate in use").await?;
        assert_eq!(served().await?, first, "a certificate without its key is not served");

        fs::rename(next.join("tls.key"), webhook.certificates.join("tls.key"))?;
        eventually("the new certificate", async || Ok((served().await? != first).then_some(())))
            .await?;
        let enough = answered.get() + 20;
        eventually("more requests", async || Ok((answered.get() > enough).then_some(()))).await?;
        done.set(true);
        Ok(())
    };
    tokio::try_join!(load(true), load(true), load(false), renew).map(drop)
}

#[tokio::test]
async fn sigterm_lets_a_request_in_progress_finish() -> Result<()> {
    let mut webhook = Webhook::start().await?;
    let review = plain_review();
    let (mut idle, mut busy) = (webhook.connect().await?, webhook.connect().await?);
    idle.post("/validate", review.as_bytes()).await?;
    // The interim reply proves that the handler is running.
    let head = head("/validate", review.len()).replace("Host:", "Expect: 100-continue\r\nHost:");
    busy.send(head.as_bytes()).await?;
    assert_eq!(busy.reply().await?.0, 100);

    webhook.process.signal(Signal::SIGTERM)?;
    idle.closed().await?;
    busy.send(review.as_bytes()).await?;
    let (status, body) = busy.reply().await?;
    assert!(status == 200 && body.contains(r#""allowed":true"#), "{status}: {body}");
    assert!(webhook.process.ended().await?.success());
    Ok(())
}

#[tokio::test]
async fn bad_bodies_are_refused_under_a_memory_cap() -> Result<()> {
    let webhook = Webhook::start().await?;
    let at_rest = webhook.peak_megabytes()?;
    let with_spec =
        |spec: &str| plain_review().replace(r#""spec":{"#, &format!(r#""spec":{{"x":{spec},"#));
    let tiny_objects = format!("[{}0]", r#"{"":0},"#.repeat(900_000));
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    let aliases = (1..30).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)
    });
    let many_hosts = format!("---\n{}\n", r#"{"kind": "LibvirtHost", "apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "metadata": {"generateName": "h"}, "spec": {"uri": "qemu+ssh://h", "secretRef": {"name": "s"}}}"#).repeat(15_001);
    for (path, body, status, message) in [
        ("/validate", "{".into(), 400, "invalid JSON at line 1"),
        ("/mutate", "{}".into(), 400, "not an AdmissionReview"),
        (
            "/validate",
            plain_review().replace("LibvirtHost", "Pod"),
            400,
            "not for one of caplv's kinds",
        ),
        ("/validate", with_spec(&deep), 400, "not an AdmissionReview"),
        ("/mutate", with_spec(&tiny_objects), 413, "more than 50000 values"),
        ("/v1/validate", with_spec(&tiny_objects), 400, "far larger than Kubernetes can store"),
        ("/v1/validate", deep, 400, "line 1: "),
        ("/v1/validate", aliases, 400, "aliases"),
        ("/v1/validate", many_hosts, 400, "more than 15000 objects"),
    ] {
        let reply = webhook.connect().await?.post(path, body.as_bytes()).await?;
        assert!(reply.0 == status && reply.1.contains(message), "{path}, {message}: {reply:?}");
    }

    let mut oversized = webhook.connect().await?;
    oversized.send(head("/validate", (7 << 20) + 1).as_bytes()).await?;
    assert_eq!(oversized.reply().await?, (413, "the body is over 7 MiB\n".into()));

    let mut large = host(&json!({}));
    large["metadata"]["annotations"] = json!({"note": "{,".repeat(3 << 20)});
    assert_eq!(webhook.review(&large).await?["allowed"], true, "6 MiB is within the limit");
    let grown = webhook.peak_megabytes()? - at_rest;
    assert!(grown < 150.0, "grew by {grown} MB");
    Ok(())
}

#[tokio::test]
async fn clients_that_stall_are_dropped_and_hold_up_nobody() -> Result<()> {
    let webhook = Webhook::start().await?;
    let mut kept_alive = webhook.connect().await?;
    kept_alive.post("/validate", plain_review().as_bytes()).await?;
    let mut silent = Vec::new();
    // More than the server keeps open.
    for _ in 0..600 {
        silent.push(webhook.tcp().await?);
    }
    let (mut in_head, mut in_body) = (webhook.connect().await?, webhook.connect().await?);
    in_head.send(b"POST /validate HTTP/1.1\r\nHo").await?;
    in_body.send(format!("{}{{", head("/validate", 100)).as_bytes()).await?;
    ensure_serving(&webhook).await?;

    assert_eq!(in_body.reply().await?, (408, "the body did not arrive within 5s\n".into()));
    in_head.closed().await?;
    for mut stream in silent {
        assert_eq!(stream.read(&mut [0]).await.unwrap_or(0), 0);
    }
    assert_eq!(kept_alive.post("/validate", plain_review().as_bytes()).await?.0, 200);
    Ok(())
}
