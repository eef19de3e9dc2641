use caplv_lab::machine::{EMPTY_CLOUD_CONFIG, machine_manifest};
use caplv_lab::namespace::in_cluster;
use caplv_lab::prelude::*;

use super::{add_host, anywhere, host_of};
use crate::lifecycle::stop_libvirtd;

async fn add_cluster(namespace: &Namespace, name: &str, network: &str, subnet: &str) -> Result<()> {
    namespace
        .add_cluster(name, json!({"managedNetwork": {"name": network, "subnet": subnet}}))
        .await
        .map(drop)
}

async fn join<'a>(
    namespace: &'a Namespace,
    cluster: &str,
    name: &str,
    network: &str,
    patch: Value,
) -> Result<Machine<'a>> {
    let mut patch = patch;
    patch["network"] =
        json!({"type": "network", "name": network, "addresses": null, "dhcp4": true});
    namespace.apply(in_cluster(machine_manifest(name, patch), cluster)).await?;
    let machine = namespace.machine_named(name)?;
    machine.adopt_with(EMPTY_CLOUD_CONFIG).await?;
    Ok(machine)
}

#[tokio::test]
async fn it_lives_from_the_first_machine_to_the_last_on_one_host() -> Result<()> {
    let namespace = Namespace::new().await?;
    let ((host, _), (other, _)) = tokio::try_join!(
        add_host(&namespace, "a", json!({})),
        add_host(&namespace, "b", json!({}))
    )?;
    let before = (host.snapshot().await?, other.snapshot().await?);
    add_cluster(&namespace, "private", "inner", "10.42.0.0/24").await?;
    let machine = |name| join(&namespace, "private", name, "inner", anywhere(json!({})));
    let (first, second, third) =
        tokio::try_join!(machine("first"), machine("second"), machine("third"))?;
    for machine in [&first, &second, &third] {
        assert_eq!(host_of(machine).await?, "a");
    }
    let xml = host.virsh("net-dumpxml inner").await?;
    for part in
        ["mode='nat'", "address='10.42.0.1' prefix='24'", "start='10.42.0.128' end='10.42.0.254'"]
    {
        assert!(xml.contains(part), "{xml}");
    }
    first.remove().await?;
    assert_eq!(host.virsh("net-list --autostart --name").await?, "inner");
    tokio::try_join!(second.remove(), third.remove())?;
    assert_eq!((host.snapshot().await?, other.snapshot().await?), before);
    Ok(())
}

#[tokio::test]
async fn a_network_driver_that_is_down_stalls_its_removal() -> Result<()> {
    let namespace = Namespace::new().await?;
    let (host, _) = add_host(&namespace, "lab", json!({})).await?;
    let before = host.snapshot().await?;
    add_cluster(&namespace, "private", "inner", "10.42.0.0/24").await?;
    let machine = join(&namespace, "private", "last", "inner", json!({})).await?;
    machine.ready().await?;
    host.virsh("destroy $(virsh list --name)").await?;
    let move_driver = async |from: &str, to: &str| {
        stop_libvirtd(&host).await?;
        let folder = "cd /usr/lib/*/libvirt/connection-driver";
        host.sh(&format!("{folder}; mv {from} {to}; lab-start libvirtd")).await
    };
    move_driver("libvirt_driver_network.so", "aside").await?;
    machine.delete().await?;
    let stalled = |it: &Value| condition(it, "CleanupStalled")["message"].to_string();
    machine.wait("the stall", |it| stalled(it).contains("virConnectListAllNetworks")).await?;

    move_driver("aside", "libvirt_driver_network.so").await?;
    machine.gone().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn it_is_closed_to_other_clusters() -> Result<()> {
    let namespace = Namespace::new().await?;
    let (host, _) = add_host(&namespace, "lab", json!({})).await?;
    for (name, subnet) in [("red", "10.1.0.0/24"), ("blue", "10.2.0.0/24")] {
        add_cluster(&namespace, name, name, subnet).await?;
        join(&namespace, name, name, name, json!({})).await?.ready().await?;
    }
    // Network namespaces stand in for guests. The last reaches the host's own bridge through NAT.
    let reached = host
        .sh(r#"plug() {
                 ip netns add $1; ip link add $1 type veth peer name eth0 netns $1; ip link set $1 master $2 up
                 ip -n $1 address add $3.$4/24 dev eth0; ip -n $1 link set eth0 up; ip -n $1 route add default via $3.1
               }
               bridge() { virsh net-info $1 | awk '/Bridge/ {print $2}'; }
               ip link add outside type bridge; ip address add 10.3.0.1/24 dev outside; ip link set outside up
               plug red $(bridge red) 10.1.0 5; plug blue $(bridge blue) 10.2.0 5; plug world outside 10.3.0 5
               for name in blue world; do ip netns exec $name timeout 60 nc -lk 80 >/dev/null 2>&1 & done
               try() { ip netns exec $1 nc -zw1 $2 80; }
               for attempt in $(seq 40); do try red 10.3.0.5 && try blue 10.3.0.5 && nc -zw1 10.2.0.5 80 && echo open && break; sleep 0.5; done
               try red 10.2.0.5 && echo red-to-blue; try world 10.2.0.5 && echo world-to-blue; true"#)
        .await?;
    assert_eq!(reached, "open");

    let intruder = join(&namespace, "blue", "intruder", "red", json!({})).await?;
    let message = intruder.reason("Ready", "NetworkAlreadyExists").await?;
    assert!(message.contains("another cluster's"), "{message}");
    intruder.remove().await?;
    assert_eq!(host.virsh("net-list --name | sort").await?, "blue\nred");

    // A successor that waits for the name does not keep the old network alive.
    add_cluster(&namespace, "crimson", "red", "10.4.0.0/24").await?;
    let successor = join(&namespace, "crimson", "successor", "red", json!({})).await?;
    successor.reason("Ready", "NetworkAlreadyExists").await?;
    namespace.machine_named("red")?.remove().await?;
    successor.ready().await?;
    Ok(())
}

#[tokio::test]
async fn a_taken_name_or_subnet_is_refused() -> Result<()> {
    let namespace = Namespace::new().await?;
    let (host, _) = add_host(&namespace, "lab", json!({})).await?;
    host.sh("ip route add 10.9.0.0/16 dev br0").await?;
    let before = host.snapshot().await?;
    for (name, network, subnet, reason, words) in [
        ("named", "default", "10.42.0.0/24", "NetworkAlreadyExists", "not this cluster's"),
        (
            "wider",
            "wider",
            "192.168.0.0/16",
            "SubnetOverlap",
            "192.168.122.0/24 of libvirt network default",
        ),
        (
            "routed",
            "routed",
            "10.9.8.0/24",
            "SubnetOverlap",
            "10.9.0.0/16 of the route through br0",
        ),
    ] {
        add_cluster(&namespace, name, network, subnet).await?;
        let machine = join(&namespace, name, name, network, json!({})).await?;
        let message = machine.reason("Ready", reason).await?;
        assert!(message.contains(words), "{message}");
        machine.remove().await?;
    }
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}
