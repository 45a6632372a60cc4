//! Misuses of cudarc's interface.

use cudarc::cublas::{CudaBlas, Gemm};
use cudarc::curand::{result::UniformFill, sys::curandGenerator_t};
use cudarc::nccl::{NcclType, sys::ncclDataType_t};
use rocm::hip::{Complex32, Result, SliceMut};
use rocm::rocrand::{Generator, engine::Philox};

fn complex_gemm(blas: CudaBlas) -> impl Gemm<Complex32> {
    blas
}

fn nccl_group_leaves_its_thread(group: cudarc::nccl::Group<'_>) {
    std::thread::scope(|scope| drop(scope.spawn(move || drop(group))));
}

struct Flag(bool);

impl UniformFill<Flag> for curandGenerator_t {
    fn uniform(_: &Generator<Philox>, _: SliceMut<'_, u8>) -> Result<()> {
        Ok(())
    }
}

impl NcclType for Flag {
    fn as_nccl_type() -> ncclDataType_t {
        ncclDataType_t::ncclUint8
    }
}

fn main() {}
