//! cuRAND's error type, and the elements of each distribution.

use hip::SliceMut;
use rocrand::Generator;
use rocrand::engine::Philox;

use super::sys::{curandGenerator_t, curandStatus};
use crate::status::{Class, error_type, status_result};
use sealed::Sealed;

error_type!(CurandError(curandStatus), |error| match Class::of(error) {
    Class::Absent => curandStatus::CURAND_STATUS_INITIALIZATION_FAILED,
    Class::Invalid => curandStatus::CURAND_STATUS_OUT_OF_RANGE,
    Class::Memory => curandStatus::CURAND_STATUS_ALLOCATION_FAILED,
    Class::Unsupported => curandStatus::CURAND_STATUS_TYPE_ERROR,
    Class::Other => curandStatus::CURAND_STATUS_LAUNCH_FAILURE,
});
status_result!(curandStatus => CurandError);

type Source = Generator<Philox>;

/// A fill gets the bytes of a slice, so any bytes must be a `T`.
mod sealed {
    pub trait Sealed<T> {}
    impl Sealed<u32> for super::curandGenerator_t {}
    impl Sealed<f32> for super::curandGenerator_t {}
    impl Sealed<f64> for super::curandGenerator_t {}
}

/// There are uniform values of `T`: `f32`, `f64` or `u32`. No other type can join them.
pub trait UniformFill<T>: Sealed<T> {
    #[doc(hidden)]
    fn uniform(source: &Source, bytes: SliceMut<'_, u8>) -> hip::Result<()>;
}

impl UniformFill<u32> for curandGenerator_t {
    fn uniform(source: &Source, bytes: SliceMut<'_, u8>) -> hip::Result<()> {
        source.bits(bytes.cast::<u32>()?)
    }
}

/// There are normal values of `T`: `f32` or `f64`.
pub trait NormalFill<T>: Sealed<T> {
    #[doc(hidden)]
    fn normal(source: &Source, mean: T, deviation: T, bytes: SliceMut<'_, u8>) -> hip::Result<()>;
}

/// There are log-normal values of `T`: `f32` or `f64`.
pub trait LogNormalFill<T>: Sealed<T> {
    #[doc(hidden)]
    fn log_normal(
        source: &Source,
        mean: T,
        deviation: T,
        bytes: SliceMut<'_, u8>,
    ) -> hip::Result<()>;
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl UniformFill<$type> for curandGenerator_t {
            fn uniform(source: &Source, bytes: SliceMut<'_, u8>) -> hip::Result<()> {
                source.uniform(bytes.cast::<$type>()?)
            }
        }

        impl NormalFill<$type> for curandGenerator_t {
            fn normal(source: &Source, mean: $type, deviation: $type, bytes: SliceMut<'_, u8>) -> hip::Result<()> {
                source.normal(mean, deviation, bytes.cast::<$type>()?)
            }
        }

        impl LogNormalFill<$type> for curandGenerator_t {
            fn log_normal(source: &Source, mean: $type, deviation: $type, bytes: SliceMut<'_, u8>) -> hip::Result<()> {
                source.log_normal(mean, deviation, bytes.cast::<$type>()?)
            }
        }
    )*};
}

floats!(f32, f64);
