//! The element types that can be filled.

/// [`f16`](struct@f16), `f32` or `f64`.
pub use hip::element::Ieee as Float;
use hip::interop::Type;
use hip::{Element, Result, call, f16};
use rocm_core::Function;

use crate::engine::{Engine, Wide};
use crate::sys::{self, rocrand_generator, rocrand_status};

type Fill<T> = Function<unsafe extern "C" fn(rocrand_generator, *mut T, usize) -> rocrand_status>;

mod sealed {
    pub trait Unsigned: Sized + 'static {
        const GENERATE: &super::Fill<Self>;
    }
}

/// An integer that the engine `E` can fill: `u8`, `u16`, `u32`, and `u64` if it is [`Wide`].
pub trait Bits<E>: Element + sealed::Unsigned {}

macro_rules! integers {
    ($($type:ty: $engine:ident, $generate:ident;)*) => {$(
        impl<E: $engine> Bits<E> for $type {}

        impl sealed::Unsigned for $type {
            const GENERATE: &Fill<Self> = &sys::$generate;
        }
    )*};
}

integers! {
    u8: Engine, rocrand_generate_char;
    u16: Engine, rocrand_generate_short;
    u32: Engine, rocrand_generate;
    u64: Wide, rocrand_generate_long_long;
}

/// A distribution of floats. The parameters are a mean and a standard deviation.
#[derive(Clone, Copy)]
pub(crate) enum Distribution {
    Uniform,
    Normal(f64, f64),
    LogNormal(f64, f64),
}

/// Calls rocRAND's function for `T` and `distribution`.
///
/// # Safety
/// No other thread is using `raw`, and work on its stream may write `len` elements at `start`.
pub(crate) unsafe fn generate<T: Float>(
    raw: rocrand_generator,
    distribution: Distribution,
    start: *mut T,
    len: usize,
) -> Result<()> {
    macro_rules! with {
        ($narrow:expr, $uniform:ident, $normal:ident, $log_normal:ident) => {{
            let (function, mean, deviation) = match distribution {
                Distribution::Uniform => return call!(sys::$uniform(raw, start.cast(), len)),
                Distribution::Normal(mean, deviation) => (&sys::$normal, mean, deviation),
                Distribution::LogNormal(mean, deviation) => (&sys::$log_normal, mean, deviation),
            };
            call!((function)(
                raw,
                start.cast(),
                len,
                $narrow(mean),
                $narrow(deviation)
            ))
        }};
    }
    // SAFETY: the caller's promise, and each function's element has the layout of `T`.
    unsafe {
        match T::TYPE {
            Type::F16 => with! {
                |x| sys::half { data: f16::from_f64(x).to_bits() }, rocrand_generate_uniform_half,
                rocrand_generate_normal_half, rocrand_generate_log_normal_half
            },
            Type::F32 => with! {
                |x| x as f32, rocrand_generate_uniform,
                rocrand_generate_normal, rocrand_generate_log_normal
            },
            _ => with! {
                f64::from, rocrand_generate_uniform_double,
                rocrand_generate_normal_double, rocrand_generate_log_normal_double
            },
        }
    }
}
