use std::os::unix::fs::MetadataExt;

use super::*;
use crate::cache::Cache;
use crate::sha256;

fn run(kind: Kind, input: &[u8], cache_bytes: u64) -> Result<(Sha256, Vec<u8>, u64)> {
    let directory = tempfile::tempdir().unwrap();
    let mut draft = Cache::new(directory.path().into(), cache_bytes).draft()?;
    let digest = unpack(kind, input, Ending::Announced, &mut draft, |_| Ok(()))?;
    let mut content = Vec::new();
    draft.file().read_to_end(&mut content)?;
    Ok((digest, content, draft.file().metadata()?.blocks() * 512))
}

fn refusal(input: &[u8]) -> String {
    run(Kind::Disk, input, u64::MAX).map(|(digest, ..)| digest).unwrap_err().to_string()
}

/// Data, a hole, data that ends inside a block, and a hole to the end.
fn disk() -> Vec<u8> {
    let data = || (0..100_000_u32).map(|index| (index % 251) as u8);
    data().chain(vec![0; CHUNK]).chain(data()).chain(vec![0; CHUNK]).collect()
}

fn compressed(data: &[u8]) -> [Vec<u8>; 4] {
    let encoders: [Box<dyn Read>; 4] = [
        Box::new(flate2::read::GzEncoder::new(data, flate2::Compression::fast())),
        Box::new(liblzma::read::XzEncoder::new(data, 0)),
        Box::new(zstd::stream::read::Encoder::new(data, 1).unwrap()),
        Box::new(bzip2::read::BzEncoder::new(data, bzip2::Compression::fast())),
    ];
    encoders.map(|mut encoder| {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).unwrap();
        packed
    })
}

#[test]
fn every_compression_is_read_through_all_its_members_and_holes_stay_holes() {
    let disk = disk();
    let (first, second) = disk.split_at(70_001);
    let members = compressed(first).into_iter().zip(compressed(second));
    for input in members.map(|(first, second)| [first, second].concat()).chain([disk.clone()]) {
        let (digest, content, stored) = run(Kind::Disk, &input, u64::MAX).unwrap();
        assert_eq!(digest, sha256(&disk));
        assert!(content == disk && stored < CHUNK as u64, "{stored}");
    }
}

#[test]
fn a_stream_that_is_cut_short_is_never_taken_for_whole() {
    for packed in compressed(&disk()) {
        for length in [packed.len() / 2, packed.len() - 1] {
            assert!(refusal(&packed[..length]).contains("cut short"), "{:?}", &packed[..4]);
        }
    }
}

#[test]
fn a_boot_file_is_unwrapped_from_gzip_only() {
    let [gzip, _, zstd, _] = compressed(&disk());
    let zstd = [zstd, vec![0; 512]].concat();
    assert_eq!(run(Kind::BootFile, &gzip, u64::MAX).unwrap().0, sha256(disk()));
    assert_eq!(run(Kind::BootFile, &zstd, u64::MAX).unwrap().0, sha256(&zstd));
}

#[test]
fn what_is_no_disk_is_named() {
    assert!(refusal("\u{feff}<!DOCTYPE html>\r\n<p>Sign in".as_bytes()).contains("HTML"));
    assert!(refusal(b"").contains("only 0 bytes"));
    assert!(refusal(b"QFI\xfb\0\0\0\x03").contains("only 8 bytes"));
    assert!(refusal(&[b"KDMV".to_vec(), disk()].concat()).contains("VMDK"));
}

#[test]
fn output_stops_at_the_size_of_the_cache() {
    let [gzip, ..] = compressed(&vec![1; 3 * CHUNK]);
    let error = run(Kind::Disk, &gzip, 2 * CHUNK as u64).map(drop).unwrap_err();
    assert!(matches!(error, Error::Refused(why) if why.contains("--base-image-cache-size")));
}

#[test]
fn no_value_in_a_qcow2_header_or_table_panics() {
    // Clusters of 512 bytes: the header, an L1 table, an L2 table, and data.
    let mut image = vec![0; 2048];
    image[..8].copy_from_slice(b"QFI\xfb\0\0\0\x03");
    for (index, value) in [(23, 9), (39, 1), (46, 2), (103, 104), (518, 4), (1030, 6)] {
        image[index] = value;
    }
    assert!(run(Kind::Disk, &image, u64::MAX).is_ok());
    assert!(refusal(&image[..1536]).contains("cut short"));
    for index in (4..112).chain(512..520).chain(1024..1032) {
        let mut changed = image.clone();
        changed[index] = 0xff;
        let outcome = run(Kind::Disk, &changed, u64::MAX).map(drop);
        assert!(!matches!(outcome, Err(Error::Unavailable(_))), "{index}");
        assert!(outcome.is_err() || !(8..16).contains(&index), "a backing file passed");
    }
}
