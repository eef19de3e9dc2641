//! From a guest's first boot to its Node. Each module adds its own figures.

mod ignition;

use anyhow::Result;

use super::Figures;

pub async fn run(figures: &mut Figures) -> Result<()> {
    ignition::run(figures).await
}
