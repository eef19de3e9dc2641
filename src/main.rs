//! The `caplv` command: flags, logging and wiring, with one file for each subcommand.

mod console;
mod controller;
mod host;
mod manifests;
mod process;
mod validate;
mod webhook;

use std::process::ExitCode;

use clap::Parser;

/// A Cluster API infrastructure provider for libvirt hosts reached over SSH
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Serve admission and POST /v1/validate over TLS
    Webhook(webhook::Flags),
    /// Run the reconcilers
    Controller(controller::Flags),
    /// Print what a machine's guest has written to its serial console
    Console(console::Flags),
    /// Check manifests as admission would, with no cluster
    Validate(validate::Flags),
    /// Work with a server that is not registered yet
    #[command(subcommand)]
    Host(host::Host),
    /// Print or write what is generated from the source
    #[command(subcommand)]
    Manifests(manifests::Manifests),
}

fn main() -> ExitCode {
    // It fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let outcome = match Command::parse() {
        Command::Webhook(flags) => webhook::run(flags),
        Command::Controller(flags) => controller::run(flags),
        Command::Console(flags) => console::run(flags),
        Command::Validate(flags) => return validate::run(flags),
        Command::Host(host) => host::run(host),
        Command::Manifests(manifests) => manifests::run(manifests),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
