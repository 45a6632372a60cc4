//! Correct programs and recoverable errors, on any platform.

use std::ptr::null_mut;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use hip_sys::{hipMemPoolAttr, hipMemoryAdvise};
use testkit::Outcome;

use crate::support::*;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(fills_and_pitched_copies),
        isolated(events_order_streams_and_polling_ends),
        isolated(the_null_stream_orders_blocking_streams),
        isolated(the_last_error_is_sticky_and_per_thread),
        isolated(bad_arguments_are_errors),
        isolated(a_callback_needs_no_wait),
        isolated(registered_and_managed_memory),
        isolated(pools_keep_accounts),
    ]
}

fn fills_and_pitched_copies() -> Outcome {
    let (stream, a, b) = (stream(), malloc(12), malloc(12));
    ok!(hipMemsetD32Async(a, 0x0403_0201, 3, stream));
    ok!(hipMemsetD16Async(b, 0x0807, 6, stream));
    ok!(hipMemset2DAsync(a, 4, 9, 1, 2, stream));
    ok!(hipMemcpy2DAsync(b, 3, a, 4, 2, 3, ANY, stream));
    ok!(hipMemsetD8Async(b.wrapping_add(11), 5, 1, stream));
    assert_holds(b, stream, [9u8, 2, 7, 9, 2, 8, 1, 2, 7, 8, 7, 5]);
    clean()
}

