//! Which code runs on which device.

/// LLVM's generic processors, and the real ones that run their code.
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
];

/// How well code for the target `code` suits the target `device`, if it runs there at all.
/// The device's own processor beats a generic one, and then more features beat fewer.
pub fn fit(code: &str, device: &str) -> Option<(bool, usize)> {
    let (mut wanted, mut offered) = (code.split(':'), device.split(':'));
    let (processor, actual) = (wanted.next()?, offered.next()?);
    let in_family = |&(family, members): &(&str, &str)| {
        family == processor && members.split(' ').any(|member| member == actual)
    };
    let exact = processor == actual;
    let has = |feature| offered.clone().any(|offer| offer == feature);
    let runs = (exact || FAMILIES.iter().any(in_family)) && wanted.clone().all(has);
    runs.then(|| (exact, wanted.count()))
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn ranks_the_targets_that_run() {
        let on_mi300 = |code| fit(code, "gfx942:sramecc+:xnack-");
        for wrong in ["gfx950", "gfx94", "gfx942:xnack+", "gfx9-generic", ""] {
            assert_eq!(on_mi300(wrong), None, "{wrong}");
        }
        let right = ["gfx9-4-generic", "gfx942", "gfx942:xnack-"].map(on_mi300);
        assert!(None < right[0] && right[0] < right[1] && right[1] < right[2]);
    }
}
