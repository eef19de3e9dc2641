//! The image that is put on every host of a cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::{File, Files, Source, SourceSpec};
use crate::finding::At;
use crate::value::name;
use crate::wording::Quoted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BaseImageSpec {
    /// The storage pool, on each host, that receives the image.
    pub pool: String,
    /// The name that machines give as rootDisk.baseImage. A new image takes a new name.
    pub volume_name: String,
    /// Where the image comes from. It is qcow2 or raw, and may be compressed with gzip, xz, zstd
    /// or bzip2.
    pub source: SourceSpec<ImageUrl, ImageLayer, ImageKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageDigest {
    /// SHA-256 of the decompressed image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ImageUrl {
    /// The image's URL. One with http:// needs sha256.
    pub url: String,
    #[serde(flatten)]
    pub digest: ImageDigest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageLayer {
    /// The title annotation of the image's layer. Not needed if the artifact has one layer.
    #[serde(rename = "blobTitle", skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(flatten)]
    pub digest: ImageDigest,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ImageKey {
    /// The image's key in the bucket.
    pub key: String,
    #[serde(flatten)]
    pub digest: ImageDigest,
}

impl ImageDigest {
    fn of<'a>(&'a self, name: (&'static str, &'a str)) -> Vec<File<'a>> {
        vec![File { name, sha256: ("sha256", &self.sha256) }]
    }
}

impl Files for ImageUrl {
    fn files(&self) -> Vec<File<'_>> {
        self.digest.of(("url", &self.url))
    }
}

impl Files for ImageLayer {
    fn files(&self) -> Vec<File<'_>> {
        self.digest.of(("blobTitle", self.title.as_deref().unwrap_or_default()))
    }
}

impl Files for ImageKey {
    fn files(&self) -> Vec<File<'_>> {
        self.digest.of(("key", &self.key))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BaseImage {
    pub pool: String,
    pub volume_name: String,
    pub source: Source,
}

impl BaseImageSpec {
    pub(super) fn parse(&self, namespace: &str, at: At<'_>) -> Option<BaseImage> {
        let pool = at.field("pool").check(name::pool(&self.pool));
        let volume_name = at.field("volumeName").check(name::volume(&self.volume_name));
        let [source] = self.source.parse(namespace, at.field("source"))?;
        Some(BaseImage { pool: pool?, volume_name: volume_name?, source })
    }
}

impl BaseImage {
    /// Hosts keep the old image under its name, and disks may rest on it.
    pub(super) fn check_update(&self, old: &Self, at: At<'_>) {
        let change = match (old.source.sha256, self.source.sha256) {
            _ if old.volume_name != self.volume_name => return,
            (Some(old), Some(new)) if old != new => "another digest",
            (_, None) if old.source.location != self.source.location => {
                "another source that has no sha256"
            }
            _ => return,
        };
        at.field("volumeName").error(format!(
            "{} names the old image on the hosts, so it cannot stand for {change}; \
             give the new image a new volumeName",
            Quoted(&self.volume_name)
        ));
    }
}
