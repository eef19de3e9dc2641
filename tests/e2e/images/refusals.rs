use super::*;

#[tokio::test]
async fn a_bad_image_is_named_and_leaves_nothing() -> Result<()> {
    let lab = Lab::new().await?;
    let cache = tempfile::tempdir()?;
    let directory = format!("--base-image-cache-dir={}", cache.path().display());
    start_controller(&lab.namespace, &[&directory, "--base-image-cache-size=8Mi"]).await?;
    lab.publish(
        "head -c 4M /dev/urandom >good
         gzip -1 <good >good.gz; head -c 3M good.gz >cut.gz
         qemu-img convert -O qcow2 good good.qcow2; head -c 3M good.qcow2 >cut.qcow2
         head -c 80 good.qcow2 >header.qcow2
         echo '<!DOCTYPE html><title>Sign in</title>' >page
         qemu-img create -f qcow2 -F raw -b good backed.qcow2
         qemu-img create -f qcow2 -o data_file=data split.qcow2 1M
         (printf BZh9; cat good) | gzip -1 >twice.gz
         cat good good good | gzip -1 >huge.gz",
    )
    .await?;
    let (good, wrong) = (digest(&lab.web.file("good")).await?, "ab".repeat(32));
    let hangs_up = HalfServer::start(&lab.web.file("good"), Rest::Cut).await?;
    let served = |name| https(json!({"url": lab.web.url(name)}));
    let before = lab.host.snapshot().await?;
    let cases = [
        (
            https(json!({"url": lab.web.url("good.gz"), "sha256": wrong})),
            "ImageDigestMismatch",
            vec![&*good, &*wrong],
        ),
        (hangs_up.source, "ImageDownloadFailed", vec!["cut short"]),
        (served("cut.gz"), "ImageRefused", vec!["cut short"]),
        (served("absent"), "ImageDownloadFailed", vec!["404"]),
        (served("cut.qcow2"), "ImageRefused", vec!["cut short"]),
        (served("header.qcow2"), "ImageRefused", vec!["only 80 bytes"]),
        (served("page"), "ImageRefused", vec!["HTML"]),
        (served("twice.gz"), "ImageRefused", vec!["compressed twice"]),
        (served("backed.qcow2"), "ImageRefused", vec!["backing file"]),
        (served("split.qcow2"), "ImageRefused", vec!["external data file"]),
        (served("huge.gz"), "ImageRefused", vec!["8388608", "--base-image-cache-size"]),
    ];
    for (index, (source, reason, words)) in cases.into_iter().enumerate() {
        let name = format!("os{index}");
        lab.name_image(&name, source).await?;
        let machine = lab.machine(&name, &name).await?;
        assert_says(&machine.reason(STAGED, reason).await?, &words);
        machine.condition(STAGED, false).await?;
        machine.remove().await?;
        let clean = async || {
            let cached = std::fs::read_dir(cache.path().join("blobs"))?.count();
            Ok((cached == 0 && lab.host.snapshot().await? == before).then_some(()))
        };
        eventually(&format!("nothing to be left of {words:?}"), clean).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_failed_download_is_forgotten_once_the_cluster_names_no_image() -> Result<()> {
    let lab = Lab::new().await?;
    lab.name_image("os", https(json!({"url": lab.web.url("absent")}))).await?;
    let machine = lab.machine("worker", "blank.qcow2").await?;
    machine.reason(STAGED, "ImageDownloadFailed").await?;
    lab.namespace
        .object("LibvirtCluster", "lab")?
        .patch(json!({"spec": {"baseImage": null}}))
        .await?;
    assert_eq!(condition(&machine.ready().await?, STAGED), &Value::Null);
    Ok(())
}

#[tokio::test]
async fn a_missing_or_full_pool_is_named_and_the_image_follows_once_there_is_room() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 48M /dev/urandom >os").await?;
    let source = https(json!({"url": lab.web.url("os")}));
    lab.set("baseImage", json!({"pool": "small", "volumeName": "os", "source": source})).await?;
    let machine = lab.machine("worker", "blank.qcow2").await?;
    assert_says(&machine.reason(STAGED, "BaseImagePoolNotFound").await?, &["small", "default"]);
    assert_eq!(lab.web.requests()?, [""; 0]);

    let daemon = lab.host.sh("cat /run/libvirtd.pid").await?;
    lab.host.sh("mkdir /srv/small; mount -t tmpfs -o size=32M tmpfs /srv/small").await?;
    lab.host.virsh("pool-create-as small dir --target /srv/small").await?;
    assert_says(&machine.reason(STAGED, "StoragePoolFull").await?, &["small"]);
    lab.host.sh("mount -o remount,size=80M /srv/small").await?;
    machine.ready().await?;
    assert_eq!(digest(&lab.host.path("/srv/small/os")?).await?, digest(&lab.web.file("os")).await?);
    assert_eq!(lab.web.requests()?.len(), 1);
    lab.host.sh(&format!("test -d /proc/{daemon}")).await.map(drop)
}

#[tokio::test]
async fn a_new_image_under_an_old_name_is_neither_written_nor_passed_over() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 1M /dev/urandom >old; head -c 1M /dev/urandom >new").await?;
    let (old, new) = (digest(&lab.web.file("old")).await?, digest(&lab.web.file("new")).await?);
    lab.name_image("os", https(json!({"url": lab.web.url("old"), "sha256": old}))).await?;
    lab.machine("first", "os").await?.ready().await?;

    let url = lab.web.url("new");
    for (name, source) in
        [("pinned", json!({"url": url, "sha256": new})), ("unpinned", json!({"url": url}))]
    {
        lab.set("baseImage", json!(null)).await?;
        lab.name_image("os", https(json!({"url": lab.web.url("old"), "sha256": old}))).await?;
        let refusal = lab.name_image("os", https(source.clone())).await.unwrap_err().to_string();
        assert_says(&refusal, &["spec.baseImage.volumeName", "a new volumeName"]);

        // Admission does not see a change that is made in two steps.
        lab.set("baseImage", json!(null)).await?;
        lab.name_image("os", https(source)).await?;
        let machine = lab.machine(name, "os").await?;
        assert_says(&machine.reason(STAGED, "BaseImageConflict").await?, &[&old, &new]);
        machine.remove().await?;
    }
    assert_eq!(volume_digest(&lab.host, "os").await?, old);

    // A URL whose content has changed is fetched afresh for a new name.
    lab.publish("head -c 1M /dev/urandom >new").await?;
    lab.name_image("os2", https(json!({"url": url}))).await?;
    lab.machine("next", "os2").await?.ready().await?;
    assert_eq!(volume_digest(&lab.host, "os2").await?, digest(&lab.web.file("new")).await?);
    Ok(())
}

