//! Pinned memory, managed memory and pools, through `result` and `sys`.

use cudarc::driver::sys::{self, CUmemLocation, CUmemLocationType, CUresult};
use cudarc::driver::{DriverError, result};
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        pinned,
        registered,
        managed,
        memory_that_is_leaked_twice_stays,
        the_default_pool,
        rare_statuses_have_names,
    ]
}

fn pinned() -> Outcome {
    let stream = stream()?;
    for flags in [0, sys::CU_MEMHOSTALLOC_WRITECOMBINED] {
        // SAFETY: the memory has 4 bytes, which the stream is done with before they are read.
        unsafe {
            let start = result::malloc_host(4, flags)?;
            result::memset_d8_async(start as u64, 3, 4, stream.cu_stream())?;
            stream.synchronize()?;
            assert_eq!(start.cast::<[u8; 4]>().read(), [3; 4]);
            result::free_host(start)?;
        }
    }
    // SAFETY: it allocates nothing.
    assert_fails(unsafe { result::malloc_host(4, 8) }, &["0x8 is no set"]);
    Ok(())
}

fn registered() -> Outcome {
    let (stream, mut values) = (stream()?, vec![6u8; 4096]);
    let (start, mut address, mut copy) = (values.as_mut_ptr().cast(), 0, [0u8; 2]);
    // SAFETY: the vector outlives its registration and the copy.
    unsafe {
        sys::cuMemHostRegister_v2(start, 4096, sys::CU_MEMHOSTREGISTER_DEVICEMAP).result()?;
        sys::cuMemHostGetDevicePointer_v2(&raw mut address, start, 0).result()?;
        result::memcpy_dtoh_async(&mut copy, address, stream.cu_stream())?;
        stream.synchronize()?;
        sys::cuMemHostUnregister(start).result()?;
    }
    assert_eq!(copy, [6; 2]);
    Ok(())
}

fn managed() -> Outcome {
    let stream = stream()?;
    let at = |type_| CUmemLocation { type_, id: 0 };
    let nowhere = at(CUmemLocationType::CU_MEM_LOCATION_TYPE_INVALID);
    // SAFETY: the memory has 4096 bytes, and the host uses it only while the stream is idle.
    unsafe {
        let address = result::malloc_managed(4096, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL)?;
        (address as *mut u32).write(5);
        result::mem_advise(
            address,
            4096,
            sys::CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
            nowhere,
        )?;
        let prefetch = |to| result::mem_prefetch_async(address, 4096, to, stream.cu_stream());
        prefetch(at(CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE))?;
        prefetch(at(CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST))?;
        assert_fails(prefetch(nowhere), &["neither a device nor the host"]);
        let slice = stream.upgrade_device_ptr::<u32>(address, 1);
        assert_eq!(stream.clone_dtoh(&slice)?, [5]);
        result::memory_free(slice.leak())?;
    }
    Ok(())
}

/// Crates wrap memory that is not theirs in a slice, which they leak instead of dropping.
fn memory_that_is_leaked_twice_stays() -> Outcome {
    let (stream, mut copy) = (stream()?, [0u8; 4]);
    // SAFETY: the memory has 4 bytes, and neither slice is used.
    unsafe {
        let address = result::malloc_sync(4)?;
        result::memset_d8_sync(address, 1, 4)?;
        for slice in [(); 2].map(|()| stream.upgrade_device_ptr::<u8>(address, 4)) {
            slice.leak();
        }
        stream.synchronize()?;
        result::memcpy_dtoh_sync(&mut copy, address)?;
        result::free_sync(address)?;
    }
    assert_eq!(copy, [1; 4]);
    Ok(())
}

fn the_default_pool() -> Outcome {
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let (stream, mut set, mut got) = (stream()?, 1u64 << 20, 0u64);
    // SAFETY: the attribute is a `u64`.
    unsafe {
        let pool = result::device::get_mem_pool(stream.context().cu_device())?;
        result::mem_pool::set_attribute(pool, threshold, (&raw mut set).cast())?;
        result::mem_pool::get_attribute(pool, threshold, (&raw mut got).cast())?;
        result::mem_pool::trim_to(pool, 0)?;
    }
    assert_eq!(got, set);
    Ok(())
}

fn rare_statuses_have_names() -> Outcome {
    let error = DriverError(CUresult::CUDA_ERROR_MISALIGNED_ADDRESS);
    assert_eq!(
        (error.0 as u32, error.error_name()?),
        (716, c"CUDA_ERROR_MISALIGNED_ADDRESS")
    );
    Ok(())
}
