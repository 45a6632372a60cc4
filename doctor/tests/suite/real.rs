//! On the platform that the tests run on.

use std::path::Path;

use rocm::hip::{Device, Platform};
use rocm_core::Library;
use testkit::{Outcome, Test, skip, tests};

use crate::run::Doctor;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        the_gpus_are_hips_and_work,
        isolated(no_gpu_is_the_one_error),
        debians_kernels_are_told
    ]
}

/// Enough for an emulator.
const LONG_TIMEOUT: [&str; 2] = ["--timeout", "180"];

fn the_gpus_are_hips_and_work() -> Outcome {
    let report =
        Doctor::here().json(&[&LONG_TIMEOUT[..], &["--self-test", "--device", "0"]].concat());
    assert_eq!(
        report.0["gpus"][0]["target"],
        *Device::new(0)?.properties().target
    );
    // Debian's RCCL has kernels for gfx950, and refuses to start on it.
    let errors = report.problems("error");
    assert!(
        errors
            .iter()
            .all(|it| it.contains("HIP_HOST_UNCACHED_MEMORY")),
        "{errors:#?}"
    );
    assert_eq!(report.0["self_tests"][0]["outcome"], "passed");
    Ok(())
}

fn no_gpu_is_the_one_error() -> Outcome {
    if Library::Hip.locate().is_err() || Path::new("/dev/kfd").exists() || testkit::under_runner() {
        return skip("this machine has no ROCm, or has AMD's driver");
    }
    let report = Doctor::on("amd").json(&["--self-test", "--bench"]);
    assert_eq!(report.problems("error").len(), 1);
    report.assert_problem("error", &["/dev/kfd"]);
    for (entry, library) in report.list("libraries").iter().zip(Library::ALL) {
        let path = library
            .locate()
            .ok()
            .map(|it| it.path().canonicalize())
            .transpose()?;
        assert_eq!(entry["path"].as_str().map(Path::new), path.as_deref());
        assert_eq!(entry["state"] == "found", path.is_some(), "{entry}");
    }
    assert!(
        report.library("hip")["version"]
            .as_str()
            .is_some_and(|it| it.starts_with("7."))
    );
    for library in
        ["rocblas", "rocrand", "rocsparse", "rocsolver", "rccl"].map(|it| report.library(it))
    {
        assert!(
            library["state"] != "found" || library["targets"].to_string().contains("gfx942"),
            "{library}"
        );
    }
    Ok(())
}

fn debians_kernels_are_told() -> Outcome {
    let is_debians = rocm::platform::current()?.platform() == Platform::Amd
        && Library::Hip
            .locate()?
            .path()
            .starts_with("/usr/lib/x86_64-linux-gnu")
        && rocm::hip::runtime_version()? == (7, 2, 53211);
    let lacking = match &*Device::new(0)?.properties().arch {
        "gfx942" if is_debians => &["hipblaslt"][..],
        "gfx950" if is_debians => &["rocblas", "hipblaslt", "rocrand", "rocsparse", "rocsolver"],
        "gfx1201" if is_debians => &[],
        _ => return skip("this is not Debian's ROCm 7.2.4 on gfx942, gfx950 or gfx1201"),
    };
    let report = Doctor::here().json(&LONG_TIMEOUT);
    for library in [
        "rocblas",
        "hipblaslt",
        "rocrand",
        "rocsparse",
        "rocsolver",
        "rccl",
    ] {
        let expected = if lacking.contains(&library) {
            "no"
        } else {
            "yes"
        };
        assert_eq!(report.kernels(library)[0], expected, "{library}");
    }
    for library in ["hiprtc", "rocfft", "miopen"] {
        assert_eq!(report.kernels(library)[0], "compiled", "{library}");
    }
    let warnings = report.problems("warning");
    assert_eq!(
        warnings
            .iter()
            .filter(|it| it.contains("has no kernels"))
            .count(),
        lacking.len()
    );
    assert!(report.is_usable());
    Ok(())
}
