//! The names of GPU targets, in every spelling that ROCm uses.

use std::fmt;

/// The processor of code that HIP compiles for any GPU as it loads it.
const PORTABLE: &str = "amdgcnspirv";

/// LLVM's generic processors, and the real ones that are known to run their code.
const FAMILIES: &[(&str, &str)] = &[
    ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("gfx9-4-generic", "gfx942 gfx950"),
    ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
    (
        "gfx10-3-generic",
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
    ),
    (
        "gfx11-generic",
        "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
    ),
    ("gfx12-generic", "gfx1200 gfx1201"),
    ("gfx12-5-generic", "gfx1250 gfx1251"),
];

/// A target ID, such as `gfx942:sramecc+:xnack-`: a processor, and then its features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target<'a>(&'a str);

/// How well code suits a device, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It is for another GPU.
    Foreign,
    /// One of the two names is of an unknown kind, so only the runtime can tell.
    Unknown,
    /// It is for a close relative. Debian, Gentoo and NixOS patch ROCm to run such code.
    Relative,
    /// It is for every GPU, and is compiled as it is loaded.
    Portable,
    /// It is for the device's family, and sets this many features.
    Generic(usize),
    /// It is for the device's processor, and sets this many features.
    Exact(usize),
}

impl Fit {
    /// Whether every build of ROCm runs the code.
    pub fn is_certain(self) -> bool {
        self > Self::Relative
    }
}

impl<'a> Target<'a> {
    /// The target that ends `text`, which is a target ID, a code object's `amdhsa.target`, or the
    /// ID of a bundle's entry.
    ///
    /// The triple in front has been spelt `amdgcn-amd-amdhsa-`, `amdgcn-amd-amdhsa--`,
    /// `amdgcn-amd-amdhsa-unknown-` and `amdgpu9.42-amd-amdhsa-unknown-`, so it is not read.
    pub fn new(text: &'a str) -> Self {
        let named = text.find("gfx").or_else(|| text.find(PORTABLE));
        let after_triple = || text.split_once("--").map_or(text, |(_, id)| id);
        Self(named.map_or_else(after_triple, |start| &text[start..]))
    }

    /// The target in the name of a file or folder, such as `TensileLibrary_lazy_gfx942.dat` or
    /// `gfx90a-xnack-`, without its features.
    pub fn in_file_name(name: &'a str) -> Option<Self> {
        let id = name[name.find("gfx")?..].split(['.', '_', ':']).next()?;
        let end = ["-xnack", "-sramecc"].map(|feature| id.find(feature).unwrap_or(id.len()));
        Some(Self(&id[..end[0].min(end[1])]))
    }

    /// The whole ID.
    pub fn id(self) -> &'a str {
        self.0
    }

    /// The processor, such as `gfx942`, `gfx1250-strict` or `gfx11-generic`.
    pub fn processor(self) -> &'a str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The processor without the suffix of a revision: `gfx1250` for `gfx1250-strict`.
    pub fn architecture(self) -> &'a str {
        self.numbered().unwrap_or(self.processor())
    }

    /// `gfx` and the number that follows, if this is one of AMD's real processors.
    fn numbered(self) -> Option<&'a str> {
        let digits = self.0.strip_prefix("gfx")?.bytes();
        let digits = digits.take_while(u8::is_ascii_hexdigit).count();
        (digits >= 3).then(|| &self.0[.."gfx".len() + digits])
    }

    /// Whether it is one of AMD's real processors, by the form of its name.
    pub fn is_numbered(self) -> bool {
        self.numbered().is_some()
    }

    fn features(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.split(':').skip(1)
    }

    /// How well code for this target suits `device`.
    pub fn fit(self, device: Target<'_>) -> Fit {
        let is_offered = |feature| device.features().any(|offer| offer == feature);
        let (has_features, count) = (self.features().all(is_offered), self.features().count());
        let has_device = |members: &str| members.split(' ').any(|it| it == device.architecture());
        let family = FAMILIES.iter().find(|it| it.0 == self.processor());
        let fit = match (family, self.numbered(), device.numbered()) {
            _ if self.processor() == device.processor() => Fit::Exact(count),
            _ if self.processor() == PORTABLE => Fit::Portable,
            (Some((_, members)), ..) if has_device(members) => Fit::Generic(count),
            // A processor that is newer than `FAMILIES` may belong to the family.
            (Some((name, _)), ..) if is_of_generation(device, name) => Fit::Unknown,
            (Some(_), _, Some(_)) => Fit::Foreign,
            (None, Some(code), Some(device)) if series(code) == series(device) => Fit::Relative,
            (None, Some(_), Some(_)) => Fit::Foreign,
            _ => return Fit::Unknown,
        };
        if has_features { fit } else { Fit::Foreign }
    }
}

