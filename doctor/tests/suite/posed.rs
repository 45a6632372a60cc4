//! On poses of the CPU device.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;

use serde_json::json;
use testkit::{Outcome, Test, tests};

use crate::run::Doctor;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        each_gpu_is_described,
        a_healthy_machine_passes_every_test,
        the_text_says_the_same,
        no_gpu_is_not_usable,
        one_gpu_can_be_chosen,
        missing_kernels_are_found_and_skipped,
        a_failing_test_is_an_error,
        a_crashing_test_costs_no_other,
        a_hanging_test_is_stopped,
        a_failing_reading_costs_no_other,
        an_unknown_amd_smi_is_a_warning,
        rccls_scratch_setting_is_explained,
        variables_are_listed,
        rates_are_measured,
        bad_usage_is_told_apart,
        a_closed_output_is_no_crash,
    ]
}

fn each_gpu_is_described() -> Outcome {
    let report = Doctor::posing_as("gfx942,gfx950,gfx1201,gfx1030").json(&[]);
    let facts = report.list("gpus").iter().map(|gpu| {
        json!([
            gpu["target"],
            gpu["wave_size"],
            gpu["fp8"],
            gpu["mx"],
            gpu["readings"]["power_watts"]
        ])
    });
    let expected = [
        json!(["gfx942:sramecc+:xnack-", 64, "fnuz", false, 550.0]),
        json!(["gfx950:sramecc+:xnack-", 64, "ocp", true, 550.0]),
        json!(["gfx1201", 32, "ocp", false, 210.0]),
        json!(["gfx1030", 32, null, false, 210.0]),
    ];
    assert_eq!(Vec::from_iter(facts), expected);
    assert_eq!(report.kernels("rocrand"), ["yes"; 4]);
    assert_eq!(report.library("amdsmi")["version"], "27.1.0");
    report.assert_problem("warning", &["GPU 1 has counted 1 uncorrectable"]);
    assert!(report.is_usable() && report.list("self_tests").is_empty());
    Ok(())
}

fn a_healthy_machine_passes_every_test() -> Outcome {
    let report = Doctor::posing_as("gfx1201").json(&["--self-test"]);
    assert_eq!(report.not_passed(), [""; 0]);
    assert_eq!(
        report.list("self_tests").len(),
        rocm_core::Library::ALL.len()
    );
    assert!(report.is_usable());
    Ok(())
}

fn the_text_says_the_same() -> Outcome {
    let text = Doctor::posing_as("gfx942")
        .env("HIP_NOTE", "a\n\x1b[2Jb")
        .text(&[]);
    for words in [
        "(gfx942:sramecc+:xnack-) at 0000:01:00.0",
        "4.0 GiB, waves of 64, FNUZ FP8",
        "87% busy, 1900 MHz, 41 °C, 550 W",
        "kernels for GPU 0: yes",
        "HIP_NOTE=a\u{fffd}\u{fffd}[2Jb",
        "    fix: reset it",
        "The cpu platform is usable, with",
    ] {
        assert!(text.contains(words), "{words:?} is missing from:\n{text}");
    }
    Ok(())
}

fn no_gpu_is_not_usable() -> Outcome {
    let report = Doctor::posing_as("").json(&["--self-test", "--bench"]);
    report.assert_problem("error", &["no GPU", "at least one device"]);
    assert_eq!(report.library("rocfft")["state"], "found");
    Ok(())
}

fn one_gpu_can_be_chosen() -> Outcome {
    let report = Doctor::posing_as("gfx942,gfx1201").json(&["--device", "1"]);
    assert_eq!(report.list("gpus").len(), 1);
    assert_eq!(report.0["gpus"][0]["arch"], "gfx1201");
    assert_eq!(report.library("rccl")["kernels"][0]["gpu"], 1);
    let report = Doctor::posing_as("gfx942").json(&["--device", "7"]);
    report.assert_problem("error", &["there is no device 7", "--device"]);
    Ok(())
}

fn missing_kernels_are_found_and_skipped() -> Outcome {
    let folder = tempfile::tempdir()?;
    File::create(folder.path().join("TensileLibrary_lazy_gfx942.dat"))?;
    let doctor = || {
        let variables = ["ROCBLAS_TENSILE_LIBPATH", "HIPBLASLT_TENSILE_LIBPATH"];
        let set = |doctor: Doctor, name| doctor.env(name, folder.path());
        variables
            .into_iter()
            .fold(Doctor::posing_as("gfx942,gfx950"), set)
    };
    let report = doctor().json(&[]);
    for library in ["rocblas", "hipblaslt", "rocsolver"] {
        assert_eq!(report.kernels(library), ["yes", "no"], "{library}");
    }
    report.assert_problem(
        "warning",
        &["rocBLAS has no kernels", "gfx950", "unset ROCBLAS_TENSILE"],
    );

    let report = doctor().json(&["--device", "1", "--self-test"]);
    assert_eq!(
        report.not_passed(),
        ["rocblas skipped", "hipblaslt skipped", "rocsolver skipped"]
    );
    assert!(report.is_usable());
    Ok(())
}

fn a_failing_test_is_an_error() -> Outcome {
    let doctor = Doctor::posing_as("gfx1201").env("ROCM_RS_CPU_FAIL", "rocfft_execute:0:1");
    let report = doctor.json(&["--self-test"]);
    assert_eq!(report.not_passed(), ["rocfft failed"]);
    report.assert_problem(
        "error",
        &["testing rocFFT on GPU 0", "rocfft_execute", "reinstall"],
    );
    Ok(())
}

