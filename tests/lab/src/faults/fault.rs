//! The faults, and when they come.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use futures::future::try_join_all;
use tokio::time::sleep;

use super::rig::{HOSTS, PRIVATE_HOST, Rig};

/// Longer than the 25 seconds after which the controller gives a silent connection up.
const LONG_OUTAGE: Duration = Duration::from_secs(28);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    KillController,
    HandOver,
    RestartApiServer,
    RestartLibvirt,
    KillLibvirt,
    FreezeLibvirt,
    RestartSshd,
    FreezeSshd,
    CutLink,
    SilenceLink,
    FillPool,
}

use Kind::*;

/// These may end the leading controller's process.
pub const OF_THE_CLUSTER: [Kind; 5] =
    [KillController, KillController, KillController, HandOver, RestartApiServer];
pub const OF_HOSTS: [Kind; 8] = [
    RestartLibvirt,
    KillLibvirt,
    FreezeLibvirt,
    RestartSshd,
    FreezeSshd,
    CutLink,
    SilenceLink,
    FillPool,
];

#[derive(Debug, PartialEq)]
pub(super) struct Fault {
    pub kind: Kind,
    /// It comes this long after that many of the round's cycles have begun.
    pub after_cycles: usize,
    pub delay: Duration,
    site: usize,
    outage: Duration,
    free_kib: u32,
}

/// Every fault of `deck`, `times` over, in the order in which they come.
pub(super) fn deal(deck: &[Kind], times: usize, cycles: usize, rng: &mut Rng) -> Vec<Fault> {
    let draw = |kind| {
        // libvirt cannot start a network again if it died halfway through starting it.
        let may_hit = |site: &usize| kind != KillLibvirt || HOSTS[*site].0 != PRIVATE_HOST;
        let sites: Vec<_> = (0..HOSTS.len()).filter(may_hit).collect();
        let silent = matches!(kind, FreezeLibvirt | FreezeSshd | SilenceLink);
        let long = silent && times > 1 && rng.u8(..12) == 0;
        Fault {
            kind,
            after_cycles: rng.usize(1..=cycles),
            delay: Duration::from_millis(rng.u64(..1000)),
            site: sites[rng.usize(..sites.len())],
            outage: if long { LONG_OUTAGE } else { Duration::from_millis(rng.u64(200..3000)) },
            free_kib: rng.u32(..1024),
        }
    };
    let mut faults: Vec<_> = deck.repeat(times).into_iter().map(draw).collect();
    faults.sort_by_key(|fault| fault.after_cycles);
    faults
}

impl Fault {
    pub fn describe(&self) -> String {
        let Self { kind, site, outage, .. } = self;
        match kind {
            KillController | HandOver | RestartApiServer => format!("{kind:?}"),
            FillPool => format!("{kind:?} for {:.1?}", *outage * 2),
            _ => format!("{kind:?} on {} for {outage:.1?}", HOSTS[*site].0),
        }
    }

    /// Returns once its cause is mended.
    pub async fn inject(&self, rig: &Rig) -> Result<()> {
        let (site, seconds) = (&rig.sites[self.site], self.outage.as_secs_f32());
        let on_host = async |call: String| site.run(&call).await.map(drop);
        match self.kind {
            KillController => rig.replicas.kill_leader().await,
            HandOver => rig.replicas.hand_over().await,
            RestartApiServer => rig.api_server.restart().await,
            RestartLibvirt => on_host(format!("restart_libvirt {seconds} TERM")).await,
            KillLibvirt => on_host(format!("restart_libvirt {seconds} KILL")).await,
            FreezeLibvirt => on_host(format!("freeze_libvirt {seconds}")).await,
            RestartSshd => on_host(format!("restart_sshd {seconds}")).await,
            FreezeSshd => on_host(format!("freeze_sshd {seconds}")).await,
            CutLink | SilenceLink => {
                if self.kind == CutLink {
                    site.relay.cut()
                } else {
                    site.relay.black_hole()
                }
                sleep(self.outage).await;
                site.relay.restore();
                Ok(())
            }
            // Only some machines use the pool, so it fills for longer and everywhere.
            FillPool => {
                let call = format!("fill_pool {} {}", seconds * 2.0, self.free_kib);
                try_join_all(rig.sites.iter().map(|site| site.run(&call))).await.map(drop)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_decides_the_faults() {
        let dealt = |seed| deal(&OF_HOSTS, 2, 100, &mut Rng::with_seed(seed));
        assert_eq!(dealt(1), dealt(1));
        assert_ne!(dealt(1), dealt(2));
    }
}