#[tokio::test]
async fn an_upload_does_not_count_on_root_s_reserve() -> Result<()> {
    let lab = Lab::new().await?;
    lab.publish("head -c 1M /dev/urandom >os").await?;
    // A stand-in for a nearly full ext4, which would need one of the machine's loop devices.
    lab.replace_program(
        "stat",
        r#"[ "$1" != -f ] || exec echo '100 * 4096'; exec /usr/bin/stat "$@""#,
    )
    .await?;
    lab.name_image("os", https(json!({"url": lab.web.url("os")}))).await?;
    let machine = lab.machine("worker", "os").await?;
    assert_says(&machine.reason(STAGED, "StoragePoolFull").await?, &["has 409600 bytes free"]);
    lab.host.sh("rm /usr/local/bin/stat").await?;
    machine.ready().await.map(drop)
}

#[tokio::test]
async fn a_boot_file_that_is_refused_missing_or_cut_off_leaves_no_folder_and_no_pool() -> Result<()>
{
    let lab = Lab::new().await?;
    lab.publish("head -c 4M /dev/urandom >file").await?;
    let before = lab.host.snapshot().await?;
    let name = async |url: &Value, kernel: String, initramfs: String| {
        let source = https(json!({
            "kernelURL": url, "kernelSHA256": kernel, "initramfsURL": url, "initramfsSHA256": initramfs,
        }));
        lab.set("bootArtifacts", json!({"hostPath": "/srv/boot", "source": source})).await
    };
    let clean = async || {
        let clean = lab.host.snapshot().await? == before;
        Ok((clean && lab.host.sh("ls /srv/boot").await?.is_empty()).then_some(()))
    };
    for (file, reason) in [("file", "ImageDigestMismatch"), ("absent", "ImageDownloadFailed")] {
        name(&json!(lab.web.url(file)), "ab".repeat(32), "cd".repeat(32)).await?;
        let machine = lab.machine(file, "blank.qcow2").await?;
        machine.reason("Ready", reason).await?;
        machine.remove().await?;
        eventually("both folders to go", &clean).await?;
    }

    let server = HalfServer::start(&lab.web.file("file"), Rest::Withheld).await?;
    name(&server.source["https"]["url"], "ab".repeat(32), "cd".repeat(32)).await?;
    let machine = lab.machine("cut-off", "blank.qcow2").await?;
    let begun = "test -s /srv/boot/*/vmlinuz && test -s /srv/boot/*/initramfs.img";
    eventually("both uploads to begin", async || Ok(lab.host.sh(begun).await.ok())).await?;
    lab.namespace.controller.kill();
    // One pool is left as a removal that was cut short leaves it: defined, and inactive.
    let deactivate = "pool=$(virsh pool-list --name | grep -o 'caplv-boot-[0-9a-f]*' | sed -n 1p)
        virsh pool-dumpxml $pool >/tmp/pool.xml; virsh pool-define /tmp/pool.xml; virsh pool-destroy $pool";
    lab.host.sh(deactivate).await?;
    machine.delete().await?;
    start_controller(&lab.namespace, &[]).await?;
    machine.gone().await?;
    eventually("both folders to go", &clean).await
}
