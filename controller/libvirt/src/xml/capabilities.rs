use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

impl Architecture {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Capabilities {
    host: Host,
}

#[derive(Debug, Deserialize)]
struct Host {
    cpu: Cpu,
}

#[derive(Debug, Deserialize)]
struct Cpu {
    arch: String,
}

impl Capabilities {
    /// The host's architecture, or its name if we cannot define domains for it.
    pub fn architecture(&self) -> Result<Architecture, &str> {
        let name = self.host.cpu.arch.as_str();
        [Architecture::X86_64, Architecture::Aarch64]
            .into_iter()
            .find(|known| known.name() == name)
            .ok_or(name)
    }
}
