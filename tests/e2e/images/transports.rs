use caplv_lab::object::text;
use caplv_lab::servers::{Buckets, Gate, Registry};

use super::*;

#[tokio::test]
async fn every_transport_public_and_private_boots_a_guest() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish(r#"cp "$TINY" os; gzip -1 -k os; qemu-img convert os os.raw; echo notes >notes"#)
        .await?;
    let (open, basic, token, buckets) = tokio::try_join!(
        Registry::start(Gate::Open),
        Registry::start(Gate::Basic),
        Registry::start(Gate::Token(&lab.web)),
        Buckets::start()
    )?;
    let auths = json!({"auths": {token.address(): {"username": USERNAME, "password": PASSWORD}}});
    let config = json!({".dockerconfigjson": auths.to_string()});
    lab.namespace.apply(secret("docker", "kubernetes.io/dockerconfigjson", config)).await?;
    let key = json!({"AWS_ACCESS_KEY_ID": USERNAME, "AWS_SECRET_ACCESS_KEY": PASSWORD});
    lab.namespace.apply(secret("key", "Opaque", key)).await?;
    lab.namespace.apply(secret("session", "Opaque", buckets.session().await?)).await?;
    buckets.store("public/os", &lab.web.file("os")).await?;
    buckets.store("private/a%20b/os%2B1", &lab.web.file("os.gz")).await?;

    let files = lab.web.file("");
    let oci = |member| json!({"type": "OCI", "oci": member});
    let s3 = |bucket, key, secret| {
        let member = json!({"endpoint": buckets.endpoint(), "usePathStyle": true, "bucket": bucket,
            "key": key, "credentialsSecretRef": secret});
        json!({"type": "S3", "s3": member})
    };
    // With no digest, each new name is a new download.
    let sources = [
        ("web-public", https(json!({"url": lab.web.url("os.raw")}))),
        (
            "web-private",
            https(
                json!({"url": lab.web.url("private/os.gz"), "credentialsSecretRef": {"name": "login"}}),
            ),
        ),
        (
            "oci-public",
            oci(json!({"reference": open.push("1", &files, &["os.gz"]).await?, "plainHTTP": true})),
        ),
        (
            "oci-basic",
            oci(
                json!({"reference": basic.push("1", &files, &["os"]).await?, "credentialsSecretRef": {"name": "login"}}),
            ),
        ),
        (
            "oci-token",
            oci(
                json!({"reference": token.push("1", &files, &["notes", "os"]).await?, "blobTitle": "os", "credentialsSecretRef": {"name": "docker"}}),
            ),
        ),
        ("s3-public", s3("public", "os", json!(null))),
        ("s3-private", s3("private", "a b/os+1", json!({"name": "key"}))),
    ];
    for (name, source) in sources {
        lab.name_image(name, source).await?;
        let machine = lab
            .namespace
            .ownerless_machine(
                name,
                json!({"domain": {"memoryMB": 256}, "rootDisk": {"baseImage": name}}),
            )
            .await?;
        machine.adopt_with(&format!("#!/bin/sh\necho booted from {name}\n")).await?;
        machine.ready().await?;
        lab.host.console_shows(&format!("booted from {name}")).await?;
        machine.remove().await?;
    }

    lab.name_image("s3-session", s3("private", "a b/os+1", json!({"name": "session"}))).await?;
    lab.stages("s3-session", "os").await?;

    // Those servers do refuse a stranger.
    let anonymous = [
        ("a", oci(json!({"reference": format!("{}/os:1", basic.address())}))),
        ("b", oci(json!({"reference": format!("{}/os:1", token.address())}))),
        ("c", s3("private", "a b/os+1", json!(null))),
    ];
    for (name, source) in anonymous {
        lab.name_image(name, source).await?;
        let machine = lab.machine(name, name).await?;
        assert_says(
            &machine.reason(STAGED, "ImageDownloadFailed").await?,
            &["credentialsSecretRef"],
        );
        machine.remove().await?;
    }
    assert!(!lab.namespace.controller.log()?.contains(PASSWORD));
    Ok(())
}

#[tokio::test]
async fn what_each_compressor_writes_is_unpacked_whatever_its_name() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("(head -c 64K /dev/urandom; seq 200000) >os").await?;
    for (index, compressor) in ["gzip", "xz", "zstd", "pzstd", "bzip2"].into_iter().enumerate() {
        let name = format!("os{index}");
        // In two members, as parallel compressors write them.
        lab.publish(&format!("split -n 2 --filter='{compressor} -c' os >{name}")).await?;
        lab.name_image(&name, https(json!({"url": lab.web.url(&name)}))).await?;
        lab.stages(&name, "os").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_redirect_to_a_server_with_no_length_takes_one_get_and_no_credentials() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 2M /dev/zero >os").await?;
    let source = json!({"url": lab.web.url("moved/os"), "credentialsSecretRef": {"name": "later"}});
    lab.name_image("os", https(source)).await?;
    let machine = lab.machine("worker", "os").await?;
    assert_says(&machine.reason(STAGED, "ImageCredentialsInvalid").await?, &["Secret later"]);

    lab.namespace
        .apply(secret("later", "Opaque", json!({"username": USERNAME, "password": PASSWORD})))
        .await?;
    machine.ready().await?;
    assert_eq!(lab.web.requests()?, ["GET /moved/os 302 reader", "GET /unmeasured/os 200 -"]);
    assert_eq!(volume_digest(&lab.host, "os").await?, digest(&lab.web.file("os")).await?);
    Ok(())
}

