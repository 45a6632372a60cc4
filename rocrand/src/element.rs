//! The element types that can be filled.

use hip::{Element, f16};
use rocm_core::Function;

use crate::engine::{Engine, Wide};
use crate::sys::{self, rocrand_generator, rocrand_status};

type Fill<T> = Function<unsafe extern "C" fn(rocrand_generator, *mut T, usize) -> rocrand_status>;
type Shaped<T> =
    Function<unsafe extern "C" fn(rocrand_generator, *mut T, usize, T, T) -> rocrand_status>;

pub(crate) mod sealed {
    use super::{Fill, Shaped};

    pub trait Unsigned: Sized + 'static {
        const GENERATE: &Fill<Self>;
    }

    pub trait Real: Into<f64> {
        /// The C type, which has the same layout.
        type Raw: Copy + 'static;
        const BELOW_ONE: Self;
        const UNIFORM: &Fill<Self::Raw>;
        const NORMAL: &Shaped<Self::Raw>;
        const LOG_NORMAL: &Shaped<Self::Raw>;

        fn raw(self) -> Self::Raw;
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

/// [`f16`](struct@f16), `f32` or `f64`.
pub trait Float: hip::map::Float + sealed::Real {}

macro_rules! floats {
    ($($type:ty as $raw:ty = $convert:expr, $below_one:expr,
        $uniform:ident, $normal:ident, $log:ident;)*) => {$(
        impl Float for $type {}

        impl sealed::Real for $type {
            type Raw = $raw;
            const BELOW_ONE: Self = $below_one;
            const UNIFORM: &Fill<$raw> = &sys::$uniform;
            const NORMAL: &Shaped<$raw> = &sys::$normal;
            const LOG_NORMAL: &Shaped<$raw> = &sys::$log;

            fn raw(self) -> $raw {
                $convert(self)
            }
        }
    )*};
}

floats! {
    f16 as sys::half = |x: f16| sys::half { data: x.to_bits() }, f16::from_bits(0x3BFF),
        rocrand_generate_uniform_half, rocrand_generate_normal_half,
        rocrand_generate_log_normal_half;
    f32 as f32 = f32::from, 1f32.next_down(),
        rocrand_generate_uniform, rocrand_generate_normal, rocrand_generate_log_normal;
    f64 as f64 = f64::from, 1f64.next_down(),
        rocrand_generate_uniform_double, rocrand_generate_normal_double,
        rocrand_generate_log_normal_double;
}
