//! From a guest's first boot to its Node. Each module adds its own figures.

mod ignition;
mod node;

use anyhow::Result;

use super::Figures;

pub async fn run(figures: &mut Figures) -> Result<()> {
    node::run(figures).await?;
    ignition::run(figures).await
}
