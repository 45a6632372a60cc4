//! CUDA's headers, written for AMD's compilers.

use std::sync::LazyLock;

macro_rules! header {
    ($name:literal) => {
        include_str!(concat!("../include/", $name))
    };
}

/// Patterns of names for [`expand`], each with the text of those headers.
type Table = &'static [(&'static str, &'static str)];

const CUDA: Table = &[
    ("cudarc/default_device.h", header!("default_device.h")),
    ("cudarc/float16.h", header!("float16.h")),
    ("cudarc/floats.h", header!("floats.h")),
    ("cudarc/integers.h", header!("integers.h")),
    ("cudarc/memory.h", header!("memory.h")),
    ("cudarc/prelude.h", header!("prelude.h")),
    ("cudarc/rounding.h", header!("rounding.h")),
    ("cudarc/runtime.h", header!("runtime.h")),
    ("cudarc/simd.h", header!("simd.h")),
    ("cudarc/vectors.h", header!("vectors.h")),
    ("cudarc/warp.h", header!("warp.h")),
    ("cuda_fp16.h", header!("fp16.h")),
    ("cuda_bf16.h", header!("bf16.h")),
    ("cuda_fp8.h", header!("fp8.h")),
    ("math_constants.h", header!("constants.h")),
    ("cooperative_groups.h", header!("groups.h")),
    (
        "cooperative_groups/{reduce,scan,memcpy_async}.h",
        "#include \"cooperative_groups.h\"\n",
    ),
    ("cuda.h", "#define CUDA_VERSION 12080\n"),
    (
        "{mma,cuda_pipeline}.h",
        "#error \"this header is for NVIDIA's hardware alone: use cublaslt, or rewrite the kernel\"\n",
    ),
    // What these declare is always there.
    (
        "{cuda_runtime{,_api},device_{functions,launch_parameters},vector_{types,functions}}.h",
        "\n",
    ),
];

const STANDARD: Table = &[
    ("stdint.h", header!("stdint.h")),
    ("cstdint", "#include \"stdint.h\"\n"),
    ("math.h", header!("math.h")),
    ("cmath float.h cfloat", "#include \"math.h\"\n"),
    ("limits", header!("limits.h")),
    ("limits.h climits", "#include \"limits\"\n"),
    ("{assert,stddef,stdio}.h c{assert,stddef,stdio}", "\n"),
];

const CUDA_STANDARD: Table = &[
    (
        "cuda/std/limits",
        "#include <limits>\nnamespace cuda::std { using ::std::numeric_limits; }\n",
    ),
    ("cuda/std/cstdint", header!("cuda_stdint.h")),
];

/// The names of HIP's that the headers define anew.
static REPLACED: LazyLock<Vec<String>> = LazyLock::new(|| expand(include_str!("replaced.txt")));

/// The words that `patterns` stand for, where braces list choices as in a shell.
pub fn expand(patterns: &str) -> Vec<String> {
    let mut pending = Vec::from_iter(patterns.split_whitespace().rev().map(String::from));
    let mut words = Vec::new();
    while let Some(pattern) = pending.pop() {
        let innermost = pattern.split_once('}').and_then(|(start, after)| {
            let (before, choices) = start.rsplit_once('{')?;
            Some(
                choices
                    .rsplit(',')
                    .map(move |it| [before, it, after].concat()),
            )
        });
        match innermost {
            Some(choices) => pending.extend(choices),
            None => words.push(pattern),
        }
    }
    words.sort();
    words.dedup();
    words
}

fn entries(table: Table) -> impl Iterator<Item = (String, &'static str)> {
    let names = |&(names, text): &(&str, &'static str)| {
        expand(names).into_iter().map(move |name| (name, text))
    };
    table.iter().flat_map(names)
}

/// The name and text of each of CUDA's headers.
pub fn of_cuda() -> impl Iterator<Item = (String, &'static str)> {
    static RELEASE: LazyLock<String> =
        LazyLock::new(|| String::from_iter(REPLACED.iter().map(|name| format!("#undef {name}\n"))));
    let release = ("cudarc/release_names.h".to_owned(), RELEASE.as_str());
    entries(CUDA).chain(entries(CUDA_STANDARD)).chain([release])
}

/// The name and text of the standard headers that kernels use, which a run-time compiler lacks.
pub fn standard() -> impl Iterator<Item = (String, &'static str)> {
    entries(STANDARD)
}

/// The options that Clang needs for these headers.
///
/// HIP has many of CUDA's names with another meaning, such as a `float2` that multiplies. Its
/// header comes before any source, so macros on the command line rename them there.
pub fn options() -> impl Iterator<Item = String> {
    let renamed = REPLACED.iter().map(|it| format!("-D{it}=hips_own_{it}"));
    renamed.chain(["-Wno-c++11-narrowing".into()])
}

#[cfg(test)]
mod tests {
    #[test]
    fn braces_nest() {
        let words = super::expand("a{,b}{1,{x,y}2} z");
        assert_eq!(words, ["a1", "ab1", "abx2", "aby2", "ax2", "ay2", "z"]);
    }
}
