//! From a response's bytes to a checked file, one chunk at a time. All of this blocks.

use std::io::{self, BufRead, Cursor, Read};
use std::os::unix::fs::FileExt;

use caplv_crds::value::Sha256;

use crate::cache::Draft;
use crate::{Error, Hasher, Kind, Result};

pub const GZIP: &[u8] = b"\x1f\x8b\x08";
pub const XZ: &[u8] = b"\xfd7zXZ\0";
pub const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Starts what `pzstd` writes.
pub const ZSTD_SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18";
pub const BZIP2: &[u8] = b"BZh";
/// Twice what `xz -9` needs, and zstd's own limit on a window.
const DECODER_MEMORY: u64 = 128 << 20;

pub const CHUNK: usize = 1 << 20;
/// The smallest hole. It is more than libvirt probes, so a header is never sent in parts.
const BLOCK: usize = 64 << 10;
static ZEROS: [u8; BLOCK] = [0; BLOCK];

/// The stretches of a chunk that are not holes, each with its offset in the chunk.
pub fn stretches(chunk: &[u8]) -> Vec<std::ops::Range<usize>> {
    let mut found: Vec<std::ops::Range<usize>> = Vec::new();
    let blocks = (0..).step_by(BLOCK).zip(chunk.chunks(BLOCK));
    for (start, block) in blocks.filter(|(_, block)| !ZEROS.starts_with(block)) {
        match found.last_mut() {
            Some(last) if last.end == start => last.end += block.len(),
            _ => found.push(start..start + block.len()),
        }
    }
    found
}

fn decompressed<'a>(kind: Kind, mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(XZ.len() as u64).read_to_end(&mut magic)?;
    let is = |mark| magic.starts_with(mark);
    let input = Cursor::new(magic.clone()).chain(input);
    Ok(match kind {
        _ if is(GZIP) => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Kind::Disk if is(XZ) => {
            use liblzma::stream::{CONCATENATED, Stream};
            let stream = Stream::new_stream_decoder(DECODER_MEMORY, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
        }
        Kind::Disk if is(ZSTD) || is(ZSTD_SKIPPABLE) => {
            Box::new(zstd::Decoder::with_buffer(input)?)
        }
        Kind::Disk if is(BZIP2) => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        _ => Box::new(input),
    })
}

/// Fills `chunk`, unless the input ends first.
fn fill(input: &mut impl Read, chunk: &mut Vec<u8>) -> io::Result<()> {
    let mut filled = 0;
    while let Some(rest @ [_, ..]) = chunk.get_mut(filled..) {
        match input.read(rest)? {
            0 => chunk.truncate(filled),
            count => filled += count,
        }
    }
    Ok(())
}

/// How a response marks its end.
#[derive(Clone, Copy)]
pub enum Ending {
    Announced,
    /// A lost connection looks the same, so a file that ends early may be whole on the server.
    HangUp,
}

/// The input's own errors pass through the decoders.
fn broken(error: io::Error, ending: Ending) -> Error {
    let cut_short = || "its compressed stream is cut short".into();
    error.downcast().unwrap_or_else(|error| match (error.kind(), ending) {
        (io::ErrorKind::UnexpectedEof, Ending::Announced) => Error::Refused(cut_short()),
        (io::ErrorKind::UnexpectedEof, Ending::HangUp) => Error::Unavailable(cut_short()),
        _ => Error::Refused(format!("it cannot be decompressed: {error}")),
    })
}

/// Calls `advanced` with the file's size after each chunk, and stops if that fails.
pub fn unpack(
    kind: Kind,
    input: impl BufRead,
    ending: Ending,
    draft: &mut Draft,
    mut advanced: impl FnMut(u64) -> Result<()>,
) -> Result<Sha256> {
    let broken = |error| broken(error, ending);
    let mut input = decompressed(kind, input).map_err(broken)?;
    let (mut chunk, mut hasher, mut size) = (vec![0; CHUNK], Hasher::new(), 0);
    fill(&mut input, &mut chunk).map_err(broken)?;
    kind.check_start(&chunk)?;
    let start = chunk.clone();
    while !chunk.is_empty() {
        let end = size + chunk.len() as u64;
        if end > kind.largest() {
            let limit = kind.largest() >> 30;
            return Err(Error::Refused(format!(
                "it unpacks to more than the limit of {limit} GiB"
            )));
        }
        hasher.update(&chunk);
        for stretch in stretches(&chunk) {
            draft.reserve(stretch.len() as u64)?;
            let offset = size + stretch.start as u64;
            draft.file().write_all_at(chunk.get(stretch).unwrap_or_default(), offset)?;
        }
        draft.file().set_len(end)?;
        size = end;
        advanced(size)?;
        fill(&mut input, &mut chunk).map_err(broken)?;
    }
    kind.check_whole(&start, draft.file())?;
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests;
