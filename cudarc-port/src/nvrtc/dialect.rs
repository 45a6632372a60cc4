//! Giving CUDA C++ to hiprtc.

use hip::kernel::{CodeObject, Compiler};

use super::options::Translated;
use crate::{AMD_CAPABILITY, is_amd};

macro_rules! header {
    ($name:literal) => {
        include_str!(concat!("include/", $name))
    };
}

/// Each header's names, and its text.
const HEADERS: &[(&[&str], &str)] = &[
    (&["cudarc/prelude.h"], header!("prelude.h")),
    (&["cudarc/intrinsics.h"], header!("intrinsics.h")),
    (&["cudarc/warp.h"], header!("warp.h")),
    (&["cudarc/default_device.h"], header!("default_device.h")),
    (&["cuda_fp16.h"], header!("fp16.h")),
    (&["cuda_bf16.h"], header!("bf16.h")),
    (&["cuda_fp8.h"], header!("fp8.h")),
    (&["stdint.h"], header!("stdint.h")),
    (&["math.h"], header!("math.h")),
    (&["cuda/std/limits"], header!("limits.h")),
    (&["cstdint", "cuda/std/cstdint"], "#include \"stdint.h\"\n"),
    (
        &["cmath", "float.h", "cfloat", "math_constants.h"],
        "#include \"math.h\"\n",
    ),
    (
        &["limits", "limits.h", "climits"],
        "#include \"cuda/std/limits\"\n",
    ),
    (
        &["cooperative_groups.h"],
        "#include <hip/hip_cooperative_groups.h>\n",
    ),
    (&["cuda.h"], "#define CUDA_VERSION 12080\n"),
    (
        &["mma.h", "cuda_pipeline.h"],
        "#error \"this header is for NVIDIA's hardware alone: use cublaslt, or rewrite the kernel\"\n",
    ),
    // What these declare is always there.
    (
        &[
            "cuda_runtime.h",
            "cuda_runtime_api.h",
            "device_launch_parameters.h",
            "vector_types.h",
            "assert.h",
            "cassert",
            "stddef.h",
            "cstddef",
            "stdio.h",
            "cstdio",
        ],
        "\n",
    ),
];

/// Compiles `source`, which messages call `name`, for `target`.
pub(super) fn compile(
    source: &str,
    name: &str,
    options: &Translated,
    target: &str,
) -> hip::Result<CodeObject> {
    // hiprtc writes the source to a file of its name.
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "._-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let stem: String = name
        .trim_end_matches(".cu")
        .chars()
        .map(plain)
        .take(200)
        .collect();
    let compiler = Compiler::new().file_name(format!("{stem}.cu"));
    if !is_amd(target) {
        return compiler.options(&options.nvrtc).compile_for(source, target);
    }
    let headers = HEADERS
        .iter()
        .flat_map(|(names, text)| names.iter().map(move |name| (*name, *text)));
    let (major, minor) = AMD_CAPABILITY;
    let source = format!(
        "#define __CUDA_ARCH__ {major}{minor}0\n#include \"cudarc/prelude.h\"\n{}{}#line 1\n{source}\n\
         #ifdef CUDARC_END\nCUDARC_END\n#endif\n",
        options.macros, options.preamble
    );
    headers
        .fold(compiler, |compiler, (name, text)| {
            compiler.header(name, text)
        })
        .option("-Wno-c++11-narrowing")
        .options(&options.clang)
        .compile_for(&source, target)
}
