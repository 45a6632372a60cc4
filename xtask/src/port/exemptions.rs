//! The cases that do not apply, and why.

/// When a case does not apply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    /// It cannot be built against the port, and is left out of the program.
    Unbuildable,
    Always,
    /// When the run has this fact: its platform, `runner`, or one that the probe printed.
    Fact(&'static str),
}

use wildmatch::WildMatch;

use When::{Always, Fact, Unbuildable};

const PRIVATE: &str = "it needs cudarc's private fields or methods";
const PTX: &str = "it loads PTX";
const TIMED: &str = "it times a GPU's hardware";
const SINE: &str = "it expects NVIDIA's sinf(1), which is one bit above the correctly rounded one";
const TWO: &str = "it needs two GPUs";
const PACKED_MOVE: &str = "the emulator moves the wrong half of a pair [mix_two_pairs]";
const LIBRARY: &str = "it calls a library from cudaforge, which runs on ROCm alone";
const SLOW: &str = "its kernel loops 10^9 times, which no emulator finishes";

/// A case's name, or a pattern of some with `*`, when they do not apply, and why.
#[rustfmt::skip]
const EXEMPTIONS: &[(&str, When, &str)] = &[
    ("example_08_cupti", Unbuildable, "its module is not offered"),
    ("example_cufile_copy", Unbuildable, "its module is not offered"),
    ("driver_launch::tests::test_launch_with_views", Unbuildable, PRIVATE),
    ("nvrtc::tests::test_compile_options_build_*", Unbuildable, PRIVATE),
    ("driver_core::tests::test_post_alloc_arc_counts", Always, "it counts the references in cudarc's private fields"),
    ("example_03_launch_kernel::run", Always, PTX),
    ("example_04_streams::run", Always, PTX),
    ("example_10_function_attributes::run", Always, PTX),

    ("example_13_copy_multi_gpu::run", Fact("one-gpu"), TWO),
    ("driver_launch::tests::test_peer_memcpy_*", Fact("one-gpu"), TWO),
    ("cublaslt::*", Fact("no-hipblaslt-kernels"), "this hipBLASLt has no kernels for the GPU"),

    ("driver_launch::tests::test_large_launches", Fact("cpu"), SINE),
    ("driver_launch::tests::test_large_launches", Fact("amd"), SINE),
    ("driver_core::tests::test_event_try_is_complete", Fact("host-waits"), "ROC_CPU_WAIT_FOR_SIGNAL makes the host wait for callbacks"),
    ("driver_launch::tests::test_device_side_assert", Fact("runner"), "the emulator has no trap instruction"),
    ("driver_core::tests::test_default_pinned_host_reads_*", Fact("simulated"), TIMED),
    ("driver_core::tests::test_pinned_copy_is_faster", Fact("simulated"), TIMED),
    ("driver_launch::tests::test_par_launch", Fact("simulated"), TIMED),
    ("driver_launch::tests::test_multi_stream_concurrent_reads", Fact("simulated"), TIMED),
    ("driver_launch::tests::test_multi_stream_writes_block", Fact("runner"), SLOW),
    ("driver_launch::tests::test_peer_memcpy_*", Fact("runner"), SLOW),

    // candle's.
    ("quantized_tests::qmm_*", Fact("not-amd"), LIBRARY),
    ("quantized_tests::quantized_matmul_*", Fact("not-amd"), LIBRARY),
    ("tensor_tests::randn_gpu", Fact("runner"), "rocRAND starts 2^18 threads for each of its 204 small fills, which takes an emulator over a quarter of an hour"),
    ("tensor_tests::unary_op_gpu", Fact("runner"), "the emulator misreads f16 constants [f16_constant]"),
    ("grad_tests::unary_grad_gpu", Fact("runner"), PACKED_MOVE),
    ("quantized_tests::qmm_b_cuda", Fact("runner"), PACKED_MOVE),
    ("quantized_tests::quantized_matmul_q4_1_cuda", Fact("runner"), PACKED_MOVE),
    ("quantized_tests::quantized_matmul_q5_1_cuda", Fact("runner"), PACKED_MOVE),

    // kornia's.
    ("kornia_imgproc::cuda::sift::plan::tests::budget_caps_*", Always, "its image is not in the published crate"),
    ("kornia_imgproc::cuda::sift::plan::*", Fact("simulated"), "the whole of SIFT takes minutes"),
    ("*probe*", Fact("simulated"), TIMED),
];

/// Why the case `name` does not apply, if one of the conditions that `hold` says so.
pub(super) fn reason(name: &str, holds: impl Fn(When) -> bool) -> Option<&'static str> {
    let matches = |pattern| WildMatch::new(pattern).matches(name);
    let mut rows = EXEMPTIONS.iter();
    Some(
        rows.find(|(pattern, when, _)| matches(pattern) && holds(*when))?
            .2,
    )
}
