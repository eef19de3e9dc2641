//! The NoCloud seed: a FAT image labelled CIDATA. Our files in it are JSON, which is YAML in which
//! no value can be misread.

use std::io::{self, Cursor, Write};

use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use serde_json::json;

use crate::Guest;
use crate::network::{Network, netplan};

/// The image grows in these steps, which leave room for FAT's tables and partly filled clusters.
const SIZE_STEP: usize = 64 << 10;

pub fn seed(guest: &Guest<'_>, user_data: &[u8]) -> io::Result<Vec<u8>> {
    let meta_data = json!({
        "instance-id": guest.instance_id,
        "local-hostname": guest.hostname,
        "hostname": guest.hostname,
        "provider-id": guest.provider_id,
        "provider_id": guest.provider_id,
    });
    let (meta_data, network) =
        (meta_data.to_string(), netplan::render(&Network::of(guest)).to_string());
    let files = [
        ("user-data", user_data),
        ("meta-data", meta_data.as_bytes()),
        ("network-config", network.as_bytes()),
    ];
    let content: usize = files.iter().map(|(_, content)| content.len()).sum();

    let mut image =
        Cursor::new(vec![0; (content + content / 32).next_multiple_of(SIZE_STEP) + SIZE_STEP]);
    fatfs::format_volume(&mut image, FormatVolumeOptions::new().volume_label(*b"CIDATA     "))?;
    let filesystem = FileSystem::new(&mut image, FsOptions::new())?;
    for (name, content) in files {
        filesystem.root_dir().create_file(name)?.write_all(content)?;
    }
    filesystem.unmount()?;
    Ok(image.into_inner())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn user_data_of_any_size_comes_back_byte_for_byte() {
        let guest = Guest {
            hostname: "vm",
            instance_id: "id",
            provider_id: "libvirt:///id",
            interfaces: &[],
            vrfs: &[],
        };
        for size in [0, 1, 63_000, 65_536, 1 << 20] {
            let data: Vec<u8> = (0..=255).cycle().take(size).collect();
            let filesystem =
                FileSystem::new(Cursor::new(seed(&guest, &data).unwrap()), FsOptions::new())
                    .unwrap();
            let mut stored = Vec::new();
            filesystem.root_dir().open_file("user-data").unwrap().read_to_end(&mut stored).unwrap();
            assert!(stored == data, "{size} bytes");
            assert_eq!(filesystem.volume_label(), "CIDATA");
        }
    }
}
