//! The files of `deploy/clusterctl`. The flavors share one source, in which a line is one of:
//!
//! - `#if FLAVOR`, `#else`, `#end`: around lines that only this flavor has, or only the others.
//! - `#include NAME`: that file of `parts/`, at this line's indentation.

const FLAVORS: [&str; 4] = ["session-tmpfs", "flatcar", "direct-boot", "metallb"];

/// A file's name and text.
macro_rules! embed {
    ($folder:literal, $name:literal) => {
        ($name, include_str!(concat!("../../deploy/clusterctl/", $folder, $name)))
    };
}

const METADATA: (&str, &str) = embed!("", "metadata.yaml");
const CLUSTER: (&str, &str) = embed!("", "cluster-template.yaml");
const PARTS: [(&str, &str); 5] = [
    embed!("parts/", "attachments.yaml"),
    embed!("parts/", "identity.yaml"),
    embed!("parts/", "kube-vip.sh"),
    embed!("parts/", "registration.yaml"),
    embed!("parts/", "worker.yaml"),
];

/// Each file's name and text.
pub fn files() -> Vec<(String, String)> {
    let plain = [
        METADATA,
        CLUSTER,
        embed!("", "cluster-template-topology.yaml"),
        embed!("", "clusterclass-libvirt-kubeadm.yaml"),
    ];
    let flavors = FLAVORS
        .map(|flavor| (format!("cluster-template-{flavor}.yaml"), expand(CLUSTER.1, flavor)));
    plain
        .into_iter()
        .map(|(name, source)| (name.into(), expand(source, "")))
        .chain(flavors)
        .collect()
}

fn expand(source: &str, flavor: &str) -> String {
    let (mut text, mut wanted) = (String::new(), true);
    for line in source.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#if", named] => wanted = named == flavor,
            ["#else"] => wanted = !wanted,
            ["#end"] => wanted = true,
            _ if !wanted => {}
            ["#include", name] if let Some((_, part)) = PARTS.iter().find(|it| it.0 == name) => {
                let indentation = " ".repeat(line.len() - line.trim_start().len());
                text.extend(expand(part, flavor).lines().map(|it| format!("{indentation}{it}\n")));
            }
            _ => text.extend([line, "\n"]),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_metadata_has_this_release_series() {
        let series = format!(
            "{{major: {}, minor: {}, contract: v1beta2}}",
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR")
        );
        assert!(super::METADATA.1.contains(&series), "add {series} to metadata.yaml");
    }
}
