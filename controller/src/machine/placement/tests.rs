use std::collections::HashMap;

use caplv_crds::machine::AllocationSpec;
use caplv_crds::{LibvirtHost, ValidMachine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::choice::{Candidate, Request, choose};
use crate::ledger::{Ledger, Load};
use crate::machine::footprint::tests::machine;
use crate::watch::Key;

/// 8 CPUs and 8 GiB, with no reserve.
fn host(patch: &Value) -> LibvirtHost {
    let mut host = json!({
        "metadata": {"labels": {"rack": "a"}},
        "spec": {"uri": "qemu+ssh://kvm", "failureDomain": "east"},
        "status": {
            "ready": true,
            "capacity": {"totalVCPUs": 8, "availableVCPUs": 8, "totalMemoryMB": 8192, "availableMemoryMB": 8192},
            "inventory": {"pools": [{"name": "default", "active": true}], "bridges": ["br0"]},
        },
    });
    json_patch::merge(&mut host, patch);
    serde_json::from_value(host).unwrap()
}

fn wanted(patch: &Value) -> ValidMachine {
    let mut spec = json!({"hostRef": null, "hostSelector": {}, "additionalDisks": null});
    spec.as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
    ValidMachine::parse(&machine(&json!({"spec": spec}))).unwrap()
}

fn request(machine: &ValidMachine) -> Request<'_> {
    Request {
        machine,
        failure_domain: None,
        managed_network: None,
        network_host: None,
        peers: HashMap::new(),
    }
}

const NAMES: [&str; 9] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];

fn place(
    request: &Request<'_>,
    hosts: &[(LibvirtHost, Load)],
) -> Result<(&'static str, AllocationSpec), String> {
    let candidates = NAMES.iter().zip(hosts).map(|(name, (host, load))| Candidate {
        name,
        host,
        ready: host.status.as_ref().unwrap().ready,
        load: *load,
    });
    let (chosen, allocation) = choose(request, candidates).map_err(|no_fit| no_fit.to_string())?;
    Ok((NAMES.into_iter().find(|name| *name == chosen).unwrap(), allocation))
}

#[test]
fn no_fit_counts_each_reason_with_the_commonest_first() {
    let machine = wanted(
        &json!({"hostSelector": {"matchLabels": {"rack": "a"}}, "domain": {"vcpus": 2, "memoryMB": 4096}}),
    );
    let capacity = |patch| json!({"status": {"capacity": patch}});
    let hosts = [
        json!({"metadata": {"labels": null}}),
        json!({"status": {"ready": false}}),
        json!({"spec": {"unschedulable": true}}),
        json!({"spec": {"failureDomain": "west"}}),
        json!({"status": {"inventory": {"pools": []}}}),
        json!({"status": {"inventory": {"bridges": []}}}),
        capacity(json!({"availableMemoryMB": 4000})),
        capacity(json!({"foreignMemoryMB": 4200})),
        capacity(json!({"foreignVCPUs": 7})),
    ];
    let request = Request { failure_domain: Some("east"), ..request(&machine) };
    assert_eq!(
        place(&request, &hosts.map(|patch| (host(&patch), Load::default()))).unwrap_err(),
        "0 of 9 hosts fit: 2 lack memory, 1 lacks the selector's labels, 1 is not ready, 1 is cordoned, \
         1 is outside the Machine's failure domain, 1 lacks a storage pool, 1 lacks a bridge or network, 1 lacks CPUs"
    );
}

#[test]
fn peers_are_spread_before_room_counts() {
    let machine = wanted(&json!({"domain": {"vcpus": 1, "memoryMB": 128}}));
    let hosts =
        [2048, 0, 1024].map(|memory_mb| (host(&json!({})), Load { memory_mb, ..Load::default() }));
    assert_eq!(place(&request(&machine), &hosts).unwrap().0, "b");
    let control_plane = Request { peers: HashMap::from([("b", 1)]), ..request(&machine) };
    assert_eq!(place(&control_plane, &hosts).unwrap().0, "c");
}

#[test]
fn a_managed_network_needs_a_system_daemon_and_holds_its_machines_together() {
    let machine = wanted(&json!({"network": {"type": "network", "name": "private"}}));
    let hosts = [json!({"spec": {"uri": "qemu+ssh://kvm/session"}}), json!({}), json!({})]
        .map(|patch| (host(&patch), Load::default()));
    let first = Request { managed_network: Some("private"), ..request(&machine) };
    assert_eq!(place(&first, &hosts).unwrap().0, "b");
    assert_eq!(place(&Request { network_host: Some("c"), ..first }, &hosts).unwrap().0, "c");
}

#[test]
fn an_auto_sized_machine_leaves_room_for_its_tmpfs_and_is_no_larger_than_its_host() {
    let machine = wanted(&json!({"rootDisk": {"ephemeralPool": true, "ephemeralPoolSize": "25%"}}));
    let hosts = [(host(&json!({"spec": {"overcommit": {"cpuPercent": 300}}})), Load::default())];
    let allocation = AllocationSpec { vcpus: 8, memory_mb: 6144, ephemeral_mb: 2048 };
    assert_eq!(place(&request(&machine), &hosts), Ok(("a", allocation)));
}

