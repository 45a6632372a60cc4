//! MIOpen's defects, and the ways around them. Each was seen in MIOpen 3.5.1 (ROCm 7.2.4), and its
//! detour is taken in every version.
//!
//! Only convolutions reach MIOpen. Its other layers are replaced for these reasons:
//!
//! | layer | defect |
//! | --- | --- |
//! | norms | The variance is `mean(x²) - mean(x)²`, `bf16` is rounded towards zero, and some sizes mix up channels. |
//! | pooling | The maximum loses NaN and −∞, and the kernels compile only if HIP's headers are in the system's folders. |
//! | activations, also in fusion plans | ReLU of −∞ is NaN, and factors are rounded to `f16`. |
//! | softmax | `f16` is added up in `f16`. |
//! | operations on two tensors | Factors are rounded to `f16`. |
//! | reductions | Extremes start from a finite number, and partial sums are stored in `f16`. |
//! | dropout | The kernel compiles only if rocRAND's headers are in the system's folders. |

use hip::interop::Type;
use hip::map::Expr;
use hip::{Error, Result, Stream, TensorViewMut, bf16, f16};

use crate::{Algorithm, Layout, Number, shape, sys};

/// Solvers to try if none that MIOpen lists compiles, as GEMM and then by the definition.
///
/// On gfx1201 it may list only a Winograd kernel for a 1×1 or 3×3 filter, and Debian's build lacks the source
/// of that. Solvers keep their numbers between versions, since MIOpen's interface exposes them.
pub(crate) type Fallbacks = [(u64, Algorithm); 2];

/// The GEMM solver that adds up an input gradient in a kernel of its own, col2im.
const FOLDING: u64 = 97;

pub(crate) const FORWARD_FALLBACKS: Fallbacks = [(91, Algorithm::Gemm), (85, Algorithm::Direct)];
pub(crate) const DATA_FALLBACKS: Fallbacks = [(FOLDING, Algorithm::Gemm), (86, Algorithm::Direct)];
pub(crate) const WEIGHTS_FALLBACKS: Fallbacks = [(102, Algorithm::Gemm), (87, Algorithm::Direct)];

/// Whether a filter gradient would be rounded to 16 bits after each image, so that the sum stalls.
/// It is then taken in `f32`.
///
/// <https://github.com/ROCm/rocm-libraries/pull/5859> repairs that for `bf16` in one of two solvers.
pub(crate) fn sums_narrowly<T>(algorithm: Algorithm, images: usize) -> bool {
    size_of::<T>() < size_of::<f32>() && algorithm == Algorithm::Gemm && images > 1
}

/// Undoes col2im's saturation of 16-bit results, which would hide an overflow from loss scaling.
/// A sum that it rounded to the largest value cannot be told apart, and becomes +∞ too.
pub(crate) fn restore_infinities<T: Number, const N: usize>(
    stream: &Stream,
    solver: u64,
    output: TensorViewMut<'_, T, N>,
) -> Result<()> {
    let largest: f32 = match (solver, T::TYPE) {
        (FOLDING, Type::F16) => f16::MAX.into(),
        (FOLDING, Type::Bf16) => bf16::MAX.into(),
        _ => return Ok(()),
    };
    stream.update((), output, |(), x| {
        x.cast::<f32>()
            .eq(largest)
            .select(Expr::from(f32::INFINITY).cast::<T>(), x)
    })
}

/// Whether `error` is the one that MIOpen gives if a kernel does not compile. One such candidate
/// ends a whole search, and the choice is then made without one.
pub(crate) fn may_lack_a_kernel(error: &Error) -> bool {
    let unknown = i64::from(sys::miopenStatus_t::miopenStatusUnknownError.0);
    error.vendor_status().is_some_and(|it| it.code == unknown)
}

/// Fails for sizes of a convolution that MIOpen accepts, and some of its kernels then get wrong.
pub(crate) fn check_sizes<T, const N: usize>(
    [x, filter, y]: [[usize; N]; 3],
    groups: usize,
    layout: Layout,
) -> Result<()> {
    // The assembly kernels hold offsets in bytes in 32 bits with a sign.
    for tensor in [x, filter, y] {
        let bytes = tensor.iter().product::<usize>() * size_of::<T>();
        shape::at_most("bytes in a tensor", bytes, i32::MAX as usize)?;
    }
    // The fallback gives 256 threads to each plane or row, and their number is cut to 32 bits.
    let most = (1 << 24) - 1;
    for image in [x, y] {
        shape::at_most("channels in a whole batch", image[0] * image[1], most)?;
        if layout == Layout::ChannelsLast {
            let rows = groups * image[0] * image[2];
            shape::at_most("rows in all groups of a batch", rows, most)?;
        }
    }
    Ok(())
}

/// Whether the GEMM solvers would unfold `x` wrongly.
///
/// For a small `y` they take four channels at once. MIOpen sizes their shared memory by another
/// rule, and if it then shrinks the tiles to fit, only a quarter are unfolded.
pub(crate) fn unfolds_wrongly<const N: usize>(
    [x, filter, y]: [[usize; N]; 3],
    stride: [usize; N],
    dilation: [usize; N],
) -> bool {
    let is_small = |axis: usize| y[axis] <= 8 && stride[axis] == 1;
    if N != 4 || !x[1].is_multiple_of(4) || !is_small(2) || !is_small(3) {
        return false;
    }
    let [down, across] = [2, 3].map(|axis| dilation[axis] * (filter[axis] - 1));
    let tall = (across + 29).saturating_mul(down + 8);
    let shared = tall.max((4 * (across + 32)).saturating_mul(down + 2));
    !(4 * x[2] * x[3]..=16384).contains(&shared)
}
