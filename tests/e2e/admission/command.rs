//! `caplv validate` on files as people write and save them.

use std::fs;

use caplv_lab::cases::{host, machine};
use caplv_lab::prelude::*;

use super::validate;

/// Its one mistake is on line 15.
const MANIFESTS: &str = "\
# Keys and hosts
apiVersion: v1
kind: Secret
metadata: {name: hv-ssh}
---
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtHost # in the cellar
metadata:
  name: hv
spec: # see the wiki
  secretRef:
    name: hv-ssh
  hostKeyFingerprint: SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ
  uri: qemu+ssh://hv.test/sessions # rootless
";

/// The field and line of each finding.
async fn places(input: impl AsRef<[u8]>) -> Result<Value> {
    let findings = validate(&["-o", "json", "-"], input).await?.findings()?;
    Ok(findings.iter().map(|finding| json!([finding["field"], finding["line"]])).collect())
}

#[tokio::test]
async fn text_output_shows_the_file_the_line_and_its_source() -> Result<()> {
    let run = validate(&["-"], MANIFESTS).await?;
    let expected = "\
error: spec.uri: the path \"/sessions\" is neither /system (the host's libvirt daemon) nor \
/session (the SSH user's own); did you mean \"/session\"?
  --> -:15, in LibvirtHost default/hv
15 |   uri: qemu+ssh://hv.test/sessions # rootless

1 caplv object: 1 error, 0 warnings
";
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), expected));
    Ok(())
}

#[tokio::test]
async fn the_way_a_file_was_saved_changes_nothing() -> Result<()> {
    let utf16: Vec<u8> =
        format!("\u{feff}{MANIFESTS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [MANIFESTS.replace('\n', "\r\n").into(), format!("\u{feff}{MANIFESTS}").into(), utf16]
    {
        assert_eq!(places(saved).await?, json!([["spec.uri", 15]]));
    }
    Ok(())
}

#[tokio::test]
async fn lists_and_json_streams_are_read() -> Result<()> {
    let items = [host(&json!({})), machine("m", &json!({"domain": {"memoryMB": 8}}))];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    for text in [
        serde_saphyr::to_string(&list)?,
        format!("{list:#}").replace("  ", "\t"),
        format!("{:#}\n{:#}", items[0], items[1]),
    ] {
        let line = text.lines().position(|line| line.contains("memoryMB")).map(|index| index + 1);
        assert_eq!(places(&text).await?, json!([["spec.domain.memoryMB", line]]), "{text}");
    }
    Ok(())
}

#[tokio::test]
async fn yaml_means_what_it_means_to_kubectl() -> Result<()> {
    let text = "\
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtMachine
metadata: {generateName: m-, labels: {gpu: no}}
spec:
  hostRef: {name: hv}
  domain: {vcpus: 2, vcpus: 4, tpm: yes}
  network: {type: bridge, name: br0, addresses: [192.0.2.9/24], macAddress: 52:54:00:12:34:56, dns: }
  additionalDisks:
    - &disk {name: a, size: 1GB, storagePool: vms}
    - {<<: *disk, name: b} # a copy
    # - {name: c}
  rootDisk: {size: 1e10, storagePool: vms, baseImage: os}
";
    let expected = json!([
        ["metadata.labels[gpu]", 3],
        ["spec.hostRef.name", 5],
        ["spec.domain.vcpus", 6],
        ["spec.additionalDisks[0].size", 9],
        ["spec.additionalDisks[1].size", 9],
    ]);
    assert_eq!(places(text).await?, expected);
    Ok(())
}

#[tokio::test]
async fn an_object_that_was_meant_to_be_ours_is_not_passed_over() -> Result<()> {
    let correct = MANIFESTS.replace("/sessions", "/session");
    for (right, wrong, expected) in [
        ("kind: LibvirtHost", "kind: LibVirtHost", json!([["kind", 8]])),
        ("kind: LibvirtHost", "kind: Ｌｉｂｖｉｒｔ", json!([["kind", 8]])),
        ("kind: LibvirtHost", "kind: AWSCluster", json!([])),
        ("v1alpha1", "v1beta1", json!([["apiVersion", 7]])),
        ("name: hv\n", "nmae: hv\n", json!([["metadata.name", 9], ["metadata.nmae", 10]])),
    ] {
        assert_eq!(places(correct.replace(right, wrong)).await?, expected, "{wrong}");
    }
    assert_eq!(places(format!("{correct}---\n{correct}")).await?, json!([["metadata.name", 26]]));
    Ok(())
}

#[tokio::test]
async fn the_files_of_a_folder_see_each_other() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    fs::create_dir_all(path("machines/.old"))?;
    std::os::unix::fs::symlink(folder.path(), path("machines/loop"))?;
    let on_network = machine("m", &json!({"network": {"type": "network"}}));
    fs::write(path("machines/m.json"), on_network.to_string())?;
    fs::write(path("z.yml"), MANIFESTS.replace("/sessions", "/session"))?;
    for ignored in ["README.md", "machines/.old/m.yaml"] {
        fs::write(path(ignored), "{{ not yaml")?;
    }

    let run = validate(&["-o", "json", &folder.path().to_string_lossy()], "").await?;
    let findings = run.findings()?;
    assert_eq!((run.code, findings.len()), (Some(1), 1), "{}{}", run.stdout, run.stderr);
    assert_eq!(findings[0]["field"], "spec.network.type");
    assert_eq!(findings[0]["file"], json!(path("machines/m.json")));
    assert_eq!([&findings[0]["kind"], &findings[0]["namespace"]], ["LibvirtMachine", "default"]);

    let [first, second] = ["machines/m.json", "z.yml"].map(|name| path(name).display().to_string());
    assert_eq!(validate(&["-o", "json", &first, &second], "").await?.findings()?, findings);
    Ok(())
}

