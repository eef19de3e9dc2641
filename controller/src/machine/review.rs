//! Runs admission's rules again, for a webhook that was bypassed or raced.

use caplv_crds::{Cause, Findings, LibvirtMachine};

use super::Pass;
use super::halt::{Halt, Reason};
use crate::ledger::Ledger;
use crate::watch::Topic;

impl Pass<'_> {
    pub(super) fn review(&self, ledger: &Ledger, machine: &LibvirtMachine) -> Result<(), Halt> {
        let findings = ledger.review(machine, &self.context.caches);
        // The ledger is locked, so a holder cannot go unnoticed between its finding and this.
        for finding in findings.iter() {
            if let Cause::Taken(holder) | Cause::Releasing(holder) = &finding.cause {
                self.interests.add(Topic::Machine(holder.clone()));
            }
        }
        if let Some(reason) = refusal(&findings) {
            return Err(reason.because(findings.into_errors().to_string()));
        }
        match findings.iter().find(|finding| matches!(finding.cause, Cause::Releasing(_))) {
            Some(finding) => Err(Reason::WaitingForPredecessor.because(finding.to_string())),
            None => Ok(()),
        }
    }
}

fn refusal(findings: &Findings) -> Option<Reason> {
    Some(match findings.errors().next()?.cause {
        Cause::NetworkTypeUnsupported => Reason::NetworkTypeUnsupported,
        Cause::StoragePoolNotFound => Reason::StoragePoolNotFound,
        Cause::BaseImagePoolNotFound => Reason::BaseImagePoolNotFound,
        Cause::NetworkNotFound => Reason::NetworkNotFound,
        _ => Reason::InvalidSpec,
    })
}
