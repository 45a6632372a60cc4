//! Misuses that the type checker refuses.

use rocm::hip::kernel::{Function, LaunchConfig, Out};
use rocm::hip::map::Expr;
use rocm::hip::{Buffer, Complex32, Complex64, Matrix, Result, Stream, Tensor, Vector};
use rocm::lowp::{F8E4M3, F8E4M3Fnuz};
use rocm::rccl::{Collectives, Communicator, Reduction};
use rocm::rocblas::{Band, Blas, Symmetric};
use rocm::rocrand::engine::{Mtgp32, Philox, Sobol32};
use rocm::rocrand::{Generator, ordering};
use rocm::{amdsmi, hipblaslt, miopen, rocfft, rocsolver, rocsparse};

fn element_with_invalid_bit_patterns(stream: &Stream) {
    let _ = stream.zeros::<bool>(8);
}

fn argument_of_another_element(f: Function<(Out<f32>,)>, stream: &Stream, mut x: Buffer<u8>) {
    let _ = unsafe { f.launch(stream, LaunchConfig::new(1, 1), (&mut x,)) };
}

fn map_returns_another_type(stream: &Stream, x: &Buffer<f64>, y: &mut Buffer<f32>) {
    let _ = stream.map(x, y, |x| x);
}

fn expressions_of_two_types(x: Expr<f32>, y: Expr<f64>) {
    let _ = x + y;
}

fn expression_leaves_its_thread(x: Expr<f32>) {
    std::thread::spawn(move || drop(x));
}

fn band_as_an_output(blas: &Blas, x: &Buffer<f32>, a: &mut Matrix<f32>) -> Result<()> {
    blas.syr(1.0, x, Symmetric::upper(Band(a)))
}

fn fnuz_data_for_an_ocp_plan(
    plan: &hipblaslt::Plan<F8E4M3, F8E4M3, f32>,
    product: hipblaslt::Matmul<F8E4M3Fnuz, F8E4M3Fnuz, f32>,
) {
    let _ = plan.run(product);
}

fn unplanned_convolution(x: &Tensor<f32, 4>, y: &mut Tensor<f32, 4>) {
    miopen::Convolution::new(x.shape(), x.shape()).run(x, x, y);
}

fn activation_of_doubles(dnn: &miopen::Dnn, x: &Vector<f64>, y: &mut Vector<f64>) {
    let _ = dnn.activate::<f64, 1>(miopen::Activation::Relu, x, y);
}

fn collective_of_shorts(world: &Communicator, shorts: &mut Buffer<i16>) -> Result<()> {
    world.all_reduce_in_place(shorts, Reduction::Sum)
}

fn fft_overwrites_a_shared_input(
    plan: &rocfft::Plan<f32, Complex32, 1>,
    x: &Buffer<f32>,
    y: &mut Buffer<Complex32>,
) {
    let _ = plan.run_overwriting(x, y);
}

fn fft_of_two_precisions(stream: &Stream) {
    let _ = rocfft::Transform::new([8]).forward::<f32, Complex64>(stream);
}

fn wide_bits_from_a_narrow_engine(philox: &Generator<Philox>, output: &mut Buffer<u64>) {
    let _ = philox.bits::<u64>(output);
}

fn seed_for_a_quasi_random_engine(stream: &Stream) {
    let _ = Generator::<Sobol32>::new(stream, 7);
}

fn ordering_that_the_engine_lacks(philox: Generator<Philox>) {
    let _ = philox.set_ordering(ordering::Seeded);
}

fn offset_that_the_engine_lacks(twister: Generator<Mtgp32>) {
    let _ = twister.set_offset(100);
}

fn complex_eigenvalues(
    solver: &rocsolver::Solver,
    a: &Matrix<Complex32>,
    w: &mut Vector<Complex32>,
) {
    let _ = solver.eigenvalues::<Complex32>(a, w);
}

fn write_to_pivots(lu: &mut rocsolver::Lu<f32>) {
    let _ = &mut lu.pivots;
}

fn write_to_sparse_indices(stream: &Stream, a: &mut rocsparse::CsrMatrix<f32>) -> Result<()> {
    stream.fill(a.structure().column_indices(), -1)
}

fn power_against_temperature(gpu: amdsmi::Gpu) -> Result<bool> {
    Ok(gpu.power()?.socket > gpu.temperature(amdsmi::Sensor::Edge)?)
}

fn main() {}
