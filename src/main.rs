//! The `caplv` command: flags, logging and wiring, with one file for each subcommand.

mod manifests;

use clap::Parser;

/// A Cluster API infrastructure provider for libvirt hosts reached over SSH
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Print manifests to apply
    #[command(subcommand)]
    Manifests(manifests::Manifests),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Manifests(manifests) => manifests::run(manifests),
    }
}
