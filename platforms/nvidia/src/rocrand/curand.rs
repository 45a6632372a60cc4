//! cuRAND's library and status.

use std::ffi::{c_uint, c_void};

use hip_sys::hipStream_t;
use rocrand_sys::rocrand_status;

use super::Outcome;
use crate::cuda::{SharedLibrary, functions};

pub(super) static CURAND: SharedLibrary = SharedLibrary::new("cuRAND", &[(0, "libcurand.so.10")]);

pub(super) type curandGenerator_t = *mut c_void;

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct curandStatus_t(c_uint);

impl curandStatus_t {
    const TYPE_ERROR: Self = Self(103);

    /// rocRAND's code for a failure.
    #[inline]
    pub(super) fn check(self) -> Outcome {
        Err(match self.0 {
            0 => return Ok(()),
            // The wrong type or range for cuRAND need not be so for rocRAND.
            103 | 104 | 204 => rocrand_status::UNSUPPORTED,
            code @ 100..=106 => rocrand_status(code),
            201 | 202 => rocrand_status::ROCRAND_STATUS_LAUNCH_FAILURE,
            _ => rocrand_status::ROCRAND_STATUS_INTERNAL_ERROR,
        })
    }
}

functions! {
    CURAND -> curandStatus_t, missing curandStatus_t::TYPE_ERROR;
    fn curandCreateGenerator(generator: *mut curandGenerator_t, kind: c_uint);
    fn curandDestroyGenerator(generator: curandGenerator_t);
    fn curandGenerateSeeds(generator: curandGenerator_t);
    fn curandSetStream(generator: curandGenerator_t, stream: hipStream_t);
    fn curandSetPseudoRandomGeneratorSeed(generator: curandGenerator_t, seed: u64);
    fn curandSetGeneratorOffset(generator: curandGenerator_t, offset: u64);
    fn curandSetGeneratorOrdering(generator: curandGenerator_t, ordering: c_uint);
    fn curandSetQuasiRandomGeneratorDimensions(generator: curandGenerator_t, count: c_uint);

    fn curandGenerate(generator: curandGenerator_t, out: *mut u32, len: usize);
    fn curandGenerateLongLong(generator: curandGenerator_t, out: *mut u64, len: usize);
    fn curandGenerateUniform(generator: curandGenerator_t, out: *mut f32, len: usize);
    fn curandGenerateUniformDouble(generator: curandGenerator_t, out: *mut f64, len: usize);
    fn curandGeneratePoisson(generator: curandGenerator_t, out: *mut u32, len: usize, lambda: f64);
    fn curandGenerateNormal(generator: curandGenerator_t, out: *mut f32, len: usize, mean: f32, deviation: f32);
    fn curandGenerateNormalDouble(generator: curandGenerator_t, out: *mut f64, len: usize, mean: f64, deviation: f64);
    fn curandGenerateLogNormal(generator: curandGenerator_t, out: *mut f32, len: usize, mean: f32, deviation: f32);
    fn curandGenerateLogNormalDouble(generator: curandGenerator_t, out: *mut f64, len: usize, mean: f64, deviation: f64);
}
