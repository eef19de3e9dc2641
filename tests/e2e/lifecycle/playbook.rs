//! The Ansible playbook, over SSH, on hosts that have a real systemd and no other preparation.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use caplv_lab::paths::checkout;
use caplv_lab::prelude::*;
use caplv_lab::wait::BOOT_DEADLINE;
use tokio::process::Command;

use super::tmpfs::ephemeral;
use super::{assert_says, failure, running};

const HELPER: &str = "/usr/lib/qemu/qemu-bridge-helper";

/// Runs the playbook as the host's administrator, and returns what it printed.
async fn play(host: &Host, variables: &Value) -> Result<String> {
    let home = tempfile::tempdir()?;
    let (known_hosts, inventory) = (home.path().join("known"), home.path().join("hosts.json"));
    let host_key = host.sh("cat /etc/ssh/ssh_host_ed25519_key.pub").await?;
    fs::write(&known_hosts, format!("{} {host_key}\n", host.address()))?;
    let settings = json!({
        "ansible_user": "admin",
        "ansible_ssh_private_key_file": host.path("/root/admin_key")?,
        "ansible_ssh_common_args": format!("-o UserKnownHostsFile={}", known_hosts.display()),
        // As saved on Windows.
        "caplv_public_key": format!("{}\r\n", host.sh("cat /root/client_key.pub").await?),
    });
    let hosts = json!({host.address().to_string(): caplv_lab::object::merged(settings, variables)});
    fs::write(&inventory, json!({"all": {"hosts": hosts}}).to_string())?;

    let mut command = Command::new("ansible-playbook");
    command.arg(checkout("deploy/ansible/host-setup.yaml")).arg("--inventory").arg(inventory);
    command.env("HOME", home.path()).env("LC_ALL", "C.UTF-8");
    command.env("ANSIBLE_SSH_CONTROL_PATH_DIR", home.path()).stdin(std::process::Stdio::null());
    let output = tokio::time::timeout(BOOT_DEADLINE, command.kill_on_drop(true).output()).await??;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// A host that the playbook has prepared, found unchanged, and that has been rebooted since.
async fn prepared(variables: Value) -> Result<Host> {
    let host = Host::boot_bare().await?;
    assert_says(&play(&host, &variables).await?, &["unreachable=0", "failed=0"]);
    assert_says(&play(&host, &variables).await?, &["changed=0", "unreachable=0", "failed=0"]);
    host.power_off();
    host.power_on().await?;
    Ok(host)
}

/// Registers the host, and gives its pool the base image.
async fn register(namespace: &Namespace, host: &Host, mode: Mode) -> Result<Object> {
    let object = namespace.register("lab", host, json!({"uri": host.uri(mode)})).await?;
    // This is libvirt's first probe of QEMU.
    object.within(Duration::from_secs(300)).ready().await?;
    host.virsh_in(mode, "vol-create-as default blank.qcow2 64M --format qcow2").await?;
    Ok(object)
}

async fn run_both_kinds(namespace: &Namespace) -> Result<[Machine<'_>; 2]> {
    let firmware = json!({"domain": {"firmware": "uefi", "tpm": true}});
    let (plain, ephemeral) = tokio::try_join!(
        running(namespace, "plain", firmware),
        running(namespace, "ephemeral", ephemeral("64M"))
    )?;
    Ok([plain, ephemeral])
}

/// An orderly shutdown stops the guests as their owner would, but must not keep them off.
async fn reboot_under(host: &Host, [plain, ephemeral]: &[Machine<'_>; 2]) -> Result<()> {
    let up = host.path("/run/booted")?;
    host.sh("systemctl poweroff").await.ok();
    eventually("the shutdown", async || Ok((!up.exists()).then_some(()))).await?;
    plain.condition("HostReachable", false).await?;
    host.power_off();
    host.power_on().await?;
    failure(ephemeral, "DomainLost").await?;
    plain.ready().await.map(drop)
}

async fn qemu_processes(host: &Host, column: &str) -> Result<String> {
    host.sh(&format!("ps -o {column}= -C qemu-system-x86")).await
}

#[tokio::test]
async fn a_system_host_runs_machines_through_polkit() -> Result<()> {
    let host = prepared(json!({})).await?;
    let namespace = Namespace::new().await?;
    let object = register(&namespace, &host, Mode::System).await?;
    // systemd mounts its own file systems in any order.
    let snapshot = async || {
        anyhow::Ok(host.snapshot().await?.lines().map(String::from).collect::<BTreeSet<_>>())
    };
    let before = snapshot().await?;
    let machines = run_both_kinds(&namespace).await?;
    assert_eq!(qemu_processes(&host, "user:20").await?, "libvirt-qemu\nlibvirt-qemu");
    // Debian's default would wait five minutes for these guests to heed their power button.
    host.sh("echo ON_SHUTDOWN=suspend >>/etc/default/libvirt-guests").await?;
    reboot_under(&host, &machines).await?;
    for machine in machines {
        machine.remove().await?;
    }
    assert_eq!(snapshot().await?, before);

    for command in ["/usr/local/sbin/caplv-host reclaim", "/usr/local/sbin/caplv-host", "true"] {
        let said = host.sh(&format!("runuser -u caplv -- sudo -n {command} 2>&1 || true")).await?;
        assert_says(&said, &["a password is required"]);
    }
    assert_eq!(host.sh(&format!("stat -c %a {HELPER}")).await?, "755");

    // The socket is open to all, so it is polkit that tells the two apart.
    assert_eq!(host.sh("stat -c %a /run/libvirt/libvirt-sock").await?, "666");
    host.sh("gpasswd -d caplv libvirt; systemctl restart libvirtd").await?;
    assert_says(&object.reason("Ready", "HostUnauthorized").await?, &["libvirt group", "polkit"]);
    Ok(())
}

#[tokio::test]
async fn a_session_host_keeps_its_machines_while_nobody_is_logged_in() -> Result<()> {
    let host =
        prepared(json!({"libvirt_mode": "session", "session_allowed_bridges": ["br0"]})).await?;
    assert_eq!(host.sh("id -nG caplv | xargs -n1 | sort | xargs").await?, "caplv caplv-bridge kvm");
    let namespace = Namespace::new().await?;
    let object = register(&namespace, &host, Mode::Session).await?;
    let machines = run_both_kinds(&namespace).await?;
    assert_eq!(qemu_processes(&host, "user").await?, "caplv\ncaplv");

    let started = qemu_processes(&host, "pid").await?;
    namespace.controller.terminate().await?;
    let state = "loginctl show-user caplv --value -p State; pgrep -cu caplv sshd || true";
    eventually("the logout", async || {
        Ok(["closing\n0", "lingering\n0"].contains(&&*host.sh(state).await?).then_some(()))
    })
    .await?;
    assert_eq!(host.virsh_in(Mode::Session, "list --name").await?.lines().count(), 2);
    assert_eq!(qemu_processes(&host, "pid").await?, started);

    namespace.controller.start().await?;
    eventually("the login", async || Ok(host.sh(state).await?.starts_with("active").then_some(())))
        .await?;
    reboot_under(&host, &machines).await?;
    for machine in machines {
        machine.remove().await?;
    }
    assert_eq!(host.sh("ls ~caplv/.local/share/libvirt/images").await?, "blank.qcow2");
    assert_eq!(host.virsh_in(Mode::Session, "pool-list --all --name").await?.trim(), "default");

    host.sh("loginctl disable-linger caplv").await?;
    object.patch(json!({"spec": {"healthCheckIntervalSeconds": 60}})).await?;
    let message = object.reason("Ready", "SessionModeMisconfigured").await?;
    assert!(message.contains("enable-linger caplv") && !message.contains("setuid"), "{message}");

    // The privilege is for one group, and outlasts a new version of the package.
    host.sh(&format!(
        "runuser -u admin -- test ! -x {HELPER} -a ! -r /etc/qemu/caplv-bridges.conf"
    ))
    .await?;
    let upgrade = format!(
        "cd /tmp; install -D /bin/true new{HELPER}; install -d new/DEBIAN
         printf 'Package: qemu-system-common\\nVersion: 99:1\\nArchitecture: amd64\\n' >new/DEBIAN/control
         dpkg-deb --build new >&2; dpkg --install --force-all new.deb >&2
         cmp /bin/true {HELPER}; stat -c %a:%U:%G {HELPER}"
    );
    assert_eq!(host.sh(&upgrade).await?, "4750:root:caplv-bridge");
    Ok(())
}

#[tokio::test]
async fn bad_variables_are_named_before_anything_changes() -> Result<()> {
    let host = Host::boot_bare().await?;
    let variables = json!({
        "libvirt_mode": "session", "session_allowed_bridges": ["br0\n"],
        "caplv_user": "ALL", "caplv_pool": "a b", "caplv_public_key": "id_ed25519.pub",
    });
    let complaints = [
        "session_allowed_bridges must",
        "caplv_user must",
        "caplv_pool may",
        "caplv_public_key must",
        "changed=0",
        "failed=1",
    ];
    assert_says(&play(&host, &variables).await?, &complaints);
    Ok(())
}

#[tokio::test]
async fn the_manuals_commands_work_and_the_playbook_keeps_what_the_owner_set_up() -> Result<()> {
    let host = Host::boot_bare().await?;
    host.sh("mkdir /root/deploy; cp /root/client_key.pub /root/id_caplv.pub").await?;
    fs::copy(checkout("deploy/caplv-host"), host.path("/root/deploy/caplv-host")?)?;
    let manual = fs::read_to_string(checkout("docs/host-setup.md"))?;
    for (commands, _) in manual.split("```sh\n").skip(1).filter_map(|rest| rest.split_once("```")) {
        host.sh(&format!("cd; umask 077; {commands}")).await?;
    }
    let namespace = Namespace::new().await?;
    register(&namespace, &host, Mode::Session).await?;
    running(&namespace, "worker", ephemeral("64M")).await?;
    assert_eq!(host.virsh("pool-list --autostart --name").await?.trim(), "default");

    host.sh(&format!("chmod 4755 {HELPER}; useradd --create-home --groups libvirt vms")).await?;
    let variables = json!({
        "libvirt_mode": "session", "session_allowed_bridges": ["br0", "br1"],
        "caplv_user": "vms", "caplv_pool": "fast", "caplv_pool_path": "/home/vms/fast disks",
    });
    assert_says(&play(&host, &variables).await?, &["unreachable=0", "failed=0"]);
    assert_eq!(host.sh(&format!("stat -c %a {HELPER}")).await?, "4755");
    assert!(!host.sh("id vms").await?.contains("libvirt"));
    let pool = host.sh("cat ~vms/.config/libvirt/storage/autostart/fast.xml").await?;
    assert_says(&pool, &["<path>/home/vms/fast disks</path>"]);

    // Where everyone may run the helper, as on RHEL, the bridges are still for the group alone.
    let plug = async |user| {
        host.sh(&format!("runuser -u {user} -- {HELPER} --br=br1 --fd=1 2>&1 || true")).await
    };
    assert_says(&plug("admin").await?, &["access denied by acl file"]);
    assert_says(&plug("vms").await?, &["br1", "No such device"]);
    Ok(())
}
