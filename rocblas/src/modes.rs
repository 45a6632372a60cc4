//! Settings that trade exactness for speed, and the library's version.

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

/// rocBLAS's major, minor and patch version.
///
/// # Errors
/// If rocBLAS is not installed.
#[doc(alias = "rocblas_get_version_string")]
pub fn version() -> Result<(u32, u32, u32)> {
    // Registers the platforms that are built in.
    hip::platform::current()?;
    // SAFETY: on success the call has written its one output.
    let len = unsafe { output(|out| call!(sys::rocblas_get_version_string_size(out))) }?;
    let mut text = vec![0u8; len];
    // SAFETY: the buffer has `len` bytes.
    unsafe {
        call!(sys::rocblas_get_version_string(
            text.as_mut_ptr().cast(),
            len
        ))
    }?;
    hip::interop::parse_version(&text)
}

impl Blas {
    /// Lets routines sum with atomic operations. That can be faster, but the last bits of a result
    /// then vary between runs. They are not allowed at first.
    ///
    /// # Errors
    /// If rocBLAS refuses.
    #[doc(alias = "rocblas_set_atomics_mode")]
    pub fn allow_atomics(&mut self, allow: bool) -> Result<()> {
        let mode = match allow {
            true => rocblas_atomics_mode::rocblas_atomics_allowed,
            false => rocblas_atomics_mode::rocblas_atomics_not_allowed,
        };
        // SAFETY: the handle is alive.
        unsafe { call!(sys::rocblas_set_atomics_mode(self.as_raw(), mode)) }
    }

    /// Whether routines may sum with atomic operations.
    ///
    /// # Errors
    /// If rocBLAS refuses.
    #[doc(alias = "rocblas_get_atomics_mode")]
    pub fn allows_atomics(&self) -> Result<bool> {
        // SAFETY: the handle is alive, and on success the call has written its one output.
        let mode =
            unsafe { output(|out| call!(sys::rocblas_get_atomics_mode(self.as_raw(), out))) };
        Ok(mode? == rocblas_atomics_mode::rocblas_atomics_allowed)
    }

    /// Asks for a math mode. A GPU that lacks it keeps [`MathMode::Full`].
    ///
    /// # Errors
    /// If rocBLAS refuses.
    #[doc(alias = "rocblas_set_math_mode")]
    pub fn set_math_mode(&mut self, mode: MathMode) -> Result<()> {
        let mode = match mode {
            MathMode::Full => rocblas_math_mode::rocblas_default_math,
            MathMode::Tf32 => rocblas_math_mode::rocblas_xf32_xdl_math_op,
        };
        // SAFETY: the handle is alive.
        unsafe { call!(sys::rocblas_set_math_mode(self.as_raw(), mode)) }
    }

    /// The math mode in force.
    ///
    /// # Errors
    /// If rocBLAS refuses.
    #[doc(alias = "rocblas_get_math_mode")]
    pub fn math_mode(&self) -> Result<MathMode> {
        // SAFETY: the handle is alive, and on success the call has written its one output.
        let mode = unsafe { output(|out| call!(sys::rocblas_get_math_mode(self.as_raw(), out))) };
        Ok(match mode? {
            rocblas_math_mode::rocblas_xf32_xdl_math_op => MathMode::Tf32,
            _ => MathMode::Full,
        })
    }
}
