//! Real ROCm, laid out as AMD's packages, AMD's wheels or PyTorch have it. It needs no GPU:
//!
//! `cargo xtask rocm --layout wheels -- PROGRAM --ignored`

use std::path::{Path, PathBuf};
use std::{env, fs};

use rocm::ErrorKind;
use rocm::hip::Library;
use rocm::hip::kernel::Compiler;

/// The folder above HIP's, and whether it is PyTorch's.
fn prefix() -> (PathBuf, bool) {
    let hip = Library::Hip.locate().unwrap();
    let prefix = hip.path().ancestors().nth(2).unwrap();
    (prefix.to_owned(), prefix.ends_with("torch"))
}

#[test]
#[ignore = "needs a layout"]
fn every_library_is_found_outside_the_system() {
    assert!(!Path::new("/usr/include/hip/hip_runtime.h").exists());
    for library in Library::ALL {
        let location = library.locate().unwrap();
        assert!(location.path().starts_with("/opt"), "{location:?}");
    }
    assert_eq!(rocm::rocblas::version().unwrap().0, 5);
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let mut runtimes = Vec::from_iter(maps.split_whitespace().filter(|it| it.contains("amdhip")));
    runtimes.dedup();
    assert_eq!(runtimes.len(), 1, "{runtimes:?}");
}

#[test]
#[ignore = "needs a layout"]
fn kernel_files_are_known_to_be_there_or_not() {
    let installed = rocm::rocblas::installed_architectures().unwrap().unwrap();
    let is_host_only = env::var("LAYOUT").unwrap().ends_with("-host-only");
    assert_eq!(installed.is_empty(), is_host_only);
    assert_eq!(installed.contains(&"gfx942".into()), !is_host_only);
}

#[test]
#[ignore = "needs a layout"]
fn hiprtc_finds_the_headers_and_keeps_its_cache() {
    let cache = PathBuf::from(env::var_os("ROCM_RS_CACHE").unwrap());
    let entries = || cache.read_dir().map_or(0, Iterator::count);
    let compile = |source: &str| Compiler::new().compile_for(source, "gfx942");
    let before = entries();
    let built_in = r#"
        #include <hip/hip_runtime.h>
        #include "hip/hip_fp16.h"
        #include <hip/hip_complex.h>
        #include <hip/hip_cooperative_groups.h>
        extern "C" __global__ void f(__half *x, hipFloatComplex z) {
            x[cooperative_groups::this_thread_block().thread_rank()] = __float2half(hipCabsf(z));
        }"#;
    assert!(compile(built_in).unwrap().kernels().eq(["f"]));
    assert_eq!(entries(), before + 1);

    let installed = compile(
        r#"
        #include <hip/hip_bf16.h>
        extern "C" __global__ void g(__hip_bfloat16 *x) { *x = __float2bfloat16(2); }"#,
    );
    if prefix().1 {
        let error = installed.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        assert!(error.hint().unwrap().contains("PyTorch bundles no headers"));
    } else {
        assert!(installed.unwrap().kernels().eq(["g"]));
        assert_eq!(entries(), before + 2);
    }
}
