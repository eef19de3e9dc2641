//! What a source's Secret holds. Nothing here has `Debug`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caplv_crds::cluster::{DOCKER_HUB, Location};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Credentials {
    #[default]
    Anonymous,
    Login(Login),
    AccessKey(AccessKey),
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AccessKey {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

#[derive(Deserialize)]
struct DockerConfig {
    auths: BTreeMap<String, DockerEntry>,
}

#[derive(Deserialize)]
struct DockerEntry {
    /// Base64 of `username:password`.
    auth: Option<String>,
    #[serde(flatten)]
    login: Login,
}

impl Credentials {
    /// Reads a Secret's data for use at `location`.
    pub fn read(data: &BTreeMap<String, Vec<u8>>, location: &Location) -> Result<Self> {
        // A value made from a file ends in a line break, and may start with a byte order mark.
        let text = |keys: &[&str]| {
            let value = String::from_utf8_lossy(keys.iter().find_map(|key| data.get(*key))?);
            Some(value.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
        };
        let server = match location {
            Location::Web(url) => url.authority(),
            Location::Oci { artifact, .. } => artifact.registry.authority(),
            Location::S3 { .. } => {
                let id = text(&["accessKeyID", "AWS_ACCESS_KEY_ID"]);
                let secret = text(&["secretAccessKey", "AWS_SECRET_ACCESS_KEY"]);
                let session_token = text(&["sessionToken", "AWS_SESSION_TOKEN"]);
                let session_token = session_token.filter(|token| !token.is_empty());
                let (id, secret) = id.zip(secret).ok_or_else(|| {
                    invalid("needs the keys accessKeyID and secretAccessKey, or their AWS_* forms")
                })?;
                return Ok(Self::AccessKey(AccessKey { id, secret, session_token }));
            }
        };
        match (text(&[".dockerconfigjson"]), text(&["username"]).zip(text(&["password"]))) {
            (Some(config), _) => docker_login(&config, server).map(Self::Login),
            (None, Some((username, password))) => Ok(Self::Login(Login { username, password })),
            (None, None) => {
                Err(invalid("needs the keys username and password, or .dockerconfigjson"))
            }
        }
    }
}

fn invalid(problem: &str) -> Error {
    Error::Credentials(format!("its Secret {problem}"))
}

fn docker_login(config: &str, server: &str) -> Result<Login> {
    // The parser's own message may quote the text.
    let config: DockerConfig = serde_json::from_str(config)
        .map_err(|_| invalid("has a .dockerconfigjson that is not JSON with \"auths\""))?;
    let names_server = |key: &str| {
        let host = key.split_once("://").map_or(key, |(_, rest)| rest).split('/').next();
        match host.unwrap_or_default().trim_end_matches(":443") {
            "docker.io" | "index.docker.io" => server == DOCKER_HUB,
            host => host.eq_ignore_ascii_case(server),
        }
    };
    let entry = config.auths.into_iter().find(|(key, _)| names_server(key));
    let login = entry.and_then(|(_, entry)| match entry.auth.filter(|auth| !auth.is_empty()) {
        None => Some(entry.login).filter(|login| !login.password.is_empty()),
        Some(auth) => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(auth).ok()?).ok()?;
            let (username, password) = pair.split_once(':')?;
            Some(Login { username: username.into(), password: password.into() })
        }
    });
    login.ok_or_else(|| invalid(&format!("has no login for {server} in its .dockerconfigjson")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(location: &Location, data: &[(&str, &str)]) -> Result<Credentials> {
        let data = data.iter().map(|(key, value)| (key.to_string(), value.as_bytes().to_vec()));
        Credentials::read(&data.collect(), location)
    }

    #[test]
    fn every_shape_of_login_is_read_for_its_own_server_only() {
        let web = Location::Web("https://host.test:5000/os".parse().unwrap());
        let login = Credentials::Login(Login { username: "me".into(), password: "p:w".into() });
        let docker = |config| read(&web, &[(".dockerconfigjson", config)]);
        for found in [
            read(&web, &[("username", "\u{feff}me\r\n"), ("password", "p:w\n")]),
            docker(r#"{"auths": {"host.test:5000": {"auth": "bWU6cDp3"}}}"#),
            docker(
                r#"{"auths": {"https://host.test:5000/v2/": {"username": "me", "password": "p:w"}}}"#,
            ),
        ] {
            assert!(found == Ok(login.clone()));
        }
        let other = r#"{"auths": {"host.test": {"auth": "bWU6cDp3"}, "host.test:50001": {"auth": "bWU6cDp3"}}}"#;
        assert!(docker(other).err().unwrap().to_string().contains("no login for host.test:5000"));
    }

    #[test]
    fn access_keys_are_read_in_both_spellings() {
        let object = "https://s3.test/os".parse().unwrap();
        let s3 = Location::S3 { object, region: "r".into() };
        let key = AccessKey { id: "i".into(), secret: "s".into(), session_token: Some("t".into()) };
        for [id, secret, token] in [
            ["accessKeyID", "secretAccessKey", "sessionToken"],
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
        ] {
            let found = read(&s3, &[(id, "i"), (secret, "s"), (token, "t")]);
            assert!(found == Ok(Credentials::AccessKey(key.clone())));
        }
        assert!(matches!(read(&s3, &[("accessKeyID", "i")]), Err(Error::Credentials(_))));
    }
}
