//! The data that turns a VM into a Node, from the Secret that its Machine names.

use caplv_crds::machine::BootstrapFormat;

use super::Pass;
use super::halt::{Halt, Reason};
use crate::capi;
use crate::watch::Topic;

/// Has no `Debug`: it holds join credentials.
pub struct Bootstrap {
    pub secret: String,
    pub format: Option<BootstrapFormat>,
    pub data: Vec<u8>,
}

impl Pass<'_> {
    pub(super) async fn bootstrap(&self, owner: &capi::Machine) -> Result<Bootstrap, Halt> {
        let waiting = |message| Reason::WaitingForBootstrapData.because(message);
        let Some(name) =
            owner.spec.bootstrap.data_secret_name.clone().filter(|name| !name.is_empty())
        else {
            return Err(waiting("the Machine has no bootstrap.dataSecretName yet".into()));
        };
        let key = self.key.sibling(&name);
        self.interests.add(Topic::Secret(key.clone()));
        // The cache also vouches for the name, which goes into a URL.
        let secret = match self.context.caches.secrets.get(&key) {
            Some(_) => self.context.read_secret(&key).await?,
            None => None,
        };
        let mut data = secret
            .ok_or_else(|| waiting(format!("Secret {name} does not exist yet")))?
            .data
            .unwrap_or_default();
        let format = match data.get("format").map(|format| format.0.trim_ascii()) {
            Some(b"ignition") => Some(BootstrapFormat::Ignition),
            Some(b"cloud-config") => Some(BootstrapFormat::CloudInit),
            _ => None,
        };
        match data.remove("value") {
            Some(value) => Ok(Bootstrap { secret: name, format, data: value.0 }),
            None => {
                Err(Reason::InvalidBootstrapData
                    .because(format!("Secret {name} has no key \"value\"")))
            }
        }
    }
}
