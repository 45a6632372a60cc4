//! Each kind of report fires on a wrong program, and not on its corrected twin.

use std::ptr::null_mut;
use std::sync::mpsc::channel;
use std::time::Duration;

use rocm_cpu::ReportKind::*;
use testkit::{CountingAllocator, Outcome};

use crate::runtime::call_back;
use crate::support::*;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        cpu_only(only_what_is_awaited_runs),
        cpu_only(out_of_range),
        cpu_only(use_after_free_and_double_free),
        cpu_only(freed_in_use),
        cpu_only(races),
        cpu_only(interleaved_blocks_do_not_race),
        cpu_only(a_full_queue_orders_nothing),
        cpu_only(pool_memory_is_stream_ordered),
        cpu_only(wrong_device),
        cpu_only(leaks),
        cpu_only(misuse),
        cpu_only(a_blocked_callback_blocks_only_its_stream),
        cpu_only(bookkeeping_is_bounded),
    ]
}

fn only_what_is_awaited_runs() -> Outcome {
    let (first, second, a, b, event) = (stream(), stream(), pinned(8), pinned(8), event());
    fill(a, 1, 8, first);
    ok!(hipEventRecord(event, first));
    fill(a, 2, 8, first);
    fill(b, 3, 8, second);
    assert_eq!(c!(hipEventQuery(event)), E::hipErrorNotReady);
    assert_eq!((peek(a), rocm_cpu::pending_work()), (0xFF, 4));
    ok!(hipEventSynchronize(event));
    assert_eq!((peek(a), peek(b)), (1, 0xFF));
    ok!(hipFree(malloc(8)));
    assert_eq!((peek(a), peek(b), rocm_cpu::pending_work()), (2, 3, 0));
    clean()
}

fn out_of_range() -> Outcome {
    let (stream, block, mut own) = (stream(), pinned(64), [0u8; 8]);
    let statuses = [
        c!(hipMemsetAsync(block, 1, 65, stream)),
        c!(hipMemsetAsync(block.wrapping_add(64), 1, 1, stream)),
        c!(hipMemsetD32Async(block, 1, usize::MAX / 2, stream)),
        c!(hipMemset2DAsync(block, 16, 1, 1, 5, stream)),
        c!(hipMemcpyAsync(
            own.as_mut_ptr().cast(),
            block.wrapping_add(60),
            8,
            ANY,
            stream
        )),
        c!(hipMemsetAsync(own.as_mut_ptr().cast(), 1, 8, stream)),
    ];
    assert_eq!(statuses, [E::hipErrorInvalidValue; 6]);
    assert_reports(&[OutOfRange; 6]);
    ok!(hipMemset2DAsync(
        block.wrapping_add(15),
        16,
        1,
        1,
        4,
        stream
    ));
    ok!(hipStreamSynchronize(stream));
    assert_eq!((peek(block), own), (0xFF, [0; 8]));
    // SAFETY: the CPU device keeps spare bytes after each allocation, for kernels that do this.
    unsafe { block.cast::<u8>().add(64).write(0) };
    ok!(hipHostFree(block));
    assert_reports(&[OutOfRange]);
    clean()
}

fn use_after_free_and_double_free() -> Outcome {
    let (live, stream, event, block) = (stream(), stream(), event(), malloc(8));
    let release = || {
        [
            c!(hipFree(block)),
            c!(hipStreamDestroy(stream)),
            c!(hipEventDestroy(event)),
        ]
    };
    assert_eq!(release(), [E::hipSuccess; 3]);
    let uses = [
        c!(hipMemcpyAsync(malloc(8), block, 8, ANY, live)),
        c!(hipStreamSynchronize(stream)),
        c!(hipEventRecord(event, live)),
    ];
    assert!(!uses.contains(&E::hipSuccess));
    assert_reports(&[UseAfterFree; 3]);
    assert!(!release().contains(&E::hipSuccess));
    assert_reports(&[DoubleFree; 3]);
    clean()
}

