//! GET, with redirects followed here so that every hop is checked.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caplv_crds::cluster::Source;
use reqwest::header::LOCATION;
use reqwest::{Client, Response, StatusCode, redirect};
use url::Url;

use super::policy;
use crate::credentials::Login;
use crate::{Credentials, Error, Result, blocking};

const MOST_REDIRECTS: usize = 10;
/// For a connection, and for each read; a whole download has no deadline.
const SILENCE: Duration = Duration::from_secs(60);

pub type Headers = Vec<(&'static str, String)>;

pub struct Http {
    client: Client,
    plain: bool,
    pinned: bool,
}

impl Http {
    pub async fn new(source: &Source) -> Result<Self> {
        let builder = Client::builder()
            .user_agent(concat!("caplv/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .dns_resolver(policy::Resolver)
            .connect_timeout(SILENCE)
            .read_timeout(SILENCE)
            .tls_danger_accept_invalid_certs(!source.verify_tls);
        // This reads the CA files, so a renewed one counts from the next download.
        let client = blocking(move || builder.build().map_err(failure)).await?;
        let plain = source.location.url().scheme() == "http";
        Ok(Self { client, plain, pinned: source.sha256.is_some() })
    }

    /// `headers` go to the origin of `start` and to no other.
    pub async fn get(&self, start: &Url, headers: &Headers) -> Result<Response> {
        let mut url = start.clone();
        for hop in 0..=MOST_REDIRECTS {
            // Mirror networks redirect to plain HTTP, which a digest makes harmless.
            policy::check_url(&url, self.plain || (self.pinned && hop > 0))?;
            let mut request = self.client.get(url.clone());
            for (name, value) in headers.iter().filter(|_| url.origin() == start.origin()) {
                request = request.header(*name, value);
            }
            let response = request.send().await.map_err(failure)?;
            let target = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            match target.filter(|_| response.status().is_redirection()).map(|to| url.join(to)) {
                Some(Ok(next)) => url = next,
                None | Some(Err(_)) => return Ok(response),
            }
        }
        Err(Error::Unavailable(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }
}

pub fn basic(credentials: &Credentials) -> Headers {
    let Credentials::Login(Login { username, password }) = credentials else { return Vec::new() };
    let login = BASE64_STANDARD.encode(format!("{username}:{password}"));
    vec![("authorization", format!("Basic {login}"))]
}

pub fn successful(response: Response) -> Result<Response> {
    let advice = match response.status() {
        StatusCode::OK => return Ok(response),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check credentialsSecretRef",
        _ => "",
    };
    let (server, status) = (response.url().host_str().unwrap_or_default(), response.status());
    Err(Error::Unavailable(format!("{server} answered {status}{advice}")))
}

/// The error with its causes, and without its URL.
pub fn failure(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let first: &(dyn std::error::Error + 'static) = &error;
    let causes = || std::iter::successors(Some(first), |error| error.source());
    let ours = causes().find_map(|cause| cause.downcast_ref::<Error>().cloned());
    ours.unwrap_or_else(|| {
        Error::Unavailable(causes().map(ToString::to_string).collect::<Vec<_>>().join(": "))
    })
}
