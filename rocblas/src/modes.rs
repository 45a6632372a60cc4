//! Settings that trade exactness for speed. The clones of a handle share them.

use hip::interop::output;
use hip::{Result, call};

use crate::Blas;
use crate::sys::{self, rocblas_atomics_mode, rocblas_math_mode};

/// How exactly `f32` matrices are multiplied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MathMode {
    /// With all their bits.
    #[default]
    Full,
    /// With 10 bits of each input's fraction, on GPUs that have the instructions for it.
    #[doc(alias = "xf32")]
    Tf32,
}

impl Blas {
    /// Lets routines sum with atomic operations. That can be faster, but the last bits of a result
    /// then vary between runs. They are not allowed at first. Clones share the setting.
    ///
    /// # Errors
    /// If rocBLAS refuses, or inside a raw call.
    #[doc(alias = "rocblas_set_atomics_mode")]
    pub fn allow_atomics(&self, allow: bool) -> Result<()> {
        let mode = match allow {
            true => rocblas_atomics_mode::rocblas_atomics_allowed,
            false => rocblas_atomics_mode::rocblas_atomics_not_allowed,
        };
        let handle = self.handle.lock()?;
        // SAFETY: the handle is locked.
        unsafe { call!(sys::rocblas_set_atomics_mode(handle.as_raw(), mode)) }
    }

    /// Whether routines may sum with atomic operations.
    ///
    /// # Errors
    /// If rocBLAS refuses, or inside a raw call.
    #[doc(alias = "rocblas_get_atomics_mode")]
    pub fn allows_atomics(&self) -> Result<bool> {
        let handle = self.handle.lock()?;
        // SAFETY: the handle is locked, and on success the call has written its one output.
        let mode =
            unsafe { output(|out| call!(sys::rocblas_get_atomics_mode(handle.as_raw(), out))) };
        Ok(mode? == rocblas_atomics_mode::rocblas_atomics_allowed)
    }

    /// Asks for a math mode, for all clones. A GPU that lacks it keeps [`MathMode::Full`].
    ///
    /// # Errors
    /// If rocBLAS refuses, or inside a raw call.
    #[doc(alias = "rocblas_set_math_mode")]
    pub fn set_math_mode(&self, mode: MathMode) -> Result<()> {
        let mode = match mode {
            MathMode::Full => rocblas_math_mode::rocblas_default_math,
            MathMode::Tf32 => rocblas_math_mode::rocblas_xf32_xdl_math_op,
        };
        let handle = self.handle.lock()?;
        // SAFETY: the handle is locked.
        unsafe { call!(sys::rocblas_set_math_mode(handle.as_raw(), mode)) }
    }

    /// The math mode in force.
    ///
    /// # Errors
    /// If rocBLAS refuses, or inside a raw call.
    #[doc(alias = "rocblas_get_math_mode")]
    pub fn math_mode(&self) -> Result<MathMode> {
        let handle = self.handle.lock()?;
        // SAFETY: the handle is locked, and on success the call has written its one output.
        let mode = unsafe { output(|out| call!(sys::rocblas_get_math_mode(handle.as_raw(), out))) };
        Ok(match mode? {
            rocblas_math_mode::rocblas_xf32_xdl_math_op => MathMode::Tf32,
            _ => MathMode::Full,
        })
    }
}
