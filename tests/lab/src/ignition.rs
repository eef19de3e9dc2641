//! Pieces of Ignition configs.

/// Percent-encoded, as Cluster API's kubeadm provider writes a file's contents.
pub fn data_url(content: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("data:,{}", content.bytes().map(escape).collect::<String>())
}
