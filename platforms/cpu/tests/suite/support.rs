//! Short ways to make C calls.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

pub(crate) use hip_sys::hipError_t as E;
use hip_sys::{hipDeviceProp_tR0600, hipEvent_t, hipMemcpyKind, hipStream_t};
use rocm_core::Status;
use rocm_cpu::ReportKind;

/// Calls a C function, and gives its result.
macro_rules! c {
    ($function:ident($($argument:expr),*)) => {
        c!(hip_sys::$function($($argument),*))
    };
    ($sys:ident::$function:ident($($argument:expr),*)) => {
        // SAFETY: host pointers are valid, and only the CPU device, which checks them, is given
        // device pointers or handles that are not.
        unsafe { $sys::$function.get().unwrap()($($argument),*) }
    };
}

/// Calls a C function, which must succeed.
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!(c!($($call)*).0, 0, "{}", stringify!($($call)*))
    };
}

pub(crate) type Pointer = *mut c_void;

pub(crate) const ANY: hipMemcpyKind = hipMemcpyKind::hipMemcpyDefault;

pub(crate) fn architecture() -> rocm_core::Result<String> {
    let (query, mut properties) = (
        &hip_sys::hipGetDevicePropertiesR0600,
        hipDeviceProp_tR0600::default(),
    );
    // SAFETY: there is room for the properties, whose name ends in a NUL.
    let name = unsafe {
        query.get()?(&mut properties, 0).check(query)?;
        CStr::from_ptr(properties.gcnArchName.as_ptr()).to_string_lossy()
    };
    Ok(name.split(':').next().unwrap_or_default().to_owned())
}

/// The value that `call` stores through a pointer.
pub(crate) fn out<T: Default>(call: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    call(&mut value);
    value
}

pub(crate) fn stream() -> hipStream_t {
    out(|stream| {
        ok!(hipStreamCreateWithFlags(
            stream,
            hip_sys::hipStreamNonBlocking
        ))
    })
}

pub(crate) fn event() -> hipEvent_t {
    out(|event| ok!(hipEventCreateWithFlags(event, 0)))
}

pub(crate) fn malloc(bytes: usize) -> Pointer {
    out(|block| ok!(hipMalloc(block, bytes)))
}

pub(crate) fn pinned(bytes: usize) -> Pointer {
    out(|block| ok!(hipHostMalloc(block, bytes, 0)))
}

pub(crate) fn pool_properties() -> hip_sys::hipMemPoolProps {
    out(|properties: &mut hip_sys::hipMemPoolProps| {
        properties.allocType = hip_sys::hipMemAllocationType::hipMemAllocationTypePinned;
        properties.location.type_ = hip_sys::hipMemLocationType::hipMemLocationTypeDevice;
    })
}

pub(crate) fn fill(block: Pointer, value: u8, bytes: usize, stream: hipStream_t) {
    ok!(hipMemsetAsync(block, value.into(), bytes, stream));
}

pub(crate) fn copy(to: Pointer, from: Pointer, bytes: usize, stream: hipStream_t) {
    ok!(hipMemcpyAsync(to, from, bytes, ANY, stream));
}

/// Makes later work on `second` wait for the work so far on `first`.
pub(crate) fn order(first: hipStream_t, second: hipStream_t) {
    let event = event();
    ok!(hipEventRecord(event, first));
    ok!(hipStreamWaitEvent(second, event, 0));
}

pub(crate) fn upload<T>(values: &[T]) -> Pointer {
    let (block, bytes) = (malloc(size_of_val(values)), size_of_val(values));
    ok!(hipMemcpyWithStream(
        block,
        values.as_ptr().cast(),
        bytes,
        ANY,
        null_mut()
    ));
    block
}

/// Asserts what `block` holds after the work on `stream`.
#[track_caller]
pub(crate) fn assert_holds<T, const N: usize>(block: Pointer, stream: hipStream_t, expected: [T; N])
where
    T: Copy + Default + PartialEq + std::fmt::Debug,
{
    let mut found = [T::default(); N];
    ok!(hipMemcpyWithStream(
        found.as_mut_ptr().cast(),
        block,
        size_of_val(&expected),
        ANY,
        stream
    ));
    assert_eq!(found, expected);
}

/// The first byte of host-visible memory, with no wait.
pub(crate) fn peek(block: Pointer) -> u8 {
    // SAFETY: tests pass live memory, on which no work is running.
    unsafe { block.cast::<u8>().read_volatile() }
}

/// Asserts that exactly these mistakes have been reported since the last time.
#[track_caller]
pub(crate) fn assert_reports(expected: &[ReportKind]) {
    let reports = rocm_cpu::take_reports();
    let kinds: Vec<_> = reports.iter().map(rocm_cpu::Report::kind).collect();
    assert_eq!(kinds, expected, "{reports:#?}");
}

/// Ends a test, which must have caused no further report.
#[track_caller]
pub(crate) fn clean() -> testkit::Outcome {
    assert_reports(&[]);
    Ok(())
}
