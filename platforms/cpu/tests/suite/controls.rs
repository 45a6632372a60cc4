//! Poses, injected failures and hooks.

use std::ptr::null_mut;
use std::sync::mpsc::channel;
use std::time::Duration;

use hip_sys::{hipDeviceAttribute_t as A, hipLimit_t};
use rocm_core::ErrorKind;
use rocm_cpu::{Pose, ReportKind};
use testkit::Outcome;

use crate::runtime::call_back;
use crate::support::*;

const DEVICES: &str = "ROCM_RS_CPU_DEVICES";
const FAIL: &str = "ROCM_RS_CPU_FAIL";

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        cpu_only(poses),
        cpu_only(no_device),
        cpu_only(poses_by_variable).env(DEVICES, "gfx1201, gfx90a"),
        cpu_only(a_bad_device_list_is_an_error).env(DEVICES, "sm_90"),
        cpu_only(memory_runs_out),
        cpu_only(limits_are_per_device),
        cpu_only(chosen_calls_fail),
        cpu_only(a_call_fails_by_variable).env(FAIL, "hipInit:1:3"),
        cpu_only(a_bad_failure_is_an_error).env(FAIL, "hipInit"),
        cpu_only(a_fault_is_for_good),
        cpu_only(hooks_can_call_and_panic),
    ]
}

fn attribute(attribute: A, device: i32) -> i32 {
    out(|value| ok!(hipDeviceGetAttribute(value, attribute, device)))
}

fn poses() -> Outcome {
    rocm_cpu::pose(&[Pose::new("gfx1151").integrated(), Pose::gfx950()]);
    assert_eq!(architecture()?, "gfx1151");
    let of_both = |which| [0, 1].map(|device| attribute(which, device));
    assert_eq!(of_both(A::hipDeviceAttributeIntegrated), [1, 0]);
    assert_eq!(of_both(A::hipDeviceAttributeWarpSize), [32, 64]);
    assert_eq!(
        of_both(A::hipDeviceAttributeComputeCapabilityMajor),
        [11, 9]
    );
    assert_eq!(out(|can| ok!(hipDeviceCanAccessPeer(can, 0, 1))), 0);
    let mut address = [1u8; 13];
    ok!(hipDeviceGetPCIBusId(address.as_mut_ptr().cast(), 13, 1));
    assert_eq!(&address, b"0000:02:00.0\0");
    assert!(std::panic::catch_unwind(|| rocm_cpu::pose(&[])).is_err());
    clean()
}

fn no_device() -> Outcome {
    rocm_cpu::pose(&[]);
    let mut count = 1;
    assert_eq!(
        (c!(hipGetDeviceCount(&mut count)), count),
        (E::hipErrorNoDevice, 0)
    );
    assert_eq!(c!(hipInit(0)), E::hipErrorNoDevice);
    assert_eq!(
        out(|version| ok!(hipRuntimeGetVersion(version))) / 10_000_000,
        7
    );
    clean()
}

fn poses_by_variable() -> Outcome {
    assert_eq!(architecture()?, "gfx1201");
    assert_eq!(attribute(A::hipDeviceAttributeWarpSize, 1), 64);
    clean()
}

fn a_bad_device_list_is_an_error() -> Outcome {
    testkit::assert_error(
        hip_sys::hipInit.get(),
        ErrorKind::PlatformUnavailable,
        &[DEVICES, "sm_90"],
    );
    clean()
}

fn a_bad_failure_is_an_error() -> Outcome {
    testkit::assert_error(
        hip_sys::hipInit.get(),
        ErrorKind::PlatformUnavailable,
        &[FAIL],
    );
    clean()
}

