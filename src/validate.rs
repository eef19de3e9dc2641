//! `caplv validate`

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use caplv_crds::bundle::{Bundle, Report};

const LARGEST_FILE: u64 = 64 << 20;
const MOST_OBJECTS: usize = 200_000;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if admitted, 1 if refused, 2 if an input cannot be read")]
pub struct Flags {
    /// How findings are printed
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// Files, folders to search for *.yaml, *.yml and *.json, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    inputs: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(flags: Flags) -> ExitCode {
    let bundle = Bundle::new(&flags.namespace, MOST_OBJECTS);
    let mut inputs = Inputs { bundle, seen: HashSet::new(), faults: Vec::new() };
    flags.inputs.iter().for_each(|path| inputs.add(path));
    let Inputs { bundle, mut faults, .. } = inputs;
    if bundle.is_empty() && faults.is_empty() {
        faults.push("the input holds no objects".into());
    }
    let report = bundle.validate();
    // With nothing read, "0 errors" would mislead.
    if faults.is_empty() || report.objects > 0 {
        // A reader such as `head` may leave early; the verdict stands.
        let printed = print(&report, flags.output).err();
        faults.extend(printed.filter(|e| e.kind() != ErrorKind::BrokenPipe).map(|e| e.to_string()));
    }
    faults.iter().for_each(|fault| eprintln!("error: {fault}"));
    ExitCode::from(if faults.is_empty() { u8::from(report.errors > 0) } else { 2 })
}

fn print(report: &Report, format: Format) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => write!(out, "{report}")?,
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(report)?)?,
    }
    out.flush()
}

struct Inputs {
    bundle: Bundle,
    /// Real paths, so that a link cannot loop or bring a file twice.
    seen: HashSet<PathBuf>,
    faults: Vec<String>,
}

impl Inputs {
    fn add(&mut self, path: &Path) {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return;
        }
        let outcome = match path {
            _ if path == "-" => self.read(path, io::stdin()),
            _ if path.is_dir() => self.search(path),
            _ => File::open(path).map_err(Into::into).and_then(|file| self.read(path, file)),
        };
        self.faults.extend(outcome.err().map(|error| format!("{}: {error}", path.display())));
    }

    fn search(&mut self, folder: &Path) -> anyhow::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        for path in entries.iter().map(fs::DirEntry::path) {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if path.is_dir() || ["yaml", "yml", "json"].iter().any(|known| extension == *known) {
                self.add(&path);
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, source: impl Read) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        let size = source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        ensure!(size as u64 <= LARGEST_FILE, "is over 64 MiB; split it into several files");
        Ok(self.bundle.add(&path.to_string_lossy(), &bytes)?)
    }
}