/// Whether `device` may have joined `family`: it is in none yet, and its number starts alike. The
/// Instinct GPUs, each a series of its own, join none.
fn is_of_generation(device: Target<'_>, family: &str) -> bool {
    let mut members = FAMILIES.iter().flat_map(|(_, members)| members.split(' '));
    let start = family.trim_end_matches("generic").replace('-', "");
    let name = device.architecture();
    name.starts_with(&start) && !members.any(|it| it == name) && series(name) != name
}

/// What the processors that can stand in for one another have in common.
fn series(architecture: &str) -> &str {
    match architecture {
        "gfx900" | "gfx902" | "gfx904" | "gfx909" | "gfx90c" => "gfx90",
        _ if architecture.starts_with("gfx11") => "gfx11",
        _ if architecture.len() == "gfx1030".len() => architecture.get(..6).unwrap_or(architecture),
        _ => architecture,
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::{Fit, Target};

    #[test]
    fn every_spelling_of_the_triple_is_skipped() {
        for triple in [
            "",
            "amdgcn-amd-amdhsa-",
            "amdgcn-amd-amdhsa--",
            "amdgcn-amd-amdhsa-unknown-",
            "amdgpu9.42-amd-amdhsa-unknown-",
            "hipv4-amdgcn-amd-amdhsa--",
            "hip-spirv64-amd-amdhsa--",
        ] {
            for id in [
                "gfx942:sramecc+:xnack-",
                "gfx9-4-generic",
                "gfx1250-strict",
                "amdgcnspirv",
            ] {
                assert_eq!(Target::new(&format!("{triple}{id}")).id(), id);
            }
        }
        assert_eq!(Target::new("unknown-unknown-unknown--sm_90").id(), "sm_90");
    }

    #[test]
    fn a_revision_has_its_architecture() {
        for (id, architecture) in [
            ("gfx1250-strict:xnack-", "gfx1250"),
            ("gfx90a:xnack+", "gfx90a"),
            ("gfx11-generic", "gfx11-generic"),
            ("sm_90", "sm_90"),
        ] {
            assert_eq!(Target::new(id).architecture(), architecture);
        }
    }

    #[test]
    fn files_are_named_after_processors() {
        for (name, processor) in [
            ("TensileLibrary_lazy_gfx942.dat.zlib", Some("gfx942")),
            ("TensileLibrary_gfx950-xnack-.dat", Some("gfx950")),
            ("blas_lib_gfx90a:xnack+.kpack", Some("gfx90a")),
            ("gfx1250-strict", Some("gfx1250-strict")),
            ("gfx9-4-generic", Some("gfx9-4-generic")),
            ("TensileLibrary_Type_SS_fallback.dat", None),
        ] {
            assert_eq!(Target::in_file_name(name).map(Target::id), processor);
        }
    }

    #[test]
    fn code_is_ranked_for_a_device() {
        let mi300 = "gfx942:sramecc+:xnack-";
        for (code, device, fit) in [
            ("gfx942:xnack-", mi300, Fit::Exact(1)),
            ("gfx942", mi300, Fit::Exact(0)),
            ("gfx9-4-generic", mi300, Fit::Generic(0)),
            ("gfx11-generic", "gfx1151", Fit::Generic(0)),
            ("amdgcnspirv", "gfx1310", Fit::Portable),
            ("gfx1030", "gfx1036", Fit::Relative),
            ("gfx900", "gfx90c", Fit::Relative),
            ("gfx1250", "gfx1250-strict", Fit::Relative),
            ("gfx11-generic", "gfx1154", Fit::Unknown),
            ("gfx13-generic", "gfx1310", Fit::Unknown),
            ("", mi300, Fit::Unknown),
            ("gfx942", "future1", Fit::Unknown),
            ("gfx942:xnack+", mi300, Fit::Foreign),
            ("gfx950", mi300, Fit::Foreign),
            ("gfx908", "gfx90a", Fit::Foreign),
            ("gfx1010", "gfx1030", Fit::Foreign),
            ("gfx9-generic", mi300, Fit::Foreign),
            ("gfx9-generic", "gfx90a", Fit::Foreign),
            ("gfx12-generic", "gfx1250", Fit::Foreign),
        ] {
            let found = Target::new(code).fit(Target::new(device));
            assert_eq!(found, fit, "{code} on {device}");
        }
    }

    #[test]
    fn fuzz_targets() {
        let seeds = [
            "amdgpu9.42-amd-amdhsa-é-gfx942:xnack-",
            "a_gfx103é-xnack-.b",
        ];
        fuzz::run(&seeds, fuzz::SMALL, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            let target = Target::new(&text);
            assert!(text.ends_with(target.id()) && target.fit(target).is_certain());
            assert!(!Target::new("gfx9-generic:x").fit(target).is_certain() || text.contains(":x"));
            Target::in_file_name(&text).is_some()
        });
    }
}
