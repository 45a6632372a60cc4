use super::{HIP, ROCBLAS, assert_error, assert_found_in, mapped, on_machine, scenario};
use crate::ErrorKind::{LibraryNotFound, UnsupportedVersion};
use crate::Library::{self, Amdsmi, Hip, Hiprtc, Rocblas, Rocfft, Roctx};
use crate::{Packaging, install_prefixes};

const TORCH: &str = "venv/lib/python3.12/site-packages/torch/lib";

#[test]
fn every_kind_of_install_is_found() {
    let multiarch = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    for (folder, variable, value) in [
        ("my rocm/lib", "ROCM_PATH", "my rocm"),
        ("sdk/core-7.14/lib", "ROCM_PATH", "sdk"),
        ("hip/lib64", "HIP_PATH", "hip"),
        ("anywhere", "LD_LIBRARY_PATH", "anywhere"),
        ("conda/lib", "CONDA_PREFIX", "conda"),
        ("opt/rocm/lib", "ROCM_PATH", "gone"),
        ("opt/rocm-7.0.2/lib", "HOME", "home"),
        ("opt/rocm/core-7.14/lib", "HOME", "home"),
        ("opt/rocm/core-10.2/lib", "HOME", "home"),
        (TORCH, "VIRTUAL_ENV", "venv"),
        (
            TORCH,
            "ROCM_PATH",
            "venv/lib/python3.12/site-packages/torch",
        ),
        (
            "home/.local/lib64/python3.13/site-packages/torch/lib",
            "HOME",
            "home",
        ),
        ("usr/lib64", "HOME", "home"),
        (&multiarch, "HOME", "home"),
    ] {
        scenario(
            |m| {
                m.library(folder, HIP)
                    .library(folder, ROCBLAS)
                    .env_path(variable, &[value])
            },
            || {
                assert_found_in(Rocblas, folder);
                assert_found_in(Hip, folder);
            },
        );
    }
}

#[test]
fn wheels_are_one_install() {
    for (site, variable, value) in [
        ("venv/lib/python3.12/site-packages", "VIRTUAL_ENV", "venv"),
        ("home/.local/lib/python3.13/site-packages", "HOME", "home"),
        ("usr/local/lib/python3.12/dist-packages", "HOME", "home"),
        ("site", "ROCM_PATH", "site/_rocm_sdk_core"),
    ] {
        let core = format!("{site}/_rocm_sdk_core/lib");
        let libraries = format!("{site}/_rocm_sdk_libraries_gfx94X_dcgpu/lib");
        scenario(
            |m| {
                m.library(&core, HIP)
                    .library(&format!("{site}/_rocm_sdk_devel/lib"), ROCBLAS)
                    .library(&libraries, ROCBLAS)
                    .env_path(variable, &[value])
            },
            || assert_found_in(Rocblas, &libraries),
        );
    }
}

#[test]
fn a_file_may_have_any_of_its_names() {
    for name in ["libamdhip64.so.7.2.53211", "libamdhip64.so"] {
        let hip = format!("opt/rocm/lib/{name}");
        scenario(
            |m| {
                m.compile(&hip, HIP, "", &[]).compile(
                    "opt/rocm/lib/librocblas.so.5.2",
                    ROCBLAS,
                    "",
                    &[&hip],
                )
            },
            || {
                assert_eq!(Rocblas.locate().unwrap().soname(), ROCBLAS);
                assert_eq!(Hip.locate().unwrap().path(), on_machine(&hip));
            },
        );
    }
}

#[test]
fn installs_have_an_order() {
    for (first, second) in [
        ("named/lib", "path"),
        ("path", "opt/rocm/lib"),
        ("opt/rocm/lib", "opt/rocm-7.2.0/lib"),
        ("opt/rocm-7.14.0/lib", "opt/rocm-7.2.0/lib"),
        ("opt/rocm/core-10.2/lib", "opt/rocm/core-7.14/lib"),
        ("opt/rocm/core-10.0/lib", "opt/rocm/core-asan-10.2/lib"),
        ("opt/rocm-7.2.0/lib", "usr/lib"),
        ("usr/lib", TORCH),
    ] {
        scenario(
            |m| {
                m.env_path("ROCM_PATH", &["named"])
                    .env_path("VIRTUAL_ENV", &["venv"])
                    .env_path("LD_LIBRARY_PATH", &["path"]);
                m.library(first, HIP).library(second, HIP)
            },
            || assert_found_in(Hip, first),
        );
    }
}

