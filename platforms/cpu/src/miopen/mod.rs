//! MIOpen's convolutions on the host, computed by the reference in double precision.
//!
//! It reports what real MIOpen does not check and cannot survive, such as a short workspace.

#![allow(non_snake_case)]

mod convolution;
mod tensor;

use std::ffi::c_int;

use miopen_sys::{miopenAcceleratorQueue_t, miopenHandle_t, miopenStatus_t as Status};
use rocm_core::Export;

use crate::engine::Stream;
use crate::engine::handle::{self, Object};
use crate::entry::{Failure, destroy, put, put_with};
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, Status>;

const BAD: Status = Status::miopenStatusBadParm;
const ABSENT: Status = Status::miopenStatusNotImplemented;

pub(crate) fn exports() -> Vec<Export> {
    [
        entries!(miopen_sys:
            miopenGetVersion, miopenCreateWithStream, miopenDestroy = destroy::<Context, _, _>,
        ),
        convolution::exports(),
        tensor::exports(),
    ]
    .concat()
}

code!(Status);

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidHandle | Failure::InvalidPointer => BAD,
            Failure::OutOfMemory => Self::miopenStatusAllocFailed,
            _ => Self::miopenStatusUnknownError,
        }
    }
}

/// Fails as real MIOpen does when an argument is wrong.
fn require(holds: bool) -> Result {
    holds.then_some(()).ok_or(BAD)
}

/// Fails with a report where real MIOpen would go on.
fn rely_on(holds: bool, rule: &str) -> Result {
    if !holds {
        report(ReportKind::Misuse, rule);
    }
    require(holds)
}

/// Reads `len` numbers, each of which must be at least `least`.
///
/// # Safety
/// `list` is null or has `len` elements.
unsafe fn numbers(list: *const c_int, len: c_int, least: usize) -> Result<Vec<usize>> {
    require(!list.is_null() && len > 0)?;
    // SAFETY: the caller's promise.
    let list = unsafe { std::slice::from_raw_parts(list, len as usize) };
    let number = |&number| usize::try_from(number).ok().filter(|&n| n >= least);
    list.iter().map(|it| number(it).ok_or(BAD)).collect()
}

#[derive(Clone)]
struct Context(Stream);

impl Object for Context {
    const KIND: &'static str = "miopenHandle_t";
    const PER_DEVICE: bool = true;
}

fn stream_of(handle: miopenHandle_t) -> Result<Stream> {
    Ok(handle::get::<Context>(handle)?.0)
}

unsafe fn miopenGetVersion(major: *mut usize, minor: *mut usize, patch: *mut usize) -> Result {
    for (out, number) in [(major, 3), (minor, 5), (patch, 1)] {
        if !out.is_null() {
            // SAFETY: the caller passes an out-parameter.
            unsafe { put(out, number) }?;
        }
    }
    Ok(())
}

unsafe fn miopenCreateWithStream(
    out: *mut miopenHandle_t,
    stream: miopenAcceleratorQueue_t,
) -> Result {
    let create = || handle::create(Context(stream.into()));
    // SAFETY: the caller passes an out-parameter.
    Ok(unsafe { put_with(out, create) }?)
}
