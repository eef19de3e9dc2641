//! Hosts hold other people's work.

use caplv_lab::machine::machine_manifest;
use caplv_lab::prelude::*;

use super::tmpfs::{ephemeral, install_caplv_host};
use super::{POOL, assert_says, failure, field, lab, qemu_pid, running};

#[tokio::test]
async fn a_strangers_domain_volumes_and_pool_under_our_names_are_untouched() -> Result<()> {
    let (namespace, host) = lab().await?;
    install_caplv_host(&host).await?;
    // A volume's name holds the machine's UUID, so the closest names are those of an earlier namesake.
    let earlier = running(&namespace, "worker", json!({})).await?;
    let (name, volumes) =
        (earlier.domain_name(), host.sh(&format!("ls {POOL} | grep worker | xargs")).await?);
    earlier.remove().await?;
    host.sh(&format!(
        "for volume in {volumes} {name} {name}.qcow2; do virsh vol-create-as default $volume 1M; done
         virsh 'pool-define-as {name}-pool dir --target /srv/theirs; pool-start {name}-pool --build'
         virsh define /dev/stdin <<<\"<domain type='qemu'><name>{name}</name><memory>65536</memory><os><type>hvm</type></os></domain>\"
         virsh start {name}"
    ))
    .await?;
    let before = host.snapshot().await?;
    let machine = namespace.machine("worker", json!({})).await?;
    assert_says(&failure(&machine, "DomainAlreadyExists").await?, &[&name]);
    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);

    let machine = namespace.machine("worker", ephemeral("64M")).await?;
    failure(&machine, "DomainAlreadyExists").await?;
    host.virsh(&format!("'destroy {name}; undefine {name}'")).await?;
    let before = host.snapshot().await?;
    assert_says(&failure(&machine, "StoragePoolAlreadyExists").await?, &[&format!("{name}-pool")]);
    machine.remove().await?;
    running(&namespace, "worker", json!({})).await?.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn a_disk_that_someone_else_attached_survives() -> Result<()> {
    let (namespace, host) = lab().await?;
    host.virsh("vol-create-as default theirs.img 1M").await?;
    let before = host.snapshot().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    host.virsh(&format!(
        "attach-disk {} {POOL}/theirs.img vdz --persistent",
        machine.domain_name()
    ))
    .await?;
    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn a_copied_manifest_owns_nothing() -> Result<()> {
    let ((namespace, host), elsewhere) = tokio::try_join!(lab(), Namespace::new())?;
    let original = running(&namespace, "worker", json!({})).await?;
    let (before, pid) = (host.snapshot().await?, qemu_pid(&host, &original).await?);
    elsewhere.bypass_admission().await?;
    elsewhere.register("lab", &host, json!({})).await?;

    let spec = original.get().await?["spec"].take();
    let unstarted = json!({"domain": {"uuid": field(&original, "/spec/domain/uuid").await?}});
    for (patch, reason) in [(spec, "DomainLost"), (unstarted, "DomainAlreadyExists")] {
        let copy = elsewhere.machine("worker", patch).await?;
        failure(&copy, reason).await?;
        copy.remove().await?;
    }
    assert_eq!((host.snapshot().await?, qemu_pid(&host, &original).await?), (before, pid));
    Ok(())
}

#[tokio::test]
async fn of_two_machines_whose_names_join_to_one_the_second_waits_for_the_first_to_go() -> Result<()>
{
    let (namespace, host) = lab().await?;
    namespace.bypass_admission().await?;
    namespace.add_cluster("lab-a", json!({})).await?;
    let first = running(&namespace, "a-b", json!({})).await?;
    let pid = qemu_pid(&host, &first).await?;

    namespace
        .apply(caplv_lab::namespace::in_cluster(machine_manifest("b", json!({})), "lab-a"))
        .await?;
    let second = namespace.machine_named("b")?;
    second.adopt_with("#cloud-config\n").await?;
    assert_says(&failure(&second, "InvalidSpec").await?, &["\"a-b\""]);
    assert_eq!(qemu_pid(&host, &first).await?, pid);
    first.remove().await?;
    second.ready().await.map(drop)
}
