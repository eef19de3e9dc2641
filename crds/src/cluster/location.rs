//! Where a file is: a URL, a layer of an OCI artifact, or an S3 object.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;
use url::{Host, Url};

use crate::value::Sha256;
use crate::wording::{Quoted, suggest};

/// Displays without its query, which may be a signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Web(Url),
    /// With no `title`, the artifact's only layer.
    Oci {
        artifact: Artifact,
        title: Option<String>,
    },
    S3 {
        object: Url,
        region: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Artifact {
    pub registry: Url,
    pub repository: String,
    /// A tag, or `sha256:` and the manifest's digest.
    pub version: String,
}

impl Location {
    /// The file's, or its registry's.
    pub fn url(&self) -> &Url {
        match self {
            Self::Web(url) | Self::S3 { object: url, .. } => url,
            Self::Oci { artifact, .. } => &artifact.registry,
        }
    }

    /// Differs for every two locations, and never changes: hosts keep its hash. Not for display.
    pub fn identity(&self) -> String {
        match self {
            Self::Web(url) | Self::S3 { object: url, .. } => url.to_string(),
            Self::Oci { artifact: Artifact { registry, repository, version }, title } => {
                format!(
                    "{registry} {repository} {version} {}",
                    title.as_deref().unwrap_or_default()
                )
            }
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(url) | Self::S3 { object: url, .. } => {
                write!(f, "{}://{}{}", url.scheme(), url.authority(), url.path())
            }
            Self::Oci { artifact: Artifact { registry, repository, version }, title } => {
                let joint = if version.contains(':') { '@' } else { ':' };
                write!(f, "{}/{repository}{joint}{version}", registry.authority())?;
                title.iter().try_for_each(|title| write!(f, " ({title})"))
            }
        }
    }
}

/// Whether this is where clouds hand out a machine's credentials: link-local in any spelling, or
/// one of the two metadata addresses that are not.
pub fn is_off_limits(address: IpAddr) -> bool {
    const AWS: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);
    const ALIBABA: Ipv4Addr = Ipv4Addr::new(100, 100, 100, 200);
    match address.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local() || ip == ALIBABA,
        IpAddr::V6(ip) => match ip.octets() {
            // NAT64
            [0, 0x64, 0xff, 0x9b, .., a, b, c, d] => is_off_limits([a, b, c, d].into()),
            _ => ip.is_unicast_link_local() || ip == AWS,
        },
    }
}

/// The URL's host, if that is an address and not a name.
pub fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.into()),
        Host::Domain(_) => None,
    }
}

pub(super) fn url(text: &str) -> Result<Url, String> {
    let quoted = Quoted(text);
    let url = Url::parse(text).ok().filter(|url| ["https", "http"].contains(&url.scheme()));
    let url = url.ok_or_else(|| {
        format!("{quoted} is not an HTTPS URL; write one such as \"https://example.com/file\"")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "holds a login; put that in a Secret, and name it in credentialsSecretRef".into()
        );
    }
    match literal_address(&url).filter(|address| is_off_limits(*address)) {
        Some(address) => Err(format!(
            "{address} is a link-local or cloud metadata address, which caplv never fetches from"
        )),
        None => Ok(url),
    }
}

/// The root of the server at `host[:port]`.
pub(super) fn server(text: &str, plain: bool) -> Result<Url, String> {
    let root = format!("{}://{text}/", if plain { "http" } else { "https" });
    if text.is_empty() || text.contains(['/', '\\', '?', '#', '@']) || Url::parse(&root).is_err() {
        let meant = text.split_once("://").map_or(text, |(_, rest)| rest).split('/').next();
        let meant = meant.filter(|meant| *meant != text && server(meant, plain).is_ok());
        return Err(format!(
            "{} is not a host with an optional port, free of scheme and path{}",
            Quoted(text),
            suggest(meant)
        ));
    }
    url(&root)
}

