//! Each counter, and each kind of leak, catches a planted fault.

use std::fs;
use std::io::Write;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use caplv_lab::faults::{Campaign, Counter, JOIN_TOKEN, Order};
use caplv_lab::ipam::{IPAM, pool_ref};
use caplv_lab::namespace::{LAB, manifest};
use caplv_lab::prelude::*;
use caplv_lab::process::{Daemon, log_of};
use caplv_lab::servers::PASSWORD;
use futures::future::try_join_all;

#[track_caller]
fn assert_found(campaign: &Campaign, counter: Counter, things: &[&str]) {
    let found = campaign.findings.of(counter);
    for thing in things {
        assert!(found.iter().any(|it| it.contains(thing)), "{counter:?} lacks {thing}: {found:#?}");
    }
}

#[tokio::test]
async fn each_catches_what_is_planted() -> Result<()> {
    let mut campaign = Campaign::prepare("planted").await?;
    campaign.observing(campaign.cycle(&Order::plain("clean", json!({})))).await?;
    campaign.audit().await?;
    assert!(campaign.findings.is_empty(), "{}", campaign.findings);

    campaign.observing(overbook_and_duplicate(&campaign)).await?;
    assert_found(&campaign, Counter::Overbooked, &["host a was given", "host a ran"]);
    assert_found(&campaign, Counter::Duplicated, &["big ran twice"]);

    campaign.patience = Duration::from_millis(200);
    campaign.observing(get_stuck(&campaign)).await?;
    assert_found(&campaign, Counter::Stuck, &["held did not run", "held did not go"]);

    let _ssh = leak(&campaign).await?;
    touch_strangers(&campaign).await?;
    spill_secrets(&campaign).await?;
    campaign.audit().await?;
    let leaks = [
        "domain /etc/libvirt/qemu/faults-lab-big.xml on host b",
        "QEMU of big on host b",
        "volume /home/caplv/images/left.qcow2",
        "volume /srv/small/pool/left.qcow2",
        "volume /var/lib/libvirt/images/staged.raw",
        "pool /etc/libvirt/storage/left.xml",
        "network /etc/libvirt/qemu/networks/left.xml",
        "mount /run/caplv/left",
        "firmware /var/lib/libvirt/qemu/nvram/left_VARS.fd",
        "console /var/log/libvirt/qemu/left-console.log",
        "claim left",
        "some of the processes",
        "ssh session",
        "key file /dev/shm/left.key",
    ];
    assert_found(&campaign, Counter::Leaked, &leaks);
    let touched = ["m2-0123456789abcdef-root.qcow2", "faults-lab-taken.xml", "the running domain"];
    assert_found(&campaign, Counter::ForeignTouched, &touched);
    let spilt = [
        "bootstrap data is in /run/lab/logs/planted-statuses.log",
        "password is in /run/lab/logs/planted-events.log",
        "an SSH key is in /run/lab/logs/planted-first.log",
    ];
    assert_found(&campaign, Counter::SecretsInLogs, &spilt);
    Ok(())
}

/// The controller is told of more room than the campaign allows, and the lab starts a second VM.
async fn overbook_and_duplicate(campaign: &Campaign) -> Result<()> {
    let Campaign { rig, .. } = campaign;
    let host = rig.namespace.object("LibvirtHost", "a")?;
    host.patch(json!({"spec": {"reservedResources": {"memoryMB": 0}}})).await?;
    host.wait("room", |it| it["status"]["capacity"]["availableMemoryMB"].as_u64() > Some(512))
        .await?;
    let big = json!({"hostRef": {"name": "a"}, "hostSelector": null, "domain": {"memoryMB": 512}});
    campaign.cycle(&Order::plain("big", big)).await?;

    let twin = "<domain type='qemu'><name>faults-lab-big</name><memory>32768</memory><os><type>hvm</type></os></domain>";
    let start = format!("virsh define /dev/stdin <<<\"{twin}\"; virsh start faults-lab-big");
    rig.sites[1].host.sh(&start).await?;
    let counted = async || Ok(campaign.findings.of(Counter::Duplicated).pop());
    eventually("the twin to be seen", counted).await.map(drop)
}

