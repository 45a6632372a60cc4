//! Misuses that the borrow checker refuses.

use rocm::hip::kernel::{Function, In, LaunchConfig, Out};
use rocm::hip::{Buffer, Matrix, PinnedBuffer, Result, Stream, Tensor};
use rocm::rccl::{self, Collectives, Communicator};
use rocm::{hipblaslt, miopen, rocblas};

fn kernel_in_place(f: Function<(In<f32>, Out<f32>)>, stream: &Stream, mut x: Buffer<f32>) {
    let _ = unsafe { f.launch(stream, LaunchConfig::new(1, 1), (&x, &mut x)) };
}

fn write_while_the_host_reads(stream: &Stream, pinned: &mut PinnedBuffer<u8>) -> Result<u8> {
    let values = pinned.read()?;
    stream.fill(&mut *pinned, 1)?;
    Ok(values[0])
}

fn overlapping_copy(stream: &Stream, buffer: &mut Buffer<f32>) -> Result<()> {
    stream.copy(buffer.slice(0..4)?, buffer.slice_mut(2..6)?)
}

fn slice_outlives_buffer(stream: &Stream, mut buffer: Buffer<f32>) -> Result<()> {
    let slice = buffer.slice_mut(0..4)?;
    drop(buffer);
    stream.fill(slice, 1.0)
}

fn gemm_in_place(blas: &rocblas::Blas, a: &mut Matrix<f32>) -> Result<()> {
    blas.gemm(1.0, a.view(), a.view(), 0.0, a.view_mut())
}

fn matmul_in_place(a: &mut Matrix<f32>) {
    let _ = hipblaslt::Matmul::new(a.view(), a.view(), a.view_mut());
}

fn convolution_in_place(plan: &miopen::Plan<f32, 4>, x: &mut Tensor<f32, 4>, w: &Tensor<f32, 4>) {
    let _ = plan.run(&*x, w, &mut *x);
}

fn read_before_the_group_ends(world: &Communicator, buffer: &mut Buffer<f32>) -> Result<Vec<f32>> {
    rccl::group(|group| {
        group.on(world).receive(&mut *buffer, 0)?;
        world.stream().download(&*buffer)
    })
}

fn drop_before_the_group_ends(world: &Communicator, buffer: Buffer<f32>) -> Result<()> {
    let mut group = rccl::Group::new();
    group.on(world).send(&buffer, 0)?;
    drop(buffer);
    group.end()
}

fn main() {}
