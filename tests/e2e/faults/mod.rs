//! The fault campaign in short, proof that its counters count, and the faults that it is to keep out.

mod counters;
mod daemon;
mod early_deletion;
mod lagging;
mod leftovers;

use caplv_lab::faults::{Campaign, OF_HOSTS, OF_THE_CLUSTER};
use caplv_lab::prelude::*;

#[tokio::test]
async fn a_short_campaign_with_every_kind_of_fault_finds_nothing() -> Result<()> {
    let outcome = Campaign::prepare("campaign").await?.run(1, 24).await?;
    assert!(outcome.findings.is_empty(), "{}", outcome.findings);
    assert!(OF_HOSTS.iter().chain(&OF_THE_CLUSTER).all(|kind| outcome.injected.contains_key(kind)));
    Ok(())
}
