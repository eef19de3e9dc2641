use uuid::Uuid;

use super::element::element;
use super::{Bus, Disk, DiskRole, Format, Image, devices};

/// A domain that only names files. It has no firmware, and so cannot start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileHolder {
    pub name: String,
    pub uuid: Uuid,
    pub readable: Vec<String>,
    /// Removed when the holder is undefined.
    pub doomed: Option<String>,
}

impl FileHolder {
    pub(crate) fn to_xml(&self) -> String {
        let disk = |path: &String| Disk {
            image: Image { path: path.clone(), format: Format::Raw },
            backing: None,
            bus: Bus::Virtio,
            role: DiskRole::ReadOnly,
            serial: None,
        };
        let loader = element("loader").attribute("readonly", "yes").attribute("type", "pflash");
        let os = element("os")
            .child(element("type").text("hvm"))
            .child(loader.text("/dev/null"))
            .children(self.doomed.iter().map(|path| element("nvram").text(path)));
        let devices = element("devices")
            .children(devices::disks(&Vec::from_iter(self.readable.iter().map(disk))))
            .child(element("controller").attribute("type", "usb").attribute("model", "none"));
        element("domain")
            .attribute("type", "qemu")
            .child(element("name").text(&self.name))
            .child(element("uuid").text(self.uuid))
            .child(
                element("title").text("caplv reads or removes a log through this; it never runs"),
            )
            .child(element("memory").attribute("unit", "MiB").text(1))
            .child(os)
            .child(element("features").child(element("acpi")))
            .child(devices)
            .to_string()
    }
}
