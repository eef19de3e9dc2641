//! `cargo lab bench`. A benchmark is a module and a line in [`BENCHMARKS`].

mod admission;
mod faults;
mod figures;
mod fleet;
mod guest;
mod image;
mod lifecycle;
mod provision;

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;
use futures::future::LocalBoxFuture;

use figures::Figures;

type Benchmark = for<'a> fn(&'a mut Figures, &'a Options) -> LocalBoxFuture<'a, Result<()>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    // In the order that they run.
    ("provision", |figures, _| Box::pin(provision::run(figures))),
    ("lifecycle", |figures, _| Box::pin(lifecycle::run(figures))),
    ("guest", |figures, _| Box::pin(guest::run(figures))),
    ("image", |figures, _| Box::pin(image::run(figures))),
    ("faults", |figures, options| Box::pin(faults::run(figures, &options.faults))),
    ("fleet", |figures, options| Box::pin(fleet::run(figures, &options.fleet))),
    // Last, since it leaves the API server busy.
    ("admission", |figures, _| Box::pin(admission::run(figures))),
];

#[derive(Args)]
pub struct Options {
    /// Run only this benchmark
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name)))]
    name: Option<String>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    /// Measure the unoptimised build, which is quicker to make while writing a benchmark
    #[arg(long)]
    pub dev: bool,
    #[command(flatten)]
    faults: faults::Options,
    #[command(flatten)]
    fleet: fleet::Options,
}

pub async fn run(options: Options) -> Result<()> {
    let mut figures = Figures::default();
    for (name, benchmark) in BENCHMARKS {
        if options.name.as_ref().is_none_or(|chosen| chosen == name) {
            eprintln!("lab: running the benchmark {name}");
            benchmark(&mut figures, &options).await?;
        }
    }
    if options.json {
        println!("{:#}", figures.json());
    } else {
        print!("{figures}");
    }
    Ok(())
}

/// Lets the tail of one step, such as a guest's firmware, end before the next is timed.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(400)).await;
}
