//! An install without kernels for the GPU gives an error, where rocBLAS would end the process.

use std::fs;

use hip::{ErrorKind, Matrix};
use rocblas::{check_kernels, installed_architectures};
use rocm_cpu::Pose;
use testkit::{Outcome, Test, assert_error, skip, tests};

use crate::start;

const VARIABLE: &str = "ROCBLAS_TENSILE_LIBPATH";

pub(crate) fn tests() -> Vec<Test> {
    tests![
        cpu_only(each_layout_of_files_is_read),
        cpu_only(an_unknown_architecture_is_let_through).env(VARIABLE, "/no/such/folder"),
        cpu_only(a_relatives_kernels_may_serve),
        the_install_decides,
    ]
}

fn square(blas: &rocblas::Blas) -> hip::Result<Vec<f32>> {
    let a = Matrix::from_slice(blas.stream(), [1, 1], &[3.0f32])?;
    let mut c = Matrix::from_slice(blas.stream(), [1, 1], &[0.0f32])?;
    blas.gemm(1.0, &a, &a, 0.0, &mut c)?;
    blas.stream().download(&c)
}

fn each_layout_of_files_is_read() -> Outcome {
    let folder = tempfile::tempdir()?;
    // SAFETY: the test has its process to itself, and has started no thread.
    unsafe { std::env::set_var(VARIABLE, folder.path()) };
    rocm_cpu::pose(&[Pose::gfx950()]);
    for (names, installed) in [
        (
            "TensileLibrary_lazy_gfx942.dat TensileLibrary_lazy_gfx90a.dat",
            Some("gfx90a, gfx942"),
        ),
        (
            "TensileLibrary_lazy_gfx1201.dat.zlib Kernels.so-000-gfx950.hsaco",
            Some("for gfx1201"),
        ),
        ("gfx942/", Some("for gfx942")),
        ("", Some("no kernel files")),
        (
            "TensileLibrary_Type_SS_fallback.dat",
            Some("no kernel files"),
        ),
        (
            "TensileLibrary_lazy_gfx942.dat TensileLibrary_lazy_gfx950.dat.zlib",
            None,
        ),
        ("TensileLibrary_gfx950-xnack-.dat", None),
        ("gfx942/ gfx950/", None),
        ("gfx942/ TensileLibrary.dat", None),
        ("gfx942/ gfx9-4-generic/", None),
        ("kernels.pack", None),
    ] {
        fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder))?;
        for name in names.split_whitespace() {
            let path = folder.path().join(name);
            if name.ends_with('/') {
                fs::create_dir(&path).and_then(|()| fs::write(path.join("index.dat"), ""))
            } else {
                fs::write(path, "")
            }?;
        }
        let (before, result) = (rocm_cpu::calls("rocblas_sgemm"), square(&start()?.1));
        let Some(installed) = installed else {
            assert_eq!(result?, [9.0]);
            continue;
        };
        assert_error(
            result,
            ErrorKind::MissingKernels,
            &["(gfx950)", installed, VARIABLE],
        );
        assert_eq!(rocm_cpu::calls("rocblas_sgemm"), before);
    }
    Ok(())
}

fn an_unknown_architecture_is_let_through() -> Outcome {
    rocm_cpu::pose(&[Pose::new("future1"), Pose::gfx950()]);
    check_kernels(&hip::Device::new(0)?)?;
    assert_error(
        check_kernels(&hip::Device::new(1)?),
        ErrorKind::MissingKernels,
        &["/no/such/folder"],
    );
    Ok(())
}

/// As Gentoo and NixOS patch rocBLAS to do, and as a revision of a GPU does anyway.
fn a_relatives_kernels_may_serve() -> Outcome {
    let folder = tempfile::tempdir()?;
    // SAFETY: the test has its process to itself, and has started no thread.
    unsafe { std::env::set_var(VARIABLE, folder.path()) };
    for arch in ["gfx1030", "gfx1250"] {
        fs::write(
            folder
                .path()
                .join(format!("TensileLibrary_lazy_{arch}.dat")),
            "",
        )?;
    }
    rocm_cpu::pose(&["gfx1031", "gfx1250-strict", "gfx1100"].map(Pose::new));
    let checked = hip::Device::all()?
        .into_iter()
        .map(|it| check_kernels(&it).is_ok());
    assert!(checked.eq([true, true, false]));
    Ok(())
}

fn the_install_decides() -> Outcome {
    let (stream, blas) = start()?;
    let arch = &stream.device().properties().arch;
    let (Some(installed), Err(_)) = (installed_architectures()?, check_kernels(&stream.device()))
    else {
        return skip(format_args!(
            "nothing says that kernels for {arch} are missing"
        ));
    };
    assert!(!installed.contains(arch));
    let installed = installed.join(", ");
    assert_error(
        square(&blas),
        ErrorKind::MissingKernels,
        &[arch, &installed],
    );
    Ok(())
}
