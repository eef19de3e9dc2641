//! libvirt's encoding. It shares no code with caplv's, so that one mistake cannot be made on both sides.

use anyhow::{Context, Result};

pub type Uuid = [u8; 16];

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).context("the call is cut short")
    }

    pub fn word(&mut self) -> Result<u32> {
        Ok(u32::from_be_bytes(self.take(4)?.try_into()?))
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let length = self.word()? as usize;
        Ok(str::from_utf8(&self.take(length.next_multiple_of(4))?[..length])?)
    }

    pub fn pool(&mut self) -> Result<&'a str> {
        let name = self.text()?;
        self.take(size_of::<Uuid>()).and(Ok(name))
    }

    pub fn domain(&mut self) -> Result<Uuid> {
        self.text()?;
        let uuid = self.take(size_of::<Uuid>())?.try_into()?;
        self.word().and(Ok(uuid))
    }

    pub fn volume(&mut self) -> Result<&'a str> {
        self.text().and_then(|_pool| self.text())
    }
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn words(self, words: &[u32]) -> Self {
        words.iter().fold(self, |out, word| out.bytes(&word.to_be_bytes()))
    }

    pub fn long(self, value: u64) -> Self {
        self.bytes(&value.to_be_bytes())
    }

    pub fn text(self, text: &str) -> Self {
        let padding = &[0; 3][..text.len().wrapping_neg() % 4];
        self.words(&[text.len() as u32]).bytes(text.as_bytes()).bytes(padding)
    }

    /// The reply of a listing call, which ends with its count again.
    pub fn list<T>(self, items: Vec<T>, write: impl Fn(Self, T) -> Self) -> Self {
        let count = [items.len() as u32];
        items.into_iter().fold(self.words(&count), write).words(&count)
    }
}
