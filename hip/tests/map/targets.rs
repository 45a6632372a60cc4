//! The generated kernels under AMD's compiler, which needs no GPU.
//!
//! Run this suite on the CPU device with `ROCM_RS_DUMP_KERNELS` naming a folder, and then these
//! tests on `amd` with `ROCM_RS_TEST_KERNELS` naming the same one.

use hip::kernel::Compiler;
use testkit::{Outcome, Test};

pub(crate) fn tests() -> Vec<Test> {
    let test = |target| Test::new(format!("targets::{target}"), move || compile_all(target));
    ["gfx942", "gfx950", "gfx1201"]
        .map(|target| test(target).isolated())
        .into()
}

fn compile_all(target: &str) -> Outcome {
    let Some(folder) = std::env::var_os("ROCM_RS_TEST_KERNELS") else {
        return testkit::skip("ROCM_RS_TEST_KERNELS is not set");
    };
    let files = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    assert!(!files.is_empty(), "no kernels were dumped");
    for path in files.iter().map(|file| file.path()) {
        let compiled = Compiler::new()
            .cache(false)
            .compile_for(&std::fs::read_to_string(&path)?, target);
        compiled.map_err(|error| error.context(path.display()))?;
    }
    Ok(())
}