#[tokio::test]
async fn a_certificate_is_checked_unless_the_spec_says_otherwise() -> Result<()> {
    let lab = Lab::new().await?;
    lab.namespace.controller.start().await?;
    lab.publish("head -c 1M /dev/urandom >os").await?;
    let url = lab.web.url("os?signature=hidden");
    lab.name_image("os", https(json!({"url": url}))).await?;
    let machine = lab.machine("worker", "os").await?;
    let message = machine.reason(STAGED, "ImageDownloadFailed").await?;
    assert!(message.contains("certificate") && !message.contains("hidden"), "{message}");

    lab.name_image("os", https(json!({"url": url, "insecureSkipTLSVerify": true}))).await?;
    machine.ready().await?;
    assert!(!lab.namespace.controller.log()?.contains("hidden"));

    let (registry, buckets) = tokio::try_join!(Registry::start(Gate::Basic), Buckets::start())?;
    buckets.store("public/os", &lab.web.file("os")).await?;
    let reference = registry.push("1", &lab.web.file(""), &["os"]).await?;
    let oci = json!({"reference": reference, "credentialsSecretRef": {"name": "login"}});
    let s3 = json!({"endpoint": buckets.endpoint(), "usePathStyle": true, "bucket": "public", "key": "os"});
    for (name, mut member) in [("oci", oci), ("s3", s3)] {
        member["insecureSkipTLSVerify"] = json!(true);
        lab.name_image(name, json!({"type": name.to_uppercase(), name: member})).await?;
        lab.stages(name, "os").await?;

        let pinned = format!("{name}-pinned");
        member["sha256"] = json!("ab".repeat(32));
        lab.name_image(&pinned, json!({"type": name.to_uppercase(), name: member})).await?;
        let machine = lab.machine(&pinned, &pinned).await?;
        machine.reason(STAGED, "ImageDigestMismatch").await?;
        machine.remove().await?;
    }

    let trusted = tempfile::tempdir()?;
    std::fs::copy(authority::certificate(), trusted.path().join("lab.pem"))?;
    lab.namespace
        .controller
        .start_with(&[], &[("SSL_CERT_DIR", &trusted.path().to_string_lossy())])
        .await?;
    lab.name_image("trusted", https(json!({"url": url}))).await?;
    lab.stages("trusted", "os").await
}

/// [`HalfServer`] stands in for the proxy, since it answers whatever it is asked.
#[tokio::test]
async fn a_proxy_is_used_for_all_but_the_hosts_that_are_excepted() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 1M /dev/urandom >proxied; head -c 1M /dev/urandom >direct").await?;
    let proxy = HalfServer::start(&lab.web.file("proxied"), Rest::Sent).await?;
    let direct = HalfServer::start(&lab.web.file("direct"), Rest::Sent).await?;
    let address = text(&proxy.source, "/https/url")?.trim_end_matches("/os");
    let environment = [("HTTP_PROXY", address), ("NO_PROXY", "127.0.0.1")];
    lab.namespace.controller.start_with(&[], &environment).await?;

    let mut beyond = proxy.source.clone();
    beyond["https"]["url"] = json!("http://images.invalid/os");
    for (name, source) in [("proxied", beyond), ("direct", direct.source.clone())] {
        lab.name_image(name, source).await?;
        lab.stages(name, name).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_request_is_signed_for_the_bucket_s_region() -> Result<()> {
    let (lab, buckets) = tokio::try_join!(Lab::new(), Buckets::in_region("eu-north-1"))?;
    lab.publish("head -c 1M /dev/urandom >os").await?;
    buckets.store("private/os", &lab.web.file("os")).await?;
    let key = json!({"accessKeyID": USERNAME, "secretAccessKey": PASSWORD});
    lab.namespace.apply(secret("key", "Opaque", key)).await?;
    let source = |region| {
        let s3 = json!({"endpoint": buckets.endpoint(), "usePathStyle": true, "bucket": "private",
            "key": "os", "region": region, "credentialsSecretRef": {"name": "key"}});
        json!({"type": "S3", "s3": s3})
    };
    lab.name_image("wrong", source("us-west-2")).await?;
    lab.machine("wrong", "wrong").await?.reason(STAGED, "ImageDownloadFailed").await?;
    lab.name_image("right", source("eu-north-1")).await?;
    lab.stages("right", "os").await
}

#[tokio::test]
async fn an_insecure_bucket_is_read_over_plain_http() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 1M /dev/urandom >os").await?;
    let server = HalfServer::start(&lab.web.file("os"), Rest::Sent).await?;
    let endpoint = text(&server.source, "/https/url")?.split('/').nth(2);
    let s3 = json!({"endpoint": endpoint, "insecure": true, "usePathStyle": true, "bucket": "images", "key": "os"});
    lab.name_image("os", json!({"type": "S3", "s3": s3})).await?;
    lab.machine("worker", "os").await?.ready().await?;
    assert_eq!(volume_digest(&lab.host, "os").await?, digest(&lab.web.file("os")).await?);
    Ok(())
}
