//! caplv's writes, as the API server logs them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

/// Longer than any write that the controller puts off, so that one that should not come has its chance.
const LINGER: Duration = Duration::from_secs(3);

/// How many write requests went to each resource, such as `events` or `libvirthosts/status`.
pub type Writes = BTreeMap<String, usize>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    object_ref: Target,
}

#[derive(Deserialize)]
struct Target {
    resource: String,
    subresource: Option<String>,
}

/// Does `work`, and counts the writes that it causes.
pub async fn writes_of<T>(
    log: &Path,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Writes)> {
    tokio::time::sleep(LINGER).await;
    let mut log = BufReader::new(File::open(log)?);
    log.seek(SeekFrom::End(0))?;
    let outcome = work.await?;
    tokio::time::sleep(LINGER).await;
    let mut writes = Writes::new();
    for line in log.lines() {
        let Target { resource, subresource } = serde_json::from_str::<Entry>(&line?)?.object_ref;
        let path = Vec::from_iter([resource].into_iter().chain(subresource)).join("/");
        *writes.entry(path).or_default() += 1;
    }
    Ok((outcome, writes))
}
