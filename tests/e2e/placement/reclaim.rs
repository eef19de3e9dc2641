use caplv_lab::prelude::*;

use super::{add_host, anywhere, host_of, leave_memory};
use crate::lifecycle::tmpfs::ephemeral;

#[tokio::test]
async fn a_reclaim_empties_a_host_with_the_controller_down_and_nothing_restarts() -> Result<()> {
    let namespace = Namespace::new().await?;
    let (host, system) = add_host(&namespace, "lab", json!({})).await?;
    host.install_caplv_host().await?;
    host.stage(Mode::System, Image::Tiny).await?;
    let session =
        namespace.register("session", &host, json!({"uri": host.uri(Mode::Session)})).await?;
    let tiny = json!({"restartPolicy": "Always", "domain": {"memoryMB": 256}, "rootDisk": {"baseImage": Image::Tiny.volume()}});
    let obedient = namespace.machine("obedient", tiny).await?;
    let volatile = namespace.machine("volatile", ephemeral("64M")).await?;
    let unprivileged =
        namespace.machine("unprivileged", json!({"hostRef": {"name": "session"}})).await?;
    tokio::try_join!(
        obedient.ready(),
        volatile.ready(),
        unprivileged.ready(),
        host.console_shows("tiny guest is up")
    )?;
    let theirs = "<domain type='qemu'><name>theirs</name><memory>65536</memory><os><type>hvm</type></os></domain>";
    host.sh(&format!("virsh create /dev/stdin <<<\"{theirs}\"")).await?;
    let only_theirs_runs = async || {
        assert_eq!(host.virsh("list --name").await?, "theirs");
        assert_eq!(host.virsh_in(Mode::Session, "list --name").await?, "");
        anyhow::Ok(())
    };

    namespace.controller.kill();
    host.sh("caplv-host reclaim").await?;
    only_theirs_runs().await?;
    assert_eq!(host.sh("ls /run/caplv; findmnt --source caplv || true").await?, "");
    let refusal = host.sh("SUDO_USER=caplv caplv-host release 2>&1 || true").await?;
    assert!(refusal.contains("for the host's owner"), "{refusal}");

    // The guest powered off by itself, which its policy would answer with a restart.
    host.sh("caplv-host release").await?;
    namespace.controller.start().await?;
    for machine in [&obedient, &unprivileged] {
        let message = machine.reason("Ready", "DomainStopped").await?;
        assert!(message.contains("stopped on its host; start it"), "{message}");
    }
    volatile.reason("Ready", "DomainLost").await?;
    only_theirs_runs().await?;

    host.sh("caplv-host reclaim").await?;
    tokio::try_join!(system.reason("Ready", "Reclaimed"), session.reason("Ready", "Reclaimed"))?;
    host.power_off();
    system.condition("Reachable", false).await?;
    host.power_on().await?;
    system.reason("Ready", "Reclaimed").await?;
    let new = namespace.machine("new", json!({})).await?;
    assert!(new.reason("Ready", "WaitingForHost").await?.contains("Reclaimed"));
    volatile.remove().await?;
    assert_eq!(host.virsh("list --name").await?, "");

    host.sh("caplv-host release").await?;
    new.ready().await?;
    assert_eq!(host.virsh("list --name").await?, new.domain_name());
    Ok(())
}

#[tokio::test]
async fn an_idle_host_that_was_reclaimed_unseen_takes_nothing() -> Result<()> {
    let namespace = Namespace::new().await?;
    let ((roomy, object), (_, small)) = tokio::try_join!(
        add_host(&namespace, "roomy", json!({})),
        add_host(&namespace, "small", json!({}))
    )?;
    leave_memory(&small, 1024).await?;
    roomy.install_caplv_host().await?;
    namespace.controller.kill();
    object.patch_status(json!({"inventory": {"live": false}})).await?;
    roomy.sh("caplv-host reclaim").await?;
    namespace.controller.start().await?;

    let machine = namespace.machine("worker", anywhere(json!({}))).await?;
    assert_eq!(host_of(&machine).await?, "small");
    object.reason("Ready", "Reclaimed").await.map(drop)
}

#[tokio::test]
async fn a_broken_daemon_fails_the_reclaim_but_shields_no_other() -> Result<()> {
    let namespace = Namespace::new().await?;
    let (host, object) = add_host(&namespace, "lab", json!({})).await?;
    host.install_caplv_host().await?;
    let said = host
        .sh("echo 'Cmnd_Alias LEND = /usr/local/sbin/caplv-host' >/etc/sudoers.d/alias
             echo nonsense >/home/caplv/.config/libvirt/libvirt.conf
             if caplv-host reclaim 2>&1; then echo succeeded; fi")
        .await?;
    assert!(said.ends_with("these libvirt daemons failed: @caplv"), "{said}");
    object.reason("Ready", "Reclaimed").await.map(drop)
}