#[tokio::test]
async fn what_comes_before_unreadable_text_is_still_checked() -> Result<()> {
    let run = validate(&["-"], format!("{MANIFESTS}---\na: [1\n")).await?;
    assert_eq!(run.code, Some(2));
    assert!(run.stdout.ends_with("1 caplv object: 1 error, 0 warnings\n"), "{}", run.stdout);
    Ok(())
}

#[tokio::test]
async fn a_namespace_has_no_dot_in_its_name() -> Result<()> {
    let text = MANIFESTS
        .replace("/sessions", "/session")
        .replace("name: hv\n", "name: hv\n  namespace: team.a\n");
    let findings = validate(&["-o", "json", "-"], text).await?.findings()?;
    assert_eq!(findings[0]["field"], "metadata.namespace");
    assert!(findings[0]["message"].to_string().contains("cannot be the name of a namespace"));
    Ok(())
}

#[tokio::test]
async fn unreadable_input_exits_with_2_and_names_the_cause() -> Result<()> {
    let chain = (1..200)
        .fold("a0: &a0 []\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{}]\n", n - 1));
    for (path, input, message) in [
        ("/missing.yaml", String::new(), "/missing.yaml: No such file"),
        ("-", "a: 1\nb: [2\n".into(), "not valid YAML or JSON"),
        (
            "-",
            "a: 1\nname: {{ .Name }}\n".into(),
            "line 2: a key must be text; if this is a template",
        ),
        ("-", "# Nothing was rendered\n---\n".into(), "the input holds no objects"),
        ("-", "Dear reader".into(), "expected a Kubernetes object"),
        ("-", "a: &a [*a]".into(), "alias"),
        ("-", chain, "nested more than 100 levels deep"),
        ("-", "#".repeat((64 << 20) + 1), "is over 64 MiB"),
    ] {
        let run = validate(&[path], input).await?;
        assert!(run.code == Some(2) && run.stderr.contains(message), "{message}: {}", run.stderr);
        assert_eq!(run.stdout, "");
    }
    Ok(())
}
