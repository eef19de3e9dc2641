//! Takes the join credentials off the host once the Node has joined.
//!
//! The VM cannot start without its boot data, and cloud-init resets the network without it, so the
//! volume is overwritten where it lies. The domain's mark comes last: until then it is done again.

use caplv_libvirt::Volume;
use caplv_libvirt::xml::Mark;

use super::Pass;
use super::footprint::{Footprint, Home};
use super::halt::{Halt, Reason};
use super::observe::{self, Domain};
use super::step::{Plan, Step};
use crate::host::{self, Link};
use crate::pacing::Backoff;

const BOOTSTRAP_DATA_REMOVED: &str = "BootstrapDataRemoved";

impl Pass<'_> {
    /// A failure is reported and retried, and does not make the machine unready.
    pub(super) async fn remove_credentials(
        &mut self,
        link: &Link,
        footprint: &Footprint,
        domain: &mut Domain,
        backoff: &mut Backoff,
    ) {
        if domain.has_kernel && !domain.mark.first_boot {
            let why = "with bootArtifacts.mode EveryBoot, the guest reads it at each boot";
            return self.report(BOOTSTRAP_DATA_REMOVED, false, "NeededAtEveryBoot", why);
        }
        let outcome = match domain.mark.spent {
            true => Ok(()),
            false if self.has_joined() => overwrite(link, footprint, domain).await,
            false => return,
        };
        self.report_step(BOOTSTRAP_DATA_REMOVED, "Removed", &outcome);
        match outcome {
            Ok(()) => domain.mark.spent = true,
            Err(_) => self.wake_by(backoff.fail()),
        }
    }
}

async fn overwrite(link: &Link, footprint: &Footprint, domain: &Domain) -> Result<(), Halt> {
    let volume = boot_volume(link, footprint, domain).await?;
    let stored = link.libvirt.download(&volume).await.map_err(host::Error::from)?;
    let harmless = caplv_guest::without_user_data(&stored).map_err(|error| {
        Reason::HostOperationFailed.because(format!("volume {} is damaged: {error}", volume.name))
    })?;
    let mark = Mark { spent: true, ..domain.mark.clone() };
    let plan = Plan::default()
        .then([Step::OverwriteVolume(volume, harmless.into())])
        .then([Step::SetMark(footprint.uuid, mark)]);
    Ok(plan.apply(link).await?)
}

async fn boot_volume(link: &Link, footprint: &Footprint, domain: &Domain) -> Result<Volume, Halt> {
    let name = match domain.ignition_file {
        Some(_) => footprint.ignition_volume(),
        None => footprint.seed_volume(),
    };
    match &footprint.home {
        Home::Pool(pool) => Ok(Volume { pool: pool.clone(), name }),
        Home::Tmpfs(_) => {
            let pools = observe::pools(link).await?;
            let gone = || Reason::HostOperationFailed.because("the machine's tmpfs pool is gone");
            Ok(pools.tmpfs(footprint).ok_or_else(gone)?.pool.volume(name))
        }
    }
}
