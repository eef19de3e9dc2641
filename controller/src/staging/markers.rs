//! Empty volumes beside a staged one, whose names say what it is. Hosts keep these across releases.
//!
//! An upload makes a pending marker of its own, then the volume, then the whole marker, and removes
//! its pending one last. It takes over from another by removing that one's pending marker, so of two
//! controllers that race, the loser finds out.

use caplv_crds::cluster::Location;
use caplv_crds::value::Sha256;
use caplv_images::sha256;
use caplv_libvirt::Volume;
use uuid::Uuid;

/// What a pool holds under and about one name.
#[derive(Debug, Default)]
pub struct Record {
    pub exists: bool,
    pub pending: Vec<Volume>,
    pub whole: Vec<(Volume, Sha256)>,
}

#[derive(Debug, PartialEq)]
pub enum Standing {
    /// Absent, or never finished.
    Missing,
    HandStaged,
    Whole(Sha256),
}

fn short(text: &str) -> String {
    sha256(text).to_string().chars().take(16).collect()
}

fn prefix(volume: &str) -> String {
    format!("caplv-{}.", short(volume))
}

pub fn pending(volume: &str) -> String {
    format!("{}pending-{}", prefix(volume), Uuid::new_v4().simple())
}

pub fn whole(volume: &str, digest: Sha256, size: u64, from: &Location) -> String {
    format!("{}sha256-{digest}.size-{size}.from-{}", prefix(volume), short(&from.identity()))
}

/// Whether, by this listing of its pool, the volume is still being written or was left unfinished.
pub fn is_pending(volume: &str, listing: &[Volume]) -> bool {
    !Record::of(volume, listing).pending.is_empty()
}

impl Record {
    pub fn of(volume: &str, listing: &[Volume]) -> Self {
        let (prefix, mut record) = (prefix(volume), Self::default());
        for each in listing {
            record.exists |= each.name == volume;
            let Some(rest) = each.name.strip_prefix(&prefix) else { continue };
            if rest.starts_with("pending-") {
                record.pending.push(each.clone());
            }
            let digest =
                rest.strip_prefix("sha256-").and_then(|it| it.split('.').next()?.parse().ok());
            record.whole.extend(digest.map(|digest| (each.clone(), digest)));
        }
        record
    }

    pub fn standing(&self) -> Standing {
        match self.whole.first() {
            _ if !self.exists || !self.pending.is_empty() => Standing::Missing,
            Some((_, digest)) => Standing::Whole(*digest),
            None => Standing::HandStaged,
        }
    }

    /// False if someone has put another file in place of the one that the markers describe.
    pub fn describes(&self, size: u64) -> bool {
        self.whole.iter().any(|(marker, _)| marker.name.contains(&format!(".size-{size}.")))
    }

    pub fn has(&self, marker: &str) -> bool {
        self.whole.iter().any(|(each, _)| each.name == marker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_or_unmarked_volume_is_trusted() {
        let (digest, from) = (sha256("image"), Location::Web("https://a.test/os".parse().unwrap()));
        let (pending, whole, other) =
            (pending("os"), whole("os", digest, 5, &from), pending("other"));
        assert_eq!(
            whole,
            format!("caplv-840a8dcfeae95966.sha256-{digest}.size-5.from-5e5d27b403ffba3f")
        );
        for (names, standing) in [
            (vec!["os", &other], Standing::HandStaged),
            (vec!["os", &whole], Standing::Whole(digest)),
            (vec!["os", &pending], Standing::Missing),
            (vec!["os", &pending, &whole], Standing::Missing),
            (vec![&whole], Standing::Missing),
        ] {
            let volume = |name: &&str| Volume { pool: "p".into(), name: name.to_string() };
            let listing: Vec<_> = names.iter().map(volume).collect();
            assert_eq!(Record::of("os", &listing).standing(), standing, "{names:?}");
        }
    }
}
