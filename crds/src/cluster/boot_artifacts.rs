//! The kernel and initramfs that a cluster's machines boot directly.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::{File, Files, Source, SourceSpec};
use crate::finding::At;
use crate::value::is_unprintable;
use crate::value::path;

const DEFAULT_HOST_PATH: &str = "/var/lib/caplv/boot";
/// Linux reads 2047 bytes, and caplv adds arguments of its own.
const LONGEST_ARGUMENTS: usize = 1792;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BootArtifactsSpec {
    /// The folder on each host under which the files are kept; /var/lib/caplv/boot if unset. In
    /// session mode, the account must be able to write there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_path: Option<String>,
    /// The kernel's command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_args: Option<String>,
    /// With FirstBoot, the default, the guest's first reboot comes up from its own disk. With
    /// EveryBoot, it never does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<BootMode>,
    /// Where the kernel and the initramfs come from.
    pub source: SourceSpec<BootUrls, BootLayers, BootKeys>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BootMode {
    #[default]
    FirstBoot,
    EveryBoot,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BootDigests {
    /// SHA-256 of the kernel, after gunzip if it is a gzip file.
    #[serde(rename = "kernelSHA256", skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// SHA-256 of the initramfs, after gunzip if it is a gzip file.
    #[serde(rename = "initramfsSHA256", skip_serializing_if = "Option::is_none")]
    pub initramfs: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct BootUrls {
    /// The kernel's URL. One with http:// needs kernelSHA256.
    #[serde(rename = "kernelURL")]
    pub kernel: String,
    /// The initramfs's URL. One with http:// needs initramfsSHA256.
    #[serde(rename = "initramfsURL")]
    pub initramfs: String,
    #[serde(flatten)]
    pub digests: BootDigests,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BootLayers {
    /// The title annotation of the kernel's layer; vmlinuz if unset.
    #[serde(rename = "kernelLayerTitle", skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// The title annotation of the initramfs's layer; initramfs.img if unset.
    #[serde(rename = "initramfsLayerTitle", skip_serializing_if = "Option::is_none")]
    pub initramfs: Option<String>,
    #[serde(flatten)]
    pub digests: BootDigests,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct BootKeys {
    /// The kernel's key in the bucket.
    #[serde(rename = "kernelKey")]
    pub kernel: String,
    /// The initramfs's key in the bucket.
    #[serde(rename = "initramfsKey")]
    pub initramfs: String,
    #[serde(flatten)]
    pub digests: BootDigests,
}

impl BootDigests {
    fn of<'a>(&'a self, [kernel, initramfs]: [(&'static str, &'a str); 2]) -> Vec<File<'a>> {
        vec![
            File { name: kernel, sha256: ("kernelSHA256", &self.kernel) },
            File { name: initramfs, sha256: ("initramfsSHA256", &self.initramfs) },
        ]
    }
}

impl Files for BootUrls {
    fn files(&self) -> Vec<File<'_>> {
        self.digests.of([("kernelURL", &self.kernel), ("initramfsURL", &self.initramfs)])
    }
}

impl Files for BootLayers {
    fn files(&self) -> Vec<File<'_>> {
        let [kernel, initramfs] = [&self.kernel, &self.initramfs]
            .map(|title| title.as_deref().filter(|title| !title.is_empty()));
        self.digests.of([
            ("kernelLayerTitle", kernel.unwrap_or("vmlinuz")),
            ("initramfsLayerTitle", initramfs.unwrap_or("initramfs.img")),
        ])
    }
}

impl Files for BootKeys {
    fn files(&self) -> Vec<File<'_>> {
        self.digests.of([("kernelKey", &self.kernel), ("initramfsKey", &self.initramfs)])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BootArtifacts {
    /// With no doubled or final slash, as libvirt stores a pool's path.
    pub host_path: String,
    pub kernel_args: String,
    pub mode: BootMode,
    pub kernel: Source,
    pub initramfs: Source,
}

impl BootArtifactsSpec {
    pub(super) fn parse(&self, namespace: &str, at: At<'_>) -> Option<BootArtifacts> {
        let host_path = at.field("hostPath").optional(&self.host_path, path::absolute);
        let parts = host_path.as_deref().unwrap_or(DEFAULT_HOST_PATH).split('/');
        let host_path =
            parts.filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect();
        let kernel_args = at.field("kernelArgs").optional(&self.kernel_args, command_line);
        let [kernel, initramfs] = self.source.parse(namespace, at.field("source"))?;
        Some(BootArtifacts {
            host_path,
            kernel_args: kernel_args.unwrap_or_default(),
            mode: self.mode.unwrap_or_default(),
            kernel,
            initramfs,
        })
    }
}

/// Line breaks, as a YAML block leaves them, become spaces.
fn command_line(text: &str) -> Result<String, String> {
    let line = text.lines().collect::<Vec<_>>().join(" ").replace('\t', " ");
    let line = line.trim();
    if line.contains(is_unprintable) {
        Err("holds a control character, which a kernel's command line cannot carry".into())
    } else if line.len() > LONGEST_ARGUMENTS {
        Err(format!("has {} bytes; the most that fits is {LONGEST_ARGUMENTS}", line.len()))
    } else {
        Ok(line.into())
    }
}
