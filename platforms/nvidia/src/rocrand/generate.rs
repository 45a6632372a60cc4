//! Filling memory.

use rocm_core::Export;
use rocrand_sys::{rocrand_generator, rocrand_status};

use super::curand::*;
use super::generator::{Generator, forward};
use super::{Outcome, internal, object};
use crate::cuda::driver::cuMemcpyAsync;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocrand_sys:
        rocrand_generate_char = narrow::<u8>, rocrand_generate_short = narrow::<u16>,
        rocrand_generate, rocrand_generate_long_long, rocrand_generate_poisson,
        rocrand_generate_uniform, rocrand_generate_uniform_double,
        rocrand_generate_normal, rocrand_generate_normal_double,
        rocrand_generate_log_normal, rocrand_generate_log_normal_double,
    )
}

forward! {
    rocrand_generate(out: *mut u32, len: usize) => curandGenerate(out, len);
    rocrand_generate_long_long(out: *mut u64, len: usize) => curandGenerateLongLong(out, len);
    rocrand_generate_uniform(out: *mut f32, len: usize) => curandGenerateUniform(out, len);
    rocrand_generate_uniform_double(out: *mut f64, len: usize)
        => curandGenerateUniformDouble(out, len);
    rocrand_generate_poisson(out: *mut u32, len: usize, lambda: f64)
        => curandGeneratePoisson(out, len, lambda);
}

impl Generator {
    /// Fills any `len` elements with a `generate` that writes whole, aligned `Piece`s. The ragged
    /// ends come through the spare piece.
    ///
    /// # Safety
    /// `out` is aligned, and writable for `len` elements by work on the generator's stream.
    #[inline]
    unsafe fn in_pieces<T, Piece>(
        &self,
        out: *mut T,
        len: usize,
        generate: impl Fn(*mut Piece, usize) -> curandStatus_t,
    ) -> Outcome {
        let (piece, bytes) = (size_of::<Piece>(), len * size_of::<T>());
        let head = bytes.min(out.addr().wrapping_neg() % piece);
        let (pieces, tail) = ((bytes - head) / piece, (bytes - head) % piece);
        if pieces > 0 {
            generate(out.wrapping_byte_add(head).cast(), pieces).check()?;
        }
        for (start, bytes) in [(0, head), (bytes - tail, tail)] {
            if bytes > 0 {
                generate(self.spare.cast(), 1).check()?;
                // SAFETY: the caller's promise; an end is shorter than a piece.
                unsafe {
                    cuMemcpyAsync(out.byte_add(start).cast(), self.spare, bytes, self.stream)
                }
                .check()
                .map_err(internal)?;
            }
        }
        Ok(())
    }
}

/// Integers that are narrower than cuRAND's.
unsafe fn narrow<T>(raw: rocrand_generator, out: *mut T, len: usize) -> Outcome {
    // SAFETY: the caller passes its generator and that much device memory.
    unsafe {
        let own = object::<Generator>(raw)?;
        match own.is_quasi() {
            true => Err(rocrand_status::UNSUPPORTED),
            false => own.in_pieces(out, len, |words, count| {
                curandGenerate(own.curand, words, count)
            }),
        }
    }
}

/// cuRAND's pseudo-random engines make normal values in aligned pairs.
///
/// # Safety
/// That of the C function.
#[inline]
unsafe fn paired<T: Copy>(
    generate: unsafe fn(curandGenerator_t, *mut T, usize, T, T) -> curandStatus_t,
    raw: rocrand_generator,
    (out, len): (*mut T, usize),
    (mean, deviation): (T, T),
) -> Outcome {
    // SAFETY: the caller passes its generator and that much device memory.
    unsafe {
        let own = object::<Generator>(raw)?;
        match own.is_quasi() {
            true => generate(own.curand, out, len, mean, deviation).check(),
            false => own.in_pieces(out, len, |pairs: *mut [T; 2], count| {
                generate(own.curand, pairs.cast(), 2 * count, mean, deviation)
            }),
        }
    }
}

macro_rules! normals {
    ($($name:ident($type:ty) => $target:ident;)*) => {$(
        unsafe fn $name(
            raw: rocrand_generator,
            out: *mut $type,
            len: usize,
            mean: $type,
            deviation: $type,
        ) -> Outcome {
            // SAFETY: the contract is the same.
            unsafe { paired($target, raw, (out, len), (mean, deviation)) }
        }
    )*};
}

normals! {
    rocrand_generate_normal(f32) => curandGenerateNormal;
    rocrand_generate_normal_double(f64) => curandGenerateNormalDouble;
    rocrand_generate_log_normal(f32) => curandGenerateLogNormal;
    rocrand_generate_log_normal_double(f64) => curandGenerateLogNormalDouble;
}