fn freed_in_use() -> Outcome {
    let (own, awaited, forgotten) = (pinned(8), pinned(8), pinned(8));
    fill(own, 1, 8, stream());
    ok!(hipHostFree(own));
    ok!(hipSetDevice(1));
    let other = stream();
    fill(awaited, 1, 8, other);
    ok!(hipStreamSynchronize(other));
    fill(forgotten, 1, 8, other);
    ok!(hipHostFree(awaited));
    assert_reports(&[]);
    ok!(hipHostFree(forgotten));
    assert_reports(&[FreedInUse]);
    clean()
}

fn races() -> Outcome {
    let [first, second, third] = [(); 3].map(|()| stream());
    let write = |block, stream| fill(block, 1, 8, stream);
    let read = |block, stream| copy(malloc(8), block, 8, stream);
    let kinds: [(&dyn Fn(_, _), bool); 2] = [(&write, true), (&read, false)];
    let links: [(&dyn Fn(), bool); 6] = [
        (&|| (), false),
        (&|| order(second, first), false),
        (&|| order(first, second), true),
        (
            &|| {
                [(first, third), (third, second)]
                    .into_iter()
                    .for_each(|(a, b)| order(a, b))
            },
            true,
        ),
        (&|| ok!(hipStreamSynchronize(first)), true),
        (&|| ok!(hipStreamSynchronize(null_mut())), false),
    ];
    for ((early, wrote), (late, writes)) in kinds.into_iter().flat_map(|a| kinds.map(|b| (a, b))) {
        for (link, orders) in links {
            let block = malloc(16);
            early(block, first);
            link();
            late(block.wrapping_add(8), second);
            assert_reports(&[]);
            late(block.wrapping_add(7), second);
            assert_reports(if (wrote || writes) && !orders {
                &[Race]
            } else {
                &[]
            });
        }
    }
    let block = malloc(8);
    rocm_cpu::ignore_waits(true);
    write(block, first);
    order(first, second);
    assert_holds(block, second, [0xFFu8; 8]);
    assert_reports(&[Race]);
    clean()
}

fn interleaved_blocks_do_not_race() -> Outcome {
    let (first, second, matrix) = (stream(), stream(), malloc(64));
    ok!(hipMemset2DAsync(matrix, 8, 1, 4, 8, first));
    ok!(hipMemset2DAsync(matrix.wrapping_add(4), 8, 2, 4, 8, second));
    assert_reports(&[]);
    fill(matrix.wrapping_add(59), 3, 1, second);
    assert_reports(&[Race]);
    clean()
}

fn a_full_queue_orders_nothing() -> Outcome {
    let (first, second, early, busy) = (stream(), stream(), pinned(8), malloc(8));
    fill(early, 1, 8, first);
    (0..5000).for_each(|_| fill(busy, 1, 8, first));
    assert_eq!(peek(early), 1);
    fill(early, 2, 8, second);
    assert_reports(&[Race]);
    clean()
}

fn pool_memory_is_stream_ordered() -> Outcome {
    let (first, second) = (stream(), stream());
    let allocate = || out(|block| ok!(hipMallocAsync(block, 8, first)));
    let block = allocate();
    order(first, second);
    fill(block, 1, 8, second);
    order(second, first);
    ok!(hipFreeAsync(block, first));
    assert_reports(&[]);
    assert_eq!(
        c!(hipMemsetAsync(block, 1, 8, first)),
        E::hipErrorInvalidValue
    );
    let block = allocate();
    fill(block, 1, 8, second);
    ok!(hipFreeAsync(block, first));
    assert_reports(&[UseAfterFree, Race, FreedInUse]);
    let block = allocate();
    fill(block, 1, 8, first);
    ok!(hipFree(block));
    assert_reports(&[FreedInUse]);
    clean()
}

