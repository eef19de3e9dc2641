//! What a caplv guest reads at boot.