fn memory_runs_out() -> Outcome {
    rocm_cpu::pose(&[
        Pose::gfx942().memory(100),
        Pose::gfx942().memory(usize::MAX),
    ]);
    let block = malloc(60);
    assert_eq!(out(|free| ok!(hipMemGetInfo(free, &mut 0))), 40);
    assert_eq!(c!(hipMalloc(&mut null_mut(), 41)), E::hipErrorOutOfMemory);
    ok!(hipFree(block));
    malloc(100);
    ok!(hipSetDevice(1));
    for bytes in [1 << 60, usize::MAX] {
        assert_eq!(
            c!(hipMalloc(&mut null_mut(), bytes)),
            E::hipErrorOutOfMemory
        );
        assert_eq!(
            c!(hipHostMalloc(&mut null_mut(), bytes, 0)),
            E::hipErrorOutOfMemory
        );
    }
    clean()
}

fn limits_are_per_device() -> Outcome {
    let stack = || out(|bytes| ok!(hipDeviceGetLimit(bytes, hipLimit_t::hipLimitStackSize)));
    ok!(hipDeviceSetLimit(hipLimit_t::hipLimitStackSize, 4096));
    assert_eq!(stack(), 4096);
    ok!(hipSetDevice(1));
    assert_eq!(stack(), 1024);
    clean()
}

fn chosen_calls_fail() -> Outcome {
    rocm_cpu::fail_call("hipMalloc", 1, E::hipErrorOutOfMemory.0);
    stream();
    let statuses = [(); 3].map(|()| c!(hipMalloc(&mut null_mut(), 8)));
    assert_eq!(
        statuses,
        [E::hipSuccess, E::hipErrorOutOfMemory, E::hipSuccess]
    );
    assert_eq!(rocm_cpu::leaks().len(), 3);
    assert_eq!(
        (rocm_cpu::calls("hipMalloc"), rocm_cpu::total_calls()),
        (3, 4)
    );
    rocm_cpu::fail_any_call(1);
    assert_eq!(c!(hipGetLastError()), E::hipErrorOutOfMemory);
    ok!(hipInit(0));
    assert_eq!(c!(hipSetDevice(0)), E::hipErrorUnknown);
    rocm_cpu::fail_any_call(0);
    assert_eq!(rocm_cpu::cancel_failures(), 1);
    ok!(hipInit(0));
    clean()
}

fn a_call_fails_by_variable() -> Outcome {
    assert_eq!([(); 3].map(|()| c!(hipInit(0)).0), [0, 3, 0]);
    clean()
}

fn a_fault_is_for_good() -> Outcome {
    let (stream, host) = (stream(), pinned(8));
    let ((gate, closed), (first, passed), (second, never)) = (channel(), channel(), channel());
    let (entered, inside) = channel();
    call_back(stream, first, move || {
        entered.send(()).is_ok() && closed.recv().is_ok()
    });
    fill(host, 1, 8, stream);
    call_back(stream, second, || ());
    inside.recv()?;
    rocm_cpu::inject_fault();
    gate.send(())?;
    assert!(passed.recv()?);
    let statuses = [
        c!(hipStreamSynchronize(stream)),
        c!(hipHostFree(host)),
        c!(hipGetLastError()),
        std::thread::spawn(|| c!(hipGetLastError())).join().unwrap(),
    ];
    assert_eq!(statuses, [E::hipErrorIllegalAddress; 4]);
    assert!(never.recv_timeout(Duration::from_millis(50)).is_err());
    assert_eq!(peek(host), 0xFF);
    clean()
}

fn hooks_can_call_and_panic() -> Outcome {
    rocm_cpu::on_call("hipGetDevice", || {
        ok!(hipSetDevice(1));
        assert_eq!(rocm_cpu::current_call(), Some("hipGetDevice"));
    });
    assert_eq!(out(|device| ok!(hipGetDevice(device))), 1);
    assert_eq!(rocm_cpu::current_call(), None);
    rocm_cpu::on_call("hipGetDevice", || panic!("on purpose"));
    assert_eq!(c!(hipGetDevice(&mut 0)), E::hipErrorUnknown);
    assert_reports(&[ReportKind::Internal]);
    clean()
}
