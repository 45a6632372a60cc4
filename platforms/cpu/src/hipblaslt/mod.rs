//! hipBLASLt on the host.

mod descriptor;
mod kernels;
mod matmul;
mod matrix;
mod transform;

use std::ffi::c_int;

use hipblaslt_sys::{hipblasLtHandle_t, hipblasStatus_t as Status};
use rocm_core::Export;

use crate::engine::handle::{self, Object};
use crate::engine::{self, capture};
use crate::entry::{Failure, put, put_with};
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, Status>;

const INVALID: Status = Status::HIPBLAS_STATUS_INVALID_VALUE;
const UNSUPPORTED: Status = Status::HIPBLAS_STATUS_NOT_SUPPORTED;

/// 1.0.0, which came with ROCm 7.0.
const VERSION: c_int = 100_000;

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle => Self::HIPBLAS_STATUS_NOT_INITIALIZED,
            Failure::InvalidPointer | Failure::WrongDevice => INVALID,
            Failure::OutOfMemory => Self::HIPBLAS_STATUS_ALLOC_FAILED,
            _ => Self::HIPBLAS_STATUS_INTERNAL_ERROR,
        }
    }
}

code!(Status);

#[derive(Clone, Copy)]
struct Handle;

impl Object for Handle {
    const KIND: &'static str = "hipBLASLt handle";
    const PER_DEVICE: bool = true;
}

pub(crate) fn exports() -> Vec<Export> {
    let own = entries!(hipblaslt_sys: hipblasLtCreate = create, hipblasLtDestroy = destroy,
        hipblasLtGetVersion = version);
    [
        own,
        descriptor::exports(),
        matmul::exports(),
        transform::exports(),
    ]
    .concat()
}

/// Reports a mistake that the real library does not catch, and refuses the call.
fn misuse(why: &str) -> Status {
    report(ReportKind::Misuse, why);
    INVALID
}

/// Stands for allocating or freeing the handle's scratch, which the real library cannot fail.
fn touch_scratch() -> Result {
    let allowed = engine::check_fault().and_then(|()| capture::forbid_unless_relaxed());
    allowed.map_err(|_| misuse("hipBLASLt would exit here, after a fault or during a capture"))
}

unsafe fn create(out: *mut hipblasLtHandle_t) -> Result {
    touch_scratch()?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(Handle)) }?)
}

fn destroy(raw: hipblasLtHandle_t) -> Result {
    touch_scratch()?;
    handle::device(raw).map_or(Ok(()), engine::synchronize_device)?;
    Ok(handle::destroy::<Handle>(raw)?)
}

unsafe fn version(raw: hipblasLtHandle_t, out: *mut c_int) -> Result {
    handle::configure(raw, |_: &mut Handle| ())?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, VERSION) }?)
}
