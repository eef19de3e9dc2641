//! A burst of real domains, and fleets on a simulated libvirt.

mod burst;
mod simulated;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Figures;

#[derive(Args)]
#[group(id = "fleet")]
pub struct Options {
    /// fleet: run only these parts
    #[arg(long, value_delimiter = ',', default_value = "burst,silence,growth")]
    parts: Vec<Part>,
    /// fleet: run at this percentage of the full size
    #[arg(long, default_value = "100", value_parser = clap::value_parser!(u16).range(10..=400))]
    percent: u16,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Burst,
    Silence,
    Growth,
}

pub async fn run(figures: &mut Figures, options: &Options) -> Result<()> {
    let scaled = |full: usize| full * usize::from(options.percent) / 100;
    for part in &options.parts {
        match part {
            Part::Burst => burst::run(figures, scaled(100)).await?,
            Part::Silence => simulated::silence(figures, scaled(100)).await?,
            Part::Growth => simulated::growth(figures, scaled(100), scaled(1000)).await?,
        }
    }
    Ok(())
}
