//! What the private root takes from the machine's apt configuration.

use std::process::Command;

use anyhow::Result;

use crate::cargo::output;

/// The `Acquire` settings that weaken signature checks or make sense on this machine only.
const NOT_CARRIED: &[&str] = &[
    "allow",
    "gpgv",
    "cdrom",
    "changelogs",
    "compressiontypes",
    "indextargets",
    "snapshots",
];

/// The machine's Debian mirror. Another distribution has none.
pub(super) fn mirror() -> Result<Option<String>> {
    let targets = |option: &[&str]| {
        let format = ["--format", "$(REPO_URI) $(COMPONENT) $(LABEL)"];
        output(
            Command::new("apt-get")
                .arg("indextargets")
                .args(option)
                .args(format),
        )
    };
    // Until the first `apt-get update`, sources have no label and only the address tells.
    Ok(pick_mirror(
        &(targets(&[])? + &targets(&["--no-release-info"])?),
    ))
}

fn pick_mirror(targets: &str) -> Option<String> {
    targets.lines().find_map(|line| {
        let (uri, label) = line.split_once(" main ")?;
        let debian = label == "Debian" || label == "$(LABEL)" && uri.ends_with("/debian/");
        (debian && uri.starts_with("http")).then(|| uri.to_owned())
    })
}

/// The machine's `Acquire` settings, such as proxies, as lines of apt configuration.
pub(super) fn acquire_settings() -> Result<Vec<String>> {
    Ok(pick_settings(&output(
        Command::new("apt-config").arg("dump"),
    )?))
}

fn pick_settings(dump: &str) -> Vec<String> {
    let carried = |line: &&str| {
        let line = line.to_ascii_lowercase();
        line.strip_prefix("acquire::").is_some_and(|setting| {
            !setting.ends_with(" \"\";") && !NOT_CARRIED.iter().any(|key| setting.starts_with(key))
        })
    };
    dump.lines().filter(carried).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_debians_main_archive() {
        let others = "http://a.invalid/security/ main Debian-Security\n\
                      http://b.invalid/debian/ main Vendor\n\
                      http://c.invalid/ubuntu/ main $(LABEL)\n\
                      file:/debian/ main Debian\n";
        assert_eq!(pick_mirror(others), None);
        for (uri, label) in [
            ("http://d.invalid/x/", "Debian"),
            ("http://d.invalid/debian/", "$(LABEL)"),
        ] {
            assert_eq!(
                pick_mirror(&format!("{others}{uri} main {label}\n")).unwrap(),
                uri
            );
        }
    }

    #[test]
    fn proxies_carry_over_and_weaker_signature_checks_do_not() {
        let proxy = "Acquire::http::Proxy \"http://proxy.invalid\";";
        let dump = format!(
            "Acquire::http \"\";\n{proxy}\nAcquire::AllowInsecureRepositories \"1\";\n\
             Acquire::gpgv::Options:: \"--ignore-time-conflict\";\n\
             APT::Get::AllowUnauthenticated \"true\";\n"
        );
        assert_eq!(pick_settings(&dump), [proxy]);
    }
}
