//! RCCL's refusal to start without `HSA_NO_SCRATCH_RECLAIM=1`.

use hip::platform::Platform;
use hip::{Device, Error, ErrorKind};
use rccl::{Communicator, UniqueId, sys};
use testkit::{Outcome, Test, assert_error, skip, tests};

const VARIABLE: &str = "HSA_NO_SCRATCH_RECLAIM";
const DEVICES: &str = "ROCM_RS_CPU_DEVICES";
const REFUSAL: sys::ncclResult_t = sys::ncclResult_t::ncclSystemError;

pub(crate) fn tests() -> Vec<Test> {
    let unset = tests![
        isolated(every_way_to_start_explains_the_refusal).env(DEVICES, "gfx942"),
        cpu_only(the_firmware_is_that_of_device_0).env(DEVICES, "gfx950,gfx942"),
        cpu_only(other_gpus_get_no_hint).env(DEVICES, "gfx90a,gfx942"),
        cpu_only(other_failures_get_no_hint).env(DEVICES, "gfx942"),
    ];
    let set = tests![cpu_only(there_is_no_hint_once_it_is_set).env(DEVICES, "gfx942")];
    let with = |value| move |test: Test| test.env(VARIABLE, value);
    let unset = unset.into_iter().map(with("0"));
    unset.chain(set.into_iter().map(with("1"))).collect()
}

/// The error from an identifier that RCCL fails to make.
fn failure(status: sys::ncclResult_t) -> Error {
    rocm_cpu::fail_call("ncclGetUniqueId", 0, status.0);
    UniqueId::new().expect_err("the call was made to fail")
}

fn every_way_to_start_explains_the_refusal() -> Outcome {
    if hip::platform::current()?.platform() == Platform::Cpu {
        for function in ["ncclGetUniqueId", "ncclCommInitRankConfig"] {
            (0..8).for_each(|nth| rocm_cpu::fail_call(function, nth, REFUSAL.0));
        }
    }
    if UniqueId::new().is_ok() {
        return skip("RCCL starts here without the variable");
    }
    let stream = Device::new(0)?.new_stream()?;
    let id = UniqueId::from_bytes([0; UniqueId::LEN]);
    let blocking = Communicator::builder().timeout(None);
    for outcome in [
        UniqueId::new().map(drop),
        Communicator::all(std::slice::from_ref(&stream)).map(drop),
        Communicator::from_env().map(drop),
        Communicator::join(&stream, &id, 0, 1).map(drop),
        blocking.join(&stream, &id, 0, 1).map(drop),
    ] {
        let words = ["ncclSystemError", "firmware", "HSA_NO_SCRATCH_RECLAIM=1"];
        assert_error(outcome, ErrorKind::Vendor, &words);
    }
    Ok(())
}

fn the_firmware_is_that_of_device_0() -> Outcome {
    let outcome = Err::<(), _>(failure(REFUSAL));
    assert_error(outcome, ErrorKind::Vendor, &["gfx950", "older than 24"]);
    Ok(())
}

fn other_gpus_get_no_hint() -> Outcome {
    assert_eq!(failure(REFUSAL).hint(), None);
    Ok(())
}

fn other_failures_get_no_hint() -> Outcome {
    assert_eq!(failure(sys::ncclResult_t::ncclInternalError).hint(), None);
    assert!(failure(REFUSAL).hint().is_some());
    UniqueId::new()?;
    assert_eq!(failure(REFUSAL).hint(), None, "RCCL had started");
    Ok(())
}

fn there_is_no_hint_once_it_is_set() -> Outcome {
    assert_eq!(failure(REFUSAL).hint(), None);
    Ok(())
}
