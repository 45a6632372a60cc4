//! The generated kernels under AMD's compiler, which needs no GPU.
//!
//! Run tests on the CPU device with `ROCM_RS_DUMP_KERNELS` naming a folder, and then these on `amd`
//! with `ROCM_RS_TEST_KERNELS` naming the same one. `no_spills` is for the kernels of `workloads`.

use hip::kernel::Compiler;
use testkit::{Outcome, Test};

use crate::support::stream;
use crate::workloads::WORKLOADS;

pub(crate) fn tests() -> Vec<Test> {
    let compiles = |target| {
        Test::new(format!("targets::{target}"), move || {
            compile_all(target, false)
        })
    };
    let fits = |target| {
        Test::new(format!("targets::no_spills::{target}"), move || {
            compile_all(target, true)
        })
    };
    let all = [
        ["gfx942", "gfx950", "gfx1201"].map(compiles),
        ["gfx942", "gfx1100", "gfx1201"].map(fits),
    ];
    let workloads = Test::new("workloads::can_be_captured", workloads_can_be_captured);
    all.into_iter()
        .flatten()
        .map(Test::isolated)
        .chain([workloads])
        .collect()
}

/// A capture compiles every kernel and runs none, so the sizes can be the benchmarks' own.
fn workloads_can_be_captured() -> Outcome {
    if std::env::var_os("ROCM_RS_DUMP_KERNELS").is_none() {
        return testkit::skip("ROCM_RS_DUMP_KERNELS is not set");
    }
    let stream = stream()?;
    for workload in WORKLOADS {
        let graph = stream.capture(|| (workload.prepare)(stream.clone(), workload.shape)?())?;
        assert!(graph.node_count()? > 1, "{}", workload.name);
    }
    Ok(())
}

/// The start of the MessagePack value of `key` in a code object's metadata.
fn metadata(code: &[u8], key: &str) -> Option<u8> {
    let mut places = code.windows(key.len() + 1);
    places
        .find(|bytes| bytes.starts_with(key.as_bytes()))?
        .last()
        .copied()
}

fn compile_all(target: &str, must_fit: bool) -> Outcome {
    let Some(folder) = std::env::var_os("ROCM_RS_TEST_KERNELS") else {
        return testkit::skip("ROCM_RS_TEST_KERNELS is not set");
    };
    let files = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    assert!(!files.is_empty(), "no kernels were dumped");
    let mut spilling = Vec::new();
    for path in files.iter().map(|file| file.path()) {
        let compiled = Compiler::new()
            .cache(false)
            .compile_for(&std::fs::read_to_string(&path)?, target);
        let code = compiled.map_err(|error| error.context(path.display()))?;
        if must_fit && metadata(code.as_bytes(), ".private_segment_fixed_size") != Some(0) {
            spilling.push(path);
        }
    }
    assert!(
        spilling.is_empty(),
        "these use scratch memory: {spilling:?}"
    );
    Ok(())
}
