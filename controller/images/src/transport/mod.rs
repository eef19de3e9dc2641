//! Each transport ends in one streaming GET.

mod http;
mod oci;
mod policy;
mod s3;

use caplv_crds::cluster::{Location, Source};
use caplv_crds::value::Sha256;
use reqwest::Response;

pub use self::http::failure;
use self::http::{Http, successful};
use crate::{Credentials, Result};

pub struct Opened {
    pub response: Response,
    /// The digest that the server promises for the bytes as they are sent.
    pub digest: Option<Sha256>,
}

pub async fn open(source: &Source, credentials: &Credentials) -> Result<Opened> {
    let http = Http::new(source).await?;
    let (url, headers) = match &source.location {
        Location::Web(url) => (url, http::basic(credentials)),
        Location::S3 { object, region } => {
            (object, s3::sign(object, region, credentials, jiff::Timestamp::now()))
        }
        Location::Oci { artifact, title } => {
            return oci::open(&http, artifact, title.as_deref(), credentials).await;
        }
    };
    Ok(Opened { response: successful(http.get(url, &headers).await?)?, digest: None })
}
