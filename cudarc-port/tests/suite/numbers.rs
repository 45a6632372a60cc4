//! Values that every floating-point type holds exactly, so that one `f64` reference serves all.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr};
use half::{bf16, f16};

use crate::Result;

pub(crate) trait Number: DeviceRepr + Copy + Into<f64> {
    fn of(value: f64) -> Self;

    fn upload(stream: &Arc<CudaStream>, values: &[f64]) -> Result<CudaSlice<Self>> {
        Ok(stream.clone_htod(&Vec::from_iter(values.iter().copied().map(Self::of)))?)
    }

    fn download(slice: &CudaSlice<Self>) -> Result<Vec<f64>> {
        let values = slice.stream().clone_dtoh(slice)?;
        Ok(values.into_iter().map(Into::into).collect())
    }
}

macro_rules! numbers {
    ($($type:ty: $of:expr),*) => {$(
        impl Number for $type {
            fn of(value: f64) -> Self {
                $of(value)
            }
        }
    )*};
}

numbers!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |value| value as f32, f64: f64::from);

/// Integers from -2 to 2 in no order, which differ with the `seed`.
pub(crate) fn integers(len: usize, seed: usize) -> Vec<f64> {
    let scramble = |index: usize| ((index + 1000 * seed + 7) as u64).pow(3) % 1009 % 5;
    Vec::from_iter((0..len).map(|index| scramble(index) as f64 - 2.0))
}
