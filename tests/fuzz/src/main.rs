//! Hands libFuzzer the target that run.sh names, and starts its corpus.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use caplv_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("CAPLV_FUZZ_TARGET").expect("use run.sh");
    let target = TARGETS.iter().find(|target| target.name == name);
    target.expect("the targets are uri, sizes, replies and images")
});

fn sow() {
    let corpus = PathBuf::from(env::var_os("CAPLV_FUZZ_CORPUS").expect("use run.sh"));
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| {
    TARGET.check(input);
});
