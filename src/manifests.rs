//! `caplv manifests`

use std::io::Write;

#[derive(clap::Subcommand)]
pub enum Manifests {
    /// Print the CustomResourceDefinitions
    Crds,
}

pub fn run(manifests: Manifests) -> anyhow::Result<()> {
    let yaml = match manifests {
        Manifests::Crds => caplv_crds::manifests::crds_yaml()?,
    };
    Ok(std::io::stdout().write_all(yaml.as_bytes())?)
}
