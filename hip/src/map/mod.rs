//! Kernels written as Rust closures, with no `unsafe`.
//!
//! [`Stream::map`] calls a closure once, with a symbolic [`Expr`] for each input, and runs what
//! the closure did with them as one fused kernel.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! # let stream = hip::Device::best()?.new_stream()?;
//! use hip::map::Expr;
//!
//! fn leaky(x: Expr<f32>, slope: f32) -> Expr<f32> {
//!     x.lt(0.0).select(slope * x, x)
//! }
//!
//! let x = hip::Matrix::from_slice(&stream, [2, 2], &[1.0f32, -4.0, -3.0, 2.0])?;
//! let bias = stream.upload(&[1.0f32, 0.0])?;
//! let mut y = hip::Matrix::zeros(&stream, 2, 2)?;
//! stream.map((&x, &bias), &mut y, |(x, bias)| leaky(x + bias, 0.5))?;
//! assert_eq!(stream.download(&y)?, [2.0, -2.0, -1.0, 2.0]);
//! assert_eq!(stream.sum(&y)?, 1.0);
//! # Ok(()) }
//! ```
//!
//! | for | see |
//! | --- | --- |
//! | new values, or a change in place | [`Stream::map`], [`Stream::map_new`], [`Stream::update`] |
//! | one value on the host | [`Stream::sum`] and its kin, [`Stream::reduce`] |
//! | results on the device | [`Stream::reduce_into`], [`Stream::reduce_axis`], [`Stream::reduce_new`] |
//! | a row's sum or scan, and its use, in one kernel | [`Stream::map_rows`] |
//! | loops and branches | [`repeat`], [`range`], [`Expr::branch`] |
//! | where an element is, or another one | [`index`], [`indices`], [`neighbours`], [`gather()`] |
//! | writing at computed indices | [`Stream::scatter`], [`Sink`], [`Stream::map_at`] |
//! | random numbers | [`random()`] |
//! | whole-array algorithms | [`Stream::sort`], [`Stream::scan`], [`Stream::select`], [`Stream::histogram`] |
//!
//! A kernel is compiled the first time that it is needed, and cached. Captured numbers are its
//! arguments, so changing them compiles nothing. The closure runs on every call, and may branch
//! and loop on the host's values. A loop leaves out the check of an index that the host knows to be
//! in range, so it has another kernel for when the index may not be.
//!
//! # Arithmetic
//!
//! Every operation is defined for all values.
//!
//! | operation | result |
//! | --- | --- |
//! | integer `+`, `-`, `*`, `abs`, `MIN / -1` | wraps |
//! | integer `x / 0`, `x % 0` | `0`, `x` |
//! | `<<`, `>>` | the count is taken modulo the width |
//! | casts | as `as`; see [`Expr::cast`] |
//! | float `+`, `-`, `*`, `/`, `%`, `sqrt`, `mul_add` | the host's, but for the bits of a NaN |
//! | other float functions | the device library's, within a few units in the last place |
//! | `f16`, `bf16` | each operation is done in `f32`, and rounded |
//! | complex `*` | as in `num-complex` |
//! | complex `/` | within a few roundings of its magnitude, at any exponent; by zero, as in NumPy |
//!
//! # Rules
//!
//! 1. A read may go anywhere, and always has a value.
//! 2. An output has one mode in a launch, and can be read only if each element has one writer. An
//!    index out of range writes nothing.
//! 3. A loop's count is fixed when it is entered, and has a limit from the host.
//! 4. A [`Row`] cannot be reduced or scanned inside a loop or a branch.
//! 5. No block of threads waits for one that may not have started.
//! 6. Results are reproducible, unless a function has `unordered` in its name.
//!
//! A call fails, and writes nothing, if its closure uses an [`Expr`] outside the closure, loop or
//! branch that made it, or if it has more than 384 arrays and indices, 32,768 operations or 4 KiB
//! of arguments. A map or reduction that starts inside such a closure fails too.

#[cfg(doc)]
use crate::Stream;

mod arguments;
mod axes;
pub(crate) mod cache;
mod control;
mod elementwise;
mod expr;
mod fault;
mod fresh;
mod gather;
mod grid;
mod like;
mod mask;
mod math;
mod operands;
mod primitives;
mod program;
mod random;
mod reduce;
mod reducer;
mod reduction;
mod row;
pub(crate) mod scalar;
mod sink;
mod slab;
mod sort;
pub(crate) mod source;
mod space;
mod tape;
mod tiling;
mod values;

pub(crate) use cache::{BLOCK, Cache};
pub use control::{Range, range, repeat};
pub use expr::{Expr, IntoExpr, index};
pub use fresh::NewArrays;
pub use gather::{Boundary, Gather, Neighbours, Table, Window, gather, neighbours};
pub use grid::Index;
pub use like::{Factor, Like};
pub use mask::Mask;
pub(crate) use operands::declare;
pub use operands::{Indices, Inputs, Outputs, Ranked, indices};
pub use primitives::{Combiner, Side, Store};
pub use random::{Random, random};
pub use reducer::{ArgMax, ArgMin, Fold, Max, Min, Reducer, Sum};
pub use row::Row;
pub(crate) use scalar::Type;
pub use scalar::{Bits, ComplexNumber, Float, Integer, Number, Ordered, Real, Scalar, Stored};
pub use sink::{
    Append, Counter, List, Scatter, Sink, add_into, add_unordered, append_unordered, max_into,
    min_into, store_unordered,
};
pub use sort::{Direction, TopK};
pub(crate) use source::{PRELUDE, narrow_type};
pub use values::{IntoValues, Numbers, Values};