fn wrong_device() -> Outcome {
    let (block, event) = (upload(&[4u8; 8]), event());
    ok!(hipSetDevice(1));
    let (stream, near) = (stream(), malloc(8));
    let elsewhere = std::thread::spawn(|| out(|device| ok!(hipGetDevice(device))));
    assert_eq!(elsewhere.join().unwrap(), 0);
    ok!(hipMemcpyPeerAsync(near, 1, block, 0, 8, stream));
    assert_holds(near, stream, [4u8; 8]);
    assert_reports(&[]);
    assert_eq!(
        c!(hipMemsetAsync(block, 1, 8, stream)),
        E::hipErrorInvalidDevice
    );
    assert_eq!(c!(hipEventRecord(event, stream)), E::hipErrorInvalidHandle);
    assert_reports(&[WrongDevice; 2]);
    ok!(hipDeviceEnablePeerAccess(0, 0));
    assert_eq!(
        c!(hipDeviceEnablePeerAccess(0, 0)),
        E::hipErrorPeerAccessAlreadyEnabled
    );
    fill(block, 1, 8, stream);
    clean()
}

fn leaks() -> Outcome {
    let (stream, event, block) = (stream(), event(), malloc(24));
    let range = c!(roctx_sys::roctxRangeStartA(c"range".as_ptr()));
    fill(block, 1, 8, null_mut());
    let leaks = rocm_cpu::leaks();
    assert_eq!(
        leaks.iter().map(rocm_cpu::Report::kind).collect::<Vec<_>>(),
        [Leak; 4]
    );
    assert!(leaks[0].to_string().contains("24 bytes of device memory"));
    ok!(hipFree(block));
    ok!(hipStreamDestroy(stream));
    ok!(hipEventDestroy(event));
    c!(roctx_sys::roctxRangeStop(range));
    assert_eq!(rocm_cpu::leaks(), []);
    clean()
}

fn misuse() -> Outcome {
    let (sender, receiver) = channel();
    call_back(stream(), sender, || c!(hipDeviceSynchronize()));
    assert_ne!(receiver.recv()?, E::hipSuccess);
    assert_eq!(
        c!(hipFree(malloc(8).wrapping_add(1))),
        E::hipErrorInvalidValue
    );
    assert_eq!(c!(hipFree(pinned(8))), E::hipErrorInvalidValue);
    assert_eq!(c!(roctx_sys::roctxRangePushA(c"range".as_ptr())), 0);
    assert_eq!([(); 2].map(|()| c!(roctx_sys::roctxRangePop())), [0, -1]);
    assert_reports(&[Misuse; 4]);
    clean()
}

fn a_blocked_callback_blocks_only_its_stream() -> Outcome {
    let (blocked, free, block) = (stream(), stream(), malloc(8));
    let ((_gate, closed), (sender, _receiver)) = (channel::<()>(), channel());
    call_back(blocked, sender, move || while closed.recv().is_ok() {});
    fill(block, 1, 8, free);
    assert_holds(block, free, [1u8; 8]);
    assert_eq!(
        [(); 9].map(|()| c!(hipStreamQuery(blocked))),
        [E::hipErrorNotReady; 9]
    );
    rocm_cpu::set_timeout(Duration::from_millis(20));
    assert_eq!(c!(hipStreamSynchronize(blocked)), E::hipErrorIllegalAddress);
    assert_reports(&[Deadlock]);
    // The callback goes on waiting, so that it never sends to a receiver that is gone.
    std::mem::forget(_gate);
    clean()
}

fn bookkeeping_is_bounded() -> Outcome {
    let ([first, second], block, event) = ([stream(), stream()], malloc(1 << 16), event());
    let run = |offsets: std::ops::Range<usize>| {
        for offset in offsets {
            fill(block.wrapping_add(offset), 1, 1, first);
            ok!(hipEventRecord(event, first));
            ok!(hipStreamWaitEvent(second, event, 0));
            ok!(hipFreeAsync(
                out(|block| ok!(hipMallocAsync(block, 8, second))),
                second
            ));
            ok!(hipStreamDestroy(stream()));
        }
        CountingAllocator::live_bytes()
    };
    let (warm, later) = (run(0..2000), run(2000..12000));
    assert!(later < warm + 20_000, "{warm} bytes grew to {later}");
    assert!(rocm_cpu::pending_work() <= 2048);
    clean()
}
