//! HIP's status codes and its per-thread last error.

use std::cell::Cell;

use hip_sys::hipError_t;
use rocm_core::Export;

use crate::cuda::context;
use crate::cuda::driver::CUresult;

/// The result of a step of a HIP function.
pub(crate) type Outcome<T = ()> = Result<T, hipError_t>;

thread_local! {
    static LAST_ERROR: Cell<hipError_t> = const { Cell::new(hipError_t::hipSuccess) };
}

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys: hipGetLastError, hipPeekAtLastError)
}

extern "C" fn hipGetLastError() -> hipError_t {
    LAST_ERROR.replace(hipError_t::hipSuccess)
}

extern "C" fn hipPeekAtLastError() -> hipError_t {
    LAST_ERROR.get()
}

/// Runs the body of a HIP function. A failure stays the thread's last error until it is read.
#[inline]
pub(crate) fn answer(body: impl FnOnce() -> Outcome) -> hipError_t {
    let Err(error) = body() else {
        return hipError_t::hipSuccess;
    };
    if error != hipError_t::hipErrorNotReady {
        LAST_ERROR.set(error);
    }
    error
}

/// [`answer`] for a body that needs a current context.
#[inline]
pub(crate) fn on_device(body: impl FnOnce() -> Outcome) -> hipError_t {
    answer(|| context::enter().and_then(|()| body()))
}

/// Stores an out-parameter.
///
/// # Safety
/// `out` is null or writable.
#[inline]
pub(crate) unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
    if out.is_null() {
        return Err(hipError_t::hipErrorInvalidValue);
    }
    // SAFETY: it is not null, so the caller vouches for it.
    unsafe { out.write(value) };
    Ok(())
}

impl CUresult {
    /// HIP's code for a failure.
    #[inline]
    pub(crate) fn check(self) -> Outcome {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self.to_hip())
        }
    }

    #[cold]
    fn to_hip(self) -> hipError_t {
        match self.0 {
            // HIP gives these numbers the same meanings.
            0..=8
            | 100
            | 101
            | 200..=202
            | 205..=219
            | 300..=304
            | 400
            | 401
            | 500
            | 600
            | 700..=702
            | 704
            | 705
            | 708..=710
            | 712
            | 713
            | 719
            | 720
            | 801
            | 900..=908
            | 910 => hipError_t(self.0 as _),
            // Faults: a contained access, a misaligned address, the wrong address space.
            226 | 716 | 717 => hipError_t::hipErrorIllegalAddress,
            // Faults: the stack, an instruction, the program counter, leaked tensor memory.
            714 | 715 | 718 | 721 => hipError_t::hipErrorLaunchFailure,
            // A fault of NVLink.
            220 => hipError_t::hipErrorECCNotCorrectable,
            // A stub, or a driver that is too old or does not match its kernel module.
            34 | 36 | 803 | 804 => hipError_t::hipErrorInsufficientDriver,
            // The device is taken, or not licensed.
            46 | 102 => hipError_t::hipErrorNoDevice,
            // PTX that this driver cannot compile.
            221..=223 => hipError_t::hipErrorNoBinaryForGpu,
            // Too many peers.
            711 => hipError_t::hipErrorPeerAccessUnsupported,
            // Not permitted, as in a host callback.
            800 => hipError_t::hipErrorIllegalState,
            // The system is not ready.
            802 => hipError_t::hipErrorNotInitialized,
            // A bad cluster size.
            912 => hipError_t::hipErrorInvalidConfiguration,
            _ => hipError_t::hipErrorUnknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_error_outlasts_successes_until_it_is_read() {
        let _ = answer(|| CUresult(2).check());
        assert_eq!(answer(|| Ok(())), hipError_t::hipSuccess);
        assert_eq!(
            answer(|| CUresult(600).check()),
            hipError_t::hipErrorNotReady
        );
        let elsewhere = std::thread::spawn(|| hipPeekAtLastError()).join().unwrap();
        assert_eq!(elsewhere, hipError_t::hipSuccess);
        assert_eq!(hipPeekAtLastError(), hipError_t::hipErrorOutOfMemory);
        assert_eq!(hipGetLastError(), hipError_t::hipErrorOutOfMemory);
        assert_eq!(hipGetLastError(), hipError_t::hipSuccess);
    }

    #[test]
    fn faults_that_hip_has_no_number_for_stay_faults() {
        let faults = [
            hipError_t::hipErrorIllegalAddress,
            hipError_t::hipErrorLaunchFailure,
        ];
        for code in 714..=719 {
            assert!(faults.contains(&CUresult(code).to_hip()), "{code}");
        }
    }

    #[test]
    fn a_number_that_hip_uses_differently_is_not_passed_on() {
        assert_eq!(CUresult(911).to_hip(), hipError_t::hipErrorUnknown);
    }
}
