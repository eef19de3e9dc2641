//! Pure functions from what is wanted and what was observed to the steps between.

mod build;
mod remove;
mod restart;
mod tend;

pub use build::{build, has_started};
pub use remove::remove;
pub use restart::restart;
pub use tend::{Tending, tend, wants_autostart, yield_to_owner};
