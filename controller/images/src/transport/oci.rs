//! One layer of an artifact, by the OCI distribution protocol.

use std::collections::BTreeMap;

use caplv_crds::cluster::Artifact;
use caplv_crds::value::Sha256;
use regex::Regex;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use url::Url;

use super::Opened;
use super::http::{Headers, Http, basic, failure, successful};
use crate::{Credentials, Error, Result, sha256};

/// What the distribution specification lets a manifest have.
const LARGEST_DOCUMENT: usize = 4 << 20;
const TITLE: &str = "org.opencontainers.image.title";
/// An index is accepted only so that it can be refused by name.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.index.v1+json";

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Layer {
    digest: String,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

struct Session<'a> {
    http: &'a Http,
    artifact: &'a Artifact,
    credentials: &'a Credentials,
    authorization: Headers,
}

pub async fn open(
    http: &Http,
    artifact: &Artifact,
    title: Option<&str>,
    credentials: &Credentials,
) -> Result<Opened> {
    let mut session = Session { http, artifact, credentials, authorization: Vec::new() };
    let manifest = document(session.get(&format!("manifests/{}", artifact.version)).await?).await?;
    let found = sha256(&manifest);
    if digest(&artifact.version).is_some_and(|pinned| pinned != found) {
        return Err(Error::Refused(format!("the registry sent another manifest, sha256:{found}")));
    }
    let manifest: Manifest = serde_json::from_slice(&manifest).map_err(|_| {
        Error::Refused(
            "it has no layers; if it is an index, name one manifest by its digest".into(),
        )
    })?;
    let digest = digest(&choose(&manifest.layers, title)?.digest)
        .ok_or_else(|| Error::Refused("its layer is not addressed by SHA-256".into()))?;
    let response = session.get(&format!("blobs/sha256:{digest}")).await?;
    Ok(Opened { response, digest: Some(digest) })
}

fn digest(text: &str) -> Option<Sha256> {
    text.strip_prefix("sha256:")?.parse().ok()
}

fn choose<'a>(layers: &'a [Layer], wanted: Option<&str>) -> Result<&'a Layer> {
    let title = |layer: &'a Layer| Some(layer.annotations.as_ref()?.get(TITLE)?.as_str());
    let matching: Vec<_> =
        layers.iter().filter(|it| wanted.is_none() || title(it) == wanted).collect();
    if let [only] = matching[..] {
        return Ok(only);
    }
    let titles: Vec<_> = layers.iter().filter_map(title).take(20).collect();
    Err(Error::Refused(format!(
        "{} of its layers fit, and exactly one must; choose among the titles {titles:?}",
        matching.len()
    )))
}

impl Session<'_> {
    async fn get(&mut self, path: &str) -> Result<Response> {
        let Artifact { registry, repository, .. } = self.artifact;
        let url = parse_url(&format!("{registry}v2/{repository}/{path}"))?;
        let response = self.http.get(&url, &self.headers()).await?;
        // Only the registry may say where its credentials go, not a server that it redirects to.
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != url.origin()
        {
            return successful(response);
        }
        let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenge = challenges.filter_map(|value| value.to_str().ok()).collect::<Vec<_>>();
        self.authorization = self.answer(&challenge.join(", ")).await?;
        successful(self.http.get(&url, &self.headers()).await?)
    }

    fn headers(&self) -> Headers {
        self.authorization.iter().cloned().chain([("accept", MANIFEST_TYPES.into())]).collect()
    }

    async fn answer(&self, challenge: &str) -> Result<Headers> {
        let login = basic(self.credentials);
        let Some(realm) = bearer_parameter(challenge, "realm") else { return Ok(login) };
        let mut url = parse_url(realm)?;
        url.query_pairs_mut()
            .extend_pairs(bearer_parameter(challenge, "service").map(|name| ("service", name)))
            .append_pair("scope", &format!("repository:{}:pull", self.artifact.repository));
        let grant = document(successful(self.http.get(&url, &login).await?)?).await?;
        let grant = serde_json::from_slice::<Grant>(&grant).ok();
        let token =
            grant.and_then(|grant| grant.token.or(grant.access_token)).ok_or_else(|| {
                Error::Unavailable("the registry's token service answered without a token".into())
            })?;
        Ok(vec![("authorization", format!("Bearer {token}"))])
    }
}

fn bearer_parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let pattern = Regex::new(&format!(r#"(?i-u:bearer) (?:.*?[ ,])??{name}="([^"]*)""#)).ok()?;
    Some(pattern.captures(challenge)?.get(1)?.as_str())
}

fn parse_url(text: &str) -> Result<Url> {
    text.parse()
        .map_err(|error| Error::Unavailable(format!("the registry named a bad URL: {error}")))
}

async fn document(mut response: Response) -> Result<Vec<u8>> {
    let mut document = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        document.extend_from_slice(&chunk);
        if document.len() > LARGEST_DOCUMENT {
            return Err(Error::Refused("the registry sent a document of more than 4 MiB".into()));
        }
    }
    Ok(document)
}
