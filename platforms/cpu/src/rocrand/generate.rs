//! Filling memory.

use half::f16;
use rocm_core::Export;
use rocm_reference::Scalar;
use rocm_reference::random::{Distribution, philox};
use rocrand_sys::{half as RawHalf, rocrand_generator, rocrand_status};

use super::Result;
use super::engines::Engine;
use super::generator::{Generator, OUT_OF_RANGE, TYPE_ERROR, initialized};
use super::sample::{Sampler, Value};
use crate::engine::{self, Access, Work, capture};
use crate::lock;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocrand_sys:
        rocrand_generate_char = bits::<u8>, rocrand_generate_short = bits::<u16>,
        rocrand_generate = bits::<u32>, rocrand_generate_long_long = bits::<u64>,
        rocrand_generate_uniform_half = uniform::<RawHalf>,
        rocrand_generate_uniform = uniform::<f32>,
        rocrand_generate_uniform_double = uniform::<f64>,
        rocrand_generate_normal_half = normal::<RawHalf, false>,
        rocrand_generate_normal = normal::<f32, false>,
        rocrand_generate_normal_double = normal::<f64, false>,
        rocrand_generate_log_normal_half = normal::<RawHalf, true>,
        rocrand_generate_log_normal = normal::<f32, true>,
        rocrand_generate_log_normal_double = normal::<f64, true>,
        rocrand_generate_poisson,
    )
}

/// An element type of normal values.
trait Float: Copy + 'static {
    fn wide(self) -> f64;
}

macro_rules! floats {
    ($($type:ty: $wide:expr;)*) => {$(
        impl Float for $type {
            fn wide(self) -> f64 {
                $wide(self)
            }
        }
    )*};
}

floats! {
    RawHalf: |x: RawHalf| f16::from_bits(x.data).to_f64();
    f32: f64::from;
    f64: f64::from;
}

/// The bits of an element of `size` bytes.
fn encode(value: Value, size: usize) -> u64 {
    match (value, size) {
        (Value::Whole(bits), _) => bits,
        (Value::Real(x), 2) => f16::narrow(x).to_bits().into(),
        (Value::Real(x), 4) => (x as f32).to_bits().into(),
        (Value::Real(x), _) => x.to_bits(),
    }
}

/// Calls `emit` with each of `len` values, from the place `first` in the sequence.
fn produce(
    generator: &Generator,
    sampler: &Sampler,
    (first, len): (u128, usize),
    mut emit: impl FnMut(Value),
) {
    let (engine, bits) = (generator.engine, generator.engine.bits());
    if let Engine::Sobol { scrambled, .. } = engine {
        for dimension in 0..generator.dimensions {
            let half = |index| u64::from(philox(dimension as u64, index));
            let shift = if scrambled {
                half(64) << 32 | half(65)
            } else {
                0
            };
            for point in 0..len / generator.dimensions {
                let index = (first as u32).wrapping_add(point as u32);
                let word = generator.sobol.coordinate(index.into(), dimension) ^ shift;
                emit(sampler.invert(word >> (64 - bits), bits));
            }
        }
        return;
    }
    let ((width, count), mut words, mut next) = (sampler.group(engine), [0; 4], first);
    for done in (0..len).step_by(count) {
        for word in &mut words[..width] {
            *word = engine.word(generator.seed, next);
            next += 1;
        }
        (0..count.min(len - done))
            .for_each(|index| emit(sampler.value(&words[..width], bits, index, count)));
    }
}

fn fill<T: 'static>(raw: rocrand_generator, out: *mut T, len: usize, law: Distribution) -> Result {
    let ((generator, place), size) = (initialized(raw)?, size_of::<T>());
    let engine = generator.engine;
    if matches!(law, Distribution::Bits { width } if u32::from(width) > engine.bits()) {
        return Err(TYPE_ERROR);
    }
    if !len.is_multiple_of(generator.dimensions) {
        return Err(rocrand_status::ROCRAND_STATUS_LENGTH_NOT_MULTIPLE);
    }
    if let Distribution::Poisson { .. } = law {
        // rocRAND queues a host callback that cannot run twice.
        capture::forbid_on(generator.stream)?;
    }
    if out.is_null() {
        return Ok(());
    }
    let sampler = Sampler::new(law, 8 * size as u32);
    let used = match engine.is_quasi() {
        true => (len / generator.dimensions) as u128,
        false => {
            let (words, values) = sampler.group(engine);
            len.div_ceil(values) as u128 * words as u128
        }
    };
    let advance = move || {
        let mut place = lock(&place);
        *place += used;
        *place - used
    };
    // A state in device memory moves when the work runs, and so at each replay. A counter moves now.
    let (fixed, state) = match engine {
        Engine::Stateful(_) => (None, Access::scratch(raw)),
        _ => (Some(advance()), Access::handle(raw)),
    };
    let stream = generator.stream;
    let run = move || {
        let (mut next, first) = (out.cast::<u8>(), fixed.unwrap_or_else(&advance));
        produce(&generator, &sampler, (first, len), |value| {
            // SAFETY: there are `len` values, and the output is live with as many elements.
            unsafe {
                next.copy_from_nonoverlapping(encode(value, size).to_le_bytes().as_ptr(), size);
                next = next.add(size);
            }
        });
    };
    // SAFETY: the work holds `Send` data and a pointer, and touches only the output.
    let work = unsafe { Work::new([state, Access::write(out, len)], run) };
    Ok(engine::enqueue(stream, work)?)
}

fn bits<T: 'static>(raw: rocrand_generator, out: *mut T, len: usize) -> Result {
    let width = 8 * size_of::<T>() as u8;
    fill(raw, out, len, Distribution::Bits { width })
}

fn uniform<T: 'static>(raw: rocrand_generator, out: *mut T, len: usize) -> Result {
    fill(raw, out, len, Distribution::Uniform)
}

fn normal<T: Float, const LOG: bool>(
    raw: rocrand_generator,
    out: *mut T,
    len: usize,
    mean: T,
    deviation: T,
) -> Result {
    let (mean, deviation) = (mean.wide(), deviation.wide());
    let law = match LOG {
        true => Distribution::LogNormal { mean, deviation },
        false => Distribution::Normal { mean, deviation },
    };
    fill(raw, out, len, law)
}

fn rocrand_generate_poisson(
    raw: rocrand_generator,
    out: *mut u32,
    len: usize,
    lambda: f64,
) -> Result {
    match lambda > 0.0 {
        true => fill(raw, out, len, Distribution::Poisson { lambda }),
        false => Err(OUT_OF_RANGE),
    }
}
