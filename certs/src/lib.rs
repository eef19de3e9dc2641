//! Serving TLS for caplv's webhook.
