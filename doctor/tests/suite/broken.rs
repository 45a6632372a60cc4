//! With no ROCm, and with made-up installs that misbehave.

use std::fs;
use std::process::Command;

use rocm_core::Library;
use testkit::{Failure, Outcome, Test, skip, tests};

use crate::run::{Doctor, Report};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        isolated(no_rocm_is_one_error),
        isolated(an_old_hip_is_named),
        isolated(a_damaged_file_is_not_called_missing),
        isolated(a_library_that_aborts_as_it_loads),
        isolated(a_library_that_exits_quietly),
        isolated(a_driver_that_hangs),
        isolated(a_library_that_floods_its_output),
    ]
}

fn no_rocm_is_one_error() -> Outcome {
    if Library::ALL.iter().any(|library| library.locate().is_ok()) {
        return skip("this machine has ROCm");
    }
    let report = Doctor::on("amd").json(&["--self-test", "--bench"]);
    assert_eq!(report.problems("error").len(), 1);
    report.assert_problem(
        "error",
        &[
            "HIP was not found",
            "/opt/rocm",
            "`amdrocm-runtime`",
            "`rocm[libraries]`",
            "`libamdhip64-7`",
        ],
    );
    for (library, state) in [
        ("hip", "missing"),
        ("amdsmi", "missing"),
        ("rocblas", "needs_hip"),
    ] {
        assert_eq!(report.library(library)["state"], state);
    }
    assert!(report.list("gpus").is_empty() && report.0["driver"]["kernel"].is_string());
    assert!(
        Doctor::on("amd")
            .text(&[])
            .ends_with("ROCm is not usable.\n")
    );
    Ok(())
}

/// The report on an install of these files. Each is built from C, or is empty if it has none.
fn examine(files: &[(&str, &str)]) -> Result<Report, Failure> {
    examine_within("60", files)
}

fn examine_within(seconds: &str, files: &[(&str, &str)]) -> Result<Report, Failure> {
    let root = tempfile::tempdir()?;
    let (lib, source) = (root.path().join("lib"), root.path().join("source.c"));
    fs::create_dir(&lib)?;
    for (name, code) in files {
        fs::write(lib.join(name), "")?;
        if !code.is_empty() {
            fs::write(
                &source,
                format!("#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n{code}"),
            )?;
            let mut cc = Command::new("cc");
            cc.args(["-shared", "-fPIC", &format!("-Wl,-soname,{name}"), "-o"]);
            assert!(cc.arg(lib.join(name)).arg(&source).status()?.success());
        }
    }
    let mut doctor = Doctor::on("amd").env("ROCM_PATH", root.path());
    // A core file goes away with the folder.
    doctor.0.current_dir(&root);
    Ok(doctor.json(&["--timeout", seconds]))
}

const HIP: &str = "libamdhip64.so.7";

/// A HIP 7.1 whose `hipGetDeviceCount` has this body.
fn hip(count: &str) -> String {
    format!(
        "int hipPeekAtLastError(void) {{ return 0; }}
         int hipRuntimeGetVersion(int *out) {{ *out = 70100002; return 0; }}
         int hipGetDeviceCount(int *out) {{ {count} }}"
    )
}

fn on_load(body: &str) -> String {
    format!("__attribute__((constructor)) void start(void) {{ {body} }}")
}

fn an_old_hip_is_named() -> Outcome {
    let report = examine(&[("libamdhip64.so.6", "int nothing;")])?;
    report.assert_problem("error", &["ROCM_PATH", "libamdhip64.so.6"]);
    assert_eq!(report.library("hip")["state"], "broken");
    Ok(())
}

fn a_damaged_file_is_not_called_missing() -> Outcome {
    let report = examine(&[(HIP, &hip("return 100;")), ("librocfft.so.0", "")])?;
    assert_eq!(report.library("hip")["version"], "7.1.2");
    assert_eq!(report.library("rocfft")["state"], "broken");
    assert_eq!(report.library("rocblas")["state"], "missing");
    report.assert_problem(
        "warning",
        &[
            "librocfft.so.0",
            "reinstall your distribution's package of rocFFT",
        ],
    );
    report.assert_problem("warning", &["rocBLAS was not found", "package of rocBLAS"]);
    Ok(())
}

fn a_library_that_aborts_as_it_loads() -> Outcome {
    let report = examine(&[(
        HIP,
        &on_load(r#"fputs("LLVM ERROR: twice", stderr); abort();"#),
    )])?;
    report.assert_problem(
        "error",
        &["loading HIP", "SIGABRT", "LLVM ERROR: twice", "reinstall"],
    );
    Ok(())
}

fn a_library_that_exits_quietly() -> Outcome {
    let report = examine(&[(HIP, &hip("exit(0);"))])?;
    report.assert_problem("error", &["listing the GPUs", "ended early"]);
    Ok(())
}

fn a_driver_that_hangs() -> Outcome {
    let report = examine_within("4", &[(HIP, &hip("for (;;) pause();"))])?;
    report.assert_problem("error", &["listing the GPUs", "within 4s", "dmesg"]);
    assert_eq!(report.library("hip")["state"], "found");
    Ok(())
}

fn a_library_that_floods_its_output() -> Outcome {
    let flood = r#"static char junk[6 << 20] = {0}; junk[1] = -1;
                   fwrite(junk, 1, sizeof junk, stdout); fwrite(junk, 1, 1 << 20, stderr);"#;
    let rccl = on_load(flood) + "int ncclGetVersion(int *out) { *out = 22707; return 0; }";
    let report = examine(&[(HIP, &hip("return 100;")), ("librccl.so.1", &rccl)])?;
    assert_eq!(report.library("rccl")["version"], "2.27.7");
    Ok(())
}
