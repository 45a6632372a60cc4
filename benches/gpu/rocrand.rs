//! Large random fills, beside cuRAND's own calls on the same memory and stream.

use cudarc::curand::sys::{self as curand, curandRngType_t as Kind};
use rocm::hip::{Buffer, Element};
use rocm::rocrand::Generator;
use rocm::rocrand::engine::{Engine, Philox, Sobol32, Xorwow};

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

const LEN: usize = 1 << 26;

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let stream = &gpu.stream;
    engine(
        gpu,
        Generator::<Philox>::new(stream, 0)?,
        Kind::CURAND_RNG_PSEUDO_PHILOX4_32_10,
    )?;
    engine(
        gpu,
        Generator::<Xorwow>::new(stream, 0)?,
        Kind::CURAND_RNG_PSEUDO_XORWOW,
    )?;
    engine(
        gpu,
        Generator::<Sobol32>::with_dimensions(stream, 1)?,
        Kind::CURAND_RNG_QUASI_SOBOL32,
    )
}

fn engine<E: Engine>(gpu: &Gpu, ours: Generator<E>, kind: Kind) -> Outcome {
    let mut direct = std::ptr::null_mut();
    // SAFETY: `direct` is writable, and is destroyed once its work is done. `fill` passes `LEN`
    // elements, all of whose work is on one stream.
    unsafe {
        curand::curandCreateGenerator(&mut direct, kind).result()?;
        curand::curandSetStream(direct, gpu.stream.as_raw().cast()).result()?;
        fill(
            gpu,
            &format!("{kind:?}, uniform f32"),
            |out| curand::curandGenerateUniform(direct, out, LEN),
            |out| ours.uniform(out),
        )?;
        fill(
            gpu,
            &format!("{kind:?}, normal f32"),
            |out| curand::curandGenerateNormal(direct, out, LEN, 0.0, 1.0),
            |out| ours.normal(0.0, 1.0, out),
        )?;
        fill(
            gpu,
            &format!("{kind:?}, normal f64"),
            |out| curand::curandGenerateNormalDouble(direct, out, LEN, 0.0, 1.0),
            |out| ours.normal(0.0, 1.0, out),
        )?;
        Ok(curand::curandDestroyGenerator(direct).result()?)
    }
}

fn fill<T: Element>(
    gpu: &Gpu,
    title: &str,
    vendor: impl Fn(*mut T) -> curand::curandStatus_t,
    mut ours: impl FnMut(&mut Buffer<T>) -> rocm::Result<()>,
) -> Outcome {
    let mut buffer = gpu.stream.zeros(LEN)?;
    let start = buffer.as_raw();
    compare(
        gpu,
        &format!("random fill of 2²⁶ values: {title}"),
        Method::finished(40, 10).target(1.01),
        &mut [
            ("cuRAND", &mut || Ok(vendor(start).result()?)),
            ("rocrand", &mut || Ok(ours(&mut buffer)?)),
        ],
    )
}
