//! A kubeconfig Secret is user input. It may name a server and carry credentials, and no more.

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

/// No message quotes the Secret: a parser's error would show its lines.
pub(super) async fn client(text: &[u8]) -> Result<Client, String> {
    let kubeconfig =
        Kubeconfig::from_yaml(&String::from_utf8_lossy(text)).map_err(|_| "is not a kubeconfig")?;
    if let Some(field) = reaches_into_the_controller(&kubeconfig) {
        return Err(format!(
            "uses {field}, which would run a program or read a file of the controller; embed the data"
        ));
    }
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let config = config.map_err(|_| "has no usable current context")?;
    Client::try_from(config).map_err(|_| "has an unusable certificate, key or proxy".into())
}

fn reaches_into_the_controller(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let users = kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let of_users = users.flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let of_clusters =
        clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    of_users.chain(of_clusters).find_map(|(field, used)| used.then_some(field))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn programs_and_files_are_refused_by_name() {
        for (field, value) in [
            ("exec", json!({"command": "true", "apiVersion": "client.authentication.k8s.io/v1"})),
            ("auth-provider", json!({"name": "oidc"})),
            ("tokenFile", json!("token")),
            ("client-certificate", json!("tls.crt")),
            ("client-key", json!("tls.key")),
        ] {
            let kubeconfig =
                json!({"users": [{"name": "user", "user": {field: value}}]}).to_string();
            let refusal = client(kubeconfig.as_bytes()).await.err().unwrap();
            assert!(refusal.starts_with(&format!("uses {field},")), "{refusal}");
        }
    }
}
