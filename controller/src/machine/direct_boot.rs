//! Direct kernel boot, and the change to the guest's own disk at its first reboot.
//!
//! For a first boot the stored definition has no kernel. The domain is started from a one-off copy
//! that has, and that stops when the guest reboots.

use caplv_crds::cluster::BootMode;
use caplv_libvirt::xml::{Architecture, Kernel, Mark};
use caplv_libvirt::{DomainState, ShutoffReason};

use super::footprint::Footprint;
use super::halt::Halt;
use super::observe::Domain;
use super::step::{Plan, Step};
use super::{Host, Pass};
use crate::staging::Staged;

#[derive(Clone, Debug)]
pub struct DirectBoot {
    pub kernel: Staged,
    pub initramfs: Staged,
    pub arguments: String,
    pub mode: BootMode,
}

impl DirectBoot {
    pub fn kernel(&self, architecture: Architecture) -> Kernel {
        let once = self.mode == BootMode::FirstBoot;
        let console = match architecture {
            Architecture::Aarch64 => "console=ttyAMA0",
            Architecture::X86_64 => "console=ttyS0",
        };
        // In front, because the last console named is the main one.
        let arguments = match once && !self.arguments.contains(console) {
            true => format!("{console},115200 {}", self.arguments),
            false => self.arguments.clone(),
        };
        Kernel {
            path: self.kernel.path.clone(),
            initramfs: self.initramfs.path.clone(),
            arguments,
            once,
        }
    }
}

impl Pass<'_> {
    /// Starts a guest whose first boot has ended in a reboot, and records that it is over.
    pub(super) async fn end_first_boot(
        &mut self,
        host: &Host,
        footprint: &Footprint,
        domain: &mut Domain,
    ) -> Result<(), Halt> {
        use ShutoffReason::Shutdown;
        let run = |step| Plan::default().then([step]).apply(&host.link);
        match domain.state {
            _ if !domain.mark.first_boot => {}
            DomainState::Running if !domain.has_kernel => {
                domain.mark = Mark { first_boot: false, ..domain.mark.clone() };
                run(Step::SetMark(footprint.uuid, domain.mark.clone())).await?;
            }
            DomainState::Shutoff(Shutdown) if domain.mark.stop.is_none() => {
                run(Step::Start(footprint.uuid)).await?;
                return Err(self.await_start());
            }
            _ => {}
        }
        Ok(())
    }
}
