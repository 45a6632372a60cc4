//! Counter-based random numbers.

use super::grid::{Index, coordinates};
use super::program::{Builtin, Op};
use super::scalar::Type;
use super::{Expr, Float, Like};

/// The random bits that `seed` has at `counter`, which is two integers: usually an element's
/// index, and the number of the draw or of the time step.
///
/// They depend on nothing else, so they are the same on every device and for any layout. They are
/// the first two words of Philox4x32-10, with the seed as its key.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{Sum, indices, random};
///
/// let hits = stream.reduce(Sum, indices([10_000]), |[i]| {
///     let [x, y] = [0, 1].map(|draw| random(42, (i, draw)).uniform::<f32>());
///     (x * x + y * y).lt(1.0).cast::<u32>()
/// })?;
/// assert!((4.0 * f64::from(hits) / 10_000.0 - std::f64::consts::PI).abs() < 0.05);
/// # Ok(()) }
/// ```
pub fn random(seed: impl Like<u64>, counter: impl Index<2>) -> Random {
    let [low, high] = coordinates(counter).map(|part| part.cast(Type::U64));
    Random(Expr::node(
        Op::Builtin(Builtin::Philox),
        &[seed.to_expr().value, low, high],
    ))
}

/// One draw from [`random`]. Its methods all read the same bits.
#[derive(Clone, Copy, Debug)]
pub struct Random(Expr<u64>);

impl Random {
    /// Its 64 bits.
    pub fn bits(self) -> Expr<u64> {
        self.0
    }

    /// A number from zero up to one, without one, in as many equal steps as `T` has room for.
    pub fn uniform<T: Float>(self) -> Expr<T> {
        let top = |digits: u64| {
            (
                self.0 >> Expr::literal(64 - digits),
                0.5f64.powi(digits as i32),
            )
        };
        let (steps, step) = match T::TYPE {
            Type::F64 => {
                let (steps, step) = top(53);
                return (steps.cast::<f64>() * Expr::literal(step)).cast();
            }
            Type::F32 => top(24),
            Type::F16 => top(11),
            _ => top(8),
        };
        (steps.cast::<u32>().cast::<f32>() * Expr::literal(step as f32)).cast()
    }

    /// A standard normal number. It is never infinite, and its tails reach nine deviations.
    pub fn normal<T: Float>(self) -> Expr<T> {
        match T::TYPE {
            Type::F64 => self.quantile::<f64>(Expr::literal(0.5f64.powi(65))).cast(),
            _ => self.quantile::<f32>(Expr::literal(0.5f32.powi(65))).cast(),
        }
    }

    /// The lowest bit chooses the side, and the others a probability above zero and up to a half.
    fn quantile<T: Float>(self, step: Expr<T>) -> Expr<T> {
        let one = Expr::literal(1u64);
        let below = ((self.0 | one).cast::<T>() * step).normal_quantile();
        (self.0 & one).eq(one).select(-below, below)
    }
}
