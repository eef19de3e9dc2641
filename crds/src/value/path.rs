//! A path on a host.

use super::is_unprintable;
use crate::wording::{Quoted, suggest};

/// An absolute path with no `.` or `..` in it, other than the root.
pub fn absolute(text: &str) -> Result<String, String> {
    let quoted = Quoted(text);
    if !text.starts_with('/') {
        Err(format!("{quoted} is not an absolute path; write the path on the host, from \"/\""))
    } else if text.len() >= 4096 || text.split('/').any(|part| part.len() > 255) {
        Err(format!("{quoted} is too long for a path: 4095 bytes, and 255 for each part"))
    } else if text.contains(is_unprintable) {
        Err(format!("{quoted} holds a control character, which libvirt's XML cannot carry"))
    } else if text.trim_end() != text {
        Err(format!("{quoted} ends in a space{}", suggest(Some(text.trim_end()))))
    } else if text.split('/').any(|part| part == "." || part == "..") {
        Err(format!("{quoted} has a \".\" or \"..\" in it; write the path in full"))
    } else if text.trim_matches('/').is_empty() {
        Err(format!("{quoted} is the host's root folder; write a path below it"))
    } else {
        Ok(text.into())
    }
}

/// As [`absolute`], for a file.
pub fn file(text: &str) -> Result<String, String> {
    let path = absolute(text)?;
    if path.ends_with('/') {
        return Err(format!("{} is a folder; write the path of the file", Quoted(text)));
    }
    Ok(path)
}
