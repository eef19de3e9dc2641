//! The three transports. Each use of them supplies the fields that name its files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::location::{self, Artifact, Location};
use crate::finding::At;
use crate::is_default;
use crate::reference::SecretRef;
use crate::value::{Sha256, name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct SourceSpec<Urls: Default, Layers: Default, Keys: Default> {
    /// HTTPS, OCI or S3. Only the member of that name may be set.
    #[serde(rename = "type")]
    pub type_: Transport,
    /// A web server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub https: Option<HttpsSpec<Urls>>,
    /// An artifact in a container registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<OciSpec<Layers>>,
    /// A bucket of S3, or of a server that speaks its protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub s3: Option<S3Spec<Keys>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Transport {
    #[default]
    Https,
    Oci,
    S3,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AccessSpec {
    /// A Secret with username and password, or .dockerconfigjson; for S3, with accessKeyID and
    /// secretAccessKey. Unset means anonymous.
    #[serde(rename = "credentialsSecretRef", skip_serializing_if = "Option::is_none")]
    pub credentials: Option<SecretRef>,
    /// Accept any certificate from the server.
    #[serde(rename = "insecureSkipTLSVerify", skip_serializing_if = "Option::is_none")]
    pub skip_verify: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpsSpec<Urls> {
    #[serde(flatten)]
    pub access: AccessSpec,
    #[serde(flatten)]
    pub files: Urls,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct OciSpec<Layers> {
    /// The artifact, as registry/repository:tag or registry/repository@sha256:digest.
    pub reference: String,
    /// Speak HTTP without TLS.
    #[serde(rename = "plainHTTP", skip_serializing_if = "Option::is_none")]
    pub plain_http: Option<bool>,
    #[serde(flatten)]
    pub access: AccessSpec,
    #[serde(flatten)]
    pub files: Layers,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct S3Spec<Keys> {
    /// The server, as host or host:port.
    pub endpoint: String,
    /// The bucket's region; us-east-1 if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// Name of the bucket.
    pub bucket: String,
    /// Name the bucket in the path, not in the host name. Implied if the endpoint is an address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub use_path_style: Option<bool>,
    /// Speak HTTP without TLS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insecure: Option<bool>,
    #[serde(flatten)]
    pub access: AccessSpec,
    #[serde(flatten)]
    pub files: Keys,
}

/// One file, and how to get it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub location: Location,
    /// Of the decompressed bytes.
    pub sha256: Option<Sha256>,
    /// In the cluster's namespace.
    pub secret_name: Option<String>,
    pub verify_tls: bool,
}

/// The two fields that name and pin one file, each with its value.
pub struct File<'a> {
    pub(super) name: (&'static str, &'a str),
    pub(super) sha256: (&'static str, &'a Option<String>),
}

pub trait Files: Default {
    fn files(&self) -> Vec<File<'_>>;
}

impl<Urls: Files, Layers: Files, Keys: Files> SourceSpec<Urls, Layers, Keys> {
    pub(super) fn secret_names(&self) -> impl Iterator<Item = &str> {
        let members = [
            self.https.as_ref().map(|member| &member.access),
            self.oci.as_ref().map(|member| &member.access),
            self.s3.as_ref().map(|member| &member.access),
        ];
        members.into_iter().filter_map(|access| Some(access?.credentials.as_ref()?.name.as_str()))
    }

    pub(super) fn parse<const N: usize>(&self, namespace: &str, at: At<'_>) -> Option<[Source; N]> {
        let members = [
            (Transport::Https, "https", self.https.is_some()),
            (Transport::Oci, "oci", self.oci.is_some()),
            (Transport::S3, "s3", self.s3.is_some()),
        ];
        for (transport, member, is_set) in members {
            let type_ = member.to_uppercase();
            match (transport == self.type_, is_set) {
                (true, false) => at.field(member).error(format!("is required with type {type_}")),
                (false, true) => at
                    .field(member)
                    .error(format!("needs type \"{type_}\"; set that, or remove this")),
                _ => {}
            }
        }
        let sources = match self.type_ {
            Transport::Https => self.https.as_ref()?.parse(namespace, at.field("https")),
            Transport::Oci => self.oci.as_ref()?.parse(namespace, at.field("oci")),
            Transport::S3 => self.s3.as_ref()?.parse(namespace, at.field("s3")),
        };
        sources.try_into().ok()
    }
}

impl<Urls: Files> HttpsSpec<Urls> {
    fn parse(&self, namespace: &str, at: At<'_>) -> Vec<Source> {
        self.access.sources(&self.files, namespace, at, |file, at| {
            let url = at.check(location::url(file.name.1))?;
            let (digest_field, digest) = file.sha256;
            if url.scheme() == "http" && digest.as_ref().is_none_or(is_default) {
                at.error(format!(
                    "anyone on the way can change what http:// delivers; use https://, or set {digest_field}"
                ));
            } else if url.scheme() == "http" && self.access.credentials.is_some() {
                at.warn("http:// sends the credentials unencrypted");
            }
            Some(Location::Web(url))
        })
    }
}

impl<Layers: Files> OciSpec<Layers> {
    fn parse(&self, namespace: &str, at: At<'_>) -> Vec<Source> {
        let plain = insecure(self.plain_http, at.field("plainHTTP"));
        let artifact = at.field("reference").check(Artifact::parse(&self.reference, plain));
        self.access.sources(&self.files, namespace, at, |file, _| {
            let title = Some(file.name.1.to_owned()).filter(|title| !title.is_empty());
            Some(Location::Oci { artifact: artifact.clone()?, title })
        })
    }
}

impl<Keys: Files> S3Spec<Keys> {
    fn parse(&self, namespace: &str, at: At<'_>) -> Vec<Source> {
        let plain = insecure(self.insecure, at.field("insecure"));
        let server = at.field("endpoint").check(location::server(&self.endpoint, plain));
        let region =
            at.field("region").optional(&self.region, |it| name::plain(it, "a region", 63));
        let region = region.unwrap_or_else(|| "us-east-1".into());
        let path_style = self.use_path_style.unwrap_or_default();
        let bucket = server.and_then(|server| {
            at.field("bucket").check(location::bucket(&server, &self.bucket, path_style))
        });
        self.access.sources(&self.files, namespace, at, |file, at| {
            let object = at.check(location::object(bucket.as_ref()?, file.name.1))?;
            Some(Location::S3 { object, region: region.clone() })
        })
    }
}

impl AccessSpec {
    fn sources(
        &self,
        files: &impl Files,
        namespace: &str,
        at: At<'_>,
        locate: impl Fn(&File<'_>, At<'_>) -> Option<Location>,
    ) -> Vec<Source> {
        let verify_tls = !insecure(self.skip_verify, at.field("insecureSkipTLSVerify"));
        let secret = self.credentials.as_ref();
        let secret_name =
            secret.and_then(|it| it.parse(namespace, at.field("credentialsSecretRef")));
        let source = |file: File<'_>| {
            let location = locate(&file, at.field(file.name.0));
            let sha256 = at.field(file.sha256.0).optional(file.sha256.1, str::parse);
            Some(Source {
                location: location?,
                sha256,
                secret_name: secret_name.clone(),
                verify_tls,
            })
        };
        files.files().into_iter().filter_map(source).collect()
    }
}

fn insecure(switch: Option<bool>, at: At<'_>) -> bool {
    if switch == Some(true) {
        at.warn(
            "lets anyone on the way read the credentials, and change a file that has no digest",
        );
    }
    switch == Some(true)
}
