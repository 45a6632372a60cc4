//! How libraries' files are named.

/// An operating system's way of naming a shared library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    /// `libamdhip64.so.7.2.53211`
    Unix,
    /// `amdhip64_7.dll`, `hiprtc0701.dll`, `rocblas.dll`
    Windows,
}

impl Naming {
    pub(super) const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Unix
    };

    /// Splits a file name into the library's stem and, if the name shows it, its major version.
    pub(super) fn parse(self, name: &str) -> Option<(&str, Option<u32>)> {
        match self {
            Self::Unix => parse_unix(name),
            Self::Windows => parse_windows(name),
        }
    }

    /// Whether `name` is a file of the library `stem`, in any version.
    pub(super) fn matches(self, name: &str, stem: &str) -> bool {
        self.parse(name).is_some_and(|(found, _)| match self {
            Self::Unix => found == stem,
            Self::Windows => found.eq_ignore_ascii_case(stem),
        })
    }

    /// The name that the loader knows a library by. `NN` stands for hiprtc's minor version.
    pub(super) fn soname(self, stem: &str, major: u32) -> String {
        match (self, stem) {
            (Self::Unix, _) => format!("lib{stem}.so.{major}"),
            (Self::Windows, "amdhip64" | "amd_comgr") => format!("{stem}_{major}.dll"),
            (Self::Windows, "hiprtc") => format!("{stem}{major:02}NN.dll"),
            (Self::Windows, _) => format!("{stem}.dll"),
        }
    }
}

fn parse_unix(name: &str) -> Option<(&str, Option<u32>)> {
    let (stem, version) = name.strip_prefix("lib")?.split_once(".so")?;
    if version.is_empty() {
        return Some((stem, None));
    }
    // A build's hash may follow a hyphen, as in `libamdhip64.so.7.1.25424-4179531dcd`.
    let (version, hash) = version.split_once('-').unwrap_or((version, ""));
    let mut parts = version.strip_prefix('.')?.split('.');
    let major = parts.next()?.parse().ok()?;
    (parts.all(is_number) && !hash.contains('.')).then_some((stem, Some(major)))
}

fn parse_windows(name: &str) -> Option<(&str, Option<u32>)> {
    let (base, extension) = name.rsplit_once('.')?;
    if !extension.eq_ignore_ascii_case("dll") {
        return None;
    }
    let base = base.strip_prefix("lib").unwrap_or(base);
    if base.eq_ignore_ascii_case("amdhip64") {
        // The version entered this name with HIP 6.
        return Some((base, Some(5)));
    }
    if let Some((stem, major)) = base.rsplit_once('_')
        && is_number(major)
    {
        return Some((stem, major.parse().ok()));
    }
    match base.split_at_checked(base.len().saturating_sub(4)) {
        Some((stem, version)) if version.len() == 4 && is_number(version) => {
            Some((stem, version[..2].parse().ok()))
        }
        _ => Some((base, None)),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The numbers in a name, by which `rocm-7.14` sorts after `rocm-7.2`.
pub(super) fn version_key(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit())
        .filter_map(|part| part.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Naming::{Unix, Windows};

    #[test]
    fn unix_names() {
        for (name, expected) in [
            ("libamdhip64.so", Some(("amdhip64", None))),
            ("libamdhip64.so.7", Some(("amdhip64", Some(7)))),
            (
                "libamdhip64.so.7.1.25424-4179531dcd",
                Some(("amdhip64", Some(7))),
            ),
            ("libamd_smi.so.27.1.0", Some(("amd_smi", Some(27)))),
            ("libamdhip64.so.7.debug", None),
            ("libamdhip64.so.7-gdb.py.bak", None),
            ("libamdhip64.a", None),
        ] {
            assert_eq!(Unix.parse(name), expected, "{name}");
        }
        assert!(!Unix.matches("libhiprtc-builtins.so.7", "hiprtc"));
    }

    #[test]
    fn windows_names() {
        for (name, stem, major) in [
            ("amdhip64_7.dll", "amdhip64", Some(7)),
            ("AMDHIP64_6.DLL", "amdhip64", Some(6)),
            ("amdhip64.dll", "amdhip64", Some(5)),
            ("hiprtc0700.dll", "hiprtc", Some(7)),
            ("hiprtc0714.dll", "hiprtc", Some(7)),
            ("hiprtc0604.dll", "hiprtc", Some(6)),
            ("rocblas.dll", "rocblas", None),
            ("libhipblaslt.dll", "hipblaslt", None),
            ("miopen.dll", "MIOpen", None),
        ] {
            assert!(Windows.matches(name, stem), "{name}");
            assert_eq!(Windows.parse(name).unwrap().1, major, "{name}");
        }
        for name in [
            "hiprtc-builtins0701.dll",
            "hiprtc0701.lib",
            "hiprtcé701.dll",
            ".dll",
        ] {
            assert!(!Windows.matches(name, "hiprtc"), "{name}");
        }
    }

    #[test]
    fn fuzz_names() {
        let seeds = [
            "libamdhip64.so.7.1.25424-41d",
            "libé.so",
            "amd_comgr_3.dll",
            "hiprtcé0701.DLL",
        ];
        fuzz::run(&seeds, fuzz::SMALL, |bytes| {
            let name = String::from_utf8_lossy(bytes);
            assert!(super::version_key(&name).len() <= name.len());
            let known = [Unix, Windows].map(|naming| {
                let parsed = naming.parse(&name);
                parsed
                    .inspect(|(stem, _)| assert!(naming.matches(&name, stem)))
                    .is_some()
            });
            known.contains(&true)
        });
    }
}