/// The doctor on a CPU device whose C++ compiler, which the tests of hiprtc and rocSOLVER run,
/// is `script`.
fn with_compiler(script: &str, arguments: &[&str]) -> Result<crate::run::Report, testkit::Failure> {
    let folder = tempfile::tempdir()?;

    fs::write(folder.path().join("compiler"), script)?;
    let doctor = Doctor::posing_as("gfx1201")
        .env("CXX", format!("sh {}/compiler", folder.path().display()))
        .env("TMPDIR", folder.path());
    Ok(doctor.json(arguments))
}

fn a_crashing_test_costs_no_other() -> Outcome {
    let report = with_compiler("kill -KILL $PPID", &["--self-test"])?;
    assert_eq!(report.not_passed(), ["hiprtc crashed", "rocsolver crashed"]);
    report.assert_problem("error", &["testing hiprtc", "SIGKILL"]);
    Ok(())
}

fn a_hanging_test_is_stopped() -> Outcome {
    let script = "while kill -0 $PPID; do sleep 0.2; done";
    let report = with_compiler(script, &["--self-test", "--timeout", "4"])?;
    assert_eq!(
        report.not_passed(),
        ["hiprtc timed_out", "rocsolver timed_out"]
    );
    report.assert_problem("error", &["testing hiprtc", "within 4s", "--timeout"]);
    Ok(())
}

fn a_failing_reading_costs_no_other() -> Outcome {
    let doctor = Doctor::posing_as("gfx1201").env("ROCM_RS_CPU_FAIL", "amdsmi_get_power_info:0:10");
    let report = doctor.json(&[]);
    let readings = &report.0["gpus"][0]["readings"];
    assert_eq!(
        json!([readings["power_watts"], readings["busy_percent"]]),
        json!([null, 87])
    );
    report.assert_problem("warning", &["reading GPU 0", "NO_PERM", "render"]);
    assert!(report.is_usable());
    Ok(())
}

fn an_unknown_amd_smi_is_a_warning() -> Outcome {
    let report = Doctor::posing_as("gfx1201")
        .env("ROCM_RS_CPU_AMDSMI", "28.0")
        .json(&[]);
    report.assert_problem("warning", &["AMD SMI 28.0", "upgrade"]);
    let readings = &report.0["gpus"][0]["readings"];
    assert!(report.is_usable() && readings["clock_megahertz"].is_null());
    assert!(readings["vram_total_bytes"].is_u64() && readings["busy_percent"].is_u64());
    Ok(())
}

fn rccls_scratch_setting_is_explained() -> Outcome {
    let refusing = || Doctor::posing_as("gfx942").env("ROCM_RS_CPU_FAIL", "ncclGetUniqueId:0:2");
    let report = refusing().env("HSA_NO_SCRATCH_RECLAIM", "0").json(&[]);
    report.assert_problem(
        "warning",
        &["starting RCCL", "firmware", "HSA_NO_SCRATCH_RECLAIM=1"],
    );
    assert!(report.is_usable());
    let report = refusing().env("HSA_NO_SCRATCH_RECLAIM", "1").json(&[]);
    report.assert_problem("warning", &["starting RCCL", "NCCL_DEBUG"]);
    assert!(!report.problems("warning").concat().contains("firmware"));
    Ok(())
}

fn variables_are_listed() -> Outcome {
    let report = Doctor::posing_as("gfx1201")
        .env("HSA_OVERRIDE_GFX_VERSION", "11.0.0")
        .env("HIP_LAUNCH_BLOCKING", "0")
        .env("ROCM_PATH", OsStr::from_bytes(b"/no/such/\xFF"))
        .env("GPU_CLOUD_TOKEN", "made-up")
        .env("UNRELATED", "made-up")
        .json(&[]);
    report.assert_problem("warning", &["HSA_OVERRIDE_GFX_VERSION=11.0.0", "unset"]);
    report.assert_problem("warning", &["ROCM_PATH=/no/such/", "no folder"]);
    assert!(
        !report
            .problems("warning")
            .concat()
            .contains("HIP_LAUNCH_BLOCKING")
    );
    assert_eq!(report.variable("HIP_LAUNCH_BLOCKING")["value"], "0");
    assert!(report.variable("GPU_CLOUD_TOKEN")["value"].is_null());
    assert!(!report.0.to_string().contains("made-up"));
    Ok(())
}

fn rates_are_measured() -> Outcome {
    let report = Doctor::posing_as("gfx1201").json(&["--bench"]);
    let results = report.list("benchmarks");
    let units = Vec::from_iter(results.iter().map(|it| &it["unit"]));
    assert_eq!(
        units,
        ["GB/s", "GB/s", "GB/s", "TFLOP/s", "TFLOP/s"],
        "{:#}",
        report.0["problems"]
    );
    assert!(results.iter().all(|it| it["rate"].as_f64() > Some(0.0)));
    Ok(())
}

fn bad_usage_is_told_apart() -> Outcome {
    for arguments in [
        &["--jason"][..],
        &["--timeout", "0"],
        &["--device", "x"],
        &["--answer", "{"],
    ] {
        let output = Doctor::on("cpu").output(arguments);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr)?.contains(arguments[0]));
    }
    Doctor::on("tpu")
        .json(&["--self-test"])
        .assert_problem("error", &["tpu", "amd, cpu and nvidia"]);
    Ok(())
}

fn a_closed_output_is_no_crash() -> Outcome {
    let (_, closed) = std::io::pipe()?;
    assert_eq!(
        Doctor::posing_as("gfx1201")
            .0
            .stdout(closed)
            .status()?
            .code(),
        Some(0)
    );
    let mut doctor = Doctor::posing_as("gfx1201");
    doctor
        .0
        .stdout(File::options().write(true).open("/dev/full")?);
    assert_eq!(doctor.output(&[]).status.code(), Some(2));
    Ok(())
}
