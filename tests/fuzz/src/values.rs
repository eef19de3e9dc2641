//! Texts from a manifest.

use caplv_crds::value::{HostUri, MIB, Quantity, SshAddress, TmpfsSize};

const PASSWORD: &str = "swordfish";

pub fn uri_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "qemu+ssh://kvm1",
        "qemu+ssh://me@192.0.2.5:2222/system",
        "qemu+ssh://[2001:db8::5]:22/session",
        "me@example.com@jump.example.com.:22",
    ];
    seeds.map(Vec::from).into()
}

pub fn uri(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    if !text.contains(PASSWORD) {
        let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
        let text = format!("{before}:{PASSWORD}@{after}");
        for message in
            [text.parse::<HostUri>().unwrap_err(), text.parse::<SshAddress>().unwrap_err()]
        {
            assert!(!message.contains(PASSWORD), "{message}");
        }
    }
    let uri = accepted(text.parse::<HostUri>()).inspect(|uri| {
        assert_eq!(uri.to_string().parse().as_ref(), Ok(uri));
        check_address(&uri.address);
    });
    let address = accepted(text.parse()).inspect(check_address);
    uri.is_some() || address.is_some()
}

/// Its parts go into ssh's arguments and configuration.
fn check_address(address: &SshAddress) {
    assert_eq!(address.to_string().parse().as_ref(), Ok(address));
    assert_ne!(address.port, 0);
    for word in [&address.user, &address.host] {
        assert!((1..=255).contains(&word.len()) && !word.starts_with('-'));
        assert!(word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@:".contains(&byte)));
    }
}

pub fn size_seeds() -> Vec<Vec<u8>> {
    ["40Gi", "+1.5T", "4e10", "1048576001m", "8g", "8388607T", "100%"].map(Vec::from).into()
}

pub fn sizes(input: &[u8]) -> bool {
    str::from_utf8(input).is_ok_and(|text| quantity(text) | tmpfs_size(text))
}

fn quantity(text: &str) -> bool {
    let parse = |text: &str| Quantity::Text(text.into()).disk_bytes();
    let Some(bytes) = accepted_or_mended(text, parse) else { return false };
    assert!((MIB..=2 << 50).contains(&bytes));
    assert_eq!(parse(&bytes.to_string()), Ok(bytes));
    let rough = roughly(text);
    assert!((bytes as f64 - rough).abs() <= 1.0 + rough * 1e-12, "{bytes} is not {rough}");
    true
}

/// A second reading of a quantity, in floating point.
fn roughly(text: &str) -> f64 {
    let powers = |units: &'static str, base: f64, first: i32| {
        units.split(' ').zip(first..).map(move |(unit, power)| (unit, base.powi(power)))
    };
    let mut units = powers("Ki Mi Gi Ti Pi Ei", 1024.0, 1)
        .chain(powers("k M G T P E", 1000.0, 1))
        .chain(powers("n u m", 1000.0, -3));
    let scaled = units.find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (number, scale) = scaled.unwrap_or((text, 1.0));
    number.parse::<f64>().unwrap() * scale
}

fn tmpfs_size(text: &str) -> bool {
    let Some(size) = accepted_or_mended(text, str::parse::<TmpfsSize>) else { return false };
    assert_eq!(size.to_string().parse(), Ok(size));
    let digits = text.trim_end_matches(|last: char| !last.is_ascii_digit());
    assert!(!digits.starts_with('0') && text.len() <= digits.len() + 1);
    let number: u128 = digits.parse().unwrap();
    match size {
        TmpfsSize::Percent(percent) => assert!(number == percent.into() && percent <= 100),
        TmpfsSize::Bytes(bytes) => {
            let unit = text[digits.len()..].to_uppercase();
            let power = ["", "K", "M", "G", "T"].iter().position(|each| *each == unit).unwrap();
            assert_eq!(u128::from(bytes), number << (10 * power));
            assert!((MIB..1 << 63).contains(&bytes));
        }
    }
    true
}

/// What a refusal suggests must itself be accepted.
fn accepted_or_mended<T>(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
    let outcome = parse(text);
    let question = outcome.as_ref().err().and_then(|message| message.strip_suffix("\"?"));
    if let Some((_, guess)) = question.and_then(|question| question.rsplit_once('"')) {
        assert!(parse(guess).is_ok(), "{guess:?} is suggested, and refused");
    }
    accepted(outcome)
}

/// A refusal is one line of bounded length.
fn accepted<T>(outcome: Result<T, String>) -> Option<T> {
    let is_readable = |message: &str| message.len() < 2048 && !message.contains(char::is_control);
    outcome.inspect_err(|message| assert!(is_readable(message), "{message:?}")).ok()
}
