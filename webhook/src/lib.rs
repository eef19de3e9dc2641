//! caplv's admission webhook and validation service.