#[test]
fn without_rocm_the_error_lists_places_and_packages() {
    scenario(
        |m| m.env_path("ROCM_PATH", &["typo"]),
        || {
            for &library in Library::ALL {
                let missing = if library.needs_hip() { Hip } else { library };
                let words = [
                    "typo/lib",
                    "opt/rocm/lib",
                    "usr/lib",
                    missing.package(),
                    &library.to_string(),
                ];
                assert_error(library.locate(), LibraryNotFound, &words);
            }
            assert_eq!(Hip.search_folders()[0], on_machine("typo/lib"));
        },
    );
}

#[test]
fn a_missing_library_is_not_borrowed_from_another_install() {
    scenario(
        |m| {
            m.library("opt/rocm/lib", HIP)
                .library("opt/rocm/lib", "librocfft.so.0");
            m.library("opt/rocm/lib", "libhiprtc-builtins.so.7");
            m.library("usr/lib", HIP).library("usr/lib", ROCBLAS)
        },
        || {
            let words = [ROCBLAS, "opt/rocm/lib", "package of rocBLAS"];
            assert_error(Rocblas.locate(), LibraryNotFound, &words);
            assert_error(Hiprtc.locate(), LibraryNotFound, &["libhiprtc.so.7"]);
            assert_found_in(Rocfft, "opt/rocm/lib");
            std::fs::copy("usr/lib/librocblas.so.5", "opt/rocm/lib/librocblas.so.5").unwrap();
            assert_found_in(Rocblas, "opt/rocm/lib");
        },
    );
}

#[test]
fn hints_fit_the_install() {
    let debian = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let wheel = "venv/lib/python3.12/site-packages/_rocm_sdk_core/lib";
    for (folder, package, kernels) in [
        (
            "opt/rocm/core-10.2/lib",
            "`amdrocm-blas10.2`",
            "`amdrocm-blas10.2-gfx942`",
        ),
        ("opt/rocm-7.2.0/lib", "`rocblas`", "a build of rocBLAS"),
        (
            wheel,
            "`rocm[libraries]`",
            "`rocm[libraries,device-gfx942]`",
        ),
        (TORCH, "a PyTorch", "a PyTorch that was built for gfx942"),
        (&debian, "`librocblas5`", "`librocblas5`"),
    ] {
        scenario(
            |m| m.library(folder, HIP).env_path("VIRTUAL_ENV", &["venv"]),
            || {
                assert_error(Rocblas.locate(), LibraryNotFound, &[package]);
                let advice = Packaging::current().kernels_advice(Rocblas, "gfx942");
                assert!(advice.contains(kernels), "{advice}");
                let prefix = folder.rsplit_once("/lib").unwrap().0;
                assert_eq!(install_prefixes(), [on_machine(prefix)]);
            },
        );
    }
}

#[test]
fn a_library_for_hip_7_may_have_any_soname() {
    for soname in ["librocblas.so.6", "librocblas.so.0", "librocblas.so"] {
        scenario(
            |m| {
                let hip = "usr/lib/libamdhip64.so.7";
                m.library("usr/lib", HIP)
                    .compile(&format!("usr/lib/{soname}"), soname, "", &[hip])
            },
            || assert_eq!(Rocblas.locate().unwrap().soname(), soname),
        );
    }
    scenario(
        |m| {
            m.library("usr/lib", HIP)
                .library("usr/lib", "librocblas.so.6")
                .library("usr/lib", ROCBLAS)
        },
        || assert_eq!(Rocblas.locate().unwrap().soname(), ROCBLAS),
    );
}