fn events_order_streams_and_polling_ends() -> Outcome {
    let (first, second, block, host) = (stream(), stream(), malloc(64), pinned(64));
    let (start, stop) = (event(), event());
    ok!(hipEventQuery(start));
    ok!(hipEventRecord(start, first));
    fill(block, 7, 64, first);
    order(first, second);
    copy(host, block, 64, second);
    ok!(hipEventRecord(stop, second));
    while c!(hipEventQuery(stop)) == E::hipErrorNotReady {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(peek(host), 7);
    assert!(out(|time| ok!(hipEventElapsedTime(time, start, stop))) >= 0.0);
    fill(block, 8, 64, first);
    while c!(hipStreamQuery(first)) == E::hipErrorNotReady {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_holds(block, second, [8u8; 64]);
    ok!(hipGetLastError());
    clean()
}

fn the_null_stream_orders_blocking_streams() -> Outcome {
    let (a, b, blocking) = (
        malloc(8),
        malloc(8),
        out(|stream| ok!(hipStreamCreate(stream))),
    );
    fill(a, 1, 8, blocking);
    copy(b, a, 8, null_mut());
    fill(b, 2, 4, blocking);
    assert_holds(b, null_mut(), [2u8, 2, 2, 2, 1, 1, 1, 1]);
    clean()
}

fn the_last_error_is_sticky_and_per_thread() -> Outcome {
    assert_eq!(
        c!(hipMalloc(&mut null_mut(), 1 << 60)),
        E::hipErrorOutOfMemory
    );
    ok!(hipFree(malloc(8)));
    std::thread::spawn(|| ok!(hipPeekAtLastError()))
        .join()
        .unwrap();
    assert_eq!(c!(hipPeekAtLastError()), E::hipErrorOutOfMemory);
    assert_eq!(c!(hipGetLastError()), E::hipErrorOutOfMemory);
    ok!(hipGetLastError());
    clean()
}

fn bad_arguments_are_errors() -> Outcome {
    let (stream, a, b) = (stream(), malloc(64), malloc(64));
    let untimed = out(|event| {
        ok!(hipEventCreateWithFlags(
            event,
            hip_sys::hipEventDisableTiming
        ))
    });
    ok!(hipEventRecord(untimed, stream));
    assert!(malloc(0).is_null());
    ok!(hipFree(null_mut()));
    let found = [
        c!(hipSetDevice(99)),
        c!(hipStreamDestroy(null_mut())),
        c!(hipMemcpy2DAsync(a, 4, b, 8, 8, 2, ANY, stream)),
        c!(hipEventElapsedTime(&mut 0.0, untimed, untimed)),
        c!(hipMallocManaged(&mut null_mut(), 8, 99)),
        c!(hipMemsetAsync(null_mut(), 0, 8, stream)),
    ];
    let expected = [
        E::hipErrorInvalidDevice,
        E::hipErrorInvalidHandle,
        E::hipErrorInvalidPitchValue,
        E::hipErrorInvalidHandle,
        E::hipErrorInvalidValue,
        E::hipErrorInvalidValue,
    ];
    assert_eq!(found, expected);
    clean()
}

/// Queues `callback`, whose result arrives at `results`.
pub(crate) fn call_back<T, F: FnOnce() -> T>(
    stream: hip_sys::hipStream_t,
    results: Sender<T>,
    callback: F,
) {
    unsafe extern "C" fn run<T, F: FnOnce() -> T>(data: Pointer) {
        // SAFETY: it is the box below, and this runs once.
        let (results, callback) = *unsafe { Box::from_raw(data.cast::<(Sender<T>, F)>()) };
        results.send(callback()).unwrap();
    }
    let data = Box::into_raw(Box::new((results, callback)));
    ok!(hipLaunchHostFunc(stream, Some(run::<T, F>), data.cast()));
}

fn a_callback_needs_no_wait() -> Outcome {
    let (first, second, block, host) = (stream(), stream(), malloc(8), pinned(8));
    let (sender, receiver) = channel();
    fill(block, 3, 8, first);
    copy(host, block, 8, first);
    call_back(first, sender, move || peek(host));
    assert_eq!(receiver.recv_timeout(Duration::from_secs(60))?, 3);
    fill(block, 4, 8, second);
    ok!(hipDeviceSynchronize());
    clean()
}

fn registered_and_managed_memory() -> Outcome {
    let (stream, mut own) = (stream(), vec![0u8; 4096]);
    let host: Pointer = own.as_mut_ptr().cast();
    let managed = out(|block| ok!(hipMallocManaged(block, 4096, hip_sys::hipMemAttachGlobal)));
    ok!(hipMemAdvise(
        managed,
        4096,
        hipMemoryAdvise::hipMemAdviseSetReadMostly,
        0
    ));
    ok!(hipMemPrefetchAsync(managed, 4096, 0, stream));
    ok!(hipHostRegister(host, 4096, 0));
    fill(managed, 6, 4096, stream);
    let alias = out(|alias| ok!(hipHostGetDevicePointer(alias, host, 0)));
    copy(alias, managed, 4096, stream);
    ok!(hipHostUnregister(host));
    assert_eq!((peek(managed), own[4095]), (6, 6));
    ok!(hipFree(managed));
    clean()
}

fn pools_keep_accounts() -> Outcome {
    let (stream, properties) = (stream(), pool_properties());
    let pool = out(|pool| ok!(hipMemPoolCreate(pool, &properties)));
    let read = |name| {
        out(|value: &mut u64| ok!(hipMemPoolGetAttribute(pool, name, (&raw mut *value).cast())))
    };
    let (threshold, mut keep) = (hipMemPoolAttr::hipMemPoolAttrReleaseThreshold, u64::MAX);
    ok!(hipMemPoolSetAttribute(
        pool,
        threshold,
        (&raw mut keep).cast()
    ));
    let block = out(|block| ok!(hipMallocFromPoolAsync(block, 4096, pool, stream)));
    fill(block, 2, 4096, stream);
    assert_holds(block, stream, [2u8; 4]);
    assert_eq!(read(hipMemPoolAttr::hipMemPoolAttrUsedMemCurrent), 4096);
    ok!(hipFreeAsync(block, stream));
    ok!(hipStreamSynchronize(stream));
    assert_eq!(read(hipMemPoolAttr::hipMemPoolAttrUsedMemCurrent), 0);
    assert!(read(hipMemPoolAttr::hipMemPoolAttrReservedMemCurrent) >= 4096);
    ok!(hipMemPoolTrimTo(pool, 0));
    assert_eq!(read(hipMemPoolAttr::hipMemPoolAttrReservedMemCurrent), 0);
    ok!(hipMemPoolDestroy(pool));
    clean()
}
