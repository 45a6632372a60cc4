//! Builds `src/kernels` for `load_module`, and `src/library` for linking.

use std::path::PathBuf;

fn main() -> cudaforge::Result<()> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    let build = cudaforge::KernelBuilder::new().include_path("src").args([
        "-O3",
        "--expt-relaxed-constexpr",
        "-Xcompiler",
        "-fPIC",
        "-D",
        "FACTOR=3",
    ]);
    build
        .clone()
        .exclude(&["library/*"])
        .build_ptx()?
        .write(out.join("ptx.rs"))?;
    build
        .source_dir("src/library")
        .build_lib(out.join("libsample.a"))?;
    println!("cargo:rustc-link-search={}", out.display());
    for library in ["sample", "dylib=cudart", "stdc++"] {
        println!("cargo:rustc-link-lib={library}");
    }
    Ok(())
}