#[test]
fn a_dependency_may_name_no_version() {
    scenario(
        |m| {
            let (hip, blas) = (
                format!("{TORCH}/libamdhip64.so"),
                format!("{TORCH}/librocblas.so"),
            );
            m.compile(&hip, "libamdhip64.so", "", &[]);
            m.compile(&blas, ROCBLAS, "", &[&hip, "-Wl,-rpath,$ORIGIN"]);
            m.compile(&hip, HIP, "", &[])
                .env_path("VIRTUAL_ENV", &["venv"])
        },
        || {
            assert_found_in(Rocblas, TORCH);
            assert_eq!(mapped("amdhip").len(), 1);
        },
    );
}

#[test]
fn the_library_path_may_give_each_library_a_folder() {
    scenario(
        |m| {
            m.library("hip", HIP)
                .library("other", HIP)
                .library("other", ROCBLAS);
            m.library("blas", ROCBLAS)
                .env_path("LD_LIBRARY_PATH", &["hip", "other", "blas"])
        },
        || assert_found_in(Rocblas, "blas"),
    );
}

#[test]
fn other_versions_are_refused_unopened() {
    for (name, soname) in [
        ("libamdhip64.so.6", "libamdhip64.so.6"),
        ("libamdhip64.so.8", "libamdhip64.so.8"),
        ("libamdhip64.so", "libamdhip64.so.6"),
        (HIP, "libamdhip64.so.6"),
    ] {
        scenario(
            |m| m.compile(&format!("opt/rocm/lib/{name}"), soname, "", &[]),
            || {
                assert_error(Hip.locate(), UnsupportedVersion, &[soname, HIP, "ROCm 7"]);
                assert!(mapped("amdhip").is_empty());
            },
        );
    }
}

#[test]
fn rocm_6_is_passed_over_unless_it_was_named() {
    scenario(
        |m| {
            m.library("opt/rocm/lib", "libamdhip64.so.6")
                .library("opt/rocm-10.0/lib", HIP)
        },
        || assert_found_in(Hip, "opt/rocm-10.0/lib"),
    );
    scenario(
        |m| {
            m.library("old/lib", "libamdhip64.so.6")
                .library("opt/rocm/lib", HIP)
                .env_path("ROCM_PATH", &["old"])
        },
        || {
            drop(assert_error(
                Hip.locate(),
                UnsupportedVersion,
                &["ROCM_PATH: HIP at", ".so.6"],
            ))
        },
    );
}

#[test]
fn a_library_from_rocm_6_is_refused_whatever_its_soname() {
    scenario(
        |m| {
            m.library("usr/lib", HIP)
                .library("usr/lib", "libamdhip64.so.6")
                .library("usr/lib", "librocblas.so.4");
            m.compile(
                "usr/lib/librocfft.so.0",
                "librocfft.so.0",
                "",
                &["usr/lib/libamdhip64.so.6"],
            )
        },
        || {
            assert_error(
                Rocblas.locate(),
                UnsupportedVersion,
                &["librocblas.so.4", ROCBLAS],
            );
            assert_error(
                Rocfft.locate(),
                UnsupportedVersion,
                &["built for libamdhip64.so.6", HIP],
            );
            assert_eq!(mapped("amdhip"), [on_machine("usr/lib").join(HIP)]);
        },
    );
}

#[test]
fn some_libraries_have_two_names_and_need_no_hip() {
    for (library, soname) in [
        (Amdsmi, "libamd_smi.so.26"),
        (Amdsmi, "libamd_smi.so.27"),
        (Amdsmi, "libamd_smi.so.28"),
        (Roctx, "libroctx64.so.4"),
        (Roctx, "librocprofiler-sdk-roctx.so.1"),
    ] {
        scenario(
            |m| m.library("usr/lib", soname),
            || assert_eq!(library.locate().unwrap().soname(), soname),
        );
    }
    scenario(
        |m| m.library("usr/lib", "libamd_smi.so.25"),
        || {
            drop(assert_error(
                Amdsmi.locate(),
                UnsupportedVersion,
                &[".so.25", ".so.26", ".so.27"],
            ))
        },
    );
}
