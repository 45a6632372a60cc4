//! The kernel driver, its device files, and the cards on the bus.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::report::{Card, Driver, Node, Problem};

/// Examines the machine whose root folder is `root`.
pub(super) fn examine(root: &Path) -> Driver {
    let groups = read(&root.join("etc/group")).unwrap_or_default();
    let is_amd_node = |name: &String| {
        let vendor = read(&root.join("sys/class/drm").join(name).join("device/vendor"));
        name.starts_with("renderD") && vendor.is_none_or(|vendor| vendor == AMD)
    };
    let render = names(&root.join("dev/dri")).into_iter().filter(is_amd_node);
    // Linux under Windows has /dev/dxg in place of the others.
    let nodes = ["kfd".into(), "dxg".into()]
        .into_iter()
        .chain(render.map(|name| format!("dri/{name}")));
    let bus = root.join("sys/bus/pci/devices");
    Driver {
        loaded: root.join("sys/module/amdgpu").exists(),
        version: read(&root.join("sys/module/amdgpu/version")),
        kernel: read(&root.join("proc/sys/kernel/osrelease")),
        nodes: nodes
            .filter_map(|name| node(root, &name, &groups))
            .collect(),
        cards: names(&bus)
            .into_iter()
            .filter_map(|address| card(bus.join(&address), address))
            .collect(),
    }
}

const AMD: &str = "0x1002";

fn read(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.filter_map(|it| it.file_name().into_string().ok()));
    names.sort();
    names
}

fn node(root: &Path, name: &str, groups: &str) -> Option<Node> {
    let path = root.join("dev").join(name);
    let file = File::options().read(true).write(true).open(&path);
    let metadata = file
        .as_ref()
        .map_or_else(|_| path.metadata(), File::metadata)
        .ok()?;
    let error = file.err();
    let number = metadata.gid().to_string();
    let line = groups
        .lines()
        .find(|line| line.split(':').nth(2) == Some(&number));
    Some(Node {
        path: format!("/dev/{name}"),
        group: line
            .and_then(|line| line.split(':').next())
            .unwrap_or(&number)
            .to_owned(),
        mode: format!("{:o}", metadata.mode() & 0o777),
        denied: error
            .as_ref()
            .is_some_and(|it| it.kind() == ErrorKind::PermissionDenied),
        error: error.map(|error| error.to_string()),
    })
}

fn card(folder: PathBuf, pci_address: String) -> Option<Card> {
    // Radeons are display controllers, and Instincts are those or accelerators.
    let is_gpu = matches!(read(&folder.join("class"))?.get(..4)?, "0x03" | "0x12");
    let link = folder.join("driver").read_link().ok();
    let driver = link.and_then(|link| Some(link.file_name()?.to_str()?.to_owned()));
    (is_gpu && read(&folder.join("vendor"))? == AMD).then_some(Card {
        pci_address,
        driver,
    })
}

impl Driver {
    /// What keeps a GPU out of reach. Others may still work.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let nodes = self.nodes.iter().filter_map(|node| {
            let message = format!("cannot open {}: {}", node.path, node.error.as_ref()?);
            let group = &node.group;
            let fix = match (node.denied, &**group) {
                (true, "root") => {
                    "give it to the group `render` with a udev rule, and join that".into()
                }
                (true, _) => format!(
                    "run `sudo usermod -aG {group} $USER` and log in again; a container needs \
                     `--group-add`; under a scheduler, ask for the GPU"
                ),
                (false, _) => "read the amdgpu driver's messages in `dmesg`".into(),
            };
            Some(Problem::warning(message, fix))
        });
        let cards = self.cards.iter().filter_map(|card| {
            let (state, fix) = match card.driver.as_deref() {
                Some("amdgpu") => return None,
                Some(other) => (
                    format!("is held by {other}"),
                    "unbind it, if ROCm is to use it",
                ),
                None if self.loaded => (
                    "was not taken by amdgpu".into(),
                    "read why in `dmesg`; it may need a newer kernel or firmware",
                ),
                None => ("has no driver".into(), "run `sudo modprobe amdgpu`"),
            };
            Some(Problem::warning(
                format!("the GPU at {} {state}", card.pci_address),
                fix,
            ))
        });
        nodes.chain(cards).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_made_up_machine_is_described() {
        let root = tempfile::tempdir().unwrap();
        let (root, bus) = (root.path(), "sys/bus/pci/devices");
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), format!("{text}\n")).unwrap();
        };
        let empty = examine(root);
        assert!(!empty.loaded && empty.nodes.is_empty() && empty.problems().is_empty());

        write("sys/module/amdgpu/version", "6.14.14");
        write(
            "etc/group",
            &format!("render:x:{}:", root.metadata().unwrap().gid()),
        );
        // A folder cannot be opened for writing, even by root.
        for node in ["kfd", "dri/card0", "dri/renderD128/file", "dri/renderD129"] {
            write(&format!("dev/{node}"), "");
        }
        write("sys/class/drm/renderD129/device/vendor", "0x8086");
        for (address, vendor, class, driver) in [
            ("1", AMD, "0x120000", Some("amdgpu")),
            ("2", AMD, "0x030000", Some("vfio-pci")),
            ("3", AMD, "0x038000", None),
            ("4", AMD, "0x040300", None),
            ("5", "0x8086", "0x030000", None),
        ] {
            write(&format!("{bus}/{address}/vendor"), vendor);
            write(&format!("{bus}/{address}/class"), class);
            if let Some(driver) = driver {
                symlink(
                    format!("../{driver}"),
                    root.join(bus).join(address).join("driver"),
                )
                .unwrap();
            }
        }

        let mut driver = examine(root);
        assert_eq!(
            (driver.loaded, driver.version.as_deref()),
            (true, Some("6.14.14"))
        );
        let nodes = Vec::from_iter(
            driver
                .nodes
                .iter()
                .map(|it| (&*it.path, it.error.is_some())),
        );
        assert_eq!(nodes, [("/dev/kfd", false), ("/dev/dri/renderD128", true)]);
        let messages = Vec::from_iter(driver.problems().into_iter().map(|it| it.message));
        assert!(messages[0].starts_with("cannot open /dev/dri/renderD128"));
        assert_eq!(
            messages[1..],
            [
                "the GPU at 2 is held by vfio-pci",
                "the GPU at 3 was not taken by amdgpu"
            ]
        );
        driver.nodes[1].denied = true;
        assert!(driver.problems()[0].fix.contains("usermod -aG render"));
    }
}
