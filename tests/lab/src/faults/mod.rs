//! The fault campaign: machines come and go while all around them fails. docs/performance.md has
//! the method.
//!
//! It runs in rounds. After each, with no machine left, the hosts and the logs are audited.

mod audit;
mod cycle;
mod fault;
mod findings;
mod observer;
mod order;
mod replicas;
mod rig;
mod secrets;
mod site;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use futures::future::try_join_all;
use tokio::time::sleep;

use fault::Fault;
pub use fault::{Kind, OF_HOSTS, OF_THE_CLUSTER};
pub use findings::{Counter, Findings};
use observer::Observer;
pub use order::Order;
pub use rig::Rig;
pub use secrets::JOIN_TOKEN;

use crate::process::megabytes;
use crate::wait::DEADLINE;

const NAMESPACE: &str = "faults";
const ROUND: usize = 100;
/// Machines at once: about as many as the hosts have room for, so that some must wait.
const WORKERS: usize = 9;
const TICK: Duration = Duration::from_millis(100);

pub struct Campaign {
    pub rig: Rig,
    pub findings: Findings,
    /// After this a machine is overdue, and after four times as long again it is stuck.
    pub patience: Duration,
    observer: Observer,
    overdue: Cell<usize>,
    injected: RefCell<BTreeMap<Kind, usize>>,
    began: Instant,
}

pub struct Outcome {
    pub findings: Findings,
    pub injected: BTreeMap<Kind, usize>,
    /// The leader after each of the last rounds, in which only hosts fail.
    pub usage: Vec<Usage>,
}

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub pid: u32,
    pub megabytes: f64,
    pub descriptors: usize,
}

/// Repeats a request until the API server, and the webhook behind it, are back.
async fn persist<T>(request: impl AsyncFn() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match request().await {
            Err(_) if start.elapsed() < DEADLINE * 2 => sleep(TICK * 5).await,
            outcome => return outcome,
        }
    }
}

impl Campaign {
    /// The names of its logs start with `name`.
    pub async fn prepare(name: &str) -> Result<Self> {
        Ok(Self {
            rig: Rig::start(name).await?,
            findings: Findings::default(),
            patience: Duration::from_secs(50),
            observer: Observer::default(),
            overdue: Cell::default(),
            injected: RefCell::default(),
            began: Instant::now(),
        })
    }

    /// The seed decides the machines and the faults; where a fault meets a machine is up to timing.
    pub async fn run(self, seed: u64, cycles: usize) -> Result<Outcome> {
        let (mut rng, mut usage) = (Rng::with_seed(seed), Vec::new());
        let rounds = async {
            for first in (0..cycles).step_by(ROUND) {
                let numbers = first..cycles.min(first + ROUND);
                let mut orders = vec![Order::namesake()];
                orders
                    .extend(numbers.clone().skip(1).map(|number| Order::random(number, &mut rng)));
                // The last two fifths leave one process alive, to show what it accumulates.
                let spared = first * 5 >= cycles * 3;
                let (deck, size) = (if spared { &[][..] } else { &OF_THE_CLUSTER }, orders.len());
                let of_the_cluster = fault::deal(deck, 1, size, &mut rng);
                let of_hosts = fault::deal(&OF_HOSTS, size.div_ceil(50), size, &mut rng);
                self.round(&orders, &of_the_cluster, &of_hosts).await?;

                let now = self.rest().await?;
                self.say(&format!("{} of {cycles} cycles are done; {now:.1?}", numbers.end));
                usage.extend(Some(now).filter(|_| spared));
            }
            Ok(())
        };
        self.observing(rounds).await?;
        for controller in self.rig.replicas.controllers() {
            controller.terminate().await?;
        }
        self.audit().await?;
        self.rig.namespace.close();
        Ok(Outcome { findings: self.findings, injected: self.injected.take(), usage })
    }

    /// A fault of the cluster and one of a host may overlap.
    async fn round(
        &self,
        orders: &[Order],
        of_cluster: &[Fault],
        of_hosts: &[Fault],
    ) -> Result<()> {
        let (begun, working) = (Cell::new(0), Cell::new(true));
        let worker = async || {
            while let Some(order) = orders.get(begun.replace(begun.get() + 1)) {
                self.cycle(order).await.with_context(|| format!("machine {}", order.name))?;
            }
            anyhow::Ok(())
        };
        let work = async {
            try_join_all((0..WORKERS).map(|_| worker())).await?;
            working.set(false);
            Ok(())
        };
        // The one task that stops controllers also starts them.
        let revive = async || self.rig.replicas.revive().await;
        let cluster = async {
            self.inject(of_cluster, &begun, revive).await?;
            while working.get() {
                revive().await?;
                sleep(TICK).await;
            }
            Ok(())
        };
        tokio::try_join!(work, cluster, self.inject(of_hosts, &begun, async || Ok(()))).map(drop)
    }

    async fn inject(
        &self,
        faults: &[Fault],
        begun: &Cell<usize>,
        meanwhile: impl AsyncFn() -> Result<()>,
    ) -> Result<()> {
        for fault in faults {
            while begun.get() < fault.after_cycles || self.overdue.get() > 0 {
                meanwhile().await?;
                sleep(TICK).await;
            }
            sleep(fault.delay).await;
            self.say(&fault.describe());
            fault.inject(&self.rig).await.with_context(|| fault.describe())?;
            *self.injected.borrow_mut().entry(fault.kind).or_default() += 1;
        }
        Ok(())
    }

    /// Audits, and measures the leader while it has no machine.
    async fn rest(&self) -> Result<Usage> {
        let pid = self.rig.replicas.leader().await?.controller.pid()?;
        self.audit().await?;
        try_join_all(self.rig.sites.iter().map(|site| site.run("unstage"))).await?;
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.count();
        Ok(Usage { pid, megabytes: megabytes(pid, "status", "VmRSS:")?, descriptors })
    }

    fn say(&self, news: &str) {
        eprintln!("faults: {:6.1} s  {news}", self.began.elapsed().as_secs_f32());
    }
}
