//! Whether bytes are what they are meant to be.

use std::fs::File;

use crate::{Error, Result, qcow2};

const SECTOR: usize = 512;

/// What a file is, and the offset and bytes by which that shows.
type Signature = (&'static str, usize, &'static [u8]);

/// Formats that libvirt would not take for raw.
const FOREIGN: [Signature; 6] = [
    ("a VMDK image", 0, b"KDMV"),
    ("a VHDX image", 0, b"vhdxfile"),
    ("a VHD image", 0, b"conectix"),
    ("a VDI image", 64, b"\x7f\x10\xda\xbe"),
    ("a QED image", 0, b"QED\0"),
    ("a LUKS container", 0, b"LUKS\xba\xbe"),
];

const PACKED: [Signature; 8] = [
    ("a zip archive", 0, b"PK\x03\x04"),
    ("a tar archive", 257, b"ustar"),
    ("compressed twice", 0, crate::unpack::GZIP),
    ("compressed twice", 0, crate::unpack::XZ),
    ("compressed twice", 0, crate::unpack::ZSTD),
    ("compressed twice", 0, crate::unpack::ZSTD_SKIPPABLE),
    ("compressed twice", 0, crate::unpack::BZIP2),
    ("compressed with LZ4", 0, b"\x04\x22\x4d\x18"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// qcow2 or raw.
    Disk,
    /// A kernel or an initramfs.
    BootFile,
}

impl Kind {
    /// The most that a file may unpack to, holes included.
    pub(crate) fn largest(self) -> u64 {
        match self {
            Self::Disk => 256 << 30,
            Self::BootFile => 4 << 30,
        }
    }

    /// Judges the first chunk, before any of it can reach a host.
    pub fn check_start(self, start: &[u8]) -> Result<()> {
        let refuse = |what: &str| Err(Error::Refused(format!("it is {what}")));
        // Every disk, kernel and archive has a zero byte early on, unless it is compressed.
        let is_text = |byte: &u8| *byte >= b' ' || byte.is_ascii_whitespace();
        if !start.is_empty() && start.iter().take(SECTOR).all(is_text) {
            return refuse("text, such as an HTML page; name the file itself, and check the login");
        }
        if start.len() < SECTOR {
            return refuse(&format!("only {} bytes long", start.len()));
        }
        // A boot file lands in a pool too, where libvirt would follow a backing file.
        let (packed, advice): (&[_], _) = match self {
            Self::Disk => (&PACKED, "publish it as qcow2 or raw"),
            Self::BootFile => (&[], "name a kernel or an initramfs"),
        };
        let has =
            |offset, mark| start.get(offset..).is_some_and(|rest: &[u8]| rest.starts_with(mark));
        match FOREIGN.iter().chain(packed).find(|(_, offset, mark)| has(*offset, *mark)) {
            Some((what, ..)) => refuse(&format!("{what}; {advice}")),
            None => qcow2::Header::parse(start).map(drop),
        }
    }

    /// Judges the whole file.
    pub fn check_whole(self, start: &[u8], file: &File) -> Result<()> {
        match self {
            Self::Disk => qcow2::Header::parse(start)?.map_or(Ok(()), |header| header.check(file)),
            Self::BootFile => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boot_file_may_be_compressed_but_no_image_that_can_name_a_backing_file() {
        let check = |mark: &[u8]| Kind::BootFile.check_start(&[mark, &[0; SECTOR]].concat());
        assert_eq!(check(crate::unpack::XZ), Ok(()));
        for (mark, format) in [(b"KDMV", "VMDK"), (b"QED\0", "QED")] {
            assert!(check(mark).unwrap_err().to_string().contains(format));
        }
    }
}