#[test]
fn a_tmpfs_with_no_cap_is_charged_at_half_of_the_memory_or_at_its_disk() {
    let hosts = [(host(&json!({})), Load::default())];
    for (size, charge) in [("10Gi", 4096), ("1Gi", 1024)] {
        let machine = wanted(&json!({"rootDisk": {"ephemeralPool": true, "size": size}}));
        assert_eq!(place(&request(&machine), &hosts).unwrap().1.ephemeral_mb, charge, "{size}");
    }
}

#[test]
fn a_percentage_of_zero_switches_the_memory_check_off() {
    let machine = wanted(&json!({"domain": {"vcpus": 1, "memoryMB": 64}}));
    for (percent, fits) in [(100, false), (0, true)] {
        let host = host(&json!({"spec": {"overcommit": {"memoryPercent": percent}}}));
        let hosts = [(host, Load { memory_mb: 9000, ..Load::default() })];
        assert_eq!(place(&request(&machine), &hosts).is_ok(), fits, "{percent}");
    }
}

#[test]
fn a_selector_s_expressions_choose_by_label() {
    let hosts = [(host(&json!({})), Load::default())];
    for (operator, values, fits) in [
        ("In", json!(["a"]), true),
        ("In", json!(["b"]), false),
        ("NotIn", json!(["b"]), true),
        ("NotIn", json!(["a"]), false),
        ("Exists", json!([]), true),
        ("DoesNotExist", json!([]), false),
    ] {
        let expression = json!({"key": "rack", "operator": operator, "values": values});
        let machine = wanted(&json!({"hostSelector": {"matchExpressions": [expression]}}));
        assert_eq!(place(&request(&machine), &hosts).is_ok(), fits, "{expression}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_ranking_leads_with_the_host_that_a_full_comparison_chooses(
        steps in prop::collection::vec((0..5_usize, 0..8_u8, any::<bool>(), 0..3_i64, 0..3_i64), 1..60),
    ) {
        let wanted = wanted(&json!({"hostSelector": {"matchLabels": {"rack": "a"}}, "domain": {"vcpus": 1, "memoryMB": 64}}));
        let (mut ledger, mut hosts) = (Ledger::default(), vec![host(&json!({"status": {"ready": false}})); 5]);
        for (index, number, changes_host, first, second) in steps {
            let key = Key::new("team", NAMES[index]);
            if changes_host {
                let labels = json!({"rack": if first == 0 { "b" } else { "a" }});
                let status = json!({"capacity": {"foreignMemoryMB": second * 64}});
                hosts[index] = host(&json!({"metadata": {"labels": labels}, "spec": {"unschedulable": number == 0, "overcommit": {"cpuPercent": 0}}, "status": status}));
                ledger.record_host(&key, Some(&hosts[index]));
            } else {
                let spec = json!({"hostRef": {"name": key.name}, "providerID": "libvirt:///", "allocation": {"vcpus": first, "memoryMB": second * 64}});
                let placed = machine(&json!({"metadata": {"name": format!("m{number}")}, "spec": spec}));
                ledger.record(&Key::of(&placed), Some(&placed).filter(|_| first > 0));
            }
            let loads = NAMES.map(|name| ledger.load(&Key::new("team", name)));
            let compared = place(&request(&wanted), &Vec::from_iter(hosts.iter().cloned().zip(loads)));
            let first = ledger.roomiest_first("team", wanted.host_selector.as_ref().unwrap()).next();
            prop_assert_eq!(first.map(|key| &*key.name), compared.ok().map(|(name, _)| name));
        }
    }

    #[test]
    fn placement_never_overbooks(
        settings in prop::collection::vec((0..9_i64, 0..9000_i64, 0..9000_i64, 50..400_i64, 1..8_i64), 1..6),
        machines in prop::collection::vec((0..5_i64, prop_oneof![Just(0), 64..5000_i64], 0..3000_i64), 1..40),
    ) {
        let mut hosts: Vec<_> = settings.iter().map(|(foreign_vcpus, reserve, foreign, percent, most)| {
            let patch = json!({
                "spec": {"overcommit": {"cpuPercent": percent, "memoryPercent": percent}, "maxMachines": most},
                "status": {"capacity": {"availableMemoryMB": (8192 - reserve).max(0), "foreignMemoryMB": foreign, "foreignVCPUs": foreign_vcpus}},
            });
            (host(&patch), Load::default())
        }).collect();
        for (vcpus, memory, tmpfs) in machines {
            let disk = json!({"ephemeralPool": tmpfs > 0, "ephemeralPoolSize": (tmpfs > 0).then(|| format!("{tmpfs}M"))});
            let machine = wanted(&json!({"domain": {"vcpus": vcpus, "memoryMB": memory}, "rootDisk": disk}));
            if let Ok((name, given)) = place(&request(&machine), &hosts) {
                prop_assert_eq!(given.ephemeral_mb, tmpfs);
                let load = &mut hosts[NAMES.iter().position(|each| *each == name).unwrap()].1;
                *load = Load { machines: load.machines + 1, vcpus: load.vcpus + given.vcpus, memory_mb: load.memory_mb + given.memory_mb + tmpfs };
            }
        }
        for ((_, load), (foreign_vcpus, reserve, foreign, percent, most)) in hosts.iter().zip(settings) {
            prop_assert!(load.machines <= most);
            prop_assert!(load.vcpus * 100 <= (8 - foreign_vcpus) * percent);
            prop_assert!(load.memory_mb * 100 <= (8192 - reserve.max(foreign)).max(0) * percent);
        }
    }
}
