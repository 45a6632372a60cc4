//! Allocating from a pool and dropping, beside cudarc and the driver's own calls.

use cudarc::driver::sys as cuda;
use rocm::hip::MemoryPool;

use crate::calls::untracked_stream;
use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let similar = Vec::from_iter((0..100).map(|step| (16 << 10) + 256 * step));
    let varied = Vec::from_iter((0..24).map(|step| (4 + step % 4) << (12 + step / 4)));
    case(gpu, "cached block: 16 KiB", &[16 << 10], 1)?;
    case(
        gpu,
        "cached block: 100 sizes from 16 to 41 KiB",
        &similar,
        1,
    )?;
    case(gpu, "cached block: 24 sizes from 16 to 896 KiB", &varied, 1)?;
    case(gpu, "cached block: 32 MiB", &[32 << 20], 1)?;
    case(gpu, "cached block: 1 GiB", &[1 << 30], 1)?;
    let large = Vec::from_iter((0..100).map(|step| (128 + step) << 20));
    let title = "block from the driver: 100 sizes from 128 MiB";
    case(gpu, title, &large, 1)?;
    case(
        gpu,
        "block from the driver: 1000 of 16 KiB at once",
        &[16 << 10],
        1000,
    )
}

/// Each call allocates the next of `sizes`, and every `held` calls all are dropped.
fn churn<T>(
    sizes: &[usize],
    held: usize,
    mut allocate: impl FnMut(usize) -> Outcome<T>,
) -> impl FnMut() -> Outcome {
    let (mut sizes, mut blocks) = (sizes.iter().cycle(), Vec::new());
    move || {
        blocks.push(allocate(*sizes.next().ok_or("no sizes")?)?);
        if blocks.len() == held {
            blocks.clear();
        }
        Ok(())
    }
}

/// An allocation of the driver's, and its stream.
struct Direct(cuda::CUdeviceptr, cuda::CUstream);

impl Drop for Direct {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and the stream is alive.
        let _ = unsafe { cuda::cuMemFreeAsync(self.0, self.1) };
    }
}

fn case(gpu: &Gpu, title: &str, sizes: &[usize], held: usize) -> Outcome {
    let (stream, untracked) = (&gpu.stream, untracked_stream()?);
    let (pool, other_pool) = (MemoryPool::new(&gpu.device)?, MemoryPool::new(&gpu.device)?);
    keep_default_pool()?;
    // SAFETY: nothing reads it.
    let cudarc = |len| Ok(unsafe { untracked.alloc::<u8>(len) }?);
    // SAFETY: nothing reads it.
    let ours = |len| Ok(unsafe { pool.uninit::<u8>(stream, len) }?);
    let direct = |len| {
        let (mut start, pool, stream) = (0, other_pool.as_raw().cast(), stream.as_raw().cast());
        // SAFETY: on this platform our handles are CUDA's, and both are alive.
        unsafe { cuda::cuMemAllocFromPoolAsync(&mut start, len, pool, stream) }.result()?;
        Ok(Direct(start, stream))
    };
    compare(
        gpu,
        &format!("pool allocation, {title}"),
        Method::queued(200, held.max(200) as u32).target(1.0),
        &mut [
            ("cudarc, tracking off", &mut churn(sizes, held, cudarc)),
            ("rocm", &mut churn(sizes, held, ours)),
            ("cuMemAllocFromPoolAsync", &mut churn(sizes, held, direct)),
        ],
    )
}

/// Makes CUDA's default pool, which cudarc uses, keep its memory past a wait, as ours does.
fn keep_default_pool() -> Outcome {
    let (mut pool, mut threshold) = (std::ptr::null_mut(), u64::MAX);
    let attribute = cuda::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: `pool` is writable, and this attribute is a `u64`.
    unsafe {
        cuda::cuDeviceGetDefaultMemPool(&mut pool, 0).result()?;
        Ok(cuda::cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?)
    }
}
