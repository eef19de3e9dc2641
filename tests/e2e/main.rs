//! End-to-end tests, one module per topic. `cargo lab test` runs them; docs/lab.md tells how to write one.

mod admission;
mod faults;
mod fleet;
mod guests;
mod headline;
mod images;
mod lab;
mod lifecycle;
mod nodes;
mod placement;
mod scale;
mod ship;