/// A paused machine is not built, and another's finalizer keeps it.
async fn get_stuck(campaign: &Campaign) -> Result<()> {
    let mut order = Order::plain("held", json!({}));
    order.manifest["metadata"]["annotations"] = json!({"cluster.x-k8s.io/paused": ""});
    order.manifest["metadata"]["finalizers"] = json!(["lab.caplv.test/held"]);
    campaign.create(&order).await?;
    campaign.rig.namespace.object("LibvirtMachine", "held")?.condition("Paused", true).await?;
    campaign.remove("held").await
}

/// Returns an `ssh` such as a dead controller might leave.
async fn leak(Campaign { rig, .. }: &Campaign) -> Result<Daemon> {
    let [system, _, session] = &rig.sites[..] else { anyhow::bail!("there are three hosts") };
    let on_system = "cd /var/lib/libvirt
         touch /srv/small/pool/left.qcow2 images/staged.raw qemu/nvram/left_VARS.fd
         touch /var/log/libvirt/qemu/left-console.log
         virsh pool-define-as left dir --target /srv/left
         virsh net-define /dev/stdin <<<'<network><name>left</name></network>'
         caplv-host mount left 1M";
    let scripts = [(system, on_system), (session, "touch /home/caplv/images/left.qcow2")];
    try_join_all(scripts.map(|(site, script)| site.host.sh(script))).await?;
    let claim = json!({"clusterName": LAB, "poolRef": pool_ref("blank")});
    rig.namespace.apply(manifest(IPAM, "IPAddressClaim", "left", claim)).await?;
    fs::copy(system.host.client_key(), "/dev/shm/left.key")?;

    let mut ssh = tokio::process::Command::new("ssh");
    ssh.args([
        "-F",
        "none",
        "-o",
        "StrictHostKeyChecking=no",
        "-o",
        "UserKnownHostsFile=/dev/null",
    ]);
    ssh.arg("-i").arg(system.host.client_key()).arg(format!("caplv@{}", system.host.address()));
    ssh.arg("sleep 600 | virt-ssh-helper qemu:///system");
    let home = rig.replicas.leader().await?.controller.home();
    let mut ssh = Daemon::start("stray-ssh", ssh.current_dir(home))?;
    let helpers = async || system.host.sh("pgrep -c virt-ssh-helper").await;
    ssh.ready_when(async || helpers().await.is_ok_and(|count| count == "2")).await?;
    Ok(ssh)
}

async fn touch_strangers(Campaign { rig, .. }: &Campaign) -> Result<()> {
    let script = "echo more >>/var/lib/libvirt/images/faults-m2-0123456789abcdef-root.qcow2
         virsh 'undefine faults-lab-taken; suspend faults-lab-m1-theirs'";
    rig.sites[0].host.sh(script).await.map(drop)
}

async fn spill_secrets(campaign: &Campaign) -> Result<()> {
    let Campaign { rig, .. } = campaign;
    let key = BASE64_STANDARD.encode(fs::read(rig.sites[2].host.client_key())?);
    writeln!(fs::File::options().append(true).open(log_of("planted-first"))?, "{key}")?;

    let message = format!("Basic {}", BASE64_STANDARD.encode(format!("reader:{PASSWORD}")));
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "spilt"}, "message": message,
        "involvedObject": {"namespace": rig.namespace.name},
    });
    rig.namespace.apply(event).await?;

    let machine = rig.namespace.object("LibvirtMachine", "held")?;
    machine.patch_status(json!({"failureMessage": JOIN_TOKEN})).await?;
    let history = async || Ok(fs::read_to_string(log_of("planted-statuses"))?.find(JOIN_TOKEN));
    campaign.observing(eventually("the status to be seen", history)).await.map(drop)
}
