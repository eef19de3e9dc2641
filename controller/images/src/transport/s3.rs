//! AWS Signature Version 4, for a GET with no query.

use aws_lc_rs::hmac;
use jiff::Timestamp;
use url::Url;

use super::http::Headers;
use crate::{Credentials, sha256};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub fn sign(object: &Url, region: &str, credentials: &Credentials, now: Timestamp) -> Headers {
    let Credentials::AccessKey(key) = credentials else { return Vec::new() };
    let [day, time] = ["%Y%m%d", "%Y%m%dT%H%M%SZ"].map(|format| now.strftime(format).to_string());
    let no_body = sha256("").to_string();
    // In the order of their names, as the signature needs them.
    let mut headers = vec![
        ("host", object.authority().to_owned()),
        ("x-amz-content-sha256", no_body.clone()),
        ("x-amz-date", time.clone()),
    ];
    headers.extend(key.session_token.clone().map(|token| ("x-amz-security-token", token)));

    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let request_hash = sha256(format!("GET\n{}\n\n{lines}\n{names}\n{no_body}", object.path()));
    let scope_parts = [&day, region, "s3", "aws4_request"];
    let scope = scope_parts.join("/");
    let string_to_sign = format!("{ALGORITHM}\n{time}\n{scope}\n{request_hash}");
    let chain = scope_parts.into_iter().chain([string_to_sign.as_str()]);
    let signature = chain.fold(format!("AWS4{}", key.secret).into_bytes(), |key, text| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    });
    let (id, signature) = (&key.id, hex::encode(signature));
    headers.push((
        "authorization",
        format!(
            "{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"
        ),
    ));
    headers
}
