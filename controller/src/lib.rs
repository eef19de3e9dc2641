//! caplv's reconcilers.
