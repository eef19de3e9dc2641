//! The command line of an Ignition guest whose kernel is booted directly. No boot loader adds
//! anything to it, and without the right words Ignition silently does nothing.

use crate::network::{Network, dracut};
use crate::{Error, Guest};

/// Linux drops the rest.
const LONGEST: usize = 2047;
/// Only on this platform does Ignition read fw_cfg. CoreOS and Flatcar each have their own words.
const PLATFORM: [&str; 2] = ["ignition.platform.id=qemu", "flatcar.oem.id=qemu"];
const FIRST_BOOT: [&str; 2] = ["ignition.firstboot", "flatcar.first_boot=1"];
const CONFIG_URLS: [&str; 3] = ["ignition.config.url", "flatcar.config.url", "coreos.config.url"];

pub fn ignition_arguments(guest: &Guest<'_>, given: &str) -> Result<String, Error> {
    let mut kept = Vec::new();
    for word in given.split_inclusive(char::is_whitespace) {
        if CONFIG_URLS.contains(&key(word)) {
            // The Go provider's manual has this URL, which names our config in a way that no Ignition reads.
            if !word.trim_end().ends_with("/virtio-ignition") {
                return Err(Error::ConfigUrl);
            }
        } else if !PLATFORM.map(key).contains(&key(word)) {
            kept.push(word);
        }
    }
    let has = |wanted: &str| kept.iter().any(|word| key(word) == key(wanted));
    let first_boot = FIRST_BOOT.into_iter().filter(|word| !has(word));
    let mut words: Vec<String> = PLATFORM.into_iter().chain(first_boot).map(Into::into).collect();
    if !has("ip") {
        words.extend(dracut::render(&Network::of(guest), guest.hostname));
    }
    // Ours go first, since all after a `--` is for init.
    let line = format!("{} {}", words.join(" "), kept.concat()).trim_end().to_owned();
    if line.len() > LONGEST {
        return Err(Error::LongCommandLine(line.len() - LONGEST));
    }
    Ok(line)
}

fn key(word: &str) -> &str {
    word.split('=').next().unwrap_or_default().trim_end()
}
