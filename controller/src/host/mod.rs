//! Hosts. Each has one worker, which holds its connection, checks its health and keeps its
//! inventory. Machines borrow the connection from [`Connections`] and never wait for one.

mod connections;
mod credentials;
mod events;
mod fault;
mod key_keeper;
mod link;
mod probe;
mod session;
mod status;
pub mod tmpfs;

use std::sync::Arc;
use std::time::Duration;

use caplv_crds::keys::HOST_FINALIZER;
use caplv_crds::{LibvirtHost, LibvirtHostStatus, ValidHost};
use tokio::time::Instant;

pub use connections::{Connection, Connections};
use credentials::SecretVersions;
use events::EventPump;
pub use fault::{Fault, Reason};
pub use key_keeper::KeyKeeper;
pub use link::{Error, Link};
pub use probe::Facts;

use crate::api::is_deleting;
use crate::capi;
use crate::context::Context;
use crate::ssh::Route;
use crate::watch::{Backoff, Cache, Interests, Key, Next, Reconciler, Topic};

/// How long a connection outlasts the host's last change or use.
const HOLD: Duration = Duration::from_secs(600);
/// A connection that lasted this long was sound, so the next starts its back-off afresh.
const SOUND_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct HostReconciler {
    /// The generation and Secrets that `route` was made from.
    inputs: Option<(Option<i64>, SecretVersions)>,
    route: Option<Result<Route, Fault>>,
    held: Option<Held>,
    /// `None` is at once.
    next_check: Next,
    backoff: Backoff,
    /// `None` for an idle host, which gets no traffic.
    hold_until: Next,
    had_tenants: bool,
    published: Option<connections::Publication>,
    allocation: status::AllocationThrottle,
}

struct Held {
    link: Arc<Link>,
    events: EventPump,
    since: Instant,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.link.libvirt.close();
    }
}

/// What one pass works on.
struct Pass<'a> {
    context: &'a Arc<Context>,
    interests: &'a Interests,
    key: Key,
    host: Arc<LibvirtHost>,
    status: LibvirtHostStatus,
}

impl Reconciler for HostReconciler {
    type Object = LibvirtHost;
    const NAME: &str = "host";

    fn cache(context: &Context) -> &Cache<LibvirtHost> {
        &context.caches.hosts
    }

    async fn reconcile(
        &mut self,
        host: Arc<LibvirtHost>,
        context: &Arc<Context>,
        interests: &Interests,
    ) -> kube::Result<Next> {
        if !context.serves(&*host) {
            *self = Self::default();
            return Ok(None);
        }
        let (key, cache) = (Key::of(&*host), Self::cache(context));
        interests.add(Topic::Tenants(key.clone()));
        if is_deleting(&*host)
            && (capi::is_moving_out(&*host) || !context.ledger.lock().has_placed(&key))
        {
            *self = Self::default();
            return context.set_finalizer(cache, host, HOST_FINALIZER, false).await.and(Ok(None));
        }
        let host = if is_deleting(&*host) {
            host
        } else {
            context.set_finalizer(cache, host, HOST_FINALIZER, true).await?
        };

        let status = host.status.clone().unwrap_or_default();
        let mut pass = Pass { context, interests, key, host, status };
        let next = match ValidHost::parse(&pass.host) {
            Ok(valid) => self.tend(&mut pass, &valid).await?,
            Err(findings) => {
                (self.inputs, self.held) = (None, None);
                self.publish(
                    &mut pass,
                    Connection::Down(Reason::InvalidSpec.because(findings.to_string())),
                );
                None
            }
        };
        let allocation_due = self.allocation.report(&mut pass);
        pass.write_status().await?;
        Ok(next.into_iter().chain(allocation_due).min())
    }
}

