//! The syntax that keyfiles and systemd units share. Every value is an address, a number, or a name
//! that admission has limited to characters with no meaning here.

use std::fmt::Display;

#[derive(Default)]
pub struct Ini(pub String);

impl Ini {
    pub fn section(&mut self, name: impl Display) -> &mut Self {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}[{name}]\n");
        self
    }

    pub fn set(&mut self, key: impl Display, value: impl Display) -> &mut Self {
        self.0 += &format!("{key}={value}\n");
        self
    }

    /// One line for each value, so none for `None`.
    pub fn each(&mut self, key: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        values.into_iter().fold(self, |ini, value| ini.set(key, value))
    }
}
