//! How long a guest's Ignition takes to read a 1 MB config: as caplv stores it, and plain.

use std::fs;

use anyhow::ensure;
use caplv_lab::ignition::data_url;
use caplv_lab::object::text;
use caplv_lab::paths::cached;
use caplv_lab::prelude::*;

use crate::bench::Figures;

const SIZE: usize = 1_000_000;
const ROUNDS: usize = 3;

pub async fn run(figures: &mut Figures) -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    host.stage(Mode::System, Image::Ignition).await?;
    let spec = json!({
        "domain": {"memoryMB": 768},
        "rootDisk": {"size": "4Gi", "baseImage": Image::Ignition.volume()},
        "restartPolicy": "Never",
    });
    let (machine, plain) = (namespace.ownerless_machine("vm", spec).await?, config()?);
    machine.adopt_with(&plain).await?;
    machine.ready().await?;
    let file = host.path(text(&machine.get().await?, "/status/artifacts/ignitionFile")?)?;
    let wrapped = fs::read_to_string(&file)?;
    eprintln!("lab: {} bytes are stored as {}", plain.len(), wrapped.len());

    // The same domain boots again and again, with one file or the other.
    let (domain, mut boots) = (machine.domain_name(), 0);
    let mut read_time = async |config: &str| {
        if boots > 0 {
            fs::write(&file, config)?;
            host.virsh(&format!("start {domain}")).await?;
        }
        let seconds = eventually("Ignition to read its config", async || {
            let console = host.consoles().await?;
            ensure!(!console.contains("Ignition failed in fetch"), "{console}");
            Ok(console.lines().filter_map(seconds_reading).nth(boots))
        })
        .await?;
        host.virsh(&format!("destroy {domain}")).await?;
        boots += 1;
        anyhow::Ok(seconds.map(|seconds| seconds * 1000.0))
    };
    for _ in 0..ROUNDS {
        let (ours, baseline) = (read_time(&wrapped).await?, read_time(&plain).await?);
        figures.add("ignition_read", "ms", ours[0], Some(baseline[0]));
        figures.add("ignition_fw_cfg", "ms", ours[1], Some(baseline[1]));
    }
    namespace.close();
    Ok(())
}

/// The time of Ignition's whole fetch stage, and that of a bare read of the same file.
fn seconds_reading(line: &str) -> Option<[f64; 2]> {
    let words = line.split_once("Ignition began at ")?.1.strip_suffix(" s")?.split([' ', ',']);
    let times: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    let [started, fetched, copied] = times[..] else { return None };
    Some([fetched - started, copied - fetched])
}

/// Debian's unit files, scripts and CA certificates, one of each in turn.
fn config() -> Result<String> {
    let units = texts("lib/systemd/system", "[Unit]")?;
    let scripts = texts("usr/bin", "#!/")?.into_iter().chain(texts("usr/sbin", "#!/")?);
    let certificates = texts("usr/share/ca-certificates/mozilla", "BEGIN CERTIFICATE")?;
    let file = |(name, text): (String, String)| {
        (
            "/storage/files",
            json!({"path": format!("/opt/{name}"), "contents": {"source": data_url(&text)}}),
        )
    };
    let unit = |(name, text)| ("/systemd/units", json!({"name": name, "contents": text}));
    let mut entries: Vec<_> = (units.into_iter().map(unit).enumerate())
        .chain(scripts.map(file).enumerate())
        .chain(certificates.into_iter().map(file).enumerate())
        .collect();
    entries.sort_by_key(|(turn, _)| *turn);

    let mut config = json!({"ignition": {"version": "3.3.0"}, "storage": {"files": []}, "systemd": {"units": []}});
    let mut size = config.to_string().len();
    for (_, (pointer, entry)) in entries {
        let grown = size + entry.to_string().len() + 1;
        if grown <= SIZE {
            config.pointer_mut(pointer).and_then(Value::as_array_mut).context(pointer)?.push(entry);
            size = grown;
        }
    }
    ensure!(size > SIZE / 100 * 99, "Debian's files came to only {size} bytes");
    Ok(config.to_string())
}

/// The name and text of each regular file in a directory of the guests' Debian that holds `mark`.
fn texts(directory: &str, mark: &str) -> Result<Vec<(String, String)>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(cached("guest-packages/root").join(directory))? {
        let entry = entry?;
        let text = entry.file_type()?.is_file().then(|| fs::read_to_string(entry.path()).ok());
        if let Some(text) = text.flatten().filter(|text| text.contains(mark)) {
            texts.push((entry.file_name().to_string_lossy().into_owned(), text));
        }
    }
    texts.sort();
    Ok(texts)
}
