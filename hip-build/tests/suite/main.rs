//! Builds with the real hipcc, which `cargo test -- --include-ignored` runs, and refusals.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use hip::kernel::CodeObject;
use hip_build::{Build, DEFAULT_TARGETS, ErrorKind};
use tempfile::TempDir;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SOURCE: &str = r#"#include <hip/hip_runtime.h>
    extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }"#;

/// A folder, whose name a shell would trip over, with `source` in `twice.hip`.
fn project(source: &str) -> Outcome<(TempDir, PathBuf, Build)> {
    let folder = TempDir::with_prefix("a b$c;\"d`#")?;
    let file = folder.path().join("twice.hip");
    fs::write(&file, source)?;
    let build = Build::new().out_dir(folder.path().join("out"));
    Ok((folder, file, build))
}

#[track_caller]
fn assert_fails(result: hip_build::Result<PathBuf>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(cause), "{error}");
}

#[test]
fn bad_input_is_named() -> Outcome {
    let (folder, file, build) = project(SOURCE)?;
    let absent = folder.path().join("absent");
    assert_fails(build.compile(&absent), ErrorKind::Io, "absent");
    let no_compiler = build.clone().compiler(absent).compile(&file);
    assert_fails(no_compiler, ErrorKind::LibraryNotFound, "absent");
    for targets in [&[][..], &["sm_90"], &["gfx942 -O0"]] {
        let refused = build.clone().targets(targets.to_vec()).compile(&file);
        assert_fails(refused, ErrorKind::InvalidArgument, "list of targets");
    }
    assert!(!folder.path().join("out").exists());
    Ok(())
}

#[test]
#[ignore = "needs hipcc"]
fn builds_for_the_default_targets() -> Outcome {
    let (_folder, file, build) = project(SOURCE)?;
    let output = build.compile(file)?;
    assert!(output.ends_with("out/twice.co"));
    let code = CodeObject::from_file(output)?;
    let (mut targets, mut expected) = (Vec::from_iter(code.targets()), DEFAULT_TARGETS.to_vec());
    targets.sort_unstable();
    expected.sort_unstable();
    assert_eq!(targets, expected);
    assert!(code.kernels().eq(["twice"]));
    Ok(())
}

#[test]
#[ignore = "needs hipcc"]
fn a_compressed_bundle_is_read() -> Outcome {
    let (_folder, file, build) = project(SOURCE)?;
    let build = build.targets(["gfx90a:xnack-"]).flag("--offload-compress");
    let bytes = fs::read(build.compile(file)?)?;
    assert!(bytes.starts_with(b"CCOB"));
    assert!(CodeObject::from_bytes(&bytes[..bytes.len() - 9]).is_err());
    assert!(
        CodeObject::from_bytes(bytes)?
            .targets()
            .eq(["gfx90a:xnack-"])
    );
    Ok(())
}

/// Since LLVM's change of June 2026, a code object spells its target in another way.
#[test]
#[ignore = "needs the newest clang, which `cargo xtask rocm` has"]
fn the_newest_clangs_code_is_read() -> Outcome {
    let source = r#"extern "C" __attribute__((global)) void twice(float *x) { *x *= 2; }"#;
    let (_folder, file, build) = project(source)?;
    let build = build
        .compiler("newest-clang++")
        .flag("-nogpulib")
        .flag("-nogpuinc");
    let targets = ["gfx11-generic", "gfx1201", "gfx942:xnack-"];
    for (option, targets, start) in [
        ("--no-offload-compress", &targets[..], &b"__CLANG"[..]),
        ("--offload-compress", &targets, b"CCOB"),
        ("--no-gpu-bundle-output", &targets[2..], b"\x7fELF"),
    ] {
        let build = build.clone().targets(targets.to_vec()).flag(option);
        let bytes = fs::read(build.compile(&file)?)?;
        assert!(bytes.starts_with(start), "{option}");
        let code = CodeObject::from_bytes(bytes)?;
        let mut found = Vec::from_iter(code.targets());
        found.sort_unstable();
        assert_eq!(found, targets);
        assert!(code.kernels().eq(["twice"]));
        let has = |text: &[u8]| code.as_bytes().windows(text.len()).any(|it| it == text);
        assert!(
            has(b"-amd-amdhsa-unknown-gfx942"),
            "the compiler is not that new"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs hipcc"]
fn a_failure_keeps_the_earlier_output() -> Outcome {
    let (folder, file, build) = project("#error it is broken")?;
    let out = folder.path().join("out");
    fs::create_dir(&out)?;
    fs::write(out.join("twice.co"), "earlier")?;
    let failed = build.targets(["gfx942"]).compile(file);
    assert_fails(failed, ErrorKind::Compile, "it is broken");
    assert_eq!(fs::read_to_string(out.join("twice.co"))?, "earlier");
    assert_eq!(fs::read_dir(out)?.count(), 1);
    Ok(())
}

/// It runs itself again as the build script, to read what that prints.
#[test]
#[ignore = "needs hipcc"]
fn talks_to_cargo() -> Outcome {
    const SCRIPT: &str = "ROCM_RS_TEST_BUILD_SCRIPT";
    if env::var_os(SCRIPT).is_some() {
        let build = Build::new().include("headers").define("TEXT", "\"$a `b`\"");
        return Ok(build.compile("twice.hip").map(drop)?);
    }
    let (folder, _, _) = project(&format!("#include <check.h>\n{SOURCE}"))?;
    let folder = folder.path().canonicalize()?;
    let header = folder.join("headers/check.h");
    fs::create_dir(folder.join("headers"))?;
    fs::write(
        &header,
        "#warning take care\nstatic_assert(sizeof TEXT == 7);",
    )?;
    let script = Command::new(env::current_exe()?)
        .args(["--ignored", "--nocapture", "--exact", "talks_to_cargo"])
        .envs([
            (SCRIPT, "1"),
            ("OUT_DIR", "."),
            ("ROCM_RS_TARGETS", "gfx1201"),
        ])
        .current_dir(&folder)
        .output()?;
    assert!(script.status.success(), "{script:?}");
    let said = String::from_utf8(script.stdout)?;
    assert!(said.contains(&format!("cargo:rerun-if-changed={}\n", header.display())));
    assert!(said.contains("cargo:rerun-if-env-changed=ROCM_RS_TARGETS\n"));
    let mut warnings = said.lines().filter(|l| l.starts_with("cargo:warning="));
    assert!(warnings.any(|line| line.contains("take care")));
    let code = CodeObject::from_file(folder.join("twice.co"))?;
    assert!(code.targets().eq(["gfx1201"]));
    Ok(())
}
