//! The part of XDR (RFC 4506) that libvirt uses. A tuple stands for a struct.

use bytes::{Buf, BufMut, Bytes};
use uuid::Uuid;

use crate::{Error, Result};

/// The daemon's own limits, which it never passes.
const MOST_BYTES: u32 = 4 << 20;
const MOST_ITEMS: u32 = 16_384;

pub trait Encode {
    fn encode(&self, out: &mut Vec<u8>);
}

pub trait Decode: Sized {
    fn decode(input: &mut Bytes) -> Result<Self>;
}

fn truncated() -> Error {
    Error::Malformed("a value runs past the end of its packet".into())
}

fn take(input: &mut Bytes, length: usize) -> Result<Bytes> {
    if input.len() < length {
        return Err(truncated());
    }
    Ok(input.split_to(length))
}

fn count(input: &mut Bytes, most: u32) -> Result<usize> {
    match u32::decode(input)? {
        count if count <= most => Ok(count as usize),
        count => Err(Error::Malformed(format!("a length of {count} is over the limit of {most}"))),
    }
}

fn padding(length: usize) -> usize {
    length.wrapping_neg() % 4
}

macro_rules! integer {
    ($($type:ty: $put:ident, $get:ident;)*) => {$(
        impl Encode for $type {
            fn encode(&self, out: &mut Vec<u8>) {
                out.$put(*self);
            }
        }

        impl Decode for $type {
            fn decode(input: &mut Bytes) -> Result<Self> {
                input.$get().map_err(|_| truncated())
            }
        }
    )*};
}

integer! {
    i32: put_i32, try_get_i32;
    u32: put_u32, try_get_u32;
    u64: put_u64, try_get_u64;
}

impl Encode for bool {
    fn encode(&self, out: &mut Vec<u8>) {
        u32::from(*self).encode(out);
    }
}

impl Decode for bool {
    fn decode(input: &mut Bytes) -> Result<Self> {
        Ok(u32::decode(input)? != 0)
    }
}

impl Encode for Uuid {
    fn encode(&self, out: &mut Vec<u8>) {
        out.put_u128(self.as_u128());
    }
}

impl Decode for Uuid {
    fn decode(input: &mut Bytes) -> Result<Self> {
        input.try_get_u128().map(Self::from_u128).map_err(|_| truncated())
    }
}

impl Encode for str {
    fn encode(&self, out: &mut Vec<u8>) {
        u32::try_from(self.len()).unwrap_or(u32::MAX).encode(out);
        out.put_slice(self.as_bytes());
        out.put_bytes(0, padding(self.len()));
    }
}

impl Decode for Bytes {
    fn decode(input: &mut Bytes) -> Result<Self> {
        let length = count(input, MOST_BYTES)?;
        let bytes = take(input, length)?;
        take(input, padding(length))?;
        Ok(bytes)
    }
}

impl Decode for String {
    fn decode(input: &mut Bytes) -> Result<Self> {
        let text = Bytes::decode(input)?;
        // Other people's file names need not be UTF-8, and must not break a listing.
        Ok(Self::from_utf8_lossy(&text).into_owned())
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) {
        (*self).encode(out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        if let Some(value) = self {
            value.encode(out);
        }
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(input: &mut Bytes) -> Result<Self> {
        bool::decode(input)?.then(|| T::decode(input)).transpose()
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(input: &mut Bytes) -> Result<Self> {
        // Collecting results reserves nothing, so a false count costs no memory.
        (0..count(input, MOST_ITEMS)?).map(|_| T::decode(input)).collect()
    }
}

/// A field of `BYTES` bytes that we have no use for.
pub struct Skip<const BYTES: usize>;

impl<const BYTES: usize> Decode for Skip<BYTES> {
    fn decode(input: &mut Bytes) -> Result<Self> {
        take(input, BYTES).map(|_| Self)
    }
}

impl Encode for () {
    fn encode(&self, _: &mut Vec<u8>) {}
}

impl Decode for () {
    fn decode(_: &mut Bytes) -> Result<Self> {
        Ok(())
    }
}

macro_rules! tuple {
    ($(($($field:ident $index:tt),+))*) => {$(
        impl<$($field: Encode),+> Encode for ($($field,)+) {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$index.encode(out);)+
            }
        }

        impl<$($field: Decode),+> Decode for ($($field,)+) {
            fn decode(input: &mut Bytes) -> Result<Self> {
                Ok(($($field::decode(input)?,)+))
            }
        }
    )*};
}

tuple! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_padded_to_four_bytes() {
        let mut out = Vec::new();
        (Some("abcde"), 7_u32).encode(&mut out);
        assert_eq!(out, b"\0\0\0\x01\0\0\0\x05abcde\0\0\0\0\0\0\x07");
        assert_eq!(Decode::decode(&mut out.into()), Ok((Some("abcde".to_owned()), 7_u32)));
    }

    #[test]
    fn a_length_past_the_packet_is_an_error() {
        let lie = Bytes::from_static(b"\0\0\x10\0abcd");
        assert_eq!(String::decode(&mut lie.clone()), Err(truncated()));
        assert_eq!(Vec::<u64>::decode(&mut lie.clone()), Err(truncated()));
    }

    #[test]
    fn a_list_or_string_past_the_daemon_s_limit_is_refused() {
        let claiming =
            |count: u32| Bytes::from([&count.to_be_bytes()[..], &vec![0; 5 << 20]].concat());
        assert!(Vec::<u32>::decode(&mut claiming(MOST_ITEMS)).is_ok());
        assert!(Vec::<u32>::decode(&mut claiming(MOST_ITEMS + 1)).is_err());
        assert!(String::decode(&mut claiming(MOST_BYTES)).is_ok());
        assert!(String::decode(&mut claiming(MOST_BYTES + 1)).is_err());
    }
}