impl HostReconciler {
    async fn tend(&mut self, pass: &mut Pass<'_>, valid: &ValidHost) -> kube::Result<Next> {
        let changed = self.follow_inputs(pass, valid).await?;
        let has_tenants = pass.context.ledger.lock().has_tenants(&pass.key);
        if changed || has_tenants || self.had_tenants {
            self.hold_until = Some(Instant::now() + HOLD);
        }
        self.had_tenants = has_tenants;
        let Some(hold_until) = self.hold_until.filter(|until| *until > Instant::now()) else {
            (self.held, self.published, self.next_check) = (None, None, None);
            pass.report_resting();
            return Ok(None);
        };
        if let Some(held) = self.held.take_if(|held| held.link.libvirt.ended().is_some()) {
            self.lose(&held);
        }
        if self.next_check.is_none_or(|due| due <= Instant::now()) {
            self.check(pass, valid).await?;
        } else if let Some(held) =
            self.held.as_ref().filter(|held| held.events.take_inventory_change())
        {
            match probe::inventory(&held.link).await {
                Ok(inventory) => pass.status.inventory = Some(inventory),
                Err(_) => held.link.libvirt.close(),
            }
        }
        if self.held.is_none() {
            pass.report_resting();
        }
        Ok(self.next_check.min(Some(hold_until)))
    }

    /// Whether the spec or a key has changed since the host was last checked.
    async fn follow_inputs(&mut self, pass: &Pass<'_>, valid: &ValidHost) -> kube::Result<bool> {
        let (generation, versions) =
            (pass.host.metadata.generation, credentials::keep_secrets(pass).await?);
        let changed = match &self.inputs {
            None => !pass.is_settled(),
            Some(inputs) if inputs.0 == generation && inputs.1 == versions => return Ok(false),
            Some((old_generation, _)) => {
                let route = Some(credentials::route(pass, valid).await?);
                let rerouted = route != self.route;
                let other_daemon =
                    self.held.as_ref().is_some_and(|held| held.link.mode != valid.uri.mode);
                if rerouted || other_daemon {
                    (self.route, self.held, self.published) = (route, None, None);
                }
                rerouted || *old_generation != generation
            }
        };
        if changed {
            (self.next_check, self.backoff) = (None, Backoff::default());
        }
        self.inputs = Some((generation, versions));
        Ok(changed)
    }

    /// Machines hear nothing until reconnecting has failed: a daemon's restart is no outage.
    fn lose(&mut self, held: &Held) {
        tracing::info!(
            cause = held.link.libvirt.ended().map(ToString::to_string),
            "lost the connection"
        );
        if held.since.elapsed() > SOUND_AFTER {
            self.backoff = Backoff::default();
        }
        (self.published, self.next_check) = (None, Some(self.backoff.fail()));
    }

    async fn check(&mut self, pass: &mut Pass<'_>, valid: &ValidHost) -> kube::Result<()> {
        let route = match self.route.clone() {
            Some(route) => route,
            None => self.route.insert(credentials::route(pass, valid).await?).clone(),
        };
        let connection =
            self.connect_and_probe(pass, valid, route).await.unwrap_or_else(Connection::Down);
        self.next_check = Some(match connection.fault() {
            None => Instant::now() + valid.health_check_interval,
            Some(_) => self.backoff.fail(),
        });
        self.publish(pass, connection);
        Ok(())
    }

    async fn connect_and_probe(
        &mut self,
        pass: &mut Pass<'_>,
        valid: &ValidHost,
        route: Result<Route, Fault>,
    ) -> Result<Connection, Fault> {
        let held = match self.held.take() {
            Some(held) => held,
            None => {
                let (link, events) =
                    Link::open(&pass.context.keys, &route?, valid.uri.mode).await?;
                let events = EventPump::start(
                    events,
                    pass.key.clone(),
                    pass.context.topics.clone(),
                    pass.interests.signal(),
                );
                Held { link: Arc::new(link), events, since: Instant::now() }
            }
        };
        held.events.take_inventory_change();
        let probe = probe::probe(&held.link, valid).await?;
        pass.report_probe(&probe, valid);
        let link = self.held.insert(held).link.clone();
        Ok(Connection::Up { link, facts: probe.facts.map(Arc::new) })
    }

    fn publish(&mut self, pass: &mut Pass<'_>, connection: Connection) {
        pass.report_connection(&connection);
        self.published
            .get_or_insert_with(|| connections::Publication::new(pass.context, &pass.key))
            .set(connection);
    }
}
