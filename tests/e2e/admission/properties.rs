//! What holds for any input. These call the rules in this process.

use caplv_crds::bundle::Bundle;
use caplv_crds::{
    Kind, Known, LibvirtHost, LibvirtMachine, TmpfsSize, defaults, for_each_kind, review,
};
use caplv_lab::prelude::*;
use caplv_lab::process::{capture, isolated, run};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use caplv_lab::generate::{admitted_manifests, any_manifests, samples};

#[test]
fn any_stored_object_can_be_read_and_reviewed() -> Result<()> {
    fn check<K: Kind>() -> Result<()> {
        let (mut known, mut old) = (Known::default(), None);
        for manifest in any_manifests::<K>(2000)? {
            let object: K = serde_json::from_value(manifest.clone()).context(manifest.clone())?;
            let as_update = review(&object, old.as_ref(), &known);
            assert!(as_update.iter().all(|it| !it.field.is_empty() && !it.message.contains('\n')));
            let unchanged = review(&object, Some(&object), &known);
            assert!(unchanged.0.is_empty(), "{manifest} blocks its own update: {unchanged}");
            old.replace(object).into_iter().for_each(|earlier: K| earlier.add_to(&mut known));
        }
        Ok(())
    }
    for_each_kind!(check()).into_iter().collect()
}

#[test]
fn any_text_gets_a_report_or_a_line() -> Result<()> {
    let manifests = any_manifests::<LibvirtMachine>(10)?;
    let texts =
        vec![serde_saphyr::to_string_multiple(&manifests[..3])?, format!("{:#}", manifests[3])];
    let splinter = prop_oneof![
        select(vec![
            "\n---\n",
            "&a ",
            "*a",
            "<<: ",
            "items:\n- ",
            "!!int ",
            "\u{feff}",
            "? ",
            "\r"
        ])
        .prop_map(|it| it.as_bytes().to_vec()),
        "[]\\[{}:,'\"#|>\n\t -]{1,3}".prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 1..3),
    ];
    let damage = prop::collection::vec((any::<Index>(), splinter), 1..4);
    let mut reported = 0;
    for (text, damage) in samples(600, (select(texts), damage)) {
        let mut bytes = text.into_bytes();
        for (index, splinter) in damage {
            let at = index.index(bytes.len());
            bytes.splice(at..at, splinter);
        }
        let lines = 1..=bytes.iter().filter(|byte| b"\r\n".contains(byte)).count() + 2;
        let mut bundle = Bundle::new("default", 100);
        match bundle.add("-", &bytes) {
            Err(unreadable) => assert!(lines.contains(&unreadable.line), "{unreadable}"),
            Ok(()) => {
                let report = bundle.validate();
                assert!(report.findings.iter().all(|it| lines.contains(&it.line)), "{report}");
                reported += usize::from(report.to_string().contains("error: "));
            }
        }
    }
    assert!(reported > 50, "only {reported} texts got as far as the rules");
    Ok(())
}

#[test]
fn defaulting_twice_equals_once_and_its_patch_says_the_same() -> Result<()> {
    fn check<K: Kind>() -> Result<()> {
        let manifests = any_manifests::<K>(1500)?;
        for (index, pair) in manifests.windows(2).enumerate() {
            let (mut patched, mut spec) = (pair[0].clone(), pair[0]["spec"].clone());
            let old = Some(&pair[1]["spec"]).filter(|_| index % 2 == 0);
            let patch = json!(defaults::apply::<K>(&mut spec, old));
            json_patch::patch(&mut patched, &serde_json::from_value::<json_patch::Patch>(patch)?)?;
            assert_eq!(patched["spec"], spec);
            assert_eq!(defaults::apply::<K>(&mut spec, old), [], "{}", pair[0]);
        }
        Ok(())
    }
    for_each_kind!(check()).into_iter().collect()
}

