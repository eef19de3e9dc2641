//! Removes all that a machine has on its host, and then its finalizer. It needs neither a valid
//! spec nor the Machine, the Cluster or the bootstrap data.

use std::time::Duration;

use caplv_crds::keys::{ABANDON_ANNOTATION, MACHINE_FINALIZER};
use caplv_libvirt::DomainState;
use futures::future::try_join_all;
use kube::ResourceExt;
use tokio::time::{Instant, timeout};

use super::console::ConsoleLog;
use super::footprint::{Footprint, Home};
use super::halt::{Halt, Reason};
use super::observe::{self, Domain, PoolState};
use super::step::Step;
use super::{MachineReconciler, Pass, plan, preflight};
use crate::host::tmpfs::Tmpfs;
use crate::host::{self, Link};
use crate::watch::Topic;
use crate::workload;

/// A frozen QEMU never answers. This is longer than a dead connection takes to end, and shorter
/// than the call's deadline, which would end it for every machine.
const ANSWER_TO_SHUTDOWN: Duration = Duration::from_secs(30);

impl MachineReconciler {
    pub(super) async fn delete(&mut self, pass: &mut Pass<'_>) -> Result<(), Halt> {
        if self.released {
            return Ok(());
        }
        let abandoned = pass.machine.annotations().contains_key(ABANDON_ANNOTATION);
        match self.clean_up(pass).await {
            Err(Halt::Because(reason, message)) if abandoned && reason != Reason::Deleting => {
                let note = format!("whatever this machine had on its host stays there: {message}");
                pass.context.record_event(&*pass.machine, false, "Abandoned", &note);
            }
            Err(halt) => return Err(halt),
            Ok(()) => {
                workload::remove_node(pass.context, &pass.machine);
                pass.release_addresses().await?;
            }
        }
        let machines = &pass.context.caches.machines;
        // Cleaning up took a while, and Cluster API writes to a machine that it is deleting.
        let latest = machines.get(&pass.key).filter(|latest| latest.uid() == pass.machine.uid());
        pass.context
            .set_finalizer(machines, latest.ok_or(Halt::NoNews)?, MACHINE_FINALIZER, false)
            .await?;
        self.released = true;
        tracing::info!("deleted");
        Ok(())
    }

    pub(super) async fn clean_up(&mut self, pass: &mut Pass<'_>) -> Result<(), Halt> {
        let Some(footprint) = pass.footprint()? else { return Ok(()) };
        let host = pass.host()?;
        let link = &*host.link;
        pass.interests.add(Topic::Libvirt(footprint.uuid));
        pass.interests.add(Topic::Inventory(host.key.clone()));
        let (domain, pools) =
            tokio::try_join!(observe::domain(link, &footprint), observe::pools(link))?;
        if let Some(domain) = domain.ours() {
            self.stop(pass, link, &footprint, domain).await?;
        }

        let shared: Vec<_> = pools.shared(&footprint).collect();
        let list = async {
            let volumes = observe::volumes(link, &footprint, shared.clone()).await?;
            // libvirt lists no file whose making failed or outlived the daemon, and after a refresh
            // that failed it lists none at all.
            let lacks_one = |state: &&&PoolState| {
                let mut disks = footprint.disks_in(&state.pool.name);
                state.active && disks.any(|name| !volumes.contains(&state.pool.volume(name)))
            };
            let in_doubt = shared.iter().filter(lacks_one);
            let refreshes = in_doubt.map(|state| link.libvirt.refresh_pool(&state.pool));
            if try_join_all(refreshes).await?.is_empty() {
                return Ok(volumes);
            }
            observe::volumes(link, &footprint, shared.clone()).await
        };
        let remove = async {
            let (volumes, tmpfs) = tokio::try_join!(list, tmpfs(link, &footprint))?;
            Ok::<_, Halt>(
                plan::remove(&footprint, &domain, &pools, volumes, tmpfs).apply(link).await?,
            )
        };
        // It depends on no listing, and so runs beside that.
        let log = Step::RemoveConsoleLog(ConsoleLog::of(&footprint));
        let (removed, log_removed) = tokio::join!(remove, log.run(link));
        removed?;
        log_removed?;
        pass.leave_networks(&host).await?;
        pass.remove_unfinished_image(&host).await;
        match shared.iter().find(|state| !state.active) {
            Some(state) => Err(preflight::inactive_pool(&state.pool.name)),
            None => Ok(()),
        }
    }

    /// Succeeds once the domain is off. The grace is waited out between passes, not in one.
    async fn stop(
        &mut self,
        pass: &mut Pass<'_>,
        link: &Link,
        footprint: &Footprint,
        domain: &Domain,
    ) -> Result<(), Halt> {
        let grace = pass.machine.spec.shutdown_grace();
        match domain.state {
            DomainState::Shutoff(_) => return Ok(()),
            DomainState::Running | DomainState::ShuttingDown if !grace.is_zero() => {
                if self.asked_to_stop.is_none() {
                    self.ask_to_shut_down(link, footprint, grace).await?;
                }
                pass.next = self
                    .asked_to_stop
                    .map(|asked| asked + grace)
                    .filter(|end| *end > Instant::now());
                if pass.next.is_some() {
                    return Err(Reason::Deleting
                        .because(format!("the guest has {} s to shut down", grace.as_secs())));
                }
            }
            _ => {}
        }
        Ok(Step::Destroy(footprint.uuid).run(link).await?)
    }

    /// The grace runs from the answer, or from the request if there is none.
    async fn ask_to_shut_down(
        &mut self,
        link: &Link,
        footprint: &Footprint,
        grace: Duration,
    ) -> Result<(), Halt> {
        let (sent, request) = (Instant::now(), Step::AskToShutDown(footprint.uuid).run(link));
        let Ok(answer) = timeout(grace.min(ANSWER_TO_SHUTDOWN), request).await else {
            self.asked_to_stop = Some(sent);
            return Ok(());
        };
        // A request that was lost with the connection is made again; a refused one is not.
        let lost = answer.as_ref().is_err_and(|failure| failure.cause.ends_the_connection());
        self.asked_to_stop = (!lost).then(Instant::now);
        Ok(answer?)
    }
}

async fn tmpfs(link: &Link, footprint: &Footprint) -> Result<Tmpfs, host::Error> {
    match footprint.home {
        Home::Tmpfs(_) => link.tmpfs(&footprint.stem).await,
        Home::Pool(_) => Ok(Tmpfs::Absent),
    }
}
