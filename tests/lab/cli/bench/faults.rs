//! The fault campaign, at full length.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use caplv_lab::faults::{Campaign, Counter, Outcome};

use super::Figures;

/// Above the scatter between rounds, which comes from the allocator and from idle connections.
const MOST_MEMORY_GROWTH: f64 = 1.2;
const MOST_NEW_DESCRIPTORS: usize = 15;

#[derive(clap::Args)]
#[group(id = "faults")]
pub struct Options {
    /// Decides the machines and the faults of the benchmark `faults`
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many machines the benchmark `faults` creates and deletes
    #[arg(long, value_name = "COUNT", default_value = "1000")]
    cycles: NonZeroUsize,
}

pub async fn run(figures: &mut Figures, &Options { seed, cycles }: &Options) -> Result<()> {
    let campaign = Campaign::prepare("faults").await?;
    let Outcome { findings, injected, usage } = campaign.run(seed, cycles.get()).await?;
    eprintln!("faults: injected {injected:?}");
    for (counter, name) in Counter::NAMED {
        figures.add(name, "found", findings.of(counter).len() as f64, None);
    }
    figures.add("faults_injected", "faults", injected.values().sum::<usize>() as f64, None);
    ensure!(findings.is_empty(), "the campaign with seed {seed} found:\n{findings}");
    if let [early, .., late] = usage[..] {
        ensure!(early.pid == late.pid, "the leader changed while only hosts were failing");
        ensure!(
            late.megabytes <= early.megabytes * MOST_MEMORY_GROWTH
                && late.descriptors <= early.descriptors + MOST_NEW_DESCRIPTORS,
            "the controller grew from {early:.1?} to {late:.1?}"
        );
        figures.add("faults_rss_mb", "MB", late.megabytes, Some(early.megabytes));
        let (late, early) = (late.descriptors as f64, early.descriptors as f64);
        figures.add("faults_descriptors", "open", late, Some(early));
    }
    Ok(())
}