/// The controller must build the same VM whether or not the webhook ran.
#[test]
fn the_parsed_types_have_the_webhook_s_defaults() -> Result<()> {
    use caplv_crds::{Findings, ValidCluster, ValidHost, ValidMachine};
    fn check<K: Kind, V: PartialEq + std::fmt::Debug>(
        parse: fn(&K) -> Result<V, Findings>,
    ) -> Result<()> {
        for mut manifest in admitted_manifests::<K>(40)? {
            let plain = parse(&serde_json::from_value(manifest.clone())?)?;
            defaults::apply::<K>(&mut manifest["spec"], None);
            assert_eq!(parse(&serde_json::from_value(manifest)?)?, plain);
        }
        Ok(())
    }
    check(ValidHost::parse).and(check(ValidCluster::parse)).and(check(ValidMachine::parse))
}

#[tokio::test]
async fn an_admitted_spec_yields_a_domain_that_libvirt_s_schema_accepts() -> Result<()> {
    let (folder, hosts) = (tempfile::tempdir()?, admitted_manifests::<LibvirtHost>(30)?);
    let mut xmllint = tokio::process::Command::new("xmllint");
    xmllint.args(["--noout", "--relaxng", "/usr/share/libvirt/schemas/domain.rng"]);
    let machines = admitted_manifests::<LibvirtMachine>(100)?;
    for (index, (machine, host)) in machines.into_iter().zip(hosts.into_iter().cycle()).enumerate()
    {
        let what = format!("no domain for {machine} on {host}");
        let (machine, host) = (serde_json::from_value(machine)?, serde_json::from_value(host)?);
        let xml = caplv_controller::specimen::domain_xml(machine, &host).context(what)?;
        assert!(
            xml.starts_with("<domain type=\"kvm\"") && xml.contains("host-passthrough"),
            "{xml}"
        );
        let file = folder.path().join(format!("{index}.xml"));
        std::fs::write(&file, xml)?;
        xmllint.arg(file);
    }
    let output = capture(&mut xmllint, b"").await?;
    let report = String::from_utf8(output.stderr)?;
    if let Some(file) = report.lines().find_map(|line| line.strip_suffix(" fails to validate")) {
        panic!("{report}\n{}", std::fs::read_to_string(file)?);
    }
    assert_eq!(report.matches(" validates\n").count(), 100, "{report}");
    Ok(())
}

#[tokio::test]
async fn an_admitted_tmpfs_size_means_the_same_to_the_kernel() -> Result<()> {
    let texts = samples(600, "0?[0-9]{1,3}%|0?[0-9]{1,20}|0?[0-9]{1,13}[kKmMgGtTpPeE]");
    let edges = ["1%", "100%", "1048576", "1048577", "8388607T", "9223372036854775807"];
    let admitted: Vec<(String, TmpfsSize)> = (texts.chain(edges.map(String::from)))
        .filter_map(|text| Some((text.clone(), text.parse().ok()?)))
        .collect();
    assert!(admitted.len() > 150, "only {} were admitted", admitted.len());

    let script = r#"mount -t tmpfs -o size=100% tmpfs /mnt; stat -fc '%S %b' /mnt
        for size; do mount -o "remount,size=$size" /mnt; stat -fc %b /mnt; done"#;
    let spellings = admitted.iter().flat_map(|(text, size)| [text.clone(), size.to_string()]);
    let output =
        run(isolated(&["--mount-proc"]).args(["sh", "-ec", script, "sh"]).args(spellings)).await?;
    let numbers = output.split_whitespace().map(str::parse).collect::<Result<Vec<u64>, _>>()?;
    let (page, total_pages, pages) = (numbers[0], numbers[1], &numbers[2..]);
    assert_eq!(pages.len(), admitted.len() * 2);
    for ((text, size), pages) in admitted.iter().zip(pages.chunks(2)) {
        assert_eq!(pages, [size.bytes(page * total_pages).div_ceil(page); 2], "{text}");
    }
    Ok(())
}
