//! What a user sees who has real ROCm and no GPU.

use std::path::Path;

use rocm::ErrorKind;
use rocm::hip::{Device, Platform};

#[test]
#[ignore = "needs real ROCm and no GPU driver"]
fn real_rocm_without_a_driver_says_so() {
    assert!(
        !Path::new("/dev/kfd").exists(),
        "this machine has AMD's driver"
    );
    rocm::platform::select(Platform::Amd).unwrap();
    assert_eq!(rocm::hip::runtime_version().unwrap().0, 7);
    assert_eq!(Device::count().unwrap(), 0);
    let error = Device::best().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoDevice, "{error}");
    assert!(
        error.message().contains("/dev/kfd") && error.hint().is_some(),
        "{error}"
    );
}