static REFERENCE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let word = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    let tag = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}";
    Regex::new(&format!("^({word}(?:/{word})*)(?::({tag}))?(?:@sha256:(.*))?$"))
});

impl Artifact {
    /// Reads a reference as Docker does: with no registry it means Docker Hub.
    pub(super) fn parse(text: &str, plain: bool) -> Result<Self, String> {
        let bare = text.strip_prefix("oci://").unwrap_or(text);
        let named = bare.split_once('/');
        let named = named.filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
        let (host, rest) = named.unwrap_or(("docker.io", bare));
        let parts = REFERENCE.as_ref().ok().and_then(|pattern| pattern.captures(rest));
        let part = |index| Some(parts.as_ref()?.get(index)?.as_str());
        let repository = part(1).ok_or_else(|| {
            format!(
                "{} is not an OCI reference; write one such as \"registry.example.com/os/node:1.0\"",
                Quoted(text)
            )
        })?;
        let version = match part(3) {
            Some(digest) => format!("sha256:{}", digest.parse::<Sha256>()?),
            None => part(2).unwrap_or("latest").into(),
        };
        let on_hub = ["docker.io", "index.docker.io"].contains(&host);
        let prefix = if on_hub && !repository.contains('/') { "library/" } else { "" };
        let registry = server(if on_hub { DOCKER_HUB } else { host }, plain)?;
        Ok(Self { registry, repository: format!("{prefix}{repository}"), version })
    }
}

/// The server behind the names `docker.io` and `index.docker.io`.
pub const DOCKER_HUB: &str = "registry-1.docker.io";

/// The URL of a bucket, ending in a slash.
pub(super) fn bucket(server: &Url, name: &str, path_style: bool) -> Result<String, String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(allowed) {
        return Err(format!(
            "{} cannot name a bucket; use letters, digits and \"._-\"",
            Quoted(name)
        ));
    }
    Ok(match path_style || literal_address(server).is_some() {
        true => format!("{server}{name}/"),
        false => format!("{}://{name}.{}/", server.scheme(), server.authority()),
    })
}

/// The URL of an object, escaped as its signature needs it.
pub(super) fn object(bucket: &str, key: &str) -> Result<Url, String> {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');
    if key.is_empty() || key.split('/').any(|part| part == "." || part == "..") {
        return Err(format!(
            "{} is empty or has a \".\" or \"..\" part; write the object's key",
            Quoted(key)
        ));
    }
    url(&format!("{bucket}{}", utf8_percent_encode(key, ESCAPED)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_read_as_docker_reads_them() {
        let pinned = format!("host.test/os@sha256:{}", "ab".repeat(32));
        for (text, read) in [
            ("host.test:5000/os/node:1.0", "host.test:5000/os/node:1.0"),
            ("oci://localhost/os", "localhost/os:latest"),
            ("[::1]:5000/os:v1", "[::1]:5000/os:v1"),
            ("team/os:v1", "registry-1.docker.io/team/os:v1"),
            ("docker.io/os", "registry-1.docker.io/library/os:latest"),
            (&pinned.replace('@', ":v1@"), &pinned),
        ] {
            let artifact = Artifact::parse(text, false).unwrap();
            assert_eq!(Location::Oci { artifact, title: None }.to_string(), read);
        }
    }

    #[test]
    fn an_object_is_addressed_in_either_style() {
        let address = |endpoint, path_style| {
            let bucket = bucket(&server(endpoint, false).unwrap(), "os", path_style).unwrap();
            object(&bucket, "a b/c+d?").unwrap().to_string()
        };
        assert_eq!(address("s3.test:9000", false), "https://os.s3.test:9000/a%20b/c%2Bd%3F");
        assert_eq!(address("s3.test", true), "https://s3.test/os/a%20b/c%2Bd%3F");
        assert_eq!(address("192.0.2.1", false), "https://192.0.2.1/os/a%20b/c%2Bd%3F");
    }
}
