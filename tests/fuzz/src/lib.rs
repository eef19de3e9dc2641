//! What must hold of our parsers for any bytes. A target panics where it does not.

mod images;
mod replies;
mod values;

/// Memory that a target may take whatever its input, and what each byte of input may add.
const BASE_BYTES: usize = 512 << 10;
const BYTES_PER_BYTE: usize = 128;

pub struct Target {
    pub name: &'static str,
    /// Inputs that are accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Whether the input was accepted.
    run: fn(&[u8]) -> bool,
}

pub static TARGETS: [Target; 4] = [
    Target { name: "uri", seeds: values::uri_seeds, run: values::uri },
    Target { name: "sizes", seeds: values::size_seeds, run: values::sizes },
    Target { name: "replies", seeds: replies::seeds, run: replies::run },
    Target { name: "images", seeds: images::seeds, run: images::run },
];

impl Target {
    /// Whether the input was accepted.
    pub fn check(&self, input: &[u8]) -> bool {
        let mut accepted = false;
        let peak = || allocation_counter::measure(|| accepted = (self.run)(input)).bytes_max;
        let bound = (BASE_BYTES + BYTES_PER_BYTE * input.len()) as u64;
        // A second run leaves out what is set up once, such as a regular expression.
        let within = std::iter::repeat_with(peak).take(2).any(|peak| peak <= bound);
        assert!(within, "{} bytes of input took over {bound} bytes of memory", input.len());
        accepted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seed_is_accepted_and_every_start_of_one_is_survived() {
        for target in &TARGETS {
            for (index, seed) in (target.seeds)().iter().enumerate() {
                assert!(target.check(seed), "seed {index} of {} is refused", target.name);
                for length in 0..seed.len() {
                    target.check(&seed[..length]);
                }
            }
        }
    }
}
